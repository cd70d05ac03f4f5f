"""`motejury outliers`, from file to file."""

import csv
import doctest
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from motejury.cli import main
from motejury_sink.outliers import METHODS, find_outliers
from motejury_sink.outliers.files.plot import MAX_POINTS

DOCS = Path(__file__).parents[2] / "docs" / "outliers.md"
NODES = [(f"{number:03}", number % 6 * 10, number // 6 * 10) for number in range(36)]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, header, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def load(name="out.csv"):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def judge(words):
    assert main(["outliers", *shlex.split(words), "--out", "out.csv"]) == 0
    return [row for row in load() if row["outlier"] == "true"]


def temperature(node, x, y):
    return round(10 + x / 20 + y / 50 + int(node) % 5 / 50, 2)


def save_survey():
    rows = [(node, x, y, temperature(node, x, y) + 20 * (node == "013")) for node, x, y in NODES]
    save("survey.csv", "node,x,y,temperature", rows)
    return rows


def save_recording(jitter=0):
    """The day warms by far more than node 014's error at 03:00."""
    save("nodes.csv", "node,x,y", NODES)
    rows = []
    for hour in range(6):
        for node, x, y in NODES:
            value = temperature(node, x, y) + 5 * hour + 6 * ((hour, node) == (3, "014"))
            rows.append((f"2026-03-04T{hour:02}:00:{jitter * int(node):02}Z", node, value))
    save("readings.csv", "time,node,temperature", rows)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_answer_that_python_does(method):
    rows = save_survey()
    judge(f"survey.csv --method {method}")
    expected = find_outliers([row[3] for row in rows], method, positions=[row[1:3] for row in rows])
    assert [float(row["score"]) for row in load()] == expected.score.tolist()
    assert [row["outlier"] == "true" for row in load()] == expected.outlier.tolist()


def test_rows_and_cells_stay_as_written(capsys):
    cells = ["1.50", "+2", "1e0", "NA", "1.7 ", "", "-900.0", "2.00"]
    save("in.csv", "id,level,remark", [(f"00{n}", cell, 'a, "b"\nc') for n, cell in enumerate(cells)])
    assert [row["level"] for row in judge("in.csv --method iqr")] == ["-900.0"]
    assert [list(row.values())[:3] for row in load()] == [list(row.values()) for row in load("in.csv")]
    assert [(row["score"], row["outlier"]) for row in load()[3:6:2]] == [("", "false")] * 2
    assert "not judged: 2" in capsys.readouterr().out


def test_a_closing_total_is_kept_but_not_judged():
    save("in.csv", "site,level", [*((f"s{n}", 10 + 30 * (n == 4)) for n in range(20)), ("Total", 230)])
    assert [row["site"] for row in judge("in.csv --method zscore")] == ["s4"]
    assert load()[-1] == {"site": "Total", "level": "230", "score": "", "outlier": "false"}


def test_a_formula_stays_text():
    save("in.csv", "remark,level", [("=1+1", level) for level in range(5)])
    judge("in.csv --method zscore")
    assert load()[0]["remark"] == "'=1+1"


def test_an_earlier_result_is_kept_and_not_judged(capsys):
    save_survey()
    judge("survey.csv --method zscore")
    Path("out.csv").rename("first.csv")
    judge("first.csv --method iqr")
    assert list(load()[0])[4:] == ["input_score", "input_outlier", "score", "outlier"]
    assert "iqr flags 1 of 36 rows, judging temperature\n" in capsys.readouterr().out


def test_x_and_y_are_data_in_a_plain_table_and_columns_can_be_chosen():
    save("in.csv", "x,y,z", [(n % 5 + 90 * (n == 3), n % 7, n % 3) for n in range(40)])
    assert len(judge("in.csv --method zscore")) == 1
    assert judge("in.csv --method zscore --columns Y,z") == []


def test_standard_output_holds_only_the_table(capsys):
    save_survey()
    assert main(["outliers", "survey.csv", "--method", "knn", "--top", "2", "--out", "-"]) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 37
    assert "knn flags 2 of 36" in printed.err


def test_a_table_too_small_to_flag_is_no_all_clear(capsys):
    save("in.csv", "a,b", [(2, 3), (3, 5), (4, 4), (5, 7), (100, 200)])
    assert judge("in.csv --method mahalanobis") == []
    assert "among only 5 rows an outlier can hide itself; the highest score is 1.789" in capsys.readouterr().out


@pytest.mark.parametrize(("jitter", "option"), [(0, ""), (1, "--interval 3600")])
def test_a_recording_is_judged_one_time_at_once(jitter, option):
    save_recording(jitter)
    flagged = judge(f"readings.csv --nodes nodes.csv --method voronoi {option}")
    assert [(row["time"][11:13], row["node"]) for row in flagged] == [("03", "014")]


def test_degrees_groups_and_unplaced_nodes_in_a_nodes_file(capsys):
    indoors = {node for node, _, _ in NODES[::2]}
    save("in.csv", "node,temperature", [(node, 20 * (node in indoors) + 9 * (node == "013")) for node, _, _ in NODES])
    save("nodes.csv", "node,lat,lon,group", [(n, 48 + y / 1e5, x / 1e5, n in indoors) for n, x, y in NODES[1:]])
    assert [row["node"] for row in judge("in.csv --nodes nodes.csv --method spatial")] == ["013"]
    assert "nodes with no position are not judged: 000" in capsys.readouterr().err


def test_channels_of_a_long_table_and_chosen_groups_are_judged_apart():
    rows = [("a", "pressure", 1000 + n % 3) for n in range(30)] + [("a", "temperature", 20 + n % 3) for n in range(30)]
    save("in.csv", "node,channel,value", [*rows, ("a", "temperature", 60)])
    assert [row["value"] for row in judge("in.csv --method zscore")] == ["60"]
    assert [row["value"] for row in judge("in.csv --method zscore --by node,channel")] == ["60"]
    assert judge("in.csv --method zscore --by ''") == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("survey.csv --method zscore --columns depth", "no column 'depth'; it has node, x, y, temperature"),
        ("survey.csv --method zscore --radius 2", "zscore has no parameter 'radius'"),
        ("survey.csv --method zscore --plot plot.png", "must end in .html"),
        ("survey.csv --method zscore --out survey.csv", "is also an input"),
        ("survey.csv --method zscore --interval 60", "needs one column, named time"),
        ("bare.csv --method zscore", "a header but no rows"),
        ("nodes.csv --method moran", "no column of measurements"),
        ("readings.csv --method moran", "needs positions"),
        ("readings.csv --method moran --nodes nodes.csv", "too small.*--interval"),
        ("readings.csv --method moran --nodes nodes.csv --interval 0", "above 0"),
        ("readings.csv --method moran --nodes others.csv", "no position for any node"),
        ("typo.csv --method moran --nodes nodes.csv --columns a", "needs a column named node"),
        ("typo.csv --method zscore", "line 4: '1O' in column 'level' is not a number"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(words, message, capsys):
    save_survey()
    save_recording(jitter=1)
    save("bare.csv", "node,level", [])
    save("others.csv", "node,x,y", [("far", 0, 0)])
    save("typo.csv", "a,level", [(1, 10), (2, 11), (3, "1O"), (4, 12)])
    assert main(["outliers", "--out", "out.csv", *words.split()]) == 1
    assert re.search(message, capsys.readouterr().err)
    assert not Path("out.csv").exists()


def test_a_plot_keeps_names_as_text_and_thins_a_large_table():
    values = np.random.default_rng(0).uniform(size=(3 * MAX_POINTS, 2)).round(3)
    save("in.csv", "<img src=x>,b", values.tolist())
    judge("in.csv --method zscore --plot plot.html")
    page = Path("plot.html").read_text()
    assert "<img src=x>" not in page
    assert "judging &lt;img src=x&gt;, b</h1>" in page
    assert "a sample of 4,000 is drawn" in page
    assert "<script src=" not in page


def test_the_examples_in_the_docs_run():
    save_survey()
    save_recording()
    text = DOCS.read_text()
    commands = re.findall(r"^motejury (outliers .*)$", text, re.MULTILINE)
    assert len(commands) >= 3
    for command in commands:
        assert main(shlex.split(command)) == 0
    examples = doctest.DocTestParser().get_doctest(text.replace("```", ""), {}, DOCS.name, None, None)
    assert doctest.DocTestRunner().run(examples) == (0, 4)
    assert all(f"| `{method}` |" in text for method in METHODS)
