"""Nearest nodes by position. A k-d tree of its own, since SciPy would double the agent's memory."""

import math
from typing import Final

from motejury_node.detector.records import Place

_EARTH_RADIUS: Final = 6_371_000.0
_LEAF_SIZE: Final = 12

Point = tuple[float, float, float]


def point_of(place: Place | None) -> Point | None:
    """Metres in three dimensions, so that poles and the date line need no care."""
    if place is None:
        return None
    height = float(place.elevation or 0.0)
    if place.x is not None and place.y is not None:
        return float(place.x), float(place.y), height
    if place.lat is None or place.lon is None:
        return None
    lat, lon, radius = math.radians(place.lat), math.radians(place.lon), _EARTH_RADIUS + height
    return radius * math.cos(lat) * math.cos(lon), radius * math.cos(lat) * math.sin(lon), radius * math.sin(lat)


class Site:
    def __init__(self, node: str, point: Point) -> None:
        self.node = node
        self.x, self.y, self.z = point

    def along(self, axis: int) -> float:
        return self.x if axis == 0 else self.y if axis == 1 else self.z


class _Search:
    def __init__(self, centre: Site, wanted: int) -> None:
        self.centre = centre
        self.wanted = wanted
        self.found: list[tuple[float, str]] = []
        self.reach = math.inf

    def offer(self, sites: list[Site]) -> None:
        centre = self.centre
        for site in sites:
            dx, dy, dz = site.x - centre.x, site.y - centre.y, site.z - centre.z
            distance = dx * dx + dy * dy + dz * dz
            if distance < self.reach and site.node != centre.node:
                self.found.append((distance, site.node))
        if len(self.found) >= self.wanted:
            self.found.sort()
            del self.found[self.wanted :]
            # Ties are let in, so that names settle them and not the shape of the tree. A crowd at one point is not.
            self.reach = self.found[-1][0] * (1.0 + 1e-12)


def _extent(sites: list[Site], axis: int) -> float:
    positions = [site.along(axis) for site in sites]
    return max(positions) - min(positions)


class _Branch:
    def __init__(self, sites: list[Site]) -> None:
        self.sites = sites
        self.halves: list[_Branch] = []
        self.axis = 0
        self.cut = 0.0
        if len(sites) > _LEAF_SIZE:
            extents = [_extent(sites, axis) for axis in range(3)]
            self.axis = extents.index(max(extents))
            ordered = sorted(sites, key=lambda site: site.along(self.axis))
            middle = len(ordered) // 2
            self.cut = ordered[middle].along(self.axis)
            self.halves = [_Branch(ordered[:middle]), _Branch(ordered[middle:])]
            self.sites = []

    def visit(self, search: _Search) -> None:
        if not self.halves:
            search.offer(self.sites)
            return
        beyond = search.centre.along(self.axis) - self.cut
        near = 1 if beyond >= 0.0 else 0
        self.halves[near].visit(search)
        if beyond * beyond < search.reach:
            self.halves[1 - near].visit(search)


class SiteIndex:
    def __init__(self) -> None:
        self.sites: dict[str, Site] = {}
        self._tree: _Branch | None = None
        self._newcomers: list[Site] = []

    def add(self, site: Site) -> None:
        self.sites[site.node] = site
        self._newcomers.append(site)

    def remove(self, node: str) -> None:
        if self.sites.pop(node, None):
            self._tree = None

    def nearest(self, centre: Site, wanted: int) -> list[str]:
        if self._tree is None or len(self._newcomers) > 4 * math.sqrt(len(self.sites)):
            self._tree = _Branch(list(self.sites.values()))
            self._newcomers = []
        search = _Search(centre, wanted)
        self._tree.visit(search)
        search.offer(self._newcomers)
        return [node for _, node in sorted(search.found)]
