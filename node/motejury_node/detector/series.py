"""One channel of one node. Each reading is received, compared a reading later, and judged three later.

The first wait lets the neighbours' summaries for the same moment arrive, in any order. The second shows
whether a step held.
"""

import math
from typing import Final

from motejury_node.detector import explain, rules
from motejury_node.detector.beacon import FAULTY, FROZEN, JUMPED, ROUGH, Beacon, Sender
from motejury_node.detector.channel import Channel
from motejury_node.detector.gates import is_stirring, is_uneventful, run_surprise
from motejury_node.detector.habits import FAST_RATE, TINY
from motejury_node.detector.link import Link
from motejury_node.detector.panel import Panel
from motejury_node.detector.records import (
    DRIFT,
    ERROR,
    NORMAL,
    OFFSET,
    RANGE,
    SILENT,
    SPIKE,
    STUCK,
    UNCHECKED,
    Summary,
    Verdict,
)
from motejury_node.detector.ruling import rule
from motejury_node.detector.state import CERTAIN, Standing, State
from motejury_node.detector.tracks import Jump, Stray
from motejury_node.detector.window import LOOK_AHEAD, Frame, View, median3

LEARNING_READINGS: Final = 60
# Nothing is learned from the first readings, which are often garbage, and the neighbours are told to ignore them.
_SETTLING_READINGS: Final = 3
_MOST_SKIPPED: Final = 4
_ALONE: Final = "no neighbour could confirm it"
_LEARNING: Final = "still learning this series"


