"""`motejury experiment`: detectors compared over a scenario's settings and seeds."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from motejury.commands.simulate import add_scenario_arguments, overrides_of

if TYPE_CHECKING:
    from motejury_simulator.experiments import Results

_HEADLINE = ("readings_f1", "alarms_f1", "events_found", "traffic_joules_a_day")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenario_arguments(parser)
    parser.add_argument(
        "--out", type=Path, default=Path("experiment"), metavar="FOLDER", help="results go here (default: experiment)"
    )
    parser.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="KEY=A,B,…",
        help="try each value, such as radio.loss=0,0.2,0.4; several sweeps give every combination",
    )
    parser.add_argument(
        "--detectors",
        metavar="A,B,…",
        help="motejury, temporal-only, spatial-only, central (these four by default), "
        "any method of `motejury outliers`, or your own as module:Class or file.py:Class",
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="repeat with N seeds (default: 5; 1 if none matters)")
    parser.add_argument("--jobs", type=int, metavar="N", help="runs at once (default: one for each core)")
    parser.add_argument("--dask", metavar="ADDRESS", help="run on this Dask scheduler, such as tcp://host:8786")


def run(arguments: argparse.Namespace) -> int:
    # There is a process for each core already; threads in each would only get in each other's way.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from motejury_simulator.experiments import run_experiment
    from motejury_simulator.experiments.contenders import DEFAULT_DETECTORS
    from motejury_simulator.scenarios.loading import load_scenario, parse_setting

    scenario = load_scenario(arguments.scenario, overrides_of(arguments))
    named = (arguments.detectors or "").split(",")
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Running")
        results = run_experiment(
            scenario,
            arguments.out,
            sweep=dict(map(parse_setting, arguments.sweep)),
            detectors=[name.strip() for name in named if name.strip()] or DEFAULT_DETECTORS,
            seeds=arguments.seeds,
            jobs=arguments.jobs,
            dask=arguments.dask,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    _print_headline(results)
    reused = f" ({results.reused} from an earlier start)" if results.reused else ""
    print(f"Seeds: {len(results.seeds)}. Runs: {len(results.groups) * len(results.seeds)}{reused}.")
    print(f"Report: {arguments.out / 'report.html'}")
    return 0


def _print_headline(results: "Results") -> None:
    from motejury_simulator.experiments.figures import FIGURES
    from motejury_simulator.experiments.results import setting_text
    from motejury_simulator.reports.page import number

    figures = [figure for figure in _HEADLINE if figure in results.figures]
    rows = [[*results.swept, "Detector", *(FIGURES[figure].title for figure in figures)]]
    for group in results.groups:
        means = [number(interval.mean) if interval else "-" for interval in map(group.interval, figures)]
        rows.append([*map(setting_text, group.settings.values()), group.detector, *means])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = "<" * (len(results.swept) + 1) + ">" * len(figures)
    for row in rows:
        print("  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(row, aligns, widths, strict=True)))
