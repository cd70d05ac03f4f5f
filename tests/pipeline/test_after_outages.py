"""What an outage or a restart must not change: who is blamed, how soon, and which clock is believed."""

import random
import time
from contextlib import closing

import pytest

from agent.rig import Core
from motejury_node.agent import Config
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.storage import Storage
from motejury_node.inputs.records import BridgeState, Reading
from motejury_sink.incidents.summary import title
from motejury_sink.ingest import posted
from motejury_sink.operations import set_status
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store.incidents import incidents_after
from support.sinks import PERIOD, START, batch, report

HOUR = 3600.0


def at(step):
    return START + step * PERIOD


def value(step, node):
    return random.Random(f"{step}{node}").gauss(20, 0.1)


def run(core, steps, nodes, error=0.0, has_stamps=False):
    for step in steps:
        for node in nodes:
            core.read(at(step) + error, node, value(step, node), at(step) if has_stamps else None)


def incidents(sink):
    with sink.database.read() as reader:
        return incidents_after(reader, 0, 100)


@pytest.fixture
def sink(tmp_path):
    with closing(Sink(Settings(db=tmp_path / "sink.db"))) as sink:
        yield sink


def test_a_bridges_outages_do_not_delay_a_later_silence():
    core = Core()
    run(core, [*range(60), *range(75, 90), *range(130, 150)], "abc")
    run(core, range(150, 165), "ab")
    assert core.troubles("silent") == [("c", "silent")]


def test_a_bridge_that_goes_offline_as_the_clock_is_set_back_is_reported():
    core = Core()
    run(core, range(30), "ab")
    core.now -= 2 * HOUR
    core.gateway.take([BridgeState("mqtt", False)], core.now)
    core.wait_until(core.now + 5 * PERIOD)
    assert core.troubles("bridge", "silent") == [("mqtt@gw", "bridge")]


def test_a_clock_that_was_set_back_during_a_stop_is_blamed_and_not_the_nodes():
    core = Core()
    run(core, range(30), "abc", has_stamps=True)
    core = Core(learned=core.saved(), told=core.told(), now=at(50) - 2 * HOUR)
    run(core, range(50, 70), "abc", -2 * HOUR, has_stamps=True)
    assert core.troubles("clock", "bridge", "silent") == [("clock@gw", "clock")]


def test_the_save_after_a_crash_keeps_what_is_known_of_the_clock(tmp_path):
    config = Config(broker="", state=tmp_path, name="gw")
    with Storage(config, Counters()) as storage:
        for step in range(20):
            items, wall = [Reading("a", at(step), {"t": value(step, "a")})], at(step) - HOUR * (step > 10)
            storage.journal.note_items(items, wall)
    with Storage(config, Counters()) as storage:
        assert storage.learned.timekeepers == ["a"]
        assert storage.learned.clock_lead == pytest.approx(-HOUR, abs=PERIOD)


def test_one_clock_that_leaps_does_not_take_a_network_with_its_own_time_along():
    core = Core()
    for step in range(50):
        for node in "abcd":
            stamp = at(step) - 24 * HOUR + 2 * HOUR * (node == "d" and step >= 30)
            core.read(at(step), node, value(step, node), stamp)
    assert core.troubles("clock", "bridge", "silent") == [("d", "clock")]


@pytest.mark.parametrize("values_a_snapshot", [0, 5000])
def test_after_the_sink_was_down_only_a_posted_node_that_stays_away_is_silent(sink, monkeypatch, values_a_snapshot):
    monkeypatch.setattr(posted, "VALUES_A_SNAPSHOT", values_a_snapshot)
    monkeypatch.setattr(posted, "VALUES_A_NODE", 0)

    def silent(sink, steps, nodes):
        verdicts = []
        for step in steps:
            monkeypatch.setattr(time, "time", lambda step=step: at(step))
            verdicts += sink.judge([])
            for node in nodes:
                verdicts += sink.judge([(at(step), node, {"temperature": value(step, node)})])
        return [verdict.node for verdict in verdicts if verdict.kind == "silent"]

    assert silent(sink, range(30), "abc") == []
    with closing(Sink(sink.settings)) as restarted:
        assert silent(restarted, range(200, 202), "ab") == []
    with closing(Sink(sink.settings)) as again:
        assert silent(again, range(202, 210), "ab") == ["c"]
        assert silent(again, range(210, 225), "a") == ["b"]


@pytest.mark.parametrize("status", ["dismissed", "acknowledged"])
def test_a_word_on_an_offset_does_not_cover_a_graver_fault_that_the_sensor_once_had(sink, status):
    past = [report(10, "a", "error", "range"), report(20, "a", "normal"), report(25, "a", "error", "offset")]
    sink.ingest("gw", batch(past))
    (incident,) = incidents(sink)
    with sink.database.write() as writer:
        set_status(writer, incident, status)
    sink.ingest("gw", batch([report(40, "a", "error", "range")]))
    assert [each.status for each in incidents(sink)] == ["new"]


def test_the_series_limit_has_a_title_of_its_own(sink):
    core = Core(max_series=1)
    run(core, range(2), "ab")
    sink.ingest("gw", batch(core.reports))
    assert [title(each) for each in incidents(sink)] == ["New sensors refused at series-limit@gw"]
