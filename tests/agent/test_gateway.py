"""Silence, bridges, restarts, operators and gateways that overlap, in virtual time."""

import math
import random

import pytest

from agent.rig import START, Core
from motejury_node.agent.core.ledger import ORPHAN_SECONDS
from motejury_node.inputs.records import BridgeState, Gone
from motejury_node.reporting import Limit
from motejury_node.wire.messages import Directory, NodeEntry

OUTAGES = ("silent", "bridge")


def run(core, steps, nodes="abcd", faulty="", bridge="zigbee2mqtt"):
    for step in steps:
        for node in nodes:
            value = -9999 if node in faulty else 20 + random.Random(f"{step}{node}").gauss(0, 0.1)
            core.read(START + step * 60, node, value, bridge=bridge)


def labels(core, node):
    return [(report.label, report.kind) for report in sorted(core.reports, key=lambda r: r.time) if report.node == node]


def test_a_silent_sensor_is_reported_until_it_is_back():
    core = Core()
    run(core, range(20))
    run(core, range(20, 50), "abc")
    assert core.troubles(*OUTAGES) == [("d", "silent")]
    run(core, range(50, 56))
    assert labels(core, "d")[-1][0] != "error"


@pytest.mark.parametrize("says_so", [True, False])
def test_a_bridge_that_is_down_is_one_report_and_hides_no_dead_sensor(says_so):
    core = Core()
    run(core, range(20))
    if says_so:
        core.gateway.take([BridgeState("zigbee2mqtt", False)], START + 20 * 60)
    run(core, range(20, 60), "xy", bridge="another")
    assert core.troubles(*OUTAGES) == [("zigbee2mqtt@gw", "bridge")]
    run(core, range(60, 70), "abcxy")
    assert labels(core, "zigbee2mqtt@gw") == [("error", "bridge"), ("normal", "")]
    assert core.troubles("silent") == [("d", "silent")]


def test_a_device_that_sleeps_between_readings_is_not_down():
    core = Core()
    run(core, range(2), "a", bridge="a")
    for step in range(2, 20):
        core.gateway.take([BridgeState("a", False), BridgeState("never heard", False)], core.now)
        run(core, [step], "a", bridge="a")
    assert not core.troubles(*OUTAGES)


def test_a_device_that_reports_on_change_is_not_silent_within_its_rhythm():
    core, noise, wall = Core(), random.Random(2), START
    for step in range(150):
        wall += 1800 if step % 5 == 1 else noise.uniform(60, 1800)
        core.read(wall, "a", round(noise.gauss(20, 0.3), 1))
    assert not core.troubles("stuck", *OUTAGES)


@pytest.mark.parametrize("is_restart", [True, False])
def test_sensors_are_not_blamed_for_a_time_when_the_gateway_could_not_hear(is_restart):
    core = Core()
    run(core, range(20))
    if is_restart:
        core = Core(learned=core.saved(), told=core.told(), now=START + 99 * 60)
    else:
        core.wait_until(START + 99 * 60, is_listening=False)
    run(core, range(100, 110), "abc")
    assert core.troubles(*OUTAGES) == [("d", "silent")]


def test_outages_do_not_teach_the_gateway_to_wait_longer_for_a_dead_sensor():
    core = Core()
    for first in (0, 200, 400):
        core.wait_until(START + (first - 1) * 60, is_listening=False)
        run(core, range(first, first + 10))
    run(core, range(410, 425), "abc")
    assert core.troubles(*OUTAGES) == [("d", "silent")]


@pytest.mark.parametrize("saved_at", [0, 80, 92])
def test_a_restart_from_older_state_closes_what_the_sink_was_told(saved_at):
    before = Core()
    run(before, range(saved_at))
    saved = before.saved()
    run(before, range(saved_at, 100))
    run(before, range(100, 110), faulty="a")
    assert labels(before, "a")[-1][0] == "error"
    after = Core(learned=saved, told=before.told(), now=START + 110 * 60)
    after.reports = before.reports
    run(after, range(111, 140))
    assert labels(after, "a")[-1][0] in ("normal", "unchecked")


