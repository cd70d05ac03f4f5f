"""Each label and kind, on a blatant case."""

import random
from collections import Counter

import pytest

from detector.network import NODES, PERIOD, START, between, errors, judge, readings, steps_with, wave
from motejury import Place, Settings

JITTER = random.Random(2)
FAULTS = {
    "spike": (1, lambda step, value: value + 5),
    "stuck": (100, lambda step, value: round(wave(400), 2)),
    "offset": (100, lambda step, value: value + 4),
    "noise": (100, lambda step, value: value + JITTER.gauss(0, 1.5)),
    "range": (100, lambda step, value: -9999.0),
}


def test_a_sound_network_is_unchecked_and_then_normal():
    for verdicts in judge(readings()).values():
        assert [verdict.label for verdict in verdicts] == ["unchecked"] * 60 + ["normal"] * 640
        assert [verdict.flag for verdict in verdicts[59:61]] == [2, 1]
        assert all(verdict.estimate == verdict.value for verdict in verdicts)


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_named_repaired_and_explained_and_its_neighbours_are_spared(kind):
    length, change = FAULTS[kind]
    found = judge(readings(between(400, 400 + length, "a", change)))
    accused = [verdict for verdict in found["a"] if verdict.label == "error"]
    assert list(errors(found)) == ["a"]
    assert len(accused) >= 0.7 * length
    assert set(errors(found)["a"]) <= set(range(400, 402 + length))
    assert Counter(verdict.kind for verdict in accused).most_common(1)[0][0] == kind
    left = sum(abs(verdict.estimate - wave((verdict.time - START) / PERIOD)) for verdict in accused)
    assert left < 0.25 * sum(abs(verdict.value - wave((verdict.time - START) / PERIOD)) for verdict in accused)
    for verdict in accused:
        assert verdict.flag == 4
        assert verdict.score > 0.3
        assert any(letter.isdigit() for letter in verdict.reason)
        assert {node for node, _ in verdict.witnesses} == set("bcdef")


def test_a_gradual_fault_could_be_real_and_keeps_its_values():
    found = judge(readings(between(400, 500, "a", lambda step, value: value + 0.15 * (step - 400))))
    assert errors(found) == {}
    assert set(range(430, 500)) <= set(steps_with("suspect", found["a"]))
    assert all(verdict.estimate == verdict.value for verdict in found["a"])


@pytest.mark.parametrize("nodes", ["abc", NODES])
def test_a_change_that_neighbours_share_is_an_event(nodes):
    found = judge(readings(between(400, 430, nodes, lambda step, value: value + 5 * min(1, (step - 399) / 3))))
    assert errors(found) == {}
    for node in nodes:
        assert len([step for step in steps_with("event", found[node]) if 400 <= step < 430]) >= 3
    assert "5 neighbours rose" in found["a"][403].reason


def test_a_fault_during_an_event_is_still_an_error():
    event = between(400, 460, NODES, lambda step, value: value + 5 * min(1, (step - 399) / 3))
    found = judge(readings(lambda step, node, value: event(step, node, value) + 8 * (node == "a" and step == 420)))
    assert errors(found) == {"a": [420]}


@pytest.mark.parametrize("pace", [0.3, 4.0])
def test_a_fire_in_one_room_is_suspect_and_never_an_error(pace):
    heat = readings(between(400, 460, "a", lambda step, value: value + min(50, pace * (step - 399))), steps=460)
    dryness = between(400, 460, "a", lambda step, value: value - min(35, 0.7 * pace * (step - 399)))
    humidity = readings(dryness, steps=460, channel="humidity", signal=lambda step: 90 - 2 * wave(step), noise=0.1)
    found = judge(sorted(heat + humidity))
    assert errors(found) == {}
    assert len(steps_with("suspect", found["a", "temperature"])) > 35
    assert "may be real" in found["a", "temperature"][-5].reason


def test_sensitivity_decides_on_a_faint_fault():
    rows = readings(lambda step, node, value: value + (node == "a" and step > 300 and step % 40 == 0) * step / 900)
    caught = [len(errors(judge(rows, settings=Settings(level))).get("a", [])) for level in (0, 0.5, 1)]
    assert caught[0] <= caught[1] <= caught[2]
    assert caught[0] < caught[2]


def test_only_nodes_of_one_group_vouch_for_each_other():
    places = {node: Place(group="left" if node in "abc" else "right") for node in NODES}
    found = judge(readings(between(400, 401, "a", lambda step, value: value + 5)), places=places)
    assert {node for node, _ in found["a"][400].witnesses} == {"b", "c"}


def test_the_temporal_half_hears_no_neighbour_and_the_spatial_half_finds_an_offset():
    rows = readings(between(400, 450, "a", lambda step, value: value + 4))
    assert not any(verdict.witnesses for verdict in judge(rows, settings=Settings(checks="temporal"))["a"])
    assert set(range(400, 450)) <= set(errors(judge(rows, settings=Settings(checks="spatial")))["a"])
