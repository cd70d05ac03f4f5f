"""An experiment's outcomes, and their means over the seeds."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from motejury_node.tables import write_csv
from motejury_simulator.experiments.figures import FIGURES
from motejury_simulator.experiments.runs import Outcome
from motejury_simulator.scenarios import Scenario

_STUDENT_T_95 = (12.706, 4.303, 3.182, 2.776)


class Interval(NamedTuple):
    """A mean with its 95% confidence interval, which takes at least two seeds."""

    mean: float
    low: float | None
    high: float | None
    seeds: int


def interval_of(values: Iterable[float | None], least: float = -math.inf, most: float = math.inf) -> Interval | None:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Interval(known[0], None, None, 1) if known else None
    mean = statistics.fmean(known)
    margin = student_t_95(len(known) - 1) * statistics.stdev(known) / math.sqrt(len(known))
    return Interval(mean, max(mean - margin, least), min(mean + margin, most), len(known))


def student_t_95(freedom: int) -> float:
    """Past the table, the Cornish-Fisher series is right to 0.2%. SciPy is only an extra."""
    if freedom <= len(_STUDENT_T_95):
        return _STUDENT_T_95[freedom - 1]
    return 1.95996 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


def _rounded(value: float | None) -> float | None:
    return value and round(value, 8)


def setting_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(setting_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Group:
    """One detector at one value of each swept setting: an outcome for each seed."""

    settings: dict[str, object]
    detector: str
    outcomes: list[Outcome]

    def interval(self, figure: str) -> Interval | None:
        meaning = FIGURES[figure]
        return interval_of((outcome.figures.get(figure) for outcome in self.outcomes), meaning.least, meaning.most)


@dataclass(frozen=True)
class Results:
    """`reused` counts the runs that were found already done."""

    scenario: Scenario
    swept: list[str]
    detectors: list[str]
    seeds: list[int]
    groups: list[Group]
    reused: int

    @property
    def figures(self) -> list[str]:
        """Those that at least one run could measure."""
        outcomes = [outcome for group in self.groups for outcome in group.outcomes]
        return [name for name in FIGURES if any(outcome.figures.get(name) is not None for outcome in outcomes)]

    def rows(self) -> list[dict[str, object]]:
        """One for each run, ready for `pandas.DataFrame`."""
        return [
            {**group.settings, "detector": group.detector, "seed": seed}
            | {name: outcome.figures.get(name) for name in FIGURES}
            for group in self.groups
            for seed, outcome in zip(self.seeds, group.outcomes, strict=True)
        ]

    def write_tables(self, folder: Path) -> None:
        runs = [
            [setting_text(value) if column in self.swept else value for column, value in row.items()]
            for row in self.rows()
        ]
        write_csv(folder / "results.csv", [*self.swept, "detector", "seed", *FIGURES], runs)
        means = [
            [*map(setting_text, group.settings.values()), group.detector, figure, *map(_rounded, interval)]
            for group in self.groups
            for figure in FIGURES
            if (interval := group.interval(figure))
        ]
        write_csv(folder / "summary.csv", [*self.swept, "detector", "figure", *Interval._fields], means)
