"""Which places share a Voronoi edge."""

import math

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.spatial import Delaunay, KDTree

from motejury_sink.outliers.geometry.neighbours import Repeats
from motejury_sink.outliers.geometry.positions import on_plane
from motejury_sink.outliers.records import Flags, Floats, Indices

TILE_SITES = 4000
_FLAT = 1e-6


def voronoi_cells(places: Floats) -> tuple[Indices, coo_array]:
    """Each row's cell, and a matrix with a 1 for every two cells that share an edge. Equal places share a cell."""
    repeats = Repeats(places)
    sites = on_plane(places[repeats.first])
    centred = sites - sites.mean(axis=0)
    across, along = (centred @ np.linalg.eigh(centred.T @ centred)[1]).T
    cell_of_site = np.arange(len(sites))
    if len(sites) < 3 or np.ptp(across) <= _FLAT * np.ptp(along):
        order = np.argsort(along)
        one, other = order[:-1], order[1:]
    elif len(sites) == 3:
        one, other = np.array([[0, 1, 2], [1, 2, 0]])
    else:
        one, other = _edges(sites)
        # A site within rounding error of others can be left with no edge; it joins the nearest cell.
        meshed = np.zeros(len(sites), dtype=bool)
        meshed[one] = meshed[other] = True
        if not meshed.all():
            cell_of_site[~meshed] = np.flatnonzero(meshed)[KDTree(sites[meshed]).query(sites[~meshed])[1]]
    ends = np.append(one, other), np.append(other, one)
    return cell_of_site[repeats.group], coo_array((np.ones(2 * len(one)), ends), shape=(len(sites), len(sites)))


def _edges(sites: Floats) -> Indices:
    """Two rows, holding each edge's ends. Qhull slows down once its mesh outgrows the cache, so this works in tiles.

    A tile settles the sites whose cells nothing outside it could change. The rest are meshed once more, together
    with the settled sites beside them, which between them are all their true neighbours.
    """
    cuts = math.isqrt(len(sites) // TILE_SITES)
    if cuts < 2:
        return _Mesh(sites).edges()
    settled = np.zeros(len(sites), dtype=bool)
    parts = []
    for strip in np.array_split(np.argsort(sites[:, 0]), cuts):
        for tile in np.array_split(strip[np.argsort(sites[strip, 1])], cuts):
            mesh = _Mesh(sites[tile])
            settled[tile] = mesh.settled()
            parts.append(tile[mesh.edges()])
    known = np.hstack(parts)
    known = known[:, settled[known].any(axis=0)]
    rest = np.union1d(np.flatnonzero(~settled), known[:, ~settled[known].all(axis=0)])
    seams = rest[_Mesh(sites[rest]).edges()]
    return np.hstack([known, seams[:, ~settled[seams].any(axis=0)]])


class _Mesh:
    """A Delaunay triangulation, with sites as complex numbers."""

    def __init__(self, sites: Floats) -> None:
        sites = (sites - sites.mean(axis=0)) / np.ptp(sites, axis=0).max()
        # Joggled, because Qhull takes quadratic time over places along a line or a circle.
        self._delaunay = Delaunay(sites, qhull_options="QJ")
        self._sites = sites[:, 0] + 1j * sites[:, 1]
        self._triangles = self._delaunay.simplices

    def edges(self) -> Indices:
        """The triangles' sides, less those whose cells meet only at a corner, as across a square of a grid.

        The angles that face such a side add up to a straight angle.
        """
        one, other = np.roll(self._triangles, 1, axis=1).ravel(), np.roll(self._triangles, 2, axis=1).ravel()
        apex = self._sites[self._triangles.ravel()]
        angles = np.abs(np.angle((self._sites[one] - apex) * (self._sites[other] - apex).conj()))
        ends = np.minimum(one, other), np.maximum(one, other)
        sides = csr_array((angles, ends), shape=(len(self._sites),) * 2).tocoo()
        return np.array([sides.row, sides.col], dtype=np.intp)[:, sides.data < np.pi - _FLAT]

    def settled(self) -> Flags:
        """The inner sites, all of whose triangles have their circumcircles inside the sites' bounding box."""
        a, b, c = self._sites[self._triangles.T]
        b, c = b - a, c - a
        with np.errstate(divide="ignore", invalid="ignore"):
            to_centre = (abs(b) ** 2 * c - abs(c) ** 2 * b) / (b.conj() * c - b * c.conj())
            centres = np.column_stack([(a + to_centre).real, (a + to_centre).imag])
            room = np.minimum(centres - self._delaunay.min_bound, self._delaunay.max_bound - centres)
        inside = room.min(axis=1) > abs(to_centre)
        on_hull = (self._delaunay.neighbors < 0).any(axis=1)
        settled = np.ones(len(self._sites), dtype=bool)
        settled[self._triangles[on_hull | ~inside]] = False
        return settled