def test_a_restart_reports_again_a_fault_that_the_older_state_thought_was_reported():
    before = Core()
    run(before, range(10), faulty="a")
    saved = before.saved()
    run(before, range(10, 40))
    after = Core(learned=saved, told=before.told(), now=START + 40 * 60)
    after.reports = before.reports
    run(after, range(41, 50), faulty="a")
    assert [label == "error" for label, _ in labels(after, "a")] == [True, False, True]


def test_a_restart_from_older_state_repeats_neither_a_limit_nor_the_fault_beside_it():
    limits = {"temperature": Limit(high=10)}
    before = Core(limits=limits)
    saved = before.saved()
    run(before, range(10), "a")
    run(before, range(10, 20), "a", faulty="a")
    assert [(report.kind, report.past_limit) for report in before.reports] == [("limit", False), ("range", True)]
    after = Core(learned=saved, told=before.told(), now=START + 20 * 60, limits=limits)
    run(after, range(21, 30), "a", faulty="a")
    assert not after.reports
    run(after, range(30, 70), "b")
    assert [(report.kind, report.past_limit) for report in after.reports if report.node == "a"] == [("silent", True)]


def test_a_restart_closes_bridge_and_clock_reports_and_accounts_for_series_that_never_return():
    before = Core()
    run(before, range(10), faulty="d")
    before.read(START + 600, "a", 20, stamp=5.0, bridge="zigbee2mqtt")
    before.wait_until(START + 3000)
    after = Core(told=before.told(), now=START + 3000)
    for step in range(51, 55 + ORPHAN_SECONDS // 600):
        after.read(
            START + 3000 + (step - 50) * 600, "a", 20 + step % 3, START + 3000 + (step - 50) * 600, "zigbee2mqtt"
        )
    assert {(r.node, r.label) for r in after.reports if not r.channel} == {
        ("a", "normal"),
        ("zigbee2mqtt@gw", "normal"),
    }
    assert labels(after, "d") == [("error", "silent")]


def test_a_node_that_is_renamed_or_retired_is_closed_and_never_silent():
    core = Core()
    run(core, range(20), faulty="ab")
    core.gateway.take([Gone("a")], core.now)
    core.gateway.apply(Directory("1", (NodeEntry("b", retired=True),)), core.now)
    run(core, range(20, 60), "bcd", faulty="b")
    assert [label for node in "ab" for label, _ in labels(core, node)] == ["error", "normal"] * 2
    assert {node for node, _ in core.gateway.detector.series()} == {"c", "d"}


def test_series_past_the_limit_are_refused_and_counted(caplog):
    core = Core(max_series=3)
    run(core, range(5), "abcde")
    assert len(core.gateway.detector.series()) == 3
    assert core.counters["refused_readings"] == 10
    assert caplog.text.count("limit of 3") == 1


def overlapping(steps, first_hears, second_hears=lambda step: True):
    """Two gateways hear `a`, a moment apart. It sends a failure code in steps 100 to 109."""
    cores = {"first": Core("first"), "second": Core("second")}
    for step in steps:
        for delay, (name, other, hears) in enumerate(
            [("first", "second", first_hears), ("second", "first", second_hears)]
        ):
            for node in (name, "a") if hears(step) else (name,):
                value = -9999 if node == "a" and 100 <= step < 110 else random.Random(step).gauss(20, 0.1)
                out = cores[name].read(START + step * 60 + delay / 10, node, value)
                cores[other].gateway.hear(name, out.summaries)
    return cores.values()


def test_a_sensor_heard_by_two_gateways_counts_once_and_never_vouches_for_itself():
    first, second = overlapping(range(200), lambda step: True)
    assert [label for core in (first, second) for label, _ in labels(core, "a")].count("error") == 1
    assert sum(digest.count for core in (first, second) for digest in core.digests if digest.node == "a") <= 210
    assert sorted(second.gateway.detector.neighbours("a", "temperature")) == ["first", "second"]


def test_when_one_gateway_stops_hearing_a_sensor_the_other_reports_it_and_it_is_not_silent():
    first, second = overlapping(range(140), lambda step: step < 80)
    assert labels(second, "a")[0][0] == "error"
    assert labels(second, "a")[-1][0] == "normal"
    assert not first.troubles("silent")


RADIO = "rtl_433/shed"


def test_passers_by_make_room_for_a_real_sensor_and_leave_no_trouble_behind():
    core = Core(max_series=50)
    for step in range(60):
        wall = START + step * 60
        for car in range(85):
            core.read(wall, f"car/{step}/{car}", -9999 if car == 0 else 20, bridge=RADIO)
        run(core, [step], "ab" if step < 30 else "abc", bridge="zigbee2mqtt")
    assert {"a", "b", "c"} <= {node for node, _ in core.gateway.detector.series()}
    assert not core.counters["refused_readings"]
    assert not [series for series, told in core.told().items() if told.is_open]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_passer_by_is_forgotten_where_a_radio_sensor_that_stayed_is_silent(restarts):
    core = Core()
    run(core, range(25), "abc", bridge=RADIO)
    run(core, range(25, 27), "abcwxyz", faulty="wx", bridge=RADIO)
    run(core, range(27, 33), "abcxyz", faulty="x", bridge=RADIO)
    if restarts:
        reports, core = core.reports, Core(learned=core.saved(), told=core.told(), now=core.now)
        core.reports = reports
    run(core, range(33, 230), "ab", bridge=RADIO)
    assert [(node, told.kind) for (node, _), told in core.told().items() if told.is_open] == [("c", "silent")]
    assert core.troubles(*OUTAGES) == [("c", "silent")]
    assert {node for node, _ in core.gateway.detector.series()} == set("abc")


def test_a_radio_sensor_that_the_user_has_listed_is_no_passer_by():
    core = Core()
    core.gateway.apply(Directory("1", (NodeEntry("x", name="Porch"),)), START)
    run(core, range(8), "ax", bridge=RADIO)
    run(core, range(8, 40), "a", bridge=RADIO)
    assert core.troubles(*OUTAGES) == [("x", "silent")]


def test_a_refused_sensor_is_an_error_until_there_is_room():
    core = Core(max_series=3)
    run(core, range(5), "abcd")
    (report,) = core.reports
    assert (report.node, report.label) == ("series-limit@gw", "error")
    assert report.reason.startswith("d is not being judged")
    roomier = Core(learned=core.saved(), told=core.told(), now=core.now, max_series=5)
    run(roomier, range(5, 10), "abcd")
    assert labels(roomier, "series-limit@gw") == [("normal", "")]


@pytest.mark.parametrize("saved_at", [140, 170])
@pytest.mark.parametrize("crashes", [1, 2])
def test_an_accepted_level_outlasts_a_crash(saved_at, crashes):
    def shifted(core, steps):
        for step in steps:
            for node in "abcdef":
                value = random.Random(f"{step}{node}").gauss(20, 0.05) + math.sin(step / 30)
                core.read(START + step * 60, node, value + 15 * (node == "a" and step >= 150))

    core, directory = Core(), Directory("1", (NodeEntry("a", accepted={"temperature": START + 180 * 60}),))
    shifted(core, range(saved_at))
    saved = core.saved()
    shifted(core, range(saved_at, 180))
    assert labels(core, "a")[-1][0] in ("error", "suspect")
    core.gateway.apply(directory, core.now)
    shifted(core, range(180, 190))
    assert labels(core, "a")[-1][0] == "normal"
    told = core.told()
    for step in range(190, 190 + crashes):
        core = Core(learned=saved, told=told, now=core.now)
        core.gateway.apply(directory, core.now)
        shifted(core, [step])
        saved = core.saved()
    shifted(core, range(190 + crashes, 260))
    assert not {label for label, _ in labels(core, "a")} & {"error", "suspect"}


def test_what_is_saved_shares_nothing_with_the_gateway():
    core = Core()
    run(core, range(5))
    learned, copy = core.gateway.learned(), core.saved()
    run(core, range(5, 10), "abcde")
    assert learned == copy
