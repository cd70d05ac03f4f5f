"""The top rows by distance to their k-th neighbour, without finding every row's neighbours (after Wang 2011).

A row's k-th distance among any subset of rows is an upper bound on the true one. Hierarchical k-means makes small
clusters, in which a first bound is cheap and tight. Clusters are then searched from the highest bound down, so
the cut-off for the top rises early, and two rules prune the search:

1. A row is dropped as soon as its bound falls below the cut-off.
2. A cluster is skipped if its bounding ball lies beyond the bound of every row still in the search.
"""

import numpy as np
from scipy.spatial.distance import cdist

from motejury_sink.outliers.geometry.scales import Space
from motejury_sink.outliers.records import Flags, Floats, Indices, Outliers

EXACT_ROWS = 5000
_CLUSTER_ROWS = 256
_BRANCHES = 8
_SAMPLE_ROWS = 256
_LLOYD_STEPS = 3
_MAX_BATCH_CLUSTERS = 64
_ROUNDING = 1 + 1e-9


def knn(values: Floats, *, k: int | None, top: int | None, scale: bool | None) -> Outliers:
    """The top's scores are exact. So are all others up to EXACT_ROWS rows; past that they are upper bounds."""
    rows = len(values)
    search = _Search(Space.of(values, scale).points, k or min(5, rows // 2), min(top or -(-rows // 100), rows))
    search.run()
    outlier = np.zeros(rows, dtype=bool)
    outlier[search.leaders] = True
    return Outliers(search.bound, outlier & (search.bound > 0))


class _Search:
    def __init__(self, points: Floats, k: int, top: int) -> None:
        self._k = k
        self._top = top
        self._points = points
        self._members = _small_clusters(points)
        self._clusters = [points[rows] for rows in self._members]
        self._centres = np.array([cluster.mean(axis=0) for cluster in self._clusters])
        self._radii = np.array(
            [cdist(centre[None], cluster).max() for centre, cluster in zip(self._centres, self._clusters, strict=True)]
        )
        # Squared distances to the nearest rows seen so far. A row counts itself, hence k + 1.
        self._nearest = np.full((len(points), k + 1), np.inf)
        self.bound = np.empty(len(points))
        self.leaders: Indices = np.empty(0, dtype=np.intp)

    def run(self) -> None:
        for rows, cluster in zip(self._members, self._clusters, strict=True):
            self._compare(rows, cluster)
        for home in np.argsort([-self.bound[rows].max() for rows in self._members]):
            finished = np.append(self.leaders, self._search_from(home))
            self.leaders = finished[np.lexsort((finished, -self.bound[finished]))[: self._top]]

    def _search_from(self, home: int) -> Indices:
        """Tightens the bounds of one cluster's rows, nearest clusters first. Returns the rows that became exact."""
        rows = self._members[home]
        rows = rows[self._may_lead(rows)]
        if not len(rows):
            return rows
        others = np.argsort(cdist(self._centres[home, None], self._centres)[0])
        others = others[others != home]
        batch = 2
        while len(rows) and len(others):
            visit, others = others[:batch], others[batch:]
            reach = (self.bound[rows, None] + self._radii[visit]) * _ROUNDING
            in_reach = cdist(self._points[rows], self._centres[visit]) <= reach
            if in_reach.any():
                candidates = np.concatenate([self._clusters[other] for other in visit[in_reach.any(axis=0)]])
                self._compare(rows[in_reach.any(axis=1)], candidates)
                rows = rows[self._may_lead(rows)]
            batch = min(2 * batch, _MAX_BATCH_CLUSTERS)
        return rows

    def _compare(self, rows: Indices, candidates: Floats) -> None:
        squares = np.hstack([self._nearest[rows], cdist(self._points[rows], candidates, "sqeuclidean")])
        squares.partition(self._k, axis=1)
        self._nearest[rows] = squares[:, : self._k + 1]
        self.bound[rows] = np.sqrt(squares[:, self._k])

    def _may_lead(self, rows: Indices) -> Flags:
        """Of rows that tie, the earlier leads."""
        bound = self.bound[rows]
        if len(self.leaders) < self._top or len(self._points) <= EXACT_ROWS:
            return bound > 0
        last = self.leaders[-1]
        return np.asarray((bound > self.bound[last]) | ((bound == self.bound[last]) & (rows < last)))


def _small_clusters(points: Floats) -> list[Indices]:
    """Hierarchical k-means. It only has to be quick: the answer is exact whatever the clusters."""
    clusters, pending = [], [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        if len(rows) <= _CLUSTER_ROWS:
            clusters.append(rows)
            continue
        branches = min(_BRANCHES, len(rows) // _CLUSTER_ROWS + 1)
        part = points[rows]
        labels = cdist(part, _rough_centres(part, branches), "sqeuclidean").argmin(axis=1)
        if np.bincount(labels).max() > 0.9 * len(rows):
            # Copies and wild values defeat k-means; halving the widest column always makes progress.
            pending += np.array_split(rows[np.argsort(part[:, np.ptp(part, axis=0).argmax()])], 2)
        else:
            pending += [rows[labels == label] for label in np.unique(labels)]
    return clusters


def _rough_centres(points: Floats, count: int) -> Floats:
    sample = points[:: len(points) // _SAMPLE_ROWS]
    centres = sample[:: len(sample) // count][:count]
    for _ in range(_LLOYD_STEPS):
        member = cdist(sample, centres, "sqeuclidean").argmin(axis=1) == np.arange(len(centres))[:, None]
        member = member[member.any(axis=1)]
        centres = member @ sample / member.sum(axis=1, keepdims=True)
    return centres
