import csv
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from motejury.cli import main
from motejury.scanning import scan
from motejury_node.errors import UserError
from motejury_simulator.experiments import run_experiment
from motejury_simulator.experiments.figures import FIGURES
from motejury_simulator.experiments.results import interval_of, student_t_95
from motejury_simulator.experiments.runs import run
from motejury_simulator.scenarios import build_recording, load_scenario
from motejury_simulator.scoring import Judged, score
from motejury_simulator.traffic.files import write_case
from motejury_sink.outliers import METHODS
from support.servers import free_port, wait_for

TINY = {"layout.nodes": 9, "world.steps": 140, "faults.rate": 20}
BLATANT = {
    "layout.nodes": 16,
    "world.steps": 130,
    "world.wildness": 0.05,
    "faults.rate": 0,
    "events.count": 0,
    "faults.planted": [{"shape": "code", "node": "n06", "start": 120, "length": 3}],
}
SWEEP = {"sweep": {"radio.loss": [0, 0.3]}, "detectors": ["motejury", "zscore"], "seeds": 2}
OWN = """
from motejury_node.detector import Summary, Verdict

class Codes:
    def __init__(self, places):
        pass

    def observe(self, time, node, values):
        return [Verdict(time, node, c, v, "error", "range", 1.0, v, "") for c, v in values.items() if not 0 < v < 50]

class Gossip(Codes):
    def take_summaries(self):
        return [Summary(0.0, "me", 0, 0.0, 0)]

    def hear(self, summary):
        pass

class Muddled(Codes):
    def observe(self, time, node, values):
        return [True]

class Bare(Codes):
    def observe(self, time, node, values):
        return Verdict(time, node, "temperature", 0.0, "error", "", 1.0, 0.0, "")

class Placeless:
    def observe(self, time, node, values):
        return []
"""


@pytest.fixture(scope="module")
def tiny():
    return load_scenario("grid", TINY)


