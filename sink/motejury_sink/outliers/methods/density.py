"""Methods that read density off each row's nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from motejury_sink.outliers.geometry.neighbours import Repeats, nearest
from motejury_sink.outliers.geometry.scales import Space
from motejury_sink.outliers.records import Floats, Outliers

TELEPORT = 0.5
_WALK_STEPS = 40  # Each step shrinks the error by the factor 1 - TELEPORT.


def lof(values: Floats, *, k: int | None, threshold: float, scale: bool | None) -> Outliers:
    """The local outlier factor of Breunig et al. (2000).

    Copies of a row would make its density infinite and its neighbours outliers, so they count once. Where that
    leaves too few rows to compare, they stay, and no neighbourhood is smaller than the data's resolution.
    """
    space = Space.of(values, scale)
    k = k or min(20, len(values) // 2)
    repeats = Repeats(space.points)
    kept, place = repeats.thinned(1 if len(repeats.first) > 2 * k else k + 1)
    distances, neighbours = nearest(space.points[kept], k)
    k_distance = distances[:, -1].copy()
    if not k_distance.all():
        k_distance[k_distance == 0] = space.step
    reach = np.maximum(distances, k_distance[neighbours], out=distances).mean(axis=1)
    factor = (reach * (1 / reach)[neighbours].mean(axis=1))[place]
    # A row whose neighbours are all its own copies is exactly as dense as they are.
    factor[repeats.copies[repeats.group] > k] = 1
    return Outliers.above(factor, threshold)


def dbscan(values: Floats, *, k: int, radius: float | None, scale: bool | None) -> Outliers:
    """Scores the smallest radius at which a row would belong to a cluster, over the radius in use.

    Noise needs no cluster labels, so this takes memory for k neighbours a row, whatever the radius.
    """
    space = Space.of(values, scale, radius)
    distances, neighbours = nearest(space.points, k)
    to_be_core = distances[:, -1]
    to_join = np.minimum(to_be_core, np.maximum(distances, to_be_core[neighbours]).min(axis=1))
    radius = radius or natural_radius(to_be_core, space)
    return Outliers(to_join / radius, to_join > radius)


def markov(values: Floats, *, k: int | None, threshold: float, scale: bool | None) -> Outliers:
    """Scores how many times less often than the median row a random walk visits each row.

    The walk steps to one of the k nearest rows by similarity. Or it teleports, to a row chosen by its total
    similarity: landing evenly would feed a cut-off group of outliers as well as any cluster.
    """
    space = Space.of(values, scale)
    k = k or min(10, len(values) // 2)
    kept, place = Repeats(space.points).thinned(k + 1)
    distances, neighbours = nearest(space.points[kept], k)
    radius = natural_radius(distances[place, -1], space)
    similarity = (1 + np.minimum(distances / radius, 1e30) ** 2) ** -2
    total = similarity.sum(axis=1)
    steps = (similarity * ((1 - TELEPORT) / total[:, None])).ravel()
    arrivals = csr_array((steps, neighbours.ravel(), np.arange(0, steps.size + 1, k)), shape=(len(kept),) * 2).T
    visits = total
    for _ in range(_WALK_STEPS):
        visits = arrivals @ visits + TELEPORT * total
    visits = visits[place]
    return Outliers.above(np.median(visits) / visits, threshold)


def natural_radius(k_distances: Floats, space: Space) -> float:
    """The reach of a neighbourhood many times sparser than is usual here; a large table has room for sparser ones."""
    rows, columns = space.points.shape
    apart = k_distances[k_distances > 0]
    if len(apart) <= rows / 10:
        return 1.5 * space.step
    sparser = min(max(rows / 10, 4), 50)
    return float(np.quantile(apart, 0.75, method="lower") * max(1.5, sparser ** (1 / columns)))
