"""Clocks that leap, on a device or on the gateway, from the readings through to what a real sink shows."""

import os
import random
import time
from contextlib import closing
from dataclasses import dataclass

import pytest

from agent.rig import START, Core, Listener, running_agent
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from support.servers import wait_for
from support.sinks import batch

HOUR, DAY, PERIOD = 3600.0, 86400.0, 60.0


@dataclass
class Site:
    """Each node's `clocks` entry says where its stamps come from: `none`, `own`, or the `gateway`'s clock."""

    clocks: dict[str, str]
    error: float = 0.0
    step: int = 0

    def __post_init__(self):
        self.core = Core(now=START + self.error)

    @property
    def true_time(self):
        return START + self.step * PERIOD

    def set_clock(self, error):
        self.core.now += error - self.error
        self.error = error

    def restart(self, saved):
        reports = self.core.reports
        self.core = Core(learned=saved, told=self.core.told(), now=self.core.now)
        self.core.reports = reports

    def run(self, steps, broken="", dead=""):
        for _ in range(steps):
            self.step += 1
            wall = self.true_time + self.error
            for node, clock in self.clocks.items():
                stamp = {"none": None, "own": self.true_time, "gateway": wall}[clock]
                value = -127 if node in broken else random.Random(f"{self.step}{node}").gauss(20, 0.1)
                if node not in dead:
                    self.core.read(wall, node, value, stamp)

    def blamed(self):
        return {(r.node, r.kind) for r in self.core.reports if r.label == "error" and r.node != "clock@gw"}


def shown(reports, tmp_path):
    """The kind of each error that stands at a sink."""
    with closing(Sink(Settings(db=tmp_path / f"{len(reports)}.db"))) as sink:
        sink.ingest("gw", batch(reports))
        return {name: node.kind for name, node in sink.nodes.current().items() if node.state == "error"}


MIXES = [[clock] * 4 for clock in ("none", "own", "gateway")] + [
    ["own", "none", "gateway", "own"],
    ["none", "own"] * 2,
    ["gateway", "own", "own", "own"],
]


@pytest.mark.parametrize("clocks", MIXES, ids="-".join)
@pytest.mark.parametrize("jump", [2 * HOUR, -2 * HOUR, DAY, -100])
def test_setting_the_gateways_clock_blames_nobody_and_hides_no_fault(clocks, jump, tmp_path):
    site = Site(dict(zip("abcd", clocks, strict=True)))
    site.run(70)
    site.run(5, broken="a")
    site.run(10)
    site.set_clock(jump)
    site.run(9, broken="a", dead="b")
    assert shown(site.core.reports, tmp_path)["a"] == "range"
    site.run(10, broken="a", dead="b")
    assert site.blamed() == {("a", "range"), ("b", "silent")}
    assert shown(site.core.reports, tmp_path).items() >= {"a": "range", "b": "silent"}.items()


@pytest.mark.parametrize("jump", [2 * HOUR, -2 * HOUR, DAY])
@pytest.mark.parametrize("restarts", [False, True])
def test_nodes_that_keep_time_outvote_a_jump_and_the_gateways_clock_is_reported(jump, restarts, tmp_path):
    site = Site({"a": "own", "b": "own", "c": "none"})
    site.run(20)
    site.set_clock(jump)
    site.run(10, broken="c")
    if restarts:
        site.restart(site.core.saved())
    site.run(20)
    assert shown(site.core.reports, tmp_path) == {"clock@gw": "clock"}
    site.set_clock(0)
    site.run(10)
    assert shown(site.core.reports, tmp_path) == {}
    assert site.blamed() == {("c", "range")}
    assert START < min(r.time for r in site.core.reports) <= max(r.time for r in site.core.reports) <= site.true_time


