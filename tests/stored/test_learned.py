"""A network in the midst of its troubles goes on under a later release as if nothing had been swapped.

Each sample's `troubled.*` files hold the snapshots that its release made at step SAVED_AT. From `tests/`:

    python -m stored.test_learned stored/v2
"""

import sys
from pathlib import Path

import pytest

from detector.network import NODES, PERIOD, START, feed, readings
from motejury import Detector
from motejury_node.reporting import Reporter

ACCEPTED_AT, SAVED_AT, MENDED_AT = 380, 520, 620


def spoil(step, node, value):
    if node == "a" and 485 <= step < MENDED_AT:
        return value + 6
    if node == "b" and step >= 300:
        return value - 5
    if node == "c" and 450 <= step < MENDED_AT:
        return 21.37
    if node == "d" and step == 560:
        return value + 7
    return None if node == "e" and 470 <= step < MENDED_AT else value


def rows(first, last):
    return [row for row in readings(spoil) if first <= (row[0] - START) / PERIOD < last]


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("v*")), ids=lambda folder: folder.name)
def test_faults_go_on_unrepeated_accepted_levels_hold_and_nothing_is_learned_anew(sample):
    detector = Detector.restore((sample / "troubled.detector").read_bytes())
    reporter = Reporter.restore((sample / "troubled.reporter").read_bytes())
    verdicts = feed(detector, rows(SAVED_AT, 700)) + detector.finish()
    assert "unchecked" not in {verdict.label for verdict in verdicts}
    assert len(verdicts) == len(rows(SAVED_AT, 700)) + 3 * (len(NODES) - 1)
    reporter.add(verdicts)
    told = sorted(
        (report.node, round((report.time - START) / PERIOD), report.label == "error")
        for report in reporter.take_reports()
        if report.time <= START + MENDED_AT * PERIOD or report.label == "error"
    )
    assert told == sorted([*((node, MENDED_AT, False) for node in "ace"), ("d", 560, True), ("d", 561, False)])


if __name__ == "__main__":
    detector, reporter = Detector(), Reporter()
    reporter.add(feed(detector, rows(0, ACCEPTED_AT)))
    detector.accept("b")
    reporter.add(feed(detector, rows(ACCEPTED_AT, SAVED_AT)))
    print(*((report.node, report.label, report.kind) for report in reporter.take_reports()), sep="\n")
    (Path(sys.argv[1]) / "troubled.detector").write_bytes(detector.snapshot())
    (Path(sys.argv[1]) / "troubled.reporter").write_bytes(reporter.snapshot())
