"""The two-sided Grubbs test, repeated until the most extreme value passes."""

import math

import numpy as np
from scipy.special import stdtrit

from motejury_sink.outliers.geometry.scales import resolution
from motejury_sink.outliers.records import Floats, Outliers


def critical_value(rows: int, alpha: float) -> float:
    t_squared = float(stdtrit(rows - 2, alpha / (2 * rows))) ** 2
    return (rows - 1) / math.sqrt(rows) * math.sqrt(t_squared / (rows - 2 + t_squared))


def grubbs(column: Floats, *, alpha: float) -> Outliers:
    """Scores are distances from the mean of the values that pass, in their sample standard deviations."""
    ordered = np.sort(column)
    middle = len(ordered) // 2
    centred = ordered - ordered[middle]
    sums, squares = _sums_from(middle, centred), _sums_from(middle, centred**2)
    low, high = 0, len(ordered) - 1
    while True:
        rows = high - low + 1
        mean = (sums[low] + sums[high]) / rows
        sigma = math.sqrt(max(squares[low] + squares[high] - rows * mean**2, 0) / (rows - 1))
        below, above = mean - centred[low], centred[high] - mean
        at_median = (low if below > above else high) == middle
        if rows < 3 or at_median or max(below, above) <= sigma * critical_value(rows, alpha):
            break
        low, high = (low + 1, high) if below > above else (low, high - 1)
    score = np.abs(column - ordered[middle] - mean) / (sigma or resolution(column))
    return Outliers(score, (column < ordered[low]) | (column > ordered[high]))


def _sums_from(middle: int, terms: Floats) -> Floats:
    """Running sums outwards from the middle. Subtracting a wild value from a total would leave only rounding error."""
    return np.append(np.cumsum(terms[middle::-1])[:0:-1], np.cumsum(terms[middle:]))
