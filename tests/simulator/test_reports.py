import pytest

from motejury_simulator.experiments import run_experiment
from motejury_simulator.scenarios import load_scenario
from support.pages import MARKUP, showing, traces


@pytest.fixture(scope="module")
def show():
    with showing() as open_report:
        yield open_report


def test_an_experiment_draws_its_curves_and_maps(show, tmp_path):
    scenario = load_scenario("grid", {"layout.nodes": 9, "world.steps": 140, "faults.rate": 20, "description": MARKUP})
    sweep = {"radio.loss": [0.3, 0], "layout.kind": ["grid", "random"]}
    results = run_experiment(scenario, tmp_path, sweep=sweep, detectors=["zscore"], seeds=2, jobs=1)
    page = show(tmp_path / "report.html")
    curve, _ = traces(page, "Traffic")
    lossless = results.groups[2].interval("traffic_joules_a_day")
    assert (curve["x"], curve["y"][0]) == (["0", "0.3"], lossless.mean)
    assert curve["error_y"]["array"][0] == pytest.approx(lossless.high - lossless.mean)
    assert not page.query_selector("#bold")

    network = page.locator("section", has_text="The network")
    network.locator("select").select_option(index=3)
    network.locator(".choice:nth-of-type(4) .js-plotly-plot").first.wait_for()
    assert network.locator(".choice:visible").count() == 1
