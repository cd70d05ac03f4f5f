"""Decides which time stamps to believe, and what time it is in the network.

The network is *live* while its nodes keep to the gateway's clock, and then a node that does not has a bad
clock. Otherwise it has a clock of its own, as a recording or a fast simulation does, which moves when most
nodes move. A stamp from the past harms nothing. One from the future would make every later reading look late,
so it is held until the readings after it show whether it is true.
"""

import math
from itertools import count

from msgspec import Struct

from motejury_node.inputs.records import Reading
from motejury_node.inputs.sources import UNSET_BEFORE
from motejury_node.tables.times import iso_time
from motejury_node.wire.messages import Report

TOLERANCE = 300.0
# This many stamps in a row show a clock to be wrong, or right again.
EVIDENCE = 3
MAX_HELD = 50_000
_RACING = 1.2
_PAUSE_SECONDS = 3.0
_LONGEST_STEP = 2 * 86400.0


class _Node(Struct, gc=False):
    stamp: float = 0.0
    arrival: float = 0.0
    values: dict[str, float] | None = None
    last_given: float = 0.0
    lag: float = 0.0
    is_reported: bool = False
    right_run: int = 0
    slow_run: int = 0
    held_stamps: int = 0


class _Held(Struct, gc=False):
    reading: Reading
    stamp: float
    turn: int
    now: float


class Timed(Struct, gc=False):
    """A reading whose time is settled. It `moves_clock` where the network has a clock of its own."""

    reading: Reading
    time: float
    moves_clock: bool = False


