"""Decides which time stamps to believe, and what time it is in the network.

The network is *live* while its nodes keep to the gateway's clock, and then a node that does not has a bad
clock. Otherwise it has a clock of its own, as a recording or a fast simulation does, which moves when most
nodes move. A stamp from the past harms nothing. One from the future would make every later reading look late,
so it is held until the readings after it show whether it is true.
"""

import math

from msgspec import Struct, field

from motejury_node.inputs.records import Reading
from motejury_node.inputs.sources import UNSET_BEFORE
from motejury_node.pipeline.host_clock import TOLERANCE, HostClock
from motejury_node.tables.times import iso_time
from motejury_node.wire.messages import Report

# This many stamps in a row show a clock to be wrong, or right again.
EVIDENCE = 3
MAX_HELD = 50_000
_RACING = 1.2
_PAUSE_SECONDS = 3.0
# What the network's delays can add to a clock's lead.
_JITTER = 5.0
# A step of this many times the one before is a leap.
_LEAP = 10
_LONGEST_STEP = 2 * 86400.0


class _Node(Struct, gc=False, omit_defaults=True):
    """`leap` is from where to where its stamps last leapt, and `lead` how far ahead of its arrival that put them.

    `owed` is how many seconds of its readings may still come in a burst, as it went unheard for that long.
    """

    stamp: float = 0.0
    arrival: float = 0.0
    values: dict[str, float] | None = None
    last_given: float = 0.0
    lag: float = 0.0
    is_reported: bool = False
    right_run: int = 0
    slow_run: int = 0
    held_stamps: int = 0
    step: float = 0.0
    leap: tuple[float, float] = (0.0, 0.0)
    lead: float = 0.0
    back_run: int = 0
    owed: float = 0.0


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


class Jump(Struct, gc=False):
    """The time has moved by `seconds`, to `now`. If that is back, whatever is dated after it must go back too."""

    now: float
    seconds: float