@pytest.fixture(scope="module")
def reference(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run_experiment(tiny, folder, jobs=1, **SWEEP)
    return folder


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "own_detectors.py"
    path.write_text(OWN)
    return path


def table(folder, name="results.csv"):
    return list(csv.DictReader((folder / name).read_text().splitlines()))


def test_the_table_has_a_row_for_each_run_and_the_summary_their_means(reference):
    rows = table(reference)
    assert [(row["radio.loss"], row["detector"], row["seed"]) for row in rows] == [
        (loss, detector, seed) for loss in ("0", "0.3") for detector in ("motejury", "zscore") for seed in "01"
    ]
    mean = next(row for row in table(reference, "summary.csv") if row["figure"] == "traffic_joules_a_day")
    assert float(mean["mean"]) == pytest.approx(np.mean([float(row["traffic_joules_a_day"]) for row in rows[:2]]))
    assert float(mean["low"]) < float(mean["mean"]) < float(mean["high"])


def test_a_killed_sweep_on_several_cores_resumes_to_the_same_table(reference, tmp_path, capsys):
    words = ["experiment", *(f"--set={key}={value}" for key, value in TINY.items()), "--out", str(tmp_path)]
    words += ["--sweep", "radio.loss=0,0.3", "--detectors", "motejury,zscore", "--seeds", "2"]
    journal = tmp_path / "runs.jsonl"
    with subprocess.Popen([sys.executable, "-m", "motejury", *words, "--jobs", "2"]) as process:
        wait_for(lambda: journal.exists() and b"\n" in journal.read_bytes(), "two runs")
        process.send_signal(signal.SIGKILL)
    journal.write_bytes(journal.read_bytes()[:-20])
    assert main([*words, "--jobs", "1"]) == 0
    assert "from an earlier start" in capsys.readouterr().out
    assert table(tmp_path) == table(reference)


def test_ctrl_c_stops_every_worker_without_a_traceback(tmp_path):
    words = [sys.executable, "-m", "motejury", "experiment", "--set=world.steps=20", "--seeds=500", "--jobs=2"]
    with subprocess.Popen(
        [*words, "--out", tmp_path],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(lambda: (tmp_path / "runs.jsonl").exists(), "a run")
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_runs_are_reused_only_while_nothing_has_changed(tiny, tmp_path):
    def reused(scenario, seeds):
        return run_experiment(scenario, tmp_path, detectors=["zscore"], seeds=seeds, jobs=1).reused

    assert [reused(tiny, 1), reused(tiny, 2), reused(load_scenario("grid", TINY | {"radio.loss": 0.1}), 1)] == [0, 1, 0]


def test_a_dask_cluster_gives_the_same_table(tiny, reference, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        run_experiment(tiny, tmp_path, dask=cluster.scheduler_address, **SWEEP)
    assert (tmp_path / "results.csv").read_bytes() == (reference / "results.csv").read_bytes()


def test_a_scheduler_that_is_down_is_named(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("motejury_simulator.experiments.workers._CONNECT_SECONDS", 0.2)
    with pytest.raises(UserError, match="cannot reach a Dask scheduler"):
        run_experiment(tiny, tmp_path, dask=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("detector", ["motejury", "temporal-only", "spatial-only", "central", "zscore", "spatial"])
def test_each_kind_of_detector_finds_a_failure_code(detector):
    outcome = run(load_scenario("grid", BLATANT), detector)
    assert outcome.figures["recall"] == 1
    assert outcome.figures.keys() - {"false_alarms"} == FIGURES.keys()
    assert outcome.confusion[0] == [3, 0, 0, 0]
    assert outcome.map.caught == [0] * 5 + [3] + [0] * 10
    assert (outcome.figures["summaries_per_reading"] > 0) == (detector in ("motejury", "spatial-only"))


@pytest.mark.parametrize("method", METHODS)
def test_every_batch_method_runs_as_a_baseline(method):
    outcome = run(load_scenario("grid", BLATANT | {"layout.nodes": 10}), method)
    assert outcome.precisions[-1] > 0.003  # better than chance


def test_a_labelled_recording_scores_as_its_scan_does(tmp_path):
    write_case(build_recording(load_scenario("grid", TINY | {"world.steps": 250})), tmp_path)
    recording = build_recording(load_scenario(tmp_path))
    judged = Judged(recording)
    scan(tmp_path / "readings.csv.gz", tmp_path / "nodes.csv", on_verdicts=judged.add)
    (row,) = run_experiment(tmp_path, tmp_path / "out", detectors=["motejury"]).rows()
    scanned = score(recording, judged)
    for figure in ("readings_f1", "alarms_f1", "recall", "idle_flags"):
        assert row[figure] == pytest.approx(scanned[figure])
    assert row["traffic_joules_a_day"] is None

    (tmp_path / "truth.csv.gz").unlink()
    with pytest.raises(UserError, match="nothing to score against"):
        run_experiment(tmp_path, tmp_path / "out")


def test_an_own_detector_runs_at_the_sink_or_with_summaries_on_the_motes(own):
    scenario = load_scenario("grid", BLATANT)
    at_sink, on_motes = (run(scenario, f"{own}:{name}").figures for name in ("Codes", "Gossip"))
    assert at_sink["readings_f1"] == on_motes["readings_f1"] == 1
    assert at_sink["traffic_joules_a_day"] == run(scenario, "zscore").figures["traffic_joules_a_day"]
    assert on_motes["summaries_per_reading"] >= 1


def test_an_own_detector_that_breaks_the_protocol_is_told_how(tiny, own):
    with pytest.raises(UserError, match="Muddled returned True; it should return a list"):
        run(tiny, f"{own}:Muddled")
    with pytest.raises(UserError, match=r"Bare returned <Verdict.*it should return a list"):
        run(tiny, f"{own}:Bare")
    with pytest.raises(UserError, match=r"give it __init__\(self, places\)"):
        run(tiny, f"{own}:Placeless")


@pytest.mark.parametrize(("ordinary", "odd"), [("0", "1"), ("FALSE", "TRUE"), ("", "outlier")])
def test_labels_beside_the_readings_in_local_time(own, tmp_path, ordinary, odd):
    rows = [
        f"01/02/2024 {n // 60:02}:{n % 60:02},a,{f'99,{odd}' if n == 120 else f'20,{ordinary}'}" for n in range(130)
    ]
    data = tmp_path / "data.csv"
    data.write_text("\n".join(["time,node,temperature,label", *rows]))
    words = ["experiment", str(data), "--set", f"recording.truth={data}", "--detectors", f"{own}:Codes"]
    assert main([*words, "--timezone", "Europe/Paris", "--date-order", "day-first", "--out", str(tmp_path)]) == 0
    assert table(tmp_path)[0]["readings_f1"] == "1.0"
    assert '<tr><th>outlier</th>\n<td class="number right"' in (tmp_path / "report.html").read_text()


def test_labels_too_early_to_score_are_counted_once(tmp_path, caplog):
    (tmp_path / "readings.csv").write_text("time,node,level\n" + "".join(f"{60 * n},a,{n % 7}\n" for n in range(130)))
    (tmp_path / "truth.csv").write_text("time,node,truth\n" + "".join(f"{60 * n},a,error\n" for n in range(83, 110)))
    run_experiment(tmp_path, tmp_path / "out", detectors=["zscore", "iqr"], jobs=1)
    assert caplog.text.count("first 100 readings: 17") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detectors": ["zcore"]}, "no detector 'zcore'"),
        ({"detectors": ["nowhere:Class"]}, "cannot import"),
        ({"detectors": ["json:loads"]}, "has no class loads"),
        ({"sweep": {"radio.los": [0]}}, "did you mean radio.loss"),
        ({"sweep": {"radio.loss": [0, 2]}}, "radio.loss = 2"),
        ({"sweep": {"seed": [1]}}, "number of seeds"),
        ({"detectors": "iqr"}, "a list of names"),
        ({"detectors": [dict]}, "a list of names"),
        ({"sweep": {"radio.loss": 0.2}}, "a list of values"),
        ({"sweep": {"layout.kind": "grid"}}, "a list of values"),
        ({"seeds": 0}, "at least one seed"),
        ({"seeds": 10**9}, "over the limit of 100,000"),
    ],
)
def test_a_bad_plan_is_refused_before_any_run(tiny, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        run_experiment(tiny, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_confidence_intervals_are_scipys():
    for freedom in range(1, 200):
        assert student_t_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.002)
    values = [3.0, 4.5, 2.0, 6.0]
    interval = interval_of([*values, None])
    assert (interval.low, interval.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), rel=1e-3)
