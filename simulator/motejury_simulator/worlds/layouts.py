"""Where the nodes stand."""

import math
from collections.abc import Sequence

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_simulator.worlds.choices import require_known
from motejury_simulator.worlds.recording import Floats, Indices

LAYOUTS = ("grid", "random", "clustered")
METRES_PER_DEGREE = 111_195.0
CLUSTER_NODES = 8
CANDIDATES = 64  # nodes on each side along the curve among which the nearest are sought


def make_layout(name: str, nodes: int, seed: int = 0, spacing: float = 10.0) -> dict[str, Place]:
    """Places on a square that gives each node `spacing` by `spacing` metres."""
    require_known("layout", [name], LAYOUTS)
    if nodes < 1 or not 0 < spacing < math.inf:
        raise UserError("A layout needs at least one node and a spacing above zero.")
    rng = np.random.default_rng([seed, 1])
    side = math.sqrt(nodes)
    if name == "grid":
        points = np.column_stack(np.divmod(np.arange(nodes), math.ceil(side))[::-1]).astype(float)
    elif name == "random":
        points = rng.uniform(0, side, (nodes, 2))
    else:
        centres = rng.uniform(0, side, (max(2, nodes // CLUSTER_NODES), 2))
        points = centres[np.arange(nodes) % len(centres)] + rng.normal(0, 0.35, (nodes, 2))
    digits = len(str(nodes))
    return {f"n{i + 1:0{digits}}": Place(x=x, y=y) for i, (x, y) in enumerate((points * spacing).tolist())}


class Site:
    """The nodes' positions in metres. Unless every node has one, they are scattered, the same way each time."""

    def __init__(self, places: Sequence[Place]) -> None:
        self.points = _in_metres(places)
        self._order = _along_curve(self.points)
        self._rank = np.argsort(self._order)
        sample = range(0, len(places), max(len(places) // 32, 1))
        gaps = [self.distances(node, self.nearest(node, 2)).max(initial=0) for node in sample]
        self.spacing = float(np.median(gaps)) or 1.0

    def distances(self, node: int, others: Indices | slice = slice(None)) -> Floats:
        offsets = self.points[others] - self.points[node]
        return np.asarray(np.hypot(offsets[:, 0], offsets[:, 1]))

    def nearest(self, node: int, count: int) -> Indices:
        """Close nodes, closest first: exact in a small network, and in constant time in a large one."""
        rank = self._rank[node]
        others = self._order[max(rank - CANDIDATES, 0) : rank + CANDIDATES + 1]
        others = others[others != node]
        return np.asarray(others[np.argsort(self.distances(node, others), kind="stable")[:count]])


def _in_metres(places: Sequence[Place]) -> Floats:
    points = np.array([(place.x, place.y) for place in places], float)
    if np.isfinite(points).all():
        return points
    degrees = np.array([(place.lon, place.lat) for place in places], float)
    if np.isfinite(degrees).all():
        east = (degrees[:, 0] - degrees[0, 0] + 180) % 360 - 180
        east *= np.cos(np.radians(degrees[:, 1].mean()))
        return np.asarray(np.column_stack([east, degrees[:, 1]]) * METRES_PER_DEGREE)
    return np.random.default_rng(0).uniform(0, 10 * math.sqrt(len(places)), (len(places), 2))


def _along_curve(points: Floats) -> Indices:
    """The nodes in Z-order, which keeps most close pairs close."""
    shifted = points - points.min(axis=0)
    cells = (shifted / (shifted.max() or 1.0) * 0xFFFF).astype(np.int64)
    code = np.zeros(len(points), np.int64)
    for bit in range(16):
        code |= ((cells[:, 0] >> bit) & 1) << 2 * bit | ((cells[:, 1] >> bit) & 1) << 2 * bit + 1
    return np.argsort(code, kind="stable")
