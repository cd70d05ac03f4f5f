"""Who could be whose neighbour: the nodes that measure one channel in one group."""

from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.nearest import Site, SiteIndex, point_of
from motejury_node.detector.records import Place


class Roster:
    def __init__(self) -> None:
        self.beacons: dict[str, Beacon] = {}
        self.revision = 0
        self._in_order_heard: list[Beacon] = []
        self._unplaced: list[Beacon] = []
        self._index = SiteIndex()

    def add(self, beacon: Beacon, place: Place | None) -> None:
        self.beacons[beacon.node] = beacon
        self._in_order_heard.append(beacon)
        point = point_of(place)
        if point is None:
            self._unplaced.append(beacon)
        else:
            self._index.add(Site(beacon.node, point))
        self.revision += 1

    def remove(self, beacon: Beacon) -> None:
        del self.beacons[beacon.node]
        self._in_order_heard.remove(beacon)
        if beacon in self._unplaced:
            self._unplaced.remove(beacon)
        self._index.remove(beacon.node)
        self.revision += 1

    def is_placed(self, node: str) -> bool:
        return node in self._index.sites

    def nearest(self, node: str, wanted: int) -> list[Beacon]:
        """Nearest first. Nodes without a position make up the number."""
        found = [self.beacons[name] for name in self._index.nearest(self._index.sites[node], wanted)]
        return found + self._unplaced[: wanted - len(found)]

    def heard(self, turn: int) -> Beacon:
        return self._in_order_heard[turn % len(self._in_order_heard)]
