import math

import numpy as np
import pytest

from motejury_node.detector.records import Verdict
from motejury_simulator.scoring import Judged, confusion, score, scored_mask
from motejury_simulator.worlds import KINDS, Truth, from_table


@pytest.fixture
def recording():
    """Two nodes that read zero every ten seconds."""
    return from_table(np.tile(np.arange(500) * 10, 2), np.repeat(["a", "b"], 500), ["t"] * 1000, np.zeros(1000))


def break_sensor(recording, node, start, stop):
    recording.values[0, start:stop, node] = 4
    recording.truth[0, start:stop, node] = Truth.ERROR
    recording.kind[0, start:stop, node] = KINDS.index("offset")


def verdicts(node, steps, label, kind="", estimate=math.nan):
    return [Verdict(10.0 * step, node, "t", 0.0, label, kind, 1.0, estimate, "") for step in steps]


def test_figures_of_a_worked_example(recording):
    break_sensor(recording, 0, 200, 210)
    break_sensor(recording, 0, 400, 410)
    recording.truth[0, 200:210, 1] = recording.truth[0, 300:310, 1] = Truth.EVENT
    judged = Judged(recording)
    judged.add(verdicts("a", range(202, 210), "error", "offset", estimate=1.0))
    judged.add(verdicts("a", [400], "event") + verdicts("a", [150, 151], "suspect"))
    judged.add(verdicts("b", range(200, 203), "event") + verdicts("b", [300, 301], "error", "spike"))
    judged.add(verdicts("b", [9999], "error", "silent"))
    assert score(recording, judged) == pytest.approx(
        {
            "readings_f1": 16 / 30,
            "alarms_f1": 0.5,
            "precision": 0.8,
            "recall": 0.4,
            "false_alarms": 1,
            "false_alarms_per_1000": 1000 / 796,
            "healthy_accused": 2 / 776,
            "delay_readings": 2,
            "delay_seconds": 20,
            "idle_flags": 2 / 756,
            "events_found": 0.5,
            "events_blamed": 0.1,
            "faults_excused": 0.05,
            "kind_named": 1,
            "repaired": 0.75,
        }
    )
    counts = confusion(recording, judged)
    assert (counts["error"]["error"], counts["error"]["event"], counts["event"]["error"]) == (8, 1, 2)


def test_what_is_not_scored(recording):
    recording.values[0, :10, 0] = np.nan
    for start in (200, 260, 321):
        break_sensor(recording, 0, start, start + 1)
    recording.truth[0, 450, 0] = Truth.IGNORE
    skipped = np.flatnonzero(~scored_mask(recording)[0, :, 0]).tolist()
    assert skipped == [*range(110), *range(201, 260), 261, 262, 322, 323, 450]


def test_runs_do_not_cross_from_one_series_to_the_next(recording):
    break_sensor(recording, 0, 495, 500)
    break_sensor(recording, 1, 100, 105)
    judged = Judged(recording)
    judged.add(verdicts("a", range(495, 500), "error", "offset"))
    assert score(recording, judged)["alarms_f1"] == pytest.approx(2 / 3)


def test_any_flag_is_right_for_an_outlier(recording):
    recording.truth[0, 200:203, 0] = Truth.OUTLIER
    judged = Judged(recording)
    judged.add(verdicts("a", [200], "event") + verdicts("a", [201], "suspect") + verdicts("a", [202], "error"))
    assert score(recording, judged)["readings_f1"] == 1


def test_nothing_to_measure_is_nan(recording):
    judged = Judged(recording)
    judged.add([])
    figures = score(recording, judged)
    assert figures["false_alarms"] == figures["idle_flags"] == 0
    assert all(math.isnan(figures[name]) for name in ("readings_f1", "events_found", "repaired", "delay_seconds"))
