import math

import numpy as np
import pytest

from motejury.cli import main
from motejury.scanning.findings import Findings
from motejury.scanning.page.recording import RecordingReport
from motejury.scanning.tally import Tally
from motejury_node.detector import Place, Verdict
from support.pages import MARKUP, showing, traces
from support.verdicts import reports_of

START = 1_700_000_000.0  # 2023-11-14 22:13:20
STATS = {"readings": 1, "summaries": 1, "summary_bytes": 1, "reports": 1, "report_bytes": 1}


@pytest.fixture(scope="module")
def show():
    with showing() as open_report:
        yield open_report


def verdict(minute, node, value, label="normal", kind="", reason=""):
    return Verdict(START + 60 * minute, node, "temperature", value, label, kind, 0.0, 20.0, reason)


def write(path, verdicts, places=None):
    findings, tally = Findings(), Tally()
    findings.add(reports_of(verdicts, None))
    tally.add_verdicts(verdicts)
    with RecordingReport(path, MARKUP, places) as report:
        report.add(verdicts[:7])
        report.add(verdicts[7:])
        report.finish(STATS, findings.finish(places or {}, tally)[1])
    return path


def test_a_recording_shows_its_episodes_in_utc_and_names_stay_text(show, tmp_path):
    verdicts = [verdict(minute, MARKUP, 20 + minute / 100) for minute in range(60)]
    verdicts += [verdict(minute, "b", 20 + minute / 100) for minute in range(10)]
    verdicts += [verdict(minute, "b", -9999, "error", "range", MARKUP) for minute in range(10, 14)]
    verdicts += [verdict(14, "b", 20.1), verdict(15, "b", 25, "event"), verdict(50, "b", math.nan, "error", "silent")]
    page = show(write(tmp_path / "report.html", verdicts, {MARKUP: Place(lat=1, lon=1), "b": Place(lat=1, lon=1.001)}))
    assert page.locator(".tile b").all_inner_texts() == ["94.74%", "1", "1", "0", "1"]
    row = page.locator("section", has=page.get_by_role("heading", name="Errors", exact=True)).locator("td")
    assert row.all_inner_texts() == ["2023-11-14 22:23:20", "4 min", "b", "temperature", "range", MARKUP]
    value, *_, errors = traces(page, "b temperature")
    assert value["x"][0] == "2023-11-14T22:13:20.000"
    assert errors["hovertext"] == ["-9999"] * 4
    assert min(errors["y"]) > 10
    assert not page.query_selector("#bold")
    assert MARKUP in page.locator(".textpoint").all_text_contents()


def test_local_changes_and_drifts_are_listed_apart(show, tmp_path):
    kinds = ["drift"] * 6 + ["local"] * 5
    verdicts = [verdict(minute, "a", 20, "suspect", kind, f"minute {minute}") for minute, kind in enumerate(kinds)]
    page = show(write(tmp_path / "report.html", verdicts))
    section = page.locator("section", has=page.get_by_role("heading", name="Suspect", exact=True))
    assert "By kind: 1 drift, 1 local." in section.inner_text()
    cells = section.locator("td:nth-last-child(-n+2)")
    assert cells.all_inner_texts() == ["drift", "minute 5", "local", "minute 9"]


def test_a_large_recording_makes_a_small_page_that_keeps_its_one_spike(show, tmp_path):
    values = np.random.default_rng(0).normal(20, 1, (30, 4000)).tolist()
    verdicts = [verdict(minute, f"n{node}", v) for node, series in enumerate(values) for minute, v in enumerate(series)]
    verdicts[5000] = verdict(1000, "n1", 28.5, "error", "spike")
    verdicts[0] = verdict(-START / 60, "n0", 20)  # a clock that reads 1970
    path = write(tmp_path / "report.html", verdicts)
    assert path.stat().st_size < 3_000_000
    page = show(path)
    assert traces(page, "n1 temperature")[-1]["y"] == [28.5]
    assert "1970" not in page.inner_text("header")


@pytest.mark.parametrize(
    "verdicts", [[], [verdict(0, "a", 1e308)], [verdict(0, "a", 1.7e308), verdict(1, "a", -1.7e308)]]
)
def test_odd_recordings_still_make_a_page(tmp_path, verdicts):
    assert f"{len(verdicts)} values" in write(tmp_path / "report.html", verdicts).read_text()


@pytest.mark.parametrize(("labels", "good"), [(["normal"] * 3 + ["error"], "75.00%"), ([], "–")])
def test_good_values_are_a_share_of_those_checked(tmp_path, labels, good):
    verdicts = [verdict(minute, "a", 20, label) for minute, label in enumerate(["unchecked"] * 60 + labels)]
    assert f"Good values<b>{good}</b>" in write(tmp_path / "report.html", verdicts).read_text()


def test_a_failed_scan_leaves_no_report(tmp_path):
    with pytest.raises(KeyboardInterrupt), RecordingReport(tmp_path / "report.html", "title"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_scan_writes_the_report(tmp_path):
    main(["simulate", "--set", "layout.nodes=4", "--set", "world.steps=50", "--out", str(tmp_path)])
    assert main(["scan", str(tmp_path / "readings.csv.gz"), "--report", str(tmp_path / "report.html")]) == 0
    assert "from 4 nodes" in (tmp_path / "report.html").read_text()