class NetworkClock(Struct):
    """`counts_from_zero` allows for a recording whose times are seconds since its start.

    `wall` is a time by the host's clock, and an `arrival` is the same less any jump that is not believed.
    The sink stores every field, so a new one needs a default.
    """

    is_live: bool = False
    counts_from_zero: bool = False
    own_time: float | None = None
    last_arrival: float = 0.0
    host: HostClock = field(default_factory=HostClock)
    reports: list[Report] = []
    repeats: int = 0
    restamped: int = 0
    _nodes: dict[str, _Node] = {}
    _punctual: set[str] = set()
    _racing: set[str] = set()
    _held: dict[str, list[_Held]] = {}
    _held_count: int = 0
    _turn: int = 0
    _moved_on_turn: int = 0
    _settled: list[Timed] = []
    _jumps: list[Jump] = []

    def admit(self, reading: Reading, wall: float) -> list[Timed | Jump]:
        """The readings whose time is now settled: as a rule, just this one."""
        name, stamp = reading.node, reading.time
        node = self._nodes.get(name) or self._nodes.setdefault(name, _Node())
        shown = stamp if reading.sent is None else reading.sent
        if self.host.lead and shown is not None and self.host.is_followed_by(name, shown, wall):
            self._adopt_jump(wall)
        elif self.host.is_guessed and shown is not None:
            self.host.correct_guess(name, shown, wall)
        arrival = self.last_arrival = self.time(wall)
        if stamp is None:
            self._keeps_time(name, node, 0.0)
            self._restamp(reading, node, arrival)
        elif reading.sent is not None:
            # A stored reading is old on purpose, so the clock to judge is that of its delivery.
            if abs(reading.sent - arrival) <= TOLERANCE:
                self._keeps_time(name, node, arrival - reading.sent)
                self.host.keeps_time(name, arrival)
            self._settled.append(Timed(reading, stamp))
        elif stamp == node.stamp and reading.values == node.values:
            self.repeats += 1
        else:
            self._judge(reading, stamp, node, arrival)
            node.values = reading.values
            if stamp != node.stamp:
                node.stamp, node.arrival = stamp, arrival
        return self._take_settled()

    def jump(self, seconds: float, wall: float) -> list[Timed | Jump]:
        """The host's clock was set, or the host slept, and it now reads `wall`."""
        self.host.jump(seconds, wall)
        if not self.is_live or self.host.is_unopposed(wall):
            self._adopt_jump(wall)
        return self._take_settled()

    def tick(self, wall: float) -> list[Timed | Jump]:
        if self.host.lead and self.host.is_unopposed(wall):
            self._adopt_jump(wall)
        self.reports += self.host.review(self.time(wall))
        # A pause in the stream leaves nothing to contradict a step forward, if it is not a wild one.
        is_paused = self.time(wall) - self.last_arrival > _PAUSE_SECONDS
        if self._held and not self.is_live and self.own_time and is_paused and not self._is_held_by_strays():
            self._move_to(self._reach(self.own_time))
        return self._take_settled()

    def finish(self) -> list[Timed | Jump]:
        """Settle all that is held, as no more readings will come."""
        if not self.is_live:
            self._move_to(self._reach(max(self.last_arrival, self.own_time or 0)))
        for name in list(self._held):
            self._overrule(name)
        return self._take_settled()

    def time(self, wall: float) -> float:
        return wall - self.host.lead

    def now(self, wall: float) -> float | None:
        """The time up to which every reading should have come, so that a missing one is overdue."""
        time = self.time(wall)
        if self.is_live:
            return time - max((node.lag for node in self._nodes.values()), default=0.0)
        return None if self.own_time is None else self.own_time + max(time - self.last_arrival - TOLERANCE, 0)

    def expect_backlog(self, name: str) -> None:
        """For a node that was known before a restart, which may have taken any time."""
        self._nodes.setdefault(name, _Node()).owed = math.inf

    def assume_reported(self, name: str) -> None:
        (self.host if name == self.host.node else self._nodes.setdefault(name, _Node())).is_reported = True

    def forget(self, name: str) -> None:
        self._nodes.pop(name, None)
        self._held_count -= len(self._held.pop(name, ()))
        self.stop_waiting_for(name)

    def stop_waiting_for(self, name: str) -> None:
        self._punctual.discard(name)
        self._racing.discard(name)
        self.host.forget(name)
        if node := self._nodes.get(name):
            node.lag = 0.0

    def _take_settled(self) -> list[Timed | Jump]:
        settled: list[Timed | Jump] = [*self._jumps, *self._settled]
        self._jumps, self._settled = [], []
        return settled

    def _next_turn(self) -> int:
        self._turn += 1
        return self._turn

    def _adopt_jump(self, wall: float) -> None:
        may_be_in_backlog, seconds = self.host.is_guessed, self.host.adopt()
        self.last_arrival += seconds
        for node in self._nodes.values():
            node.values = None  # its pace cannot be told across the jump
            if may_be_in_backlog:
                node.owed = math.inf
        if self.is_live and seconds < 0:
            self._rewind(wall, -seconds)
        elif self.is_live and seconds > TOLERANCE:
            self._jumps.append(Jump(wall, seconds))

    def _rewind(self, now: float, seconds: float) -> None:
        self._jumps.append(Jump(now, -seconds))
        for node in self._nodes.values():
            node.last_given -= seconds if node.last_given > now else 0.0
        for held in self._held.values():
            for each in held:
                each.now -= seconds if each.now > now else 0.0

    def _judge(self, reading: Reading, stamp: float, node: _Node, arrival: float) -> None:
        name = reading.node
        # A clock near the edge would otherwise open and close reports for ever.
        if abs(stamp - arrival) <= (TOLERANCE / 2 if node.is_reported and self.is_live else TOLERANCE):
            self._keeps_time(name, node, arrival - stamp)
            self.host.keeps_time(name, arrival)
            self._accept(reading, stamp, node, moves_clock=False)
            return
        self._punctual.discard(name)
        if name in self.host.excused and self.host.excuses(name, arrival - stamp):
            self._distrust(reading, stamp, node, arrival)
            return
        if stamp < UNSET_BEFORE and not self._could_count_from_zero():
            self.is_live = self.is_live or self.own_time is None
            self._distrust(reading, stamp, node, arrival if self.is_live else self.own_time or arrival)
            return
        if stamp != node.stamp:
            self._follow_pace(name, stamp, node, arrival)
        # Neither a backlog nor the uneven arrivals from a clock that is known to be wrong are a race.
        slack = TOLERANCE if node.is_reported or name in self.host.excused else _JITTER
        if self.is_live and len(self._racing) > len(self._punctual) and node.owed < -slack:
            self.is_live = False
            self.own_time = min(stamp, arrival)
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

    def _follow_pace(self, name: str, stamp: float, node: _Node, arrival: float) -> None:
        step, lead = stamp - node.stamp, stamp - arrival
        is_racing = node.values is not None and step > _RACING * (arrival - node.arrival)
        # One leap away from the gateway's clock is what a wrong clock does, too, and it then stays as far ahead.
        has_left = abs(node.stamp - node.arrival) > TOLERANCE
        if is_racing and has_left and not (lead > 0 and abs(lead - node.lead) < _JITTER):
            self._racing.add(name)
        else:
            self._racing.discard(name)
        if node.values is not None:
            pause = arrival - node.arrival
            # One leap, however long, is no race.
            node.owed = node.owed - min(step - pause, TOLERANCE) if is_racing else max(pause - abs(step), 0.0)
        if node.values is not None and step > 0:
            if step > max(TOLERANCE, _LEAP * node.step):
                node.leap, node.lead = (node.stamp, stamp), lead
            node.step = step

    def _could_count_from_zero(self) -> bool:
        return self.counts_from_zero and not self.is_live and (self.own_time or 0) < 2 * UNSET_BEFORE

    def _keeps_time(self, name: str, node: _Node, lag: float) -> None:
        node.lag, node.slow_run, node.owed = max(lag, 0.0), 0, 0.0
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
        self._undo_leap(stamp, node)
        now = min(stamp, arrival) if self.own_time is None else self.own_time
        if name in self._held and stamp < self._held[name][-1].stamp - TOLERANCE:
            self._move_to(max((each.stamp for each in self._held[name] if each.stamp <= stamp), default=None))
            now = max(now, self.own_time or now)
            self._overrule(name, not_before=now)
        if stamp <= now + TOLERANCE and name not in self._held:
            if stamp > now or self.own_time is None:
                self.own_time, self._moved_on_turn = stamp, self._next_turn()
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

    def _undo_leap(self, stamp: float, node: _Node) -> None:
        """Nothing could contradict a lone node's leap. It was wrong if the stamps come back to the time it skipped."""
        start, end = node.leap
        node.back_run = node.back_run + (stamp != node.stamp) if start < stamp < end - TOLERANCE else 0
        if node.back_run < EVIDENCE or self.own_time is None or self.own_time < end:
            return
        ahead = sum(other.last_given >= end for other in self._nodes.values() if other is not node)
        if 2 * ahead < len(self._nodes):
            node.leap = 0.0, 0.0
            self._rewind(stamp, self.own_time - stamp + node.step)
            self.own_time = stamp

    def _hold(self, reading: Reading, stamp: float, node: _Node, now: float) -> None:
        held = self._held.setdefault(reading.node, [])
        node.held_stamps = node.held_stamps + (stamp != held[-1].stamp) if held else 1
        held.append(_Held(reading, stamp, self._next_turn(), now))
        self._held_count += 1

    def _is_held_by_strays(self) -> bool:
        """Whether only a few nodes are ahead, whose clocks have just leapt or are known to be wrong."""
        return 2 * len(self._held) < len(self._nodes) and all(
            self._nodes[name].is_reported or self._nodes[name].leap[1] == held[0].stamp
            for name, held in self._held.items()
        )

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
        self.own_time = time = max(time, self.own_time or time)
        every = sorted((each for held in self._held.values() for each in held), key=lambda each: each.turn)
        self._held, self._held_count = {}, 0
        for each in every:
            node = self._nodes[each.reading.node]
            if each.stamp <= self.own_time + TOLERANCE:
                self.own_time = max(self.own_time, each.stamp)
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
        if not self.host.excuses(reading.node, now - stamp) and not node.is_reported:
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
