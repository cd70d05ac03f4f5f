"""A series' latest readings: the one being judged, four before it and up to three after."""

from typing import Final

from mypy_extensions import mypyc_attr

LOOK_AHEAD: Final = 3
_SIZE: Final = 8


def median3(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


def side(value: float, scale: float) -> float:
    """1 or −1. Rounding dust counts as zero, or a change of unit could flip it."""
    return -1.0 if value < -1e-6 * scale else 1.0


def clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


@mypyc_attr(acyclic=True)
class View:
    """What the neighbours showed at one moment. Distances are in the channel's own unit."""

    def __init__(self) -> None:
        self.voters = 0
        # Distance from what the neighbours imply, by offsets learned over the last few readings, the last
        # few dozen, and the long term.
        self.fast = 0.0
        self.mid = 0.0
        self.slow = 0.0
        self.discord = 0.0  # among the neighbours themselves
        # How the neighbours moved against their recent level, and against their earlier one.
        self.their_fast = 0.0
        self.their_mid = 0.0
        # Shares of the neighbours.
        self.rough = 0.0
        self.frozen = 0.0
        self.faulty = 0.0
        # The distances from the neighbours that agree best, each in its own usual spreads.
        self.fast_least = 0.0
        self.fast_second = 0.0
        self.mid_least = 0.0
        self.mid_second = 0.0
        self.slow_least = 0.0
        # The largest moves our way, each in that neighbour's usual moves.
        self.their_top = 0.0
        self.their_second = 0.0
        self.their_mid_top = 0.0
        self.their_mid_second = 0.0


class Frame:
    """One reading."""

    def __init__(self) -> None:
        self.time = 0.0
        self.value = 0.0
        self.impossible = ""  # why, if it is
        self.x = 0.0  # the value, unwound on a circle; an impossible one is replaced by the one before
        self.level = 0.0  # the same with any single spike taken out
        self.step = 0.0
        self.gap = 1.0  # since the reading before, in usual periods
        self.run = 0  # readings before this one with the same value
        self.resting = False  # at zero or saturation, where repeats mean nothing
        # How many readings it stands for in the slower statistics. At 0 it shares the view of the one before.
        self.weight = 1
        self.view = View()
        # Since the last comparison: the neighbours' move, and the shares of them that sent news and that jumped.
        self.their_step = 0.0
        self.changed = 0.0
        self.jumped = 0.0
        # At either end of the series, the frame itself.
        self.before: Frame = self
        self.after: Frame = self


class Window:
    """A ring of frames, counted by how many have been received, compared with the neighbours, and judged."""

    def __init__(self) -> None:
        self.frames = [Frame() for _ in range(_SIZE)]
        self.received = 0
        self.compared = 0
        self.judged = 0
        self.newest = Frame()

    def at(self, number: int) -> Frame:
        return self.frames[number & (_SIZE - 1)]

    def add(self) -> Frame:
        frame = self.at(self.received)
        frame.before = self.newest if self.received else frame
        frame.before.after = frame.after = self.newest = frame
        self.received += 1
        return frame

    def relink(self) -> None:
        """Join the frames up again after loading."""
        received, self.received = self.received, max(0, self.received - _SIZE)
        while self.received < received:
            self.add()

    def holds(self, time: float, value: float) -> bool:
        return any(frame.time == time and frame.value == value for frame in self.frames[: self.received])

    def ahead(self) -> list[Frame]:
        """The frames after the one that is being judged."""
        return [self.at(number) for number in range(self.judged + 1, self.received)]

    def compared_after(self, frame: Frame) -> Frame:
        """The next frame if the neighbours have been heard on it, or else this one."""
        return frame if frame.after is self.newest and self.compared < self.received else frame.after
