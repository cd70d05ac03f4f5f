"""What each release stored must open whole. `contents.json` is what the release that wrote a sample found in it."""

import json
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from agent.rig import Listener, running_agent
from motejury_sink.alerts.alerter import Alerter
from motejury_sink.store import gateways
from stored.write_sample import LEARNED_STEPS, Pager, opened_sink, publish, readings
from support.servers import wait_for
from support.sinks import batch, report


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda folder: folder.name)
def sample(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "sample")


@pytest.fixture
def contents(sample):
    return json.loads((sample / "contents.json").read_bytes())


@pytest.fixture
def restored(sample):
    with closing(sqlite3.connect(sample / "sink.db")) as database:
        database.executescript((sample / "sink.sql").read_text(encoding="utf-8"))
    with opened_sink(sample / "sink.db") as opened:
        yield opened


def without_new_fields(found, stored):
    if isinstance(found, dict) and isinstance(stored, dict):
        return {key: without_new_fields(found[key], stored[key]) for key in stored if key in found}
    if isinstance(found, list) and isinstance(stored, list) and len(found) == len(stored):
        return list(map(without_new_fields, found, stored))
    return found


def test_the_sink_gives_the_same_answers_and_the_alerts_that_it_owed(restored, contents):
    sink, client = restored
    for path, answer in contents["answers"].items():
        assert without_new_fields(client.get(path).json(), answer) == answer, path
    pager = Pager()
    alerter = Alerter(sink, pager)
    alerter.plan()
    while alerter.deliver_next():
        pass
    assert contents["alerts"]
    assert pager.delivered[: len(contents["alerts"])] == contents["alerts"]
    assert len(set(pager.delivered)) == len(pager.delivered)


def test_the_sink_carries_on_an_open_incident_and_its_posted_series(restored):
    sink, client = restored
    (fault,) = client.get("incidents?open=true&node=n0").json()["items"]
    sink.ingest("barn", batch([report(300, "n0", "normal")]))
    closed = client.get(f"incidents/{fault['id']}").json()
    assert (closed["id"], closed["open"], closed["kind"]) == (fault["id"], False, "stuck")
    assert (closed["status"], len(closed["comments"])) == ("acknowledged", 1)

    verdicts = client.post("readings", json=readings(LEARNED_STEPS, LEARNED_STEPS + 5, 1)).json()["verdicts"]
    assert len(verdicts) == 5
    assert "unchecked" not in {verdict["label"] for verdict in verdicts}


def test_what_an_operator_had_seen_can_get_worse_and_a_gateway_that_had_stopped_is_missed(restored, monkeypatch):
    sink, client = restored
    (fault,) = client.get("incidents?open=true&node=n0").json()["items"]
    statuses = []
    for step, kind in ((200, "stuck"), (300, "silent")):
        sink.ingest("barn", batch([report(step, "n0", "error", kind)]))
        statuses.append(client.get(f"incidents/{fault['id']}").json()["status"])
    assert statuses == ["acknowledged", "new"]

    monkeypatch.setattr(gateways, "RESTART_SECONDS", -math.inf)
    sink.find_unreturned()
    assert [each["node"] for each in client.get("nodes?state=unknown").json()["items"]] == ["n1", "n2", "n3"]


def test_the_agent_delivers_its_outbox_and_judges_without_learning_anew(sample, contents, mosquitto):
    def as_stored(record):
        return json.loads(msgspec.json.encode(msgspec.structs.asdict(record)))

    assert contents["reports"] and contents["digests"]
    with Listener(mosquitto.port) as sink, running_agent(mosquitto, sample, name=None) as agent:
        wait_for(lambda: len(sink.digests) >= len(contents["digests"]), "the digests, which follow the reports")
        reports = {identity: as_stored(each) for identity, each in sink.reports.items()}
        assert without_new_fields(reports, contents["reports"]) == contents["reports"]
        for digest in contents["digests"]:
            assert digest in [without_new_fields(as_stored(each), digest) for each in sink.digests]

        posts = readings(LEARNED_STEPS, LEARNED_STEPS + 5, 3)
        publish(sink, posts)
        wait_for(lambda: len(sink.verdicts) >= len(posts), "the verdicts")
    healthy = [verdict for verdict in sink.verdicts if verdict["node"] != "broken"]
    assert "unchecked" not in {verdict["label"] for verdict in healthy}
    assert {(each["node"], each["muted"]) for each in healthy} == {("sn0", False), ("sn1", True), ("sn2", False)}
    assert {verdict["topic"].split("/")[3] for verdict in healthy} == {"barn-0a1b2c"}
    assert not agent.counters["damaged_state"]
