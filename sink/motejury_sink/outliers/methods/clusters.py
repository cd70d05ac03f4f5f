"""Methods that cluster first, then judge rows by their cluster."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist, pdist

from motejury_node.errors import UserError
from motejury_sink.outliers.geometry.scales import Space, tiny_group
from motejury_sink.outliers.records import Floats, Indices, Outliers

KMEANS_STARTS = 3
MAX_COMPARISONS_PER_ROW = 2000
_RADIUS_SAMPLE = 500
_MOST_FLAGGED = 0.1
_BLOCK_ROWS = 256


def kmeans(values: Floats, *, k: int, threshold: float, seed: int) -> Outliers:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    space = Space(values, values.std(axis=0))
    # The warning says that there are fewer distinct rows than clusters, which is harmless here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = KMeans(k, n_init=KMEANS_STARTS, random_state=seed).fit(space.points).labels_
    sizes = np.bincount(labels)
    # A far outlier wins a centre of its own, where it would look perfect, so tiny clusters are dissolved.
    real = np.flatnonzero((sizes > tiny_group(len(values))) | (sizes == sizes.max()))
    centres = _sums_by(labels, space.points)[real] / sizes[real, None]
    distances = cdist(centres, space.points)
    cluster, distance = distances.argmin(axis=0), distances.min(axis=0)
    usual = np.array([np.median(row[labels == label]) for row, label in zip(distances, real, strict=True)])
    if usual.min() < 1e-3:
        usual = np.maximum(usual, space.step)
    return Outliers.above(distance / usual[cluster], threshold)


def cbod(values: Floats, *, radius: float | None, threshold: float, scale: bool | None, seed: int) -> Outliers:
    """Scores each row with its cluster's factor: the mean distance from its centre to every row's centre."""
    space = Space.of(values, scale, radius)
    radius = radius or _cluster_radius(space, seed)
    labels = _cluster_in_one_pass(space.points, radius)
    sizes = np.bincount(labels)
    centres = _sums_by(labels, space.points) / sizes[:, None]
    blocks = np.split(centres, range(_BLOCK_ROWS, len(centres), _BLOCK_ROWS))
    score = np.concatenate([cdist(block, centres) @ sizes for block in blocks])[labels] / len(labels)
    ranked = np.sort(score)
    low, high = ranked[len(ranked) // 4], ranked[3 * len(ranked) // 4]
    fence = high + threshold * max(high - low, radius / 4)
    return Outliers.above(score, max(fence, ranked[-1 - max(1, int(_MOST_FLAGGED * len(ranked)))]))


def _sums_by(labels: Indices, points: Floats) -> Floats:
    return np.column_stack([np.bincount(labels, column) for column in points.T]).astype(np.float64, copy=False)


def _cluster_radius(space: Space, seed: int) -> float:
    """The lower quartile of the distances between rows, not counting copies unless nearly all rows are copies."""
    distances = pdist(space.points[np.random.default_rng(seed).permutation(len(space.points))[:_RADIUS_SAMPLE]])
    apart = distances[distances > 0]
    return max(float(np.quantile(apart, 0.25)) if len(apart) > len(distances) / 5 else 0, 1.5 * space.step)


def _cluster_in_one_pass(points: Floats, radius: float) -> Indices:
    """Each row joins the first cluster whose founder is within the radius, or founds one."""
    labels = np.empty(len(points), dtype=np.intp)
    waiting = np.arange(len(points))
    comparisons_left = MAX_COMPARISONS_PER_ROW * len(points)
    cluster = 0
    while len(waiting):
        comparisons_left -= len(waiting)
        if comparisons_left < 0:
            raise UserError(f"a radius of {radius:g} splits these rows into too many clusters; choose a larger one")
        far = cdist(points[:1], points)[0] > radius
        labels[waiting[~far]] = cluster
        waiting, points = waiting[far], points.compress(far, axis=0)
        cluster += 1
    return labels
