"""A real sink and a real agent, one of which has lost what it knew."""

import random
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from agent.rig import Listener, running_agent
from motejury_node.wire.topics import topic
from motejury_sink.ingest import holdings
from support.servers import wait_for
from support.sinks import every_item, serving

SOUND, BROKEN = 20.0, -9999.0


class Site:
    def __init__(self, broker, sensors, folder):
        self.broker, self.folder, self._sensors = broker, folder, sensors
        self._time = time.time() - 86400

    def sink(self):
        return serving(db=self.folder / "sink/sink.db", broker=self.broker.url)

    def agent(self, **settings):
        return running_agent(self.broker, self.folder, **settings)

    def read(self, gateway="gw", **values):
        rows = []
        for step in range(12):
            self._time += 60
            rows += [
                {"time": self._time, "node": n, "temperature": v + step % 3 / 10 * (v > 0)} for n, v in values.items()
            ]
        self._sensors.publish(topic("readings", gateway), rows)

    def expect(self, http, **values):
        """Keep reading these values until the sink shows just the broken ones as open errors."""

        def is_shown():
            self.read(values.get("gateway", "gw"), **nodes)
            time.sleep(0.3)
            found = every_item(http, "nodes")
            return {each["node"]: each["state"] == "error" for each in found} == {n: v < 0 for n, v in nodes.items()}

        nodes = {node: value for node, value in values.items() if node != "gateway"}
        wait_for(is_shown, f"the sink to show {nodes}", 30)

    def back_up(self, name):
        shutil.copytree(self.folder / name, self.folder / "backup")

    def restore(self, name):
        shutil.rmtree(self.folder / name)
        (self.folder / "backup").rename(self.folder / name)


@pytest.fixture
def site(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("motejury_node.agent.service._STATUS_SECONDS", 0.3)
    (tmp_path / "sink").mkdir()
    with Listener(mosquitto.port, acknowledges=False, filters=["none"]) as sensors:
        yield Site(mosquitto, sensors, tmp_path)


def report_ids(http):
    return {each["id"] for each in every_item(http, "reports")}


def test_a_restored_sink_gets_back_every_report_since_its_backup(site):
    with site.agent() as agent:
        with site.sink() as (_, http):
            site.expect(http, mended=BROKEN, breaks=SOUND, blinks=SOUND)
        site.back_up("sink")
        with site.sink() as (_, http):
            site.expect(http, mended=SOUND, breaks=BROKEN, blinks=BROKEN)
            site.expect(http, mended=SOUND, breaks=BROKEN, blinks=SOUND)
            before = report_ids(http)
        assert not agent.counters["restored_batches"] + agent.counters["reconciled_series"]
        site.restore("sink")
        with site.sink() as (_, http):
            wait_for(lambda: report_ids(http) >= before, "the lost reports", 30)
            site.expect(http, mended=SOUND, breaks=BROKEN, blinks=SOUND)


def test_what_stands_is_put_right_though_the_lost_batches_are_gone(site):
    with site.agent(), site.sink() as (_, http):
        site.expect(http, mended=BROKEN, breaks=SOUND)
    site.back_up("sink")
    with site.agent(), site.sink() as (_, http):
        site.expect(http, mended=SOUND, breaks=BROKEN)
    site.restore("sink")
    with closing(sqlite3.connect(site.folder / "state/outbox.sqlite")) as outbox, outbox:
        outbox.executescript("DELETE FROM delivered; DELETE FROM batches")
    with site.agent(), site.sink() as (_, http):
        site.expect(http, mended=SOUND, breaks=BROKEN)
        assert all(each["reason"] for each in every_item(http, "reports", node="breaks", label="error"))


@pytest.mark.parametrize("name", ["gw", "renamed"])
def test_an_agent_that_lost_its_state_closes_what_is_mended_and_nothing_else(site, name):
    with site.sink() as (_, http):
        with site.agent():
            site.expect(http, mended=BROKEN, broken=BROKEN)
        shutil.rmtree(site.folder / "state")
        with site.agent(name=name):
            site.expect(http, gateway=name, mended=SOUND, broken=BROKEN)


def test_an_agent_restored_from_a_backup_tells_of_a_fault_that_has_come_back(site):
    with site.sink() as (_, http):
        with site.agent():
            site.expect(http, relapses=BROKEN, mended=SOUND)
        site.back_up("state")
        with site.agent():
            site.expect(http, relapses=SOUND, mended=BROKEN)
        site.restore("state")
        with site.agent() as agent:
            wait_for(lambda: agent.counters["reconciled_series"], "the comparison", 30)
            site.expect(http, relapses=BROKEN, mended=SOUND)


@pytest.mark.parametrize("seed", range(5))
def test_runs_hold_every_serial_and_within_their_limit_no_other(seed, monkeypatch):
    chance = random.Random(seed)
    serials = [chance.randrange(300) for _ in range(300)]
    for limit in (300, 10):
        monkeypatch.setattr(holdings, "MAX_RUNS", limit)
        runs = []
        for serial in serials:
            runs = holdings.joined([*runs, (serial, serial)])
        held = {serial for first, last in runs for serial in range(first, last + 1)}
        assert len(runs) <= limit
        assert held == set(serials) if limit == 300 else held > set(serials)
