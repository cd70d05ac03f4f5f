"""What a scan lists, given the verdicts."""

import pytest

from motejury.scanning import scan
from motejury.scanning.summary import summarise
from motejury_node.detector import Detector
from support.sinks import PERIOD, START
from support.verdicts import THAW, freezer

COLD = (100, -18, "normal")


@pytest.fixture
def scanned(tmp_path, monkeypatch):
    def run(*stretches, settings=None):
        verdicts = freezer(*stretches)

        class Scripted:
            counts = Detector().counts
            replay = take_summaries = staticmethod(lambda *_: [])
            finish = staticmethod(lambda: verdicts)

        monkeypatch.setattr("motejury.scanning.run.Detector", lambda *_: Scripted)
        rows = "".join(f"{each.time:.0f},freezer,{each.value}\n" for each in verdicts)
        (tmp_path / "in.csv").write_text("time,node,temperature\n" + rows)
        return scan(tmp_path / "in.csv", report_settings=settings)

    return run


def steps(result):
    return [(e.kind, (e.start - START) / PERIOD, e.end and (e.end - START) / PERIOD) for e in result.episodes]


def test_a_fault_that_passes_a_limit_is_listed_once_as_each(scanned):
    fault = [(10, level, "error offset") for level in (-14, -5, -14)]
    result = scanned(COLD, *fault, COLD, settings=THAW)
    assert steps(result) == [("offset", 100, 130), ("limit", 110, 122)]
    summary = summarise(result)
    assert "30 of 230 values in 1 fault " in summary
    assert "1 time  first at 2026-03-04 01:50: -5 is above the limit of -10, but the sensor is in doubt" in summary


def test_a_limit_is_one_episode_across_doubt_and_impossible_values(scanned):
    stretches = [(10, -5, verdict) for verdict in ("normal", "error noise", "normal")]
    result = scanned(COLD, *stretches, (50, -127, "error range"), settings=THAW)
    assert steps(result) == [("limit", 100, None), ("range", 110, None)]
    assert "in doubt (error, noise)" in result.episodes[0].reason


def test_large_local_changes_are_listed_with_the_reason_of_the_furthest_reading(scanned):
    thaw = [(5, level, "suspect local") for level in (-15, -3, -12)]
    result = scanned(COLD, (5, -17.95, "suspect local"), COLD, (5, -16, "suspect local"), COLD, *thaw)
    assert steps(result) == [("local", 100, 105), ("local", 205, 210), ("local", 310, None)]
    summary = summarise(result)
    assert "freezer temperature  2 times  from 2026-03-04 05:10 on: suspect local at -3" in summary
    assert "fault" not in summary


def test_a_small_local_change_is_only_counted(scanned):
    assert "but 5 suspect values" in summarise(scanned(COLD, (5, -17.95, "suspect local"), COLD))


def test_a_drifting_sensor_is_listed_once_with_its_latest_reason(scanned):
    drift = [(50, level, "suspect drift") for level in (-17, -16, -15)]
    summary = summarise(scanned(COLD, drift[0], (1, 40, "error spike"), *drift[1:]))
    assert summary.partition("the longest first\n")[2].splitlines()[0] == (
        "  freezer temperature  from 2026-03-04 01:40 on: suspect drift at -15"
    )
