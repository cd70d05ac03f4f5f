"""Which places share a Voronoi edge."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import Delaunay, KDTree

from motejury_sink.outliers.geometry.neighbours import Repeats
from motejury_sink.outliers.geometry.positions import on_plane
from motejury_sink.outliers.records import Floats, Indices

_FLAT = 1e-6


def voronoi_cells(places: Floats) -> tuple[Indices, csr_array]:
    """Each row's cell, and a matrix with a 1 for every two cells that share an edge. Equal places share a cell."""
    repeats = Repeats(places)
    sites = on_plane(places[repeats.first])
    centred = sites - sites.mean(axis=0)
    across, along = (centred @ np.linalg.eigh(centred.T @ centred)[1]).T
    cell_of_site = np.arange(len(sites))
    if np.ptp(across) <= _FLAT * np.ptp(along):
        order = np.argsort(along)
        one, other = order[:-1], order[1:]
    else:
        sites = centred / np.ptp(along)
        # Joggled, because Qhull takes quadratic time over places along a line or a circle.
        triangles = Delaunay(sites, qhull_options="QJ").simplices
        one, other = _edges_with_length(sites, triangles)
        # A site within rounding error of others can be left with no edge; it joins the nearest cell.
        meshed = np.zeros(len(sites), dtype=bool)
        meshed[one] = meshed[other] = True
        if not meshed.all():
            cell_of_site[~meshed] = np.flatnonzero(meshed)[KDTree(sites[meshed]).query(sites[~meshed])[1]]
    ends = np.append(one, other), np.append(other, one)
    return cell_of_site[repeats.group], csr_array((np.ones(2 * len(one)), ends), shape=(len(sites), len(sites)))


def _edges_with_length(sites: Floats, triangles: Indices) -> tuple[Indices, Indices]:
    """The triangles' sides, less those whose cells meet only at a corner, as across a square of a grid.

    The angles that face such a side add up to a straight angle.
    """
    corners = sites[:, 0] + 1j * sites[:, 1]
    one, other = np.roll(triangles, 1, axis=1).ravel(), np.roll(triangles, 2, axis=1).ravel()
    apex = corners[triangles.ravel()]
    angles = np.abs(np.angle((corners[one] - apex) * (corners[other] - apex).conj()))
    sides = csr_array((angles, (np.minimum(one, other), np.maximum(one, other))), shape=(len(sites),) * 2).tocoo()
    real = sides.data < np.pi - _FLAT
    return sides.row[real], sides.col[real]
