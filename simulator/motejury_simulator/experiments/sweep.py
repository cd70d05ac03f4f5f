"""An experiment: every combination of the swept settings, for each detector and seed."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence, Sized
from pathlib import Path

from motejury_node.errors import UserError
from motejury_simulator.experiments.contenders import DEFAULT_DETECTORS, check_detector
from motejury_simulator.experiments.journal import Journal, run_key
from motejury_simulator.experiments.own_detector import anchored
from motejury_simulator.experiments.results import Group, Results
from motejury_simulator.experiments.workers import run_all
from motejury_simulator.reports.experiment import write_experiment_report
from motejury_simulator.scenarios import Scenario, load_scenario
from motejury_simulator.scenarios.loading import with_settings

DEFAULT_SEEDS = 5
MAX_RUNS = 100_000


def run_experiment(
    scenario: Scenario | str | Path,
    out: str | Path,
    *,
    sweep: Mapping[str, Sequence[object]] | None = None,
    detectors: Sequence[str] = DEFAULT_DETECTORS,
    seeds: int | None = None,
    jobs: int | None = None,
    dask: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Write results.csv, summary.csv and report.html into the folder `out`, reusing the runs already there.

    `sweep` maps dotted settings to the values to try. `seeds` count up from the scenario's own. `progress` is
    told how many runs are done, and of how many. Workers import the calling script, so a script needs the usual
    `if __name__ == "__main__":` guard.
    """
    base = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    if isinstance(detectors, str) or not all(isinstance(name, str) for name in detectors):
        raise UserError('the detectors should be a list of names, such as ["motejury", "module:Class"]')
    sweep, detectors, folder = dict(sweep or {}), list(dict.fromkeys(detectors)), Path(out)
    if seeds is None:
        seeds = DEFAULT_SEEDS if _depends_on_seed(base, sweep) else 1
    _check_plan(sweep, detectors, seeds, jobs)
    points = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    seed_numbers = range(base.seed, base.seed + seeds)
    variants = [[with_settings(base, point | {"seed": seed}) for seed in seed_numbers] for point in points]
    if base.recording and not base.recording.truth and not _depends_on_seed(base, sweep):
        raise UserError("there is nothing to score against: add a truth file, or plant faults with --set faults.rate=1")

    cells = [(point, name, seeded) for point, seeded in zip(points, variants, strict=True) for name in detectors]
    keys = [[run_key(variant, name) for variant in seeded] for _, name, seeded in cells]
    tasks = {
        key: (variant, anchored(name))
        for (_, name, seeded), cell_keys in zip(cells, keys, strict=True)
        for key, variant in zip(cell_keys, seeded, strict=True)
    }
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / "runs.jsonl")
    remaining = {key: task for key, task in tasks.items() if key not in journal.outcomes}
    reused = len(tasks) - len(remaining)
    tell = progress or (lambda done, total: None)
    tell(reused, len(tasks))
    for done, (key, outcome) in enumerate(run_all(remaining, jobs, dask), reused + 1):
        journal.add(key, outcome)
        tell(done, len(tasks))

    groups = [
        Group(point, name, [journal.outcomes[key] for key in cell_keys])
        for (point, name, _), cell_keys in zip(cells, keys, strict=True)
    ]
    results = Results(base, list(sweep), detectors, list(seed_numbers), groups, reused)
    results.write_tables(folder)
    write_experiment_report(results, folder / "report.html")
    return results


def _depends_on_seed(scenario: Scenario, sweep: Mapping[str, object]) -> bool:
    sections = scenario.model_fields_set | {key.partition(".")[0] for key in sweep}
    return not scenario.recording or bool(sections & {"faults", "events", "radio"})


def _check_plan(sweep: Mapping[str, Sequence[object]], detectors: list[str], seeds: int, jobs: int | None) -> None:
    if "seed" in sweep:
        raise UserError("the seed cannot be swept: give the number of seeds instead")
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Sized):
            raise UserError(f"the sweep of {key} should be a list of values, not {values!r}")
    if seeds < 1 or (jobs is not None and jobs < 1) or not detectors or not all(map(len, sweep.values())):
        raise UserError("an experiment needs at least one seed, job, detector and value of each swept setting")
    runs = math.prod(map(len, sweep.values())) * len(detectors) * seeds
    if runs > MAX_RUNS:
        raise UserError(f"the experiment has {runs:,} runs, over the limit of {MAX_RUNS:,}")
    for name in detectors:
        check_detector(name)
