"""How large and how fine a column is. Coarse sensors repeat values, so a spread of zero is ordinary."""

from functools import cached_property

import numpy as np

from motejury_sink.outliers.records import Floats

# Past these, squares and their sums overflow or vanish.
MAX_MAGNITUDE = 1e60
MIN_RANGE = 1e-60

_UNLIKE_SPREADS = 10
_MIDDLE_90_PERCENT_IN_SIGMAS = 3.29
_MAX_DECIMALS = 9


def resolution(column: Floats) -> float:
    """The smallest step that the sensor behind a varying column can take."""
    distinct, copies = np.unique(column, return_counts=True)
    gap = float(np.diff(distinct).min())
    if np.count_nonzero(copies > 1) < 3:
        # Too few levels to show a step: in 5, 5, 5, 50 the only gap is the outlier's. The last digit is the guide.
        decimals = next((d for d in range(_MAX_DECIMALS) if (distinct.round(d) == distinct).all()), _MAX_DECIMALS)
        gap = min(gap, 10.0**-decimals)
    # Values that differ by rounding error alone are one level.
    return max(gap, 1e-12 * float(np.abs(distinct[(len(distinct) - 1) // 2])), MIN_RANGE)


def resolutions(values: Floats) -> Floats:
    return np.array([resolution(column) for column in values.T])


def spreads(values: Floats) -> Floats:
    """Each column's standard deviation, estimated so that a few wild values do not inflate it."""
    ordered = np.sort(values, axis=0)
    tail = max(1, len(values) // 20)
    middle = ordered[-1 - tail] - ordered[tail]
    return np.asarray(np.where(middle > MIN_RANGE, middle / _MIDDLE_90_PERCENT_IN_SIGMAS, values.std(axis=0)))


def tiny_group(rows: int) -> float:
    """The size up to which a class or cluster is a handful of strays, not a population."""
    return max(1, min(rows / 10, 3), rows / 50)


class Space:
    """Rows as points to measure distances between."""

    def __init__(self, values: Floats, units: Floats) -> None:
        self._values = values
        self._units = units
        self.points = np.ascontiguousarray(values / units)

    @classmethod
    def of(cls, values: Floats, scale: bool | None, radius: float | None = None) -> "Space":
        """Keeps the columns' own units, unless one column would drown another and no radius is stated in them."""
        units = spreads(values)
        if scale is None:
            scale = radius is None and bool(units.max() > _UNLIKE_SPREADS * units.min())
        return cls(values, units if scale else np.ones_like(units))

    @cached_property
    def step(self) -> float:
        """The distance between rows that are one step apart in every column."""
        return float(np.linalg.norm(resolutions(self._values) / self._units))
