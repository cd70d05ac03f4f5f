import csv
import io
import json
import math
import random
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from motejury.cli import main
from motejury.scanning import ScanIncident, ScanResult, scan
from motejury.scanning.flags import parse_channel_types, parse_limits
from motejury.scanning.summary import summarise
from motejury_node.detector import ChannelType, Detector
from motejury_node.reporting import Limit, Reporter, report_json
from motejury_node.tables import iso_time, read_places
from motejury_node.tables.readings import read_readings

DOCS = Path(__file__).parents[2] / "docs"
START, STEPS, NODES = 1_700_006_400, 160, ("007", "=b", "c", "d")


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    """Four nodes: c reads a failure code once, and d stops."""
    monkeypatch.chdir(tmp_path)
    noise = random.Random(1)
    rows = [
        f"{iso_time(START + 60 * step)},{node},"
        f"{-9999 if (node, step) == ('c', 120) else round(5 + 3 * math.sin(step / 30) + noise.gauss(0, 0.05), 2)}\n"
        for step in range(STEPS)
        for node in NODES
        if node != "d" or step < 110
    ]
    Path("readings.csv").write_text("time,node,temperature\n" + "".join(rows))
    Path("nodes.csv").write_text("node,x,y\n" + "".join(f"{node},{x},0\n" for x, node in enumerate(NODES)))
    return rows


def test_the_contract(recording, capsys):
    assert main(shlex.split("scan readings.csv --nodes nodes.csv --out v.csv --stats s.json --reports r.jsonl")) == 0

    verdicts = list(csv.DictReader(io.StringIO(Path("v.csv").read_text())))
    assert ",".join(verdicts[0]) == "time,node,channel,value,label,kind,score,estimate,flag,reason"
    assert len({(row["time"], row["node"]) for row in verdicts}) == len(verdicts) == len(recording)
    assert {row["node"] for row in verdicts} == {"007", "'=b", "c", "d"}
    [code] = [row for row in verdicts if float(row["value"]) == -9999]
    assert (code["time"], code["label"], code["kind"], code["flag"]) == ("2023-11-15T02:00:00Z", "error", "range", "4")

    reports = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    assert {("c", "range"), ("d", "silent")} <= {(report["node"], report["kind"]) for report in reports}
    stats = json.loads(Path("s.json").read_text())
    assert list(stats) == ["readings", "summaries", "summary_bytes", "reports", "report_bytes"]
    assert (stats["readings"], stats["reports"]) == (len(recording), len(reports))
    assert min(stats.values()) > 0

    summary = capsys.readouterr().out
    assert summary.startswith("590 values from 4 nodes and 1 channel, 2023-11-15 00:00 to 2023-11-15 02:39 UTC")
    assert re.search(r"c temperature .* range", summary)
    assert re.search(r"fell silent.*\n  d temperature", summary)


def test_reports_are_those_of_a_replay_in_other_steps():
    scan("readings.csv", "nodes.csv", reports="r.jsonl")
    detector, reporter = Detector(read_places("nodes.csv")), Reporter()
    for chunk in read_readings("readings.csv").chunks(size=7):
        reporter.add(detector.replay(chunk.times, chunk.nodes, chunk.channels, chunk.values))
    reporter.add(detector.finish())
    written = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert written == list(map(report_json, reporter.take_reports()))


def test_row_order_and_repeats_change_nothing(recording):
    Path("messy.csv").write_text("time,node,temperature\n" + "".join([*reversed(recording), *recording[:3]]))
    scan("readings.csv", out="a.csv")
    assert "(3 of them)" in scan("messy.csv", out="b.csv").notes[0]
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_the_result_agrees_with_the_verdicts():
    verdicts = []
    result = scan(Path("readings.csv"), read_places("nodes.csv"), on_verdicts=verdicts.extend)
    assert +Counter(result.labels["c", "temperature"]) == Counter(v.label for v in verdicts if v.node == "c")
    assert [episode.end for episode in result.episodes if episode.kind == "silent"] == [None]


def test_verdicts_can_go_down_a_pipe(recording, capsys):
    assert main(["scan", "readings.csv", "--out", "-"]) == 0
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == len(recording) + 1
    assert "590 values" in err


def test_a_terminal_gets_a_progress_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert main(["scan", "readings.csv"]) == 0
    assert "Judging" in capsys.readouterr().err


