"""The nodes that one detector knows: those that it hosts and those that it hears."""

import math
from collections.abc import Mapping
from typing import Final

from motejury_node.detector.channel import Channel
from motejury_node.detector.hosted import HostedSeries
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.records import Place
from motejury_node.detector.roster import Roster
from motejury_node.detector.settings import Settings
from motejury_node.errors import UserError
from motejury_node.limits import MAX_NAME_BYTES

MAX_HEARD_SERIES: Final = 200_000


def check_name(name: str, what: str) -> None:
    if not name:
        raise UserError(f"a {what}'s name is empty")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise UserError(f"the {what} name {name[:40]!r}… is over the limit of {MAX_NAME_BYTES} bytes")


class Network:
    def __init__(self, places: Mapping[str, Place], settings: Settings, model: Model) -> None:
        self.places = dict(places)
        self.settings = settings
        self.model = model
        self.hosted: dict[str, dict[str, HostedSeries]] = {}
        self.beacons: dict[str, dict[int, Beacon]] = {}
        self.rosters: dict[tuple[int, str], Roster] = {}
        self.channels: dict[str, Channel] = {}
        self.series_count = 0
        self.beacon_count = 0
        self.next_serial = 0

    def roster(self, node: str, key: int) -> Roster:
        place = self.places.get(node)
        name = (key, (place.group or "") if place else "")
        if name not in self.rosters:
            self.rosters[name] = Roster()
        return self.rosters[name]

    def beacon(self, node: str, key: int) -> Beacon | None:
        """None once too many series have been heard."""
        known = self.beacons.get(node)
        beacon = None if known is None else known.get(key)
        if beacon is None and self.beacon_count - self.series_count < MAX_HEARD_SERIES:
            beacon = self._add_beacon(node, key)
        return beacon

    def host(self, node: str, name: str) -> HostedSeries | None:
        """Start a series. None at the limit."""
        check_name(node, "node")
        check_name(name, "channel")
        if self.series_count >= self.settings.max_series:
            return None
        if name not in self.channels:
            self.channels[name] = Channel(name, self.settings)
        channel = self.channels[name]
        hosted = self.hosted.setdefault(node, {})
        beacon = self.beacons.get(node, {}).get(channel.key) or self._add_beacon(node, channel.key)
        if any(other.beacon is beacon for other in hosted.values()):
            beacon = Beacon(node)  # two of the node's channels share a key, and only the first is heard
        beacon.hosted = True
        roster = self.roster(node, channel.key)
        siblings = next(iter(hosted.values())).siblings if hosted else []
        series = hosted[name] = HostedSeries(node, channel, self.model, beacon, roster, siblings)
        series.serial = self.next_serial
        self.next_serial += 1
        self.series_count += 1
        return series

    def host_again(self, node: str, name: str) -> HostedSeries:
        """For a series from a snapshot, which must not be lost."""
        series = self.host(node, name)
        if series is None:
            raise UserError(f"the detector's state holds more series than max_series ({self.settings.max_series})")
        return series

    def all_series(self) -> list[HostedSeries]:
        return [series for hosted in self.hosted.values() for series in hosted.values()]

    def move(self, node: str, place: Place | None) -> None:
        if place == self.places.get(node):
            return
        beacons = self.beacons.get(node, {})
        for key, beacon in beacons.items():
            self.roster(node, key).remove(beacon)
        if place is None:
            del self.places[node]
        else:
            self.places[node] = place
        for key, beacon in beacons.items():
            self.roster(node, key).add(beacon, place)
        for series in self.hosted.get(node, {}).values():
            series.roster = self.roster(node, series.channel.key)
            series.revision = -1

    def forget(self, node: str) -> None:
        for key, beacon in self.beacons.pop(node, {}).items():
            self.roster(node, key).remove(beacon)
            self.beacon_count -= 1
        for series in self.hosted.pop(node, {}).values():
            series.alarm = math.inf
            self.series_count -= 1

    def _add_beacon(self, node: str, key: int) -> Beacon:
        beacon = self.beacons.setdefault(node, {})[key] = Beacon(node)
        self.roster(node, key).add(beacon, self.places.get(node))
        self.beacon_count += 1
        return beacon
