"""Methods for one column that need only numpy."""

import numpy as np

from motejury_sink.outliers.geometry.scales import MIN_RANGE, resolution, spreads, tiny_group
from motejury_sink.outliers.records import Floats, Indices, Outliers

_SLOPE_WINDOW = 10
_SLOPE_JUMP = 10
_MIN_GAP_IN_SPREADS = 0.05


def zscore(column: Floats, *, threshold: float) -> Outliers:
    deviation = np.abs(column - column.mean())
    return Outliers.above(deviation / np.sqrt(np.mean(deviation * deviation)), threshold)


def iqr(column: Floats, *, threshold: float) -> Outliers:
    low, high = np.percentile(column, [25, 75])
    beyond = np.abs(column - np.clip(column, low, high))
    return Outliers.above(beyond / (high - low if high - low > MIN_RANGE else resolution(column)), threshold)


def gaps(column: Floats, *, threshold: float) -> Outliers:
    """A z-score within each class. A row of a tiny class scores the threshold plus its distance to a real class."""
    order = np.argsort(column)
    ordered = column[order]
    step = resolution(ordered)
    starts = _class_starts(ordered, step)
    sizes = np.diff(starts, append=len(ordered))
    deviation = ordered - np.repeat(np.add.reduceat(ordered, starts) / sizes, sizes)
    sigma = np.repeat(np.maximum(np.sqrt(np.add.reduceat(deviation**2, starts) / sizes), step / 2), sizes)
    scores = np.abs(deviation) / sigma

    stray = np.repeat((sizes <= tiny_group(len(ordered))) & (sizes < sizes.max()), sizes)
    strays, members = np.flatnonzero(stray), np.flatnonzero(~stray)
    after = np.searchsorted(members, strays)
    beside = members[np.clip([after - 1, after], 0, len(members) - 1)]
    scores[strays] = threshold + (np.abs(ordered[strays] - ordered[beside]) / sigma[beside]).min(axis=0)

    score = np.empty_like(scores)
    score[order] = scores
    return Outliers.above(score, threshold)


def _class_starts(ordered: Floats, step: float) -> Indices:
    """Splits at each gap that is far wider than the gaps just below it, or than those just above."""
    window = min(_SLOPE_WINDOW, (len(ordered) - 1) // 2)
    slopes = (ordered[window:] - ordered[:-window]) / window
    no_room = np.full(window, np.inf)
    gentler = np.minimum(np.append(no_room, slopes[:-1]), np.append(slopes[1:], no_room))
    widest_usual = np.maximum(_SLOPE_JUMP * np.maximum(gentler, step), _MIN_GAP_IN_SPREADS * spreads(ordered))
    return np.append(0, np.flatnonzero(np.diff(ordered) > widest_usual) + 1)