def test_limits_and_types_reach_the_detector(capsys):
    main(shlex.split("scan readings.csv --limit temperature<3 --type temperature=continuous,high=7.9 --out v.csv"))
    assert "below the limit of 3" in capsys.readouterr().out
    with Path("v.csv").open() as file:
        assert {row["kind"] for row in csv.DictReader(file) if float(row["value"]) > 7.9} == {"range"}


def test_flags():
    assert parse_limits(["t>30", "t<0"]) == {"t": Limit(0, 30)}
    assert parse_channel_types(["a=Zero-inflated,code=9,code=-1,low=0", "b=circular,turn=16"]) == {
        "a": ChannelType("zero_inflated", low=0, codes=(9, -1)),
        "b": ChannelType("circular", turn=16),
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.csv", "gone.csv: no such file"),
        ("readings.csv --nodes gone.csv", "gone.csv: no such file"),
        ("readings.csv --nodes others.csv", "lists none of the recording's nodes"),
        ("nodes.csv", "no time column"),
        ("readings.csv --node-column mote", "no column 'mote'; it has time, node, temperature"),
        ("readings.csv --limit temp<0", "no channel 'temp'"),
        ("readings.csv --limit temperature<0 --limit temperature<1", "one low limit"),
        ("readings.csv --type temperature=round", "unknown channel type"),
        ("readings.csv --type temperature", "write it like"),
        ("readings.csv --sensitivity 5", "from 0 to 1"),
        ("readings.csv --stats readings.csv", "also an input"),
        ("readings.csv --nodes nodes.csv --report nodes.csv", "also an input"),
    ],
)
def test_a_mistake_gets_a_message_and_costs_no_file(arguments, cause, capsys):
    Path("others.csv").write_text("node,x,y\n7,0,0\n")
    Path("v.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["scan", *arguments.split(), "--out", "v.csv"]) == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interrupted_scan_leaves_earlier_results():
    def interrupt(_):
        raise KeyboardInterrupt

    Path("v.csv").write_text("earlier")
    Path("r.html").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        scan("readings.csv", out="v.csv", report="r.html", on_verdicts=interrupt)
    assert Path("v.csv").read_text() == Path("r.html").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 4


def test_a_wrong_clock_and_an_unlisted_node_are_named():
    with Path("readings.csv").open("a") as file:
        file.write("1970-01-01T00:00:09Z,e,5\n")
    unlisted, clock = scan("readings.csv", "nodes.csv").notes
    assert unlisted == "not in the nodes file: e"
    assert clock.startswith("check the clock of e")


def test_the_summary_lists_the_widest_event_first_and_keeps_names_harmless():
    events = [(600, None, ["c"]), (0, 300, ["a", "b\x1b[2J"])]
    incidents = [ScanIncident("event", "", start, end, "", nodes, ["t"], []) for start, end, nodes in events]
    result = ScanResult(0, 900, {"readings": 3}, {(node, "t"): {"event": 1} for node in "abc"}, [], [], incidents)
    assert [" ".join(line.split()) for line in summarise(result).splitlines()[-2:]] == [
        "t from 1970-01-01 00:00 to 00:05 2 nodes: a, b?[2J",
        "t from 1970-01-01 00:10 on 1 node: c",
    ]


def test_a_scan_loads_none_of_the_sinks_libraries():
    code = "import sys, motejury; assert motejury.scan('readings.csv').incidents; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"fastapi", "pydantic", "uvicorn", "psycopg", "amqtt", "apprise", "paho", "jinja2"}.isdisjoint(loaded)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_examples_of_the_scan_page():
    commands = [line for block in blocks("scan.md", "sh") for line in block.splitlines()]
    assert [main(shlex.split(command)[1:]) for command in commands] == [0] * 3
    assert "<html" in Path("report.html").read_text(encoding="utf-8")
    [program] = blocks("scan.md", "python")
    exec(program, {})


def test_the_layouts_of_the_files_page_hold_the_same_readings():
    fingerprints = []
    *layouts, nodes = blocks("files.md", "csv")
    for layout in layouts:
        Path("layout.csv").write_text(layout)
        readings = read_readings("layout.csv")
        fingerprints.append((len(readings), readings.fingerprint(len(readings))))
    assert fingerprints == [fingerprints[0]] * 3
    Path("nodes.csv").write_text(nodes)
    assert sorted(read_places("nodes.csv")) == readings.nodes
