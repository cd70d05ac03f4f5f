"""Methods that compare each row with the rows placed around it."""

import heapq
import math

import numpy as np
from scipy.special import chdtri

from motejury_sink.outliers.geometry.layout import Sites
from motejury_sink.outliers.geometry.scales import resolutions
from motejury_sink.outliers.methods.covariance import lengths, whitening
from motejury_sink.outliers.records import Floats, Indices, Outliers

EXACT_ROWS = 1000
_MAX_REPLACEMENTS_PER_FLAG = 10


def spatial(values: Floats, places: Floats, *, k: int | None, threshold: float, top: int | None) -> Outliers:
    """Jia et al. (2008): flag the row that differs most from its neighbours, give it their mean, and repeat.

    Standardising costs a pass over all rows. So a round makes one replacement for every EXACT_ROWS rows before
    standardising again, which keeps the whole linear.
    """
    rows = len(values)
    top = min(top or max(3, rows // 10), rows)
    field = _Field(values, Sites.of(places, k))
    flagged: dict[int, float] = {}
    replacements_left = _MAX_REPLACEMENTS_PER_FLAG * top
    while True:
        score = field.standardise()
        cutoff = _as_distance(threshold, field.freedom)
        queue = [(-score[row], row) for row in np.flatnonzero(score >= cutoff).tolist()]
        if not queue or len(flagged) == top or replacements_left <= 0:
            break
        heapq.heapify(queue)
        quota = -(-rows // EXACT_ROWS)
        while queue and quota and len(flagged) < top:
            priority, row = heapq.heappop(queue)
            if -priority != score[row]:
                continue
            # A row replaced while a neighbour was still wrong may come up again; it keeps its first score.
            flagged.setdefault(row, -priority)
            changed, score[changed] = field.replace(row)
            for other in changed[score[changed] >= cutoff].tolist():
                heapq.heappush(queue, (-score[other], other))
            quota -= 1
            replacements_left -= 1
    outlier = np.zeros(rows, dtype=bool)
    outlier[list(flagged)] = True
    score[outlier] = [flagged[row] for row in sorted(flagged)]
    return Outliers(score, outlier)


class _Field:
    """Each row's difference from its neighbours' mean, kept up to date as values are replaced."""

    def __init__(self, values: Floats, layout: Sites) -> None:
        self._values = np.array(values, order="C")
        self._layout = layout
        self._neighbours = neighbours = layout.neighbours
        self._differences = np.asfortranarray(values - _mean_around(values, neighbours))
        # Once the outliers are gone from a flat field, rounding must not pass for variation.
        self._least_covariance = (resolutions(values) / 2) ** 2
        self._weights = np.full(neighbours.shape[1], 1 / neighbours.shape[1])

    def standardise(self) -> Floats:
        self._mean = self._differences.mean(axis=0)
        centred = self._differences - self._mean
        covariance = centred.T @ centred / (len(centred) - 1)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), self._least_covariance))
        self._whiten = whitening(covariance)
        self.freedom: int = self._whiten.shape[1]
        return lengths(centred @ self._whiten)

    def replace(self, row: int) -> tuple[Indices, Floats]:
        """Gives a row its neighbours' mean. Returns the rows that this changes, and their new scores."""
        self._values[row] = self._weights @ self._values[self._neighbours[row]]
        changed = np.append(self._layout.listeners(row), row)
        differences = self._values[changed] - self._weights @ self._values[self._neighbours[changed]]
        self._differences[changed] = differences
        return changed, lengths((differences - self._mean) @ self._whiten)


def _as_distance(z: float, freedom: int) -> float:
    """The Mahalanobis distance that is as rare as a z-score."""
    return z if freedom == 1 else math.sqrt(chdtri(freedom, math.erfc(z / math.sqrt(2))))


def scatterplot(values: Floats, places: Floats, *, k: int | None, threshold: float) -> Outliers:
    own = _standardised(values)
    around = _mean_around(own, Sites.of(places, k).neighbours)
    around -= around.mean(axis=0)
    residual = around - own * (own * around).sum(axis=0) / (len(own) - 1)
    return Outliers.above((np.abs(residual) / _sigma(residual)).max(axis=1), threshold)


def moran(values: Floats, places: Floats, *, k: int | None, threshold: float) -> Outliers:
    """Scores minus the local Moran index, which is above zero for high among low and low among high."""
    own = _standardised(values)
    return Outliers.above((-own * _mean_around(own, Sites.of(places, k).neighbours)).max(axis=1), threshold)


def voronoi(values: Floats, places: Floats, *, threshold: float) -> Outliers:
    """Scores minus the local Moran index (Wang, Pan and Yan 2010).

    Any row near the overall mean can score above zero by chance, and so can an outlier's neighbours. A flag also
    needs a difference from the neighbours that is unusual, and over 0.6 of any neighbour's: an outlier gives
    each of its neighbours at most half of its own.
    """
    cell, adjacent = Sites.of(places).cells
    cells = adjacent.shape[0]
    population = np.bincount(cell, minlength=cells)
    company = (adjacent @ population + population)[cell] - 1
    score, outlier = np.full(len(values), -np.inf), np.zeros(len(values), dtype=bool)
    for own in _standardised(values).T:
        totals = np.bincount(cell, own, minlength=cells)
        around = ((adjacent @ totals + totals)[cell] - own) / company
        difference = np.abs(own - around)
        largest = np.zeros(cells)
        np.maximum.at(largest, cell, difference)
        np.maximum.at(largest, adjacent.row, largest[adjacent.col])
        factor = -own * around
        outlier |= (factor > 0) & (difference > threshold * _sigma(own - around)) & (difference > 0.6 * largest[cell])
        np.maximum(score, factor, out=score)
    return Outliers(score, outlier)


def _mean_around(values: Floats, neighbours: Indices) -> Floats:
    return np.array([column[neighbours].mean(axis=1) for column in values.T]).T


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0, ddof=1))


def _sigma(standardised: Floats) -> Floats:
    """The spread of what is left of standardised values; a perfect fit leaves rounding error, which is none."""
    return np.asarray(np.maximum(standardised.std(axis=0, ddof=1), 1e-9))
