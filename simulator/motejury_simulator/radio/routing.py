"""The mesh: broadcasts to whoever is in range, and routes of fewest hops to and from the sink."""

from typing import Final

from motejury_simulator.radio.links import (
    FRAME_OVERHEAD,
    FRAME_ROOM,
    ROUTING_HEADER,
    Fading,
    RadioLink,
    Station,
    frames_for,
    join,
)

_ROUTED_ROOM: Final = FRAME_ROOM - ROUTING_HEADER


class Mesh:
    """`stations` are the motes'. `pairs` of them are in range of each other, and the sink is numbered last."""

    def __init__(self, sink_distances: list[float], pairs: list[list[int]], fading: Fading, retries: int) -> None:
        self.stations = [Station(number, distance) for number, distance in enumerate(sink_distances)]
        self.sink = Station(len(self.stations), 0.0)
        self._retries = retries
        self._doomed: list[Station] = []
        everyone = [*self.stations, self.sink]
        for pair in pairs:
            join(everyone[pair[0]], everyone[pair[1]], fading)
        self._find_routes()

    def plan_deaths(self, times: dict[int, float]) -> None:
        for _, number in sorted([(time, number) for number, time in times.items()], reverse=True):
            self.stations[number].dies_at = times[number]
            self._doomed.append(self.stations[number])

    def advance(self, now: float) -> None:
        """Let the motes whose time has come die, and route around them."""
        doomed = len(self._doomed)
        while self._doomed and self._doomed[-1].dies_at <= now:
            self._doomed.pop().is_alive = False
        if len(self._doomed) < doomed:
            self._find_routes()

    def broadcast(self, sender: Station, payload: int) -> list[Station]:
        """The motes that got it."""
        frames = frames_for(payload)
        sender.sent_bytes += payload + frames * FRAME_OVERHEAD
        sender.wakeups += frames
        return [
            link.target
            for link in sender.links
            if link.target is not self.sink and link.target.is_alive and link.overhear(payload)
        ]

    def send_to_sink(self, station: Station, payload: int) -> bool:
        link = station.uplink
        if link is None:
            return False
        while link is not None:
            if not self._carry(link, payload):
                return False
            link = link.target.uplink
        return True

    def send_from_sink(self, station: Station, payload: int) -> bool:
        route: list[RadioLink] = []
        link = station.uplink
        while link is not None:
            route.append(link.back)
            link = link.target.uplink
        while route:
            if not self._carry(route.pop(), payload):
                return False
        return station.uplink is not None

    def _carry(self, link: RadioLink, payload: int) -> bool:
        while payload > _ROUTED_ROOM:
            if not link.carry(_ROUTED_ROOM, self._retries):
                return False
            payload -= _ROUTED_ROOM
        return link.carry(payload, self._retries)

    def _find_routes(self) -> None:
        """Breadth first from the sink. Of equally short routes, a mote takes the one that heads most directly."""
        for station in self.stations:
            station.uplink = None
            station.hops = 0
        reached = [self.sink]
        for relay in reached:
            for link in relay.links:
                child, uplink = link.target, link.target.uplink
                if child is self.sink or not child.is_alive:
                    continue
                if uplink is None:
                    child.uplink, child.hops = link.back, relay.hops + 1
                    reached.append(child)
                elif child.hops == relay.hops + 1 and relay.sink_distance < uplink.target.sink_distance:
                    child.uplink = link.back