class Series:
    def __init__(self, node: str, channel: Channel, beacon: Beacon, panel: Panel, siblings: list[Standing]) -> None:
        self.node = node
        self.channel = channel
        self.beacon = beacon
        self.panel = panel
        self.state = State()
        self.sender = Sender()
        self.siblings = siblings
        siblings.append(self.state.standing)
        self.possible = 0  # readings received that were not impossible
        self.judged_possible = 0
        self.roughness = 0.0
        self.is_silent = False
        self.serial = 0
        self.alarm = math.inf

    def receive(self, time: float, value: float, verdicts: list[Verdict]) -> Summary | None:
        """Take a reading that is in order. Returns the summary that it calls for, if any."""
        state, channel, window = self.state, self.channel, self.state.window
        if window.received == 0:
            self.state.rhythm.last = time
        gap = self.state.rhythm.tick(time)
        self.is_silent = False
        impossible = rules.why_impossible(value, channel, state, self.possible > 0)
        last = window.newest
        frame = window.add()
        frame.time, frame.value, frame.impossible, frame.gap = time, value, impossible, gap
        if impossible:
            frame.x, frame.step, frame.run, frame.resting = last.x, 0.0, 0, False
        else:
            self._place(frame, last)
        if window.compared < window.received - 1:
            self._compare(last)
        if window.received - window.judged > LOOK_AHEAD:
            verdicts.append(self._judge())
        return self._summarise(frame) if channel.uses_neighbours else None

    def flush(self, verdicts: list[Verdict]) -> None:
        """Judge what is waiting, without the readings that would have followed."""
        window = self.state.window
        if window.compared < window.received:
            self._compare(window.newest)
        while window.judged < window.received:
            verdicts.append(self._judge())

    def judge_late(self, time: float, value: float) -> Verdict:
        name = self.channel.name
        if impossible := rules.why_impossible(value, self.channel, self.state, self.possible > 0):
            return Verdict(
                time, self.node, name, value, ERROR, RANGE, 1.0, math.nan, f"the value {value:g} {impossible}", (), True
            )
        return Verdict(
            time, self.node, name, value, UNCHECKED, "", 0.0, value, "arrived after newer readings", (), True
        )

    def due(self) -> float:
        """When the passing of time alone calls for a verdict."""
        rhythm, window = self.state.rhythm, self.state.window
        if window.judged < window.received:
            return rhythm.last + (LOOK_AHEAD * rhythm.period if rhythm.gaps else 3600.0)
        return rhythm.last + rhythm.patience() if rhythm.is_known() and not self.is_silent else math.inf

    def wake(self, now: float, verdicts: list[Verdict]) -> None:
        self.flush(verdicts)
        since = self.due()
        if since < now:
            self.is_silent = True
            pause, period = explain.duration(since - self.state.rhythm.last), explain.duration(self.state.rhythm.period)
            reason = f"no reading for {pause}; one usually comes every {period}"
            verdicts.append(
                Verdict(since, self.node, self.channel.name, math.nan, ERROR, SILENT, 1.0, math.nan, reason)
            )

    def accept_level(self) -> None:
        """Take the present level for the right one."""
        state = self.state
        habits, standing, window = state.habits, state.standing, state.window
        level = window.newest.before.level
        habits.shift(level - habits.mid_level)
        habits.fast_level = standing.last_good = level
        if standing.kind == STUCK:
            habits.learn_run(2 * window.newest.run)
        for hour in habits.hours:
            hour.count = 0.0
        self.panel.links = [Link(link.beacon) for link in self.panel.links]
        for frame in window.frames:
            frame.view = View()
        state.jump, state.stray = Jump(), Stray()
        standing.label, standing.kind, standing.fault_odds = NORMAL, "", -CERTAIN
        standing.untrusted = False
        standing.holds_for = 0

    def _place(self, frame: Frame, last: Frame) -> None:
        habits = self.state.habits
        self.possible += 1
        frame.resting = rules.is_resting(frame.value, self.channel, self.state)
        has_no_bearing = frame.resting and self.channel.turn != 0.0
        step = self.channel.shortest(frame.value - last.x) if self.possible > 1 and not has_no_bearing else 0.0
        # Arithmetic upstream leaves dust in the last digits.
        frame.step = step if abs(step) > 1e-13 * abs(last.x) else 0.0
        frame.x = frame.value if self.channel.turn == 0.0 or self.possible == 1 else last.x + frame.step
        frame.run = last.run + 1 if frame.step == 0.0 and self.possible > 1 and not frame.resting else 0
        if self.possible > _SETTLING_READINGS:
            habits.notice_resolution(frame.step)
            self.roughness += 0.2 * (min(abs(frame.step), 4.0 * habits.unit) - self.roughness)
        if self.judged_possible >= LEARNING_READINGS and len(self.siblings) > 1:
            level = median3(last.before.x, last.x, frame.x)
            self.state.standing.run = frame.run
            self.state.standing.jolt = max(0.85 * self.state.standing.jolt, min(abs(frame.step) / habits.unit, 12.0))
            upset = habits.mid_move.in_usuals(abs(level - habits.mid_level), habits.unit)
            apart = abs(last.before.view.mid)
            if apart > 0.303 * habits.swing():
                upset = max(upset, 0.7 * habits.mid.in_usuals(apart, habits.unit))
            self.state.standing.upset = 0.0 if frame.run > 3 or self.channel.is_counter else upset

    def _summarise(self, frame: Frame) -> Summary | None:
        habits, standing = self.state.habits, self.state.standing
        flags = 0
        if frame.impossible or self.possible <= _SETTLING_READINGS or standing.is_lasting():
            flags = FAULTY
        if abs(frame.step) > 4.41 * habits.unit:
            flags |= JUMPED
        if frame.run > habits.longest_run + 2.5 and run_surprise(self.state, frame.run) > 6.0:
            flags |= FROZEN
        if self.roughness > 1.703 * habits.unit:
            flags |= ROUGH
        if not (self.sender.is_due(frame.x, flags, habits.unit) or self.channel.sends_every_reading):
            return None
        value = frame.x % self.channel.turn if self.channel.turn else frame.x
        self.beacon.add(frame.time, value, flags)
        return Summary(frame.time, self.node, self.channel.key, value, flags)

    def _compare(self, frame: Frame) -> None:
        state, panel, channel = self.state, self.panel, self.channel
        habits, standing = state.habits, state.standing
        frame.level = median3(frame.before.x, frame.x, frame.after.x)
        frame.weight = 1
        state.window.compared += 1
        if not channel.uses_neighbours:
            return
        period, floor = state.rhythm.period, 0.5 * habits.unit
        if panel.is_quiet and is_uneventful(state, frame):
            if panel.skipped < _MOST_SKIPPED:
                panel.skip(frame)
                return
            frame.weight += panel.skipped
        panel.review(self.node, frame.time, period)
        if self.possible <= _SETTLING_READINGS + 1:
            return
        if habits.unit == TINY:
            panel.watch(frame)
            return
        panel.compare(frame, floor, period, channel)
        panel.is_quiet = not is_stirring(habits, frame)
        if frame.view.voters and not panel.is_quiet:
            panel.find_allies(frame, frame.x - habits.fast_level, frame.x - habits.mid_level, floor)
        sound = not (standing.untrusted or frame.impossible or standing.doubt > 0.0)
        panel.learn(frame, sound, floor, state.rhythm.slow_rate(), channel.turn == 0.0)

    def _judge(self) -> Verdict:
        window = self.state.window
        frame = window.at(window.judged)
        verdict = self._reject(frame) if frame.impossible else self._weigh(frame)
        window.judged += 1
        return verdict

    def _reject(self, frame: Frame) -> Verdict:
        self.state.standing.since_good += 1
        estimate = self._estimate(frame, RANGE) if self.judged_possible else math.nan
        reason = f"the value {frame.value:g} {frame.impossible}"
        name = self.channel.name
        return Verdict(
            frame.time, self.node, name, frame.value, ERROR, RANGE, 1.0, estimate, reason, self.panel.witnesses()
        )

    def _weigh(self, frame: Frame) -> Verdict:
        state = self.state
        habits, standing, window = state.habits, state.standing, state.window
        last, level = frame.before, frame.level
        self.judged_possible += 1
        if self.judged_possible <= _SETTLING_READINGS:
            habits.start_at(window.compared_after(frame).level)
        if frame.weight:
            habits.turn_hour(frame.time)
        if frame.gap > 12.5:
            habits.fast_level = level
        state.jump.follow(window, frame, habits.unit, state.texture.long, standing.untrusted)
        if frame.weight:
            if len(self.siblings) > 1:
                self._look_at_siblings()
            state.stray.follow(frame, habits, state.texture.long, state.sibling_upset)
        state.texture.follow(frame, habits.unit)

        was_lasting, was_stuck = standing.is_lasting(), standing.kind == STUCK
        was_level = standing.kind in (OFFSET, DRIFT)
        if self.judged_possible > LEARNING_READINGS:
            rule(state, frame, self.channel, self.node)
        verdict = self._verdict(frame)

        if last.run and not frame.run and (not was_stuck or abs(frame.step) < 2.4 * habits.unit):
            habits.learn_run(last.run)
        if standing.untrusted:
            standing.since_good += 1
            if standing.kind == SPIKE:
                state.texture.since_spike, state.texture.spike_size = 0, abs(frame.x - standing.last_good)
                return verdict
            habits.mid_level += frame.their_step
        else:
            if was_lasting:
                self._recover(frame, level, was_level)
            if self.judged_possible > _SETTLING_READINGS and standing.since_good == 0 and standing.doubt == 0.0:
                habits.learn(frame, self.state.rhythm.slow_rate())
            else:
                habits.mid_level += frame.their_step
            standing.last_good, standing.since_good = frame.x, 0
            if frame.weight:
                standing.last_good_mid = frame.view.mid
        habits.fast_level += FAST_RATE * (level - habits.fast_level)
        return verdict

    def _recover(self, frame: Frame, level: float, was_level: bool) -> None:
        """A fault has ended. If it ended with a jump, that jump must not be taken for the start of another."""
        state = self.state
        if abs(frame.step) < 2.9 * state.habits.unit and state.jump.since_undone > 2:
            if was_level:
                state.standing.forgiven = max(
                    state.standing.forgiven, min(state.standing.farthest, 5.0 * state.habits.swing())
                )
            return
        state.habits.fast_level = level
        if abs(frame.view.slow) < 0.999 * abs(frame.view.mid) or not frame.view.voters:
            state.habits.mid_level = level
        for link in self.panel.links:
            if link.present:
                link.fast_offset += link.fast
                if abs(frame.view.slow) < 0.999 * abs(frame.view.mid):
                    link.mid_offset += frame.view.mid - frame.view.slow

    def _look_at_siblings(self) -> None:
        state = self.state
        upset, jolt, run, untrusted = 0.0, 0.0, 1 << 30, False
        for sibling in self.siblings:
            if sibling is not state.standing:
                upset, run, untrusted = max(upset, sibling.upset), min(run, sibling.run), untrusted or sibling.untrusted
                jolt = max(jolt, sibling.jolt)
        state.sibling_jolt = jolt
        state.sibling_upset, state.sibling_run, state.sibling_untrusted = upset, run, untrusted

    def _estimate(self, frame: Frame, kind: str) -> float:
        estimate = max(self.channel.low, min(self.channel.high, explain.estimate(self.state, frame, kind)))
        return estimate % self.channel.turn if self.channel.turn else estimate

    def _verdict(self, frame: Frame) -> Verdict:
        standing, name, value = self.state.standing, self.channel.name, frame.value
        score = 1.0 / (1.0 + math.exp(-standing.fault_odds)) if standing.fault_odds > -CERTAIN else 0.0
        if standing.label == NORMAL:
            reason = "" if frame.view.voters or self.channel.is_counter else _ALONE
            return Verdict(frame.time, self.node, name, value, NORMAL, "", score, value, reason)
        if standing.label == UNCHECKED:
            return Verdict(frame.time, self.node, name, value, UNCHECKED, "", 0.0, value, _LEARNING)
        estimate = self._estimate(frame, standing.kind) if standing.label == ERROR else value
        reason = explain.reason(self.state, frame, self.channel.turn != 0.0)
        witnesses = self.panel.witnesses()
        return Verdict(
            frame.time, self.node, name, value, standing.label, standing.kind, score, estimate, reason, witnesses
        )
