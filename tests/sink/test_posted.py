"""Readings posted over HTTP."""

import math
import random
import time
from contextlib import closing

import pytest

from motejury_sink.ingest import posted
from motejury_sink.service import Sink
from support.sinks import PERIOD, START, every_item

NODES = ("a", "b", "c")


def readings(steps, broken=()):
    return [
        (START + step * PERIOD, node, {"temperature": -9999.0 if (step, node) in broken else _true(step, node)})
        for step in steps
        for node in NODES
    ]


def _true(step, node):
    return 20 + math.sin(step / 30) + random.Random(f"{step}{node}").gauss(0, 0.05)


def as_json(rows):
    return [{"time": stamp, "node": node, "values": values} for stamp, node, values in rows]


def test_posted_readings_are_judged_reported_and_kept(client):
    answer = client.post("/api/v1/readings", json=as_json(readings(range(20), {(10, "b")}))).json()
    assert answer["accepted"] == 60
    assert [(each["node"], each["kind"], each["flag"]) for each in answer["verdicts"] if each["label"] == "error"] == [
        ("b", "range", 4)
    ]
    assert [each["title"] for each in every_item(client, "incidents")] == ["Impossible temperature at b"]
    assert len(client.get("/api/v1/series?node=a&channel=temperature").json()["value"]) >= 17
    assert (
        client.post("/api/v1/readings", json=[{"node": "a", "values": {"ph": None, "co2": 400}}]).json()["accepted"]
        == 1
    )


def test_sinks_that_take_turns_judge_as_one_would(sink, tmp_path, monkeypatch):
    monkeypatch.setattr(posted, "VALUES_A_SNAPSHOT", 70)
    posts = [readings(range(first, first + 10), {(59, "a"), (85, "c")}) for first in range(0, 100, 10)]

    def judged(sinks):
        verdicts = [verdict for turn, post in enumerate(posts) for verdict in sinks[turn].judge(post)]
        return [(each.time, each.node, each.label, each.score, each.estimate) for each in verdicts]

    with closing(Sink(type(sink.settings)(db=tmp_path / "alone.db"))) as alone, closing(Sink(sink.settings)) as second:
        assert judged([sink, second, sink, sink, sink, sink, second, second, sink, second]) == judged([alone] * 10)


def test_silence_is_noticed_by_the_clock_but_not_because_one_stamp_runs_ahead(sink, monkeypatch):
    sink.judge(readings(range(30)))
    ahead = sink.judge([(time.time() + 1e6, "a", {"temperature": 20.0})])
    assert "silent" not in [each.kind for each in ahead + sink.judge([])]
    later = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert {each.node for each in sink.judge([]) if each.kind == "silent"} >= {"b", "c"}


def test_a_bad_post_is_refused_whole(client):
    sound = {"node": "a", "values": {"t": 1}}
    for body in (
        [sound, sound | {"values": {"t": "warm"}}],
        [sound, sound | {"time": "0001-01-01T00:00:00Z"}],
        [sound, sound | {"node": "é" * 150}],
        [sound | {"values": {f"c{number}": 1 for number in range(101)}}],
        [sound] * 10_001,
    ):
        assert client.post("/api/v1/readings", json=body).status_code == 422
    assert every_item(client, "nodes") == []


def live(sink, monkeypatch, steps, clock_of=lambda step, node: 0, broken=(), nodes=NODES, sink_clock=0):
    """Posts in real time, with the sink looking for silence in between. `clock_of` gives a device's error."""
    for step in steps:
        for _, node, values in readings([step], broken):
            monkeypatch.setattr(time, "time", lambda step=step: START + step * PERIOD + sink_clock)
            if node in nodes:
                sink.judge([(START + step * PERIOD + clock_of(step, node), node, values)])
        monkeypatch.setattr(time, "time", lambda step=step: START + (step + 0.7) * PERIOD + sink_clock)
        sink.judge([])
    sink.grouper.catch_up()


def troubles(client):
    return sorted({(each["node"], each["kind"]) for each in every_item(client, "reports") if each["label"] == "error"})


@pytest.mark.parametrize(("nodes", "expected"), [("abc", [("a", "clock")]), ("a", [])])
def test_a_node_that_is_an_hour_slow_is_never_silent(sink, client, monkeypatch, nodes, expected):
    live(sink, monkeypatch, range(30), lambda _, node: -3600 * (node == "a"), nodes=nodes)
    assert troubles(client) == expected


@pytest.mark.parametrize("nodes", ["abc", "a"])
def test_a_recovery_stamped_tomorrow_does_not_outrank_a_later_fault(sink, client, monkeypatch, nodes):
    broken = {(step, "a") for step in (*range(10, 20), *range(35, 45))}
    live(sink, monkeypatch, range(45), lambda step, node: 86400 * (node == "a" and 20 <= step < 30), broken, nodes)
    node = sink.nodes.current()["a"]
    assert (node.state, node.kind) == ("error", "range")
    assert node.last_seen <= START + 45 * PERIOD
    assert troubles(client) == [("a", "clock"), ("a", "range")]


def test_setting_the_sinks_clock_back_blames_that_clock_and_hides_no_fault(sink, client, monkeypatch):
    monkeypatch.setattr(posted, "VALUES_A_SNAPSHOT", 0)
    live(sink, monkeypatch, range(20))
    live(sink, monkeypatch, range(20, 24), sink_clock=-7200)
    with closing(Sink(sink.settings)) as restarted:
        live(restarted, monkeypatch, range(24, 40), broken={(30, "b")}, sink_clock=-7200)
    assert troubles(client) == [("b", "range"), ("clock@http", "clock")]


def test_a_bad_name_is_refused_even_while_its_stamp_is_in_doubt(client):
    sound = {"node": "a", "values": {"t": 1}}
    assert client.post("/api/v1/readings", json=[sound]).status_code == 200
    assert client.post("/api/v1/readings", json=[sound | {"node": "é" * 150, "time": 4e9}]).status_code == 422
