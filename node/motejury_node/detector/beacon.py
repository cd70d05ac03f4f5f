"""A series as its neighbours see it, and the choice of when to tell them more."""

from typing import Final

from mypy_extensions import mypyc_attr

# A summary's state bits.
JUMPED: Final = 1  # this reading came with an unusually large step
FROZEN: Final = 2  # the value has repeated for unusually long
FAULTY: Final = 4  # leave me out
ROUGH: Final = 8  # the last few steps were larger than usual

_NOTES: Final = 4
_HEARTBEAT: Final = 20
_SHARE_SENT: Final = 0.145


@mypyc_attr(acyclic=True)
class Note:
    def __init__(self) -> None:
        self.time = 0.0
        self.value = 0.0
        self.state = FAULTY


@mypyc_attr(acyclic=True)
class Beacon:
    """The last few summaries of one series, hosted here or not.

    Several are kept so that a reading is compared with the neighbours as they were at its time, whichever
    gateway runs ahead.
    """

    def __init__(self, node: str) -> None:
        self.node = node
        self.hosted = False
        self.notes = [Note() for _ in range(_NOTES)]
        self.count = 0
        self.longest_pause = 0.0
        self.newest = Note()

    def relink(self) -> None:
        self.newest = self.notes[(self.count - 1) & (_NOTES - 1)]

    def add(self, time: float, value: float, state: int) -> None:
        if self.count:
            pause = time - self.newest.time
            if -4.0 * self.longest_pause < pause < 0.0 or (pause == 0.0 and value == self.newest.value):
                return  # overtaken or repeated; a longer way back means that the clock was reset
            most = 3.0 * self.longest_pause if self.count > _NOTES and self.longest_pause else pause
            self.longest_pause = max(0.98 * self.longest_pause, min(pause, most))
        self.count += 1
        self.relink()
        note = self.newest
        note.time, note.value, note.state = time, value, state

    def at(self, time: float) -> Note:
        """The summary in force at this time, or else the oldest that is kept."""
        note = self.newest
        back = 1
        while note.time > time and back < min(self.count, _NOTES):
            back += 1
            note = self.notes[(self.count - back) & (_NOTES - 1)]
        return note

    def is_stale(self, note: Note, time: float, period: float) -> bool:
        return abs(time - note.time) > 1.2 * max(self.longest_pause, _HEARTBEAT * period)


@mypyc_attr(acyclic=True)
class Sender:
    """Sends on change. The change that it takes adapts, so that any signal costs about the same airtime."""

    def __init__(self) -> None:
        self.band = 3.7  # in usual steps
        self.value = 0.0
        self.state = FAULTY
        self.unsent = _HEARTBEAT

    def is_due(self, x: float, state: int, unit: float) -> bool:
        self.unsent += 1
        if state & FAULTY:
            due = not self.state & FAULTY or self.unsent >= _HEARTBEAT
        else:
            news = state & JUMPED or (state ^ self.state) & (FAULTY | FROZEN)
            due = news != 0 or self.unsent >= _HEARTBEAT or abs(x - self.value) > self.band * unit
            self.band = max(0.83, min(12.03, self.band * (1.0 + 0.03 * ((1.0 if due else 0.0) - _SHARE_SENT))))
        if due:
            self.value, self.state, self.unsent = x, state, 0
        return due
