"""Sensors that part from their neighbours over weeks."""

import math
import random
import re
from datetime import UTC, datetime

import pytest

from detector.network import START, feed, judge
from motejury import Detector

PERIOD, DAY = 7200.0, 86_400.0
ONSET, DAYS = 60, 130


def network(change, channel="temperature", level=12.0, nodes="abcde"):
    """`change(day, value)` is what node `a` reads."""
    rng, weather, rows = random.Random(3), 0.0, []
    for step in range(int(DAYS * DAY / PERIOD)):
        day, weather = step * PERIOD / DAY, 0.98 * weather + rng.gauss(0, 0.45)
        for number, node in enumerate(nodes):
            value = level + weather + 1.5 * math.sin(2 * math.pi * day) + 0.2 * number + rng.gauss(0, 0.15)
            rows.append((START + step * PERIOD, node, channel, round(change(day, value) if node == "a" else value, 1)))
    return rows


def progress(day):
    return min(max(day - ONSET, 0) / 40, 1)


def drifts(found):
    return {
        node: drifting
        for node, verdicts in found.items()
        if (drifting := [verdict for verdict in verdicts if (verdict.label, verdict.kind) == ("suspect", "drift")])
    }


@pytest.mark.parametrize("offset", [4, -4])
def test_a_drift_is_suspect_with_its_offset_and_onset_and_keeps_its_values(offset):
    found = judge(network(lambda day, value: value + offset * progress(day)))
    assert list(drifts(found)) == ["a"]
    drifting = drifts(found)["a"]
    assert ONSET < (drifting[0].time - START) / DAY < ONSET + 30
    assert drifting[-1].time == found["a"][-1].time
    assert all(verdict.estimate == verdict.value for verdict in drifting)
    size, side, onset = re.fullmatch(
        r"([\d.]+) (\w+) what 4 neighbours imply; .* since (.*)", drifting[-1].reason
    ).groups()
    assert float(size) * {"above": 1, "below": -1}[side] == pytest.approx(offset, rel=0.2)
    began = datetime.fromisoformat(onset).replace(tzinfo=UTC).timestamp()
    assert (began - START) / DAY == pytest.approx(ONSET, abs=12)


def test_a_quantity_with_a_true_zero_is_given_its_gain():
    found = judge(network(lambda day, value: value * (1 - 0.4 * progress(day)), "wind_speed", level=15))
    gain = re.search(r"or ([\d.]+) times as much", drifts(found)["a"][-1].reason)[1]
    assert float(gain) == pytest.approx(0.6, abs=0.07)


def test_sound_sensors_do_not_drift_and_one_neighbour_cannot_say_who_does():
    assert drifts(judge(network(lambda day, value: value))) == {}
    assert drifts(judge(network(lambda day, value: value + 4 * progress(day), nodes="ab"))) == {}


def test_a_drift_ends_when_the_sensor_comes_back_or_its_level_is_accepted():
    mended = judge(network(lambda day, value: value + 4 * progress(day) * min(max(112 - day, 0) / 10, 1)))
    assert 100 < (drifts(mended)["a"][-1].time - START) / DAY < 122

    rows, detector = network(lambda day, value: value + 4 * progress(day)), Detector()
    assert "drift" in {verdict.kind for verdict in feed(detector, rows[:-1000])}
    detector.accept("a")
    assert "drift" not in {verdict.kind for verdict in feed(detector, rows[-1000:])}
