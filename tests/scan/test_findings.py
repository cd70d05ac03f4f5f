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
    assert steps(result) == [("limit", 100, None), ("noise", 110, 120), ("range", 130, None)]
    assert "in doubt (error, noise)" in result.episodes[0].reason
