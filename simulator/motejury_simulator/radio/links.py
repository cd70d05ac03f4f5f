"""Stations and the lossy links between them. Sizes are those of TinyOS frames on IEEE 802.15.4."""

import math
from random import Random
from typing import Final

FRAME_OVERHEAD: Final = 19  # preamble 4, delimiter 1, length 1, MAC header 9, dispatch 2, checksum 2
FRAME_ROOM: Final = 114  # the 127 bytes after the length, less header, dispatch and checksum
ROUTING_HEADER: Final = 8  # the Collection Tree Protocol's
ACK_FRAME: Final = 11
_ENDLESS: Final = 1 << 60


class Fading:
    """Gilbert's two-state channel: a link passes every frame for a while, then loses every frame for a while."""

    def __init__(self, loss: float, burst: float, seed: int) -> None:
        self._random = Random(seed)
        self._loss = loss
        # Independent losses already come in runs of this length.
        self._bad_run = max(burst, 1 / (1 - loss))

    def starts_bad(self) -> bool:
        return self._random.random() < self._loss

    def run_length(self, is_bad: bool) -> int:
        if self._loss == 0:
            return _ENDLESS
        mean = self._bad_run if is_bad else self._bad_run * (1 - self._loss) / self._loss
        if mean <= 1:
            return 1
        return 1 + int(math.log(1 - self._random.random()) / math.log1p(-1 / mean))


class Station:
    """A mote's radio, or the sink's. Its counts include frame overhead."""

    def __init__(self, number: int, sink_distance: float) -> None:
        self.number = number
        self.sink_distance = sink_distance
        self.links: list[RadioLink] = []
        self.uplink: RadioLink | None = None
        self.hops = 0
        self.dies_at = math.inf
        self.is_alive = True
        self.sent_bytes = 0
        self.received_bytes = 0
        self.wakeups = 0


class RadioLink:
    """One direction between two stations; `back` is the other."""

    def __init__(self, source: Station, target: Station, fading: Fading) -> None:
        self.source = source
        self.target = target
        self.back: RadioLink = self
        self._fading = fading
        self._is_bad = fading.starts_bad()
        self._frames_left = fading.run_length(self._is_bad)

    def passes(self) -> bool:
        if self._frames_left == 0:
            self._is_bad = not self._is_bad
            self._frames_left = self._fading.run_length(self._is_bad)
        self._frames_left -= 1
        return not self._is_bad

    def overhear(self, payload: int) -> bool:
        """Whether the target gets the whole of a broadcast. A frame that is lost costs as much to listen to."""
        frames = frames_for(payload)
        self.target.received_bytes += payload + frames * FRAME_OVERHEAD
        self.target.wakeups += frames
        is_whole = True
        for _ in range(frames):
            is_whole = self.passes() and is_whole
        return is_whole

    def carry(self, payload: int, retries: int) -> bool:
        """Send one routed frame until it is acknowledged. Returns whether it arrived."""
        source, target = self.source, self.target
        size = payload + ROUTING_HEADER + FRAME_OVERHEAD
        has_arrived = False
        for _ in range(retries + 1):
            source.sent_bytes += size
            source.received_bytes += ACK_FRAME  # it listens for one whether or not one comes
            source.wakeups += 1
            target.received_bytes += size
            target.wakeups += 1
            if self.passes():
                has_arrived = True
                target.sent_bytes += ACK_FRAME
                if self.back.passes():
                    break
        return has_arrived


def frames_for(payload: int) -> int:
    return (payload + FRAME_ROOM - 1) // FRAME_ROOM


def join(one: Station, other: Station, fading: Fading) -> None:
    there, back = RadioLink(one, other, fading), RadioLink(other, one, fading)
    there.back, back.back = back, there
    one.links.append(there)
    other.links.append(back)