@pytest.mark.parametrize("clock", ["none", "gateway"])
@pytest.mark.parametrize("restart", ["never", "saved", "crashed"])
def test_a_recovery_dated_tomorrow_by_the_gateway_does_not_outrank_a_later_fault(clock, restart, tmp_path):
    site = Site(dict.fromkeys("abc", clock))
    site.run(20)
    site.run(10, broken="a")
    early = site.core.saved()
    site.set_clock(DAY)
    site.run(10)
    assert shown(site.core.reports, tmp_path) == {}
    late = site.core.saved()
    site.set_clock(0)
    if restart != "never":
        site.restart(late if restart == "saved" else early)
    site.run(15, broken="a", dead="b")
    site.run(5, broken="a", dead="b")
    assert shown(site.core.reports, tmp_path) == {"a": "range", "b": "silent"}
    assert any(r.kind == "range" and START + 40 * PERIOD < r.time <= site.true_time for r in site.core.reports)


@pytest.mark.parametrize("nodes", ["a", "abc"])
@pytest.mark.parametrize(
    ("past", "period", "pause"), [(0, 60, 60), (0, 0.2, 0.1), (1000 * DAY, 60, 0.01), (0, 60, 0.01)]
)
def test_a_recovery_dated_tomorrow_by_the_device_does_not_outrank_a_later_fault(nodes, past, period, pause, tmp_path):
    core, noise = Core(), random.Random(1)
    for step in range(55):
        for node in nodes:
            value = -127 if node == "a" and (20 <= step < 30 or step >= 45) else noise.gauss(20, 0.1)
            stamp = START - past + step * period + DAY * (node == "a" and 30 <= step < 40)
            core.read(START + step * pause, node, value, stamp)
    assert shown(core.reports, tmp_path) == {"a": "range"}
    assert not core.troubles("silent", "bridge")
    if pause > 0.01:
        assert max(report.time for report in core.reports) < START + HOUR


def test_a_backlog_after_the_gateway_has_slept_keeps_its_times():
    site = Site(dict.fromkeys("abc", "own"))
    site.run(20)
    site.core.now = wall = START + 140 * PERIOD
    for step in range(21, 141):
        for node in "abc":
            site.core.read(wall + step / 1000, node, 20 + step % 7 / 10, START + step * PERIOD)
    site.step = 140
    site.run(20)
    site.core.finish()
    assert not site.core.troubles("clock", "silent", "bridge")
    assert [v.time for v in site.core.verdicts if v.node == "a"] == [START + step * PERIOD for step in range(1, 161)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MOTEJURY_SEEDS", 12))))
def test_whatever_the_gateways_clock_does_the_sink_ends_with_the_faults_that_last(seed, tmp_path):
    dice = random.Random(seed)
    site = Site({node: dice.choice(["none", "own", "gateway"]) for node in "abcd"})
    site.run(20)
    for _ in range(5):
        site.set_clock(dice.choice([0, 0, 2 * HOUR, -2 * HOUR, DAY, 600]))
        site.run(dice.randint(5, 30), broken=dice.choice(["a", "b", "ab", ""]))
    site.run(30, broken="a", dead="c")
    standing = shown(site.core.reports, tmp_path)
    standing.pop("clock@gw", None)
    assert standing == {"a": "range", "c": "silent"}
    assert site.blamed() <= {("a", "range"), ("b", "range"), ("c", "silent")}


def test_a_running_agent_reports_a_fault_just_after_its_clock_is_set_back(mosquitto, tmp_path, monkeypatch):
    real_time = time.time
    with Listener(mosquitto.port) as sink, running_agent(mosquitto, tmp_path):

        def send(steps, value_of):
            for step in range(steps):
                sink.publish("motejury/v1/readings", {"node": "a", "temperature": value_of(step)})
                time.sleep(0.02)

        send(10, lambda step: 20 + step / 10)
        send(6, lambda _: -127)
        send(10, lambda step: 20 + step / 10)
        wait_for(lambda: len(sink.story()) > 1, "the recovery")
        monkeypatch.setattr(time, "time", lambda: real_time() - 2 * HOUR)
        send(8, lambda _: -127)
        wait_for(lambda: any(r.kind == "range" and r.time < real_time() - HOUR for r in sink.reports.values()), "it")
        wait_for(lambda: sink.story()[-1][1] == "error", "the fault to be the latest report")
