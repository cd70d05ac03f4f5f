"""Nearest neighbours, in time and memory that repeated rows cannot blow up."""

import numpy as np
from scipy.spatial import KDTree

from motejury_sink.outliers.records import Floats, Indices

_MAX_TREE_COLUMNS = 15
_ROWS_WORTH_THREADS = 5000


class Repeats:
    """The distinct rows of a table: `first` lists one row for each, and `group` maps every row into that list."""

    def __init__(self, points: Floats) -> None:
        rows = len(points)
        if np.diff(np.sort(points[:, 0])).all():
            self._order, starts = np.arange(rows), np.ones(rows, dtype=bool)
        else:
            self._order = np.lexsort(points.T)
            starts = np.append(True, np.diff(points[self._order], axis=0).any(axis=1))
        self.first: Indices = self._order[starts]
        self.group: Indices = np.empty(rows, dtype=np.intp)
        self.group[self._order] = np.cumsum(starts) - 1
        self.copies: Indices = np.bincount(self.group)

    def thinned(self, most: int) -> tuple[Indices, Indices]:
        """The rows left when none has over `most` copies, and for every row where its first copy is among them."""
        copy_number = np.arange(len(self.group)) - np.repeat(np.cumsum(self.copies) - self.copies, self.copies)
        kept_copies = np.minimum(self.copies, most)
        return self._order[copy_number < most], (np.cumsum(kept_copies) - kept_copies)[self.group]


def nearest(points: Floats, k: int) -> tuple[Floats, Indices]:
    """Distances to each row's `k` nearest other rows, ascending, and those rows' numbers."""
    # A tree cannot split equal points, and would compare each with all the others.
    kept, _ = Repeats(points).thinned(k + 1)
    distances, found = _search(points[kept], points, k + 1)
    found = kept[found]
    # A row's copies tie with it, so it may be anywhere in its own list, or absent.
    rows = np.arange(len(points))
    for_repair = np.flatnonzero(found[:, 0] != rows)
    lists = found[for_repair]
    found[for_repair] = np.where(lists == for_repair[:, None], lists[:, :1], lists)
    return distances[:, 1:], found[:, 1:]


def _search(points: Floats, queries: Floats, k: int) -> tuple[Floats, Indices]:
    if points.shape[1] > _MAX_TREE_COLUMNS:
        from sklearn.neighbors import NearestNeighbors

        # Its dot products lose digits far from the origin, so centre first and measure the winners again.
        centre = np.median(points, axis=0)
        search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(points - centre)
        found = search.kneighbors(queries - centre, return_distance=False)
        return np.column_stack([np.linalg.norm(points[column] - queries, axis=1) for column in found.T]), found
    tree = KDTree(points, leafsize=24, balanced_tree=False)
    if len(queries) < _ROWS_WORTH_THREADS:
        distances, found = tree.query(queries, k)
        return distances, found
    # Queries that follow each other in space find the tree's nodes in the cache.
    order = KDTree(queries, leafsize=256, balanced_tree=False, compact_nodes=False).indices
    distances, found = np.empty((len(queries), k)), np.empty((len(queries), k), dtype=np.intp)
    distances[order], found[order] = tree.query(queries[order], k, workers=-1)
    return distances, found
