"""Bad clocks, late readings, and networks that keep a time of their own."""

import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.rig import START, Core
from motejury_node.inputs.records import Reading
from motejury_node.pipeline import clock
from motejury_node.pipeline.clock import NetworkClock

YEAR = 365 * 86400.0


def play(stamp_of, nodes="abc", steps=30, period=60.0, speed=1.0, stagger=0.0, **settings):
    """`stamp_of` gets the node, the step, and the time that a right clock would show."""
    core, noise = Core(**settings), random.Random(1)
    for step in range(steps):
        for index, node in enumerate(nodes):
            elapsed = (step + stagger * index / len(nodes)) * period
            core.read(START + elapsed / speed, node, noise.gauss(20, 0.1), stamp_of(node, step, START + elapsed))
    core.finish()
    return core


def assert_all_judged_in_time(core, count, nodes="abc"):
    assert not [verdict for verdict in core.verdicts if verdict.late]
    for node in nodes:
        assert len([verdict for verdict in core.verdicts if verdict.node == node]) == count


@pytest.mark.parametrize("nodes", ["a", "abc"])
@pytest.mark.parametrize("shift", [-START, 3600, YEAR, -3600, -20 * YEAR])
def test_a_clock_that_goes_wrong_is_reported_once_and_its_readings_are_still_judged(nodes, shift):
    core = play(lambda node, step, time: time + shift * (node == "a" and 10 <= step < 20), nodes)
    assert [(r.node, r.label, r.kind) for r in core.reports if not r.channel] == [
        ("a", "error", "clock"),
        ("a", "normal", ""),
    ]
    assert not core.troubles("silent", "bridge")
    assert len(core.verdicts) == 30 * len(nodes)
    assert max(verdict.time for verdict in core.verdicts) <= START + 30 * 60
    assert len([verdict for verdict in core.verdicts if verdict.late]) <= 3


@pytest.mark.parametrize("shift", [-START, 3600, -3600])
def test_wrong_clocks_from_the_start_do_not_outvote_the_gateway(shift):
    core = play(lambda node, _, time: time + shift * (node != "c"), "cab")
    assert core.troubles("clock", "silent", "bridge") == [("a", "clock"), ("b", "clock")]


@pytest.mark.parametrize(("past", "speed", "period"), [(0, 1, 60), (9 * YEAR, 1e6, 60), (9 * YEAR, 1e6, 3600)])
@pytest.mark.parametrize("nodes", ["a", "abc"])
@pytest.mark.parametrize("wild", [12.0, START + 50 * YEAR])
def test_one_wild_stamp_blocks_nothing(past, speed, period, nodes, wild):
    core = play(lambda node, step, time: wild if (node, step) == ("a", 9) else time - past, nodes, 30, period, speed)
    assert core.troubles("clock", "silent", "bridge") == [("a", "clock")]
    assert [report.label for report in core.reports if not report.channel] == ["error", "normal"]
    assert_all_judged_in_time(core, 30, nodes)


@pytest.mark.parametrize("nodes", ["a", "abcde"])
@pytest.mark.parametrize("stagger", [0, 1])
@pytest.mark.parametrize(("period", "speed"), [(60, 2), (60, 1000), (3600, 360), (3600, 1e7), (86400, 1e6)])
@pytest.mark.parametrize("past", [0, 1200, 9 * YEAR, -YEAR])
def test_a_recording_or_fast_simulation_is_judged_by_its_own_clock(past, period, speed, stagger, nodes):
    core = play(lambda _, __, time: time - past, nodes, 40, period, speed, stagger)
    assert not core.troubles("clock", "silent", "bridge")
    assert_all_judged_in_time(core, 40, nodes)
    assert sorted(v.time for v in core.verdicts if v.node == "a") == [START - past + n * period for n in range(40)]


def test_a_node_that_stops_in_a_recording_is_silent_by_the_recordings_clock():
    core = Core()
    for step in range(60):
        for node in "ab" if step > 20 else "abc":
            core.read(START + step / 100, node, 20 + step / 10, START - YEAR + step * 60)
    (report,) = [report for report in core.reports if report.kind == "silent"]
    assert report.node == "c"
    assert START - YEAR + 20 * 60 <= report.time < START - YEAR + 60 * 60


def test_seconds_from_zero_are_a_recording_on_standard_input_and_an_unset_clock_elsewhere():
    assert not play(lambda _, __, time: time - START, speed=1e5, input=Path("-")).troubles("clock")
    assert len(play(lambda _, __, time: time - START).troubles("clock")) == 3


def test_a_backlog_and_a_slightly_slow_clock_are_neither_wrong_nor_silent():
    core = Core()
    for step in range(100):
        core.read(START + step * 5, "a", 20 + step / 10, START + step * 5)
        core.read(START + step * 5, "slow", 20 + step / 10, START + step * 5 - 200)
    for step in range(50):
        core.read(START + 496 + step / 100, "backlog", 20 + step / 10, START + 496 - (49 - step) * 600)
    assert not core.troubles("clock", "silent")


def test_a_reading_counts_once_and_a_late_one_changes_nothing():
    def run(extras):
        core = Core()
        for step in range(20):
            for node, value, stamp in [("a", 20 + step / 10, START + step * 60), *extras.get(step, [])]:
                core.read(START + step * 60, node, value, stamp)
        core.finish()
        return [(v.time, v.value, v.label, v.score) for v in core.verdicts if not v.late], core.gateway.counts()

    verdicts, counts = run({5: [("a", 20.5, START + 300)], 9: [("a", 20.8, START + 480)], 12: [("a", 99, START + 30)]})
    assert verdicts == run({})[0]
    assert (counts["repeats"], counts["late"]) == (2, 1)


def test_the_gateways_own_clock_being_set_accuses_nobody():
    for step_size in (YEAR, -1800):
        core = Core()
        for step in range(40):
            wall = START + step * 60 + step_size * (step >= 20)
            if step == 20:
                core.now = wall - 1
            for node in "abc":
                core.read(wall, node, 20 + step / 10)
        core.finish()
        assert not core.troubles("clock", "silent", "bridge")
        assert_all_judged_in_time(core, 40)


def test_held_readings_are_bounded(monkeypatch):
    monkeypatch.setattr(clock, "MAX_HELD", 10)
    network = NetworkClock(is_live=True)
    settled = [network.admit(Reading("a", START + YEAR, {"x": value}), START) for value in range(11)]
    assert [len(each) for each in settled] == [0] * 10 + [11]


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([None, 0, 200, 400, 4000, -4000, YEAR, -YEAR, -START])))
)
def test_every_reading_is_settled_exactly_once(stamps):
    network, settled = NetworkClock(), []
    for number, (node, shift) in enumerate(stamps):
        wall = START + number * 2
        settled += network.admit(Reading(node, None if shift is None else wall + shift, {"x": number}), wall)
        settled += network.tick(wall + number % 5)
    assert sorted(timed.reading.values["x"] for timed in settled + network.finish()) == list(range(len(stamps)))
