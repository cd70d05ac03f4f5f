"""Which nodes are near each other, judged by the network's own spacing."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

import msgspec

from motejury_node.detector.nearest import Point, Site, SiteIndex, point_of
from motejury_sink.store.nodes import Node

NEAREST = 8
# In distances to the nearest node. Without it, two small sites a country apart would be neighbours.
FURTHEST = 3.0


class Neighbourhood(msgspec.Struct):
    """`nearby` is symmetric, and has an entry for each node with a position."""

    revision: int = 0
    points: dict[str, Point] = {}
    nearby: dict[str, list[str]] = {}

    def differences(self, other: "Neighbourhood") -> list[str]:
        """The nodes that lie elsewhere, or have other neighbours."""
        return [
            node
            for node in self.points.keys() | other.points.keys()
            if self.points.get(node) != other.points.get(node) or self.nearby.get(node) != other.nearby.get(node)
        ]


def survey(nodes: Iterable[Node], revision: int) -> Neighbourhood:
    """Two nodes of one group are near if each is among the other's nearest."""
    found = Neighbourhood(revision)
    indexes: defaultdict[tuple[str | None, bool], SiteIndex] = defaultdict(SiteIndex)
    for node in sorted(nodes, key=lambda node: node.node):
        if point := point_of(node.place):
            x, y, z = (min(max(length, -1e100), 1e100) for length in point)
            found.points[node.node] = x, y, z
            indexes[node.group, node.x is None].add(Site(node.node, (x, y, z)))
    for index in indexes.values():
        distances = {
            name: {other: math.dist(found.points[name], found.points[other]) for other in index.nearest(site, NEAREST)}
            for name, site in index.sites.items()
        }
        spacing = {name: min(filter(None, others.values()), default=0.0) for name, others in distances.items()}
        usual = median(spacing.values())
        for name, others in distances.items():
            found.nearby[name] = sorted(
                other
                for other, distance in others.items()
                if name in distances[other] and distance <= FURTHEST * max(usual, min(spacing[name], spacing[other]))
            )
    return found
