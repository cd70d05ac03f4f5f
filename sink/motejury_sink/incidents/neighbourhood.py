"""Which nodes are near each other, judged by the network's own spacing."""

import math
from collections import defaultdict
from collections.abc import Iterable
from heapq import nsmallest
from itertools import product
from statistics import fmean, median

import msgspec

from motejury_node.detector.nearest import Point, Site, SiteIndex, point_of
from motejury_sink.store.nodes import Node

NEAREST = 8
# In distances to the nearest node. Without it, two small sites a country apart would be neighbours.
FURTHEST = 3.0
NEAREST_CLUSTERS = 3
# Between the centres of two clusters, in the sum of their radii.
FURTHEST_CLUSTER = 5.0
FACING = 4


class Neighbourhood(msgspec.Struct):
    """`nearby` is symmetric, and has an entry for each node with a position. `groups` has one for each with a group."""

    revision: int = 0
    points: dict[str, Point] = {}
    nearby: dict[str, list[str]] = {}
    groups: dict[str, str] = {}

    def differences(self, other: "Neighbourhood") -> list[str]:
        """The nodes that lie elsewhere, or have other neighbours."""
        pairs = (self.points, other.points), (self.nearby, other.nearby), (self.groups, other.groups)
        return sorted(
            {node for ours, theirs in pairs for node in (*ours, *theirs) if ours.get(node) != theirs.get(node)}
        )


def survey(nodes: Iterable[Node], revision: int) -> Neighbourhood:
    """Only nodes of one group can be near."""
    found = Neighbourhood(revision)
    groups: defaultdict[tuple[str | None, bool], dict[str, Point]] = defaultdict(dict)
    for node in sorted(nodes, key=lambda node: node.node):
        if node.group:
            found.groups[node.node] = node.group
        if point := point_of(node.place):
            x, y, z = (min(max(length, -1e100), 1e100) for length in point)
            found.points[node.node] = groups[node.group, node.x is None][node.node] = x, y, z
    for points in groups.values():
        nearby = _mutually_nearest(points)
        _bridge_clusters(points, nearby)
        found.nearby |= {name: sorted(others) for name, others in nearby.items()}
    return found


def _nearest(points: dict[str, Point], count: int) -> dict[str, dict[str, float]]:
    """Each point's nearest, with their distances."""
    index = SiteIndex()
    for name, point in points.items():
        index.add(Site(name, point))
    return {
        name: {other: math.dist(points[name], points[other]) for other in index.nearest(site, count)}
        for name, site in index.sites.items()
    }


def _mutually_nearest(points: dict[str, Point]) -> dict[str, set[str]]:
    distances = _nearest(points, NEAREST)
    spacing = {name: min(filter(None, others.values()), default=0.0) for name, others in distances.items()}
    usual = median(spacing.values())
    return {
        name: {
            other
            for other, distance in others.items()
            if name in distances[other] and distance <= FURTHEST * max(usual, min(spacing[name], spacing[other]))
        }
        for name, others in distances.items()
    }


def _bridge_clusters(points: dict[str, Point], nearby: dict[str, set[str]]) -> None:
    """Where clusters lie close for their size, their facing nodes are near: one front passes over both."""
    clusters = _clusters(nearby)
    centres, radii = {}, {}
    for name, members in clusters.items():
        x, y, z = (fmean(points[member][axis] for member in members) for axis in range(3))
        centres[name] = x, y, z
        radii[name] = max(math.dist(centres[name], points[member]) for member in members)

    def facing(cluster: str, other: str) -> list[str]:
        return nsmallest(FACING, clusters[cluster], key=lambda member: math.dist(points[member], centres[other]))

    for name, others in _nearest(centres, NEAREST_CLUSTERS).items():
        for other, distance in others.items():
            if distance <= FURTHEST_CLUSTER * (radii[name] + radii[other]):
                for one, another in product(facing(name, other), facing(other, name)):
                    nearby[one].add(another)
                    nearby[another].add(one)


def _clusters(nearby: dict[str, set[str]]) -> dict[str, list[str]]:
    """Connected nodes, under the name of their first."""
    clusters = {}
    seen = set()
    for first in nearby:
        if first not in seen:
            seen.add(first)
            members = clusters[first] = [first]
            for member in members:
                members += sorted(nearby[member] - seen)
                seen |= nearby[member]
    return clusters