class NetworkClock:
    """`counts_from_zero` allows for a recording whose times are seconds since its start."""

    def __init__(self, is_live: bool = False, counts_from_zero: bool = False) -> None:
        self.is_live = is_live
        self.reports: list[Report] = []
        self.repeats = self.restamped = 0
        self._counts_from_zero = counts_from_zero
        self._nodes: dict[str, _Node] = {}
        self._punctual: set[str] = set()
        self._racing: set[str] = set()
        self._held: dict[str, list[_Held]] = {}
        self._held_count = 0
        self._turns = count(1)
        self._own_time: float | None = None
        self._moved_on_turn = 0
        self._last_arrival = 0.0
        self._settled: list[Timed] = []

    def admit(self, reading: Reading, arrival: float) -> list[Timed]:
        """The readings whose time is now settled: as a rule, just this one."""
        name, stamp = reading.node, reading.time
        node = self._nodes.get(name) or self._nodes.setdefault(name, _Node())
        self._last_arrival = arrival
        if stamp is None:
            self._keeps_time(name, node, 0.0)
            self._restamp(reading, node, arrival)
        elif reading.sent is not None:
            # A stored reading is old on purpose, so the clock to judge is that of its delivery.
            if abs(reading.sent - arrival) <= TOLERANCE:
                self._keeps_time(name, node, arrival - reading.sent)
            self._settled.append(Timed(reading, stamp))
        elif stamp == node.stamp and reading.values == node.values:
            self.repeats += 1
        else:
            self._judge(reading, stamp, node, arrival)
            node.values = reading.values
            if stamp != node.stamp:
                node.stamp, node.arrival = stamp, arrival
        settled, self._settled = self._settled, []
        return settled

    def tick(self, wall: float) -> list[Timed]:
        """A pause in the stream leaves nothing to contradict a step forward, if it is not a wild one."""
        if self._held and not self.is_live and self._own_time and wall - self._last_arrival > _PAUSE_SECONDS:
            self._move_to(self._reach(self._own_time))
        settled, self._settled = self._settled, []
        return settled

    def finish(self) -> list[Timed]:
        """Settle all that is held, as no more readings will come."""
        if not self.is_live:
            self._move_to(self._reach(max(self._last_arrival, self._own_time or 0)))
        for name in list(self._held):
            self._overrule(name)
        settled, self._settled = self._settled, []
        return settled

    def now(self, wall: float) -> float | None:
        """The time up to which every reading should have come, so that a missing one is overdue."""
        if self.is_live:
            return wall - max((node.lag for node in self._nodes.values()), default=0.0)
        return None if self._own_time is None else self._own_time + max(wall - self._last_arrival - TOLERANCE, 0)

    def assume_reported(self, name: str) -> None:
        self._nodes.setdefault(name, _Node()).is_reported = True

    def forget(self, name: str) -> None:
        self._nodes.pop(name, None)
        self._held_count -= len(self._held.pop(name, ()))
        self.stop_waiting_for(name)

    def stop_waiting_for(self, name: str) -> None:
        self._punctual.discard(name)
        self._racing.discard(name)
        if node := self._nodes.get(name):
            node.lag = 0.0

    def _judge(self, reading: Reading, stamp: float, node: _Node, arrival: float) -> None:
        name = reading.node
        # A clock near the edge would otherwise open and close reports for ever.
        if abs(stamp - arrival) <= (TOLERANCE / 2 if node.is_reported and self.is_live else TOLERANCE):
            self._keeps_time(name, node, arrival - stamp)
            self._accept(reading, stamp, node, moves_clock=False)
            return
        self._punctual.discard(name)
        if stamp < UNSET_BEFORE and not self._could_count_from_zero():
            self.is_live = self.is_live or self._own_time is None
            self._distrust(reading, stamp, node, arrival if self.is_live else self._own_time or arrival)
            return
        if stamp != node.stamp:
            is_racing = node.values is not None and stamp - node.stamp > _RACING * (arrival - node.arrival)
            # One leap away from the gateway's clock is what a wrong clock does, too.
            if is_racing and abs(node.stamp - node.arrival) > TOLERANCE:
                self._racing.add(name)
            else:
                self._racing.discard(name)
        if self.is_live and len(self._racing) > len(self._punctual):
            self.is_live = False
            self._own_time = min(stamp, arrival)
        if not self.is_live:
            self._follow_own_clock(reading, stamp, node, arrival)
        elif stamp < arrival:
            self._judge_late(reading, stamp, node, arrival)
        elif node.is_reported:
            self._distrust(reading, stamp, node, arrival)
        else:
            self._hold(reading, stamp, node, arrival)
            if node.held_stamps >= (EVIDENCE + 1 if name in self._racing else 2) or self._held_count > MAX_HELD:
                self._overrule(name)

    def _could_count_from_zero(self) -> bool:
        return self._counts_from_zero and not self.is_live and (self._own_time or 0) < 2 * UNSET_BEFORE

    def _keeps_time(self, name: str, node: _Node, lag: float) -> None:
        node.lag, node.slow_run = max(lag, 0.0), 0
        if name in self._held:
            self._overrule(name)
        if name not in self._punctual:
            self._punctual.add(name)
            self._racing.discard(name)
            self.is_live = self.is_live or len(self._punctual) > len(self._racing)

    def _judge_late(self, reading: Reading, stamp: float, node: _Node, arrival: float) -> None:
        """A backlog catches up. A slow clock stays as far behind as it was."""
        if reading.node in self._racing or stamp < node.stamp:
            node.slow_run = 0
        elif stamp > node.stamp or arrival - node.arrival > 1:
            node.slow_run += 1
        if node.slow_run >= EVIDENCE or (node.is_reported and reading.node not in self._racing):
            self._distrust(reading, stamp, node, arrival)
        else:
            self._overrule(reading.node)
            self._settled.append(Timed(reading, stamp))

    def _follow_own_clock(self, reading: Reading, stamp: float, node: _Node, arrival: float) -> None:
        name = reading.node
        now = min(stamp, arrival) if self._own_time is None else self._own_time
        if name in self._held and stamp < self._held[name][-1].stamp - TOLERANCE:
            self._move_to(max((each.stamp for each in self._held[name] if each.stamp <= stamp), default=None))
            now = max(now, self._own_time or now)
            self._overrule(name, not_before=now)
        if stamp <= now + TOLERANCE and name not in self._held:
            if stamp > now or self._own_time is None:
                self._own_time, self._moved_on_turn = stamp, next(self._turns)
            self._accept(reading, stamp, node, moves_clock=True)
            return
        self._hold(reading, stamp, node, now)
        first = self._held[name][0]
        quorum = max(len(self._nodes) // 2 + 1, 2)
        if len(self._held) >= quorum:
            self._move_to(sorted(held[-1].stamp for held in self._held.values())[-quorum])
        if name in self._held and (node.held_stamps >= EVIDENCE or self._held_count > MAX_HELD):
            if first.turn < self._moved_on_turn and first.stamp > now + TOLERANCE:
                self._overrule(name)
            else:
                self._move_to(first.stamp)

    def _hold(self, reading: Reading, stamp: float, node: _Node, now: float) -> None:
        held = self._held.setdefault(reading.node, [])
        node.held_stamps = node.held_stamps + (stamp != held[-1].stamp) if held else 1
        held.append(_Held(reading, stamp, next(self._turns), now))
        self._held_count += 1

    def _reach(self, time: float) -> float | None:
        """The last held stamp that follows from `time` by ordinary steps, and that nothing has contradicted."""
        reached = None
        for stamp in sorted(h.stamp for held in self._held.values() for h in held if h.turn > self._moved_on_turn):
            if stamp <= max(time, reached or time) + _LONGEST_STEP:
                reached = stamp
        return reached

    def _move_to(self, time: float | None) -> None:
        """The network's own clock has reached `time`: release, in order of arrival, what is no longer ahead."""
        if time is None:
            return
        self._own_time = time = max(time, self._own_time or time)
        every = sorted((each for held in self._held.values() for each in held), key=lambda each: each.turn)
        self._held, self._held_count = {}, 0
        for each in every:
            node = self._nodes[each.reading.node]
            if each.stamp <= self._own_time + TOLERANCE:
                self._own_time = max(self._own_time, each.stamp)
                self._moved_on_turn = max(self._moved_on_turn, each.turn)
                self._accept(each.reading, each.stamp, node, moves_clock=True)
            else:
                self._hold(each.reading, each.stamp, node, each.now)
                self._held[each.reading.node][-1] = each

    def _overrule(self, name: str, not_before: float = -math.inf) -> None:
        for each in self._held.pop(name, ()):
            self._held_count -= 1
            self._distrust(each.reading, each.stamp, self._nodes[name], max(each.now, not_before))

    def _accept(self, reading: Reading, stamp: float, node: _Node, moves_clock: bool) -> None:
        self._settled.append(Timed(reading, stamp, moves_clock))
        if node.is_reported and stamp > node.last_given:
            node.right_run += 1
            if node.right_run >= EVIDENCE:
                node.is_reported = False
                self.reports.append(Report(stamp, reading.node, "", "normal", reason="its clock is right again"))
        node.last_given = stamp

    def _distrust(self, reading: Reading, stamp: float, node: _Node, now: float) -> None:
        self.restamped += 1
        node.right_run, node.lag = 0, 0.0
        time = self._restamp(reading, node, now)
        if not node.is_reported:
            node.is_reported = True
            reason = f"its clock read {iso_time(round(stamp))} at {iso_time(round(now))}; arrival times are used"
            self.reports.append(Report(time, reading.node, "", "error", "clock", score=1.0, reason=reason))

    def _restamp(self, reading: Reading, node: _Node, now: float) -> float:
        # Readings that arrive together, or after the gateway's clock was stepped back, stay in order.
        if now <= node.last_given < now + 3600:
            now = node.last_given + 0.001
        node.last_given = now
        self._settled.append(Timed(reading, now))
        return now
