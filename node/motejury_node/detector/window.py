"""A series' latest readings: the one being judged, four before it and up to three after."""

from typing import Final

LOOK_AHEAD: Final = 3
_SIZE: Final = 8


def median3(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


def clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


class Frame:
    """One reading, and what the neighbours showed at its time. Distances are in the channel's own unit."""

    def __init__(self) -> None:
        self.time = 0.0
        self.value = 0.0
        self.impossible = ""  # why, if it is
        self.x = 0.0  # the value, unwound on a circle; an impossible one is replaced by the one before
        self.step = 0.0
        self.gap = 1.0  # since the reading before, in usual periods
        self.run = 0  # readings before this one with the same value
        self.resting = False  # at zero or saturation, where repeats mean nothing

        self.voters = 0
        # Distance from what the neighbours imply, by offsets learned over the last few readings, the last
        # few dozen, and the long term.
        self.fast = 0.0
        self.mid = 0.0
        self.slow = 0.0
        # The same for the neighbours that agree best, each in its own usual spreads.
        self.fast_least = 0.0
        self.fast_second = 0.0
        self.mid_least = 0.0
        self.mid_second = 0.0
        self.slow_least = 0.0
        self.discord = 0.0  # among the neighbours themselves
        # How the neighbours moved: since the last reading, against their recent level, and their earlier one.
        self.their_step = 0.0
        self.their_fast = 0.0
        self.their_mid = 0.0
        # The largest moves our way, each in that neighbour's usual moves.
        self.their_top = 0.0
        self.their_second = 0.0
        self.their_mid_top = 0.0
        self.their_mid_second = 0.0
        # Shares of the neighbours.
        self.changed = 0.0
        self.jumped = 0.0
        self.rough = 0.0
        self.frozen = 0.0
        self.faulty = 0.0


class Window:
    """A ring of frames, addressed by the reading's number in its series."""

    def __init__(self) -> None:
        self.frames = [Frame() for _ in range(_SIZE)]
        self.received = 0
        self.compared = 0
        self.judged = 0

    def at(self, number: int) -> Frame:
        """The nearest frame that exists."""
        return self.frames[max(0, min(number, self.received - 1)) & (_SIZE - 1)]

    def newest(self) -> Frame:
        return self.frames[(self.received - 1) & (_SIZE - 1)]

    def add(self) -> Frame:
        self.received += 1
        return self.newest()

    def holds(self, time: float, value: float) -> bool:
        return any(frame.time == time and frame.value == value for frame in self.frames[: self.received])

    def smoothed(self, number: int) -> float:
        """The reading with any single spike taken out."""
        return median3(self.at(number - 1).x, self.at(number).x, self.at(number + 1).x)
