"""A series as a gateway hosts it: the kernel, with names, Unix times, unruly clocks and a choice of neighbours."""

import math

from motejury_node.detector import explain, neighbourhood
from motejury_node.detector.channel import Channel
from motejury_node.detector.kernel import beacon as heard
from motejury_node.detector.kernel import labels, past, rules, tuning
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.floats import DAY, HOUR
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.kernel.links import worst_predictor
from motejury_node.detector.kernel.series import NO_SUMMARY, Bench, Series, row_of
from motejury_node.detector.records import ERROR, NORMAL, RANGE, SILENT, UNCHECKED, Summary, Verdict
from motejury_node.detector.roster import Roster


class HostedSeries(Series):
    def __init__(
        self, node: str, channel: Channel, model: Model, beacon: Beacon, roster: Roster, siblings: list[Series]
    ) -> None:
        super().__init__(channel.traits, model, siblings)
        self.node = node
        self.channel = channel
        self.beacon = beacon
        self.roster = roster
        self.revision = -1  # of the roster, when the neighbours were chosen
        self.turn = len(roster.beacons) - 1
        self.since_review = 0
        self.last = -math.inf
        self.before_leap = 0.0
        self.since_leap: int = tuning.LOOK_AHEAD
        self.late_in_a_row = 0
        self.is_silent = False
        self.serial = 0
        self.alarm = math.inf

    def period(self) -> float:
        return self.state[at.PERIOD]

    def is_waiting(self) -> bool:
        return self.state[at.PENDING] > 0.0

    def holds(self, time: float, value: float) -> bool:
        """Whether this is one of the latest readings."""
        ring = self.ring
        for row in range(0, len(ring), at.ROW_SIZE):
            if (
                ring[row + at.GAP]
                and ring[row + at.DAY] * DAY + ring[row + at.SECOND] == time
                and ring[row + at.VALUE] == value
            ):
                return True
        return False

    def admits(self, time: float) -> bool:
        """Whether a reading older than the last is in order after all, because the clock was what was wrong."""
        self.late_in_a_row += 1
        # One of the first stamps can be the wrong one too, and then there is no period to go by.
        is_new = self.state[at.GAPS] < 2.0
        ran_ahead = (self.since_leap < tuning.LOOK_AHEAD and self.before_leap < time) or (
            is_new and self.last - time > DAY
        )
        if not ran_ahead and self.late_in_a_row < tuning.LATE_READINGS:
            return False
        if is_new:
            self.state[at.GAPS] = self.state[at.PERIOD] = 0.0
        self.since_leap = tuning.LOOK_AHEAD
        return True

    def receive(self, time: float, value: float) -> bool:
        """Take a reading that is in order. True if an earlier one can now be judged."""
        state = self.state
        if state[at.GAPS] and time - self.last > tuning.SILENT_PERIODS * state[at.PERIOD]:
            self.before_leap, self.since_leap = self.last, 0
        elif self.since_leap < tuning.LOOK_AHEAD:
            self.since_leap += 1
        self.last, self.late_in_a_row, self.is_silent = time, 0, False
        day = float(int(time / DAY))
        self.take(day, time - day * DAY, value)
        return state[at.PENDING] > tuning.LOOK_AHEAD

    def receive_after_outage(self, time: float, value: float) -> bool:
        """As `receive`, but the pause is not the sensor's, and must not make a later silence look usual."""
        usual = self.state[at.LONGEST_PAUSE]
        is_ready = self.receive(time, value)
        if self.state[at.GAPS] > tuning.SETTLING_READINGS + 1:
            self.state[at.LONGEST_PAUSE] = usual
        return is_ready

    def rewind(self, seconds: float) -> None:
        """Date all that it remembers earlier."""
        self.last -= seconds
        self.before_leap -= seconds
        ring, summaries = self.ring, self.beacon.summaries
        for row in range(0, len(ring), at.ROW_SIZE):
            time = ring[row + at.DAY] * DAY + ring[row + at.SECOND] - seconds
            day = float(int(time / DAY))
            ring[row + at.DAY], ring[row + at.SECOND] = day, time - day * DAY
        for slot in range(heard.NEWEST, len(summaries), heard.SUMMARY_SIZE):
            summaries[slot + heard.TIME] -= seconds

    def times_heard(self) -> int:
        return int(self.state[at.GAPS]) + 1

    def summary(self) -> Summary | None:
        """What the newest reading calls for, if anything."""
        flags = self.summarise()
        if flags == NO_SUMMARY:
            return None
        day, value = float(int(self.last / DAY)), self.state[at.SENT_VALUE]
        self.beacon.add(day, self.last - day * DAY, value, flags)
        return Summary(self.last, self.node, self.channel.key, value, flags)

    def next_verdict(self, bench: Bench) -> Verdict:
        self.since_review += 1
        if self.since_review >= tuning.REVIEW_AFTER_CHANGE or self.revision < 0:
            self._review()
        self.judge(bench)
        scene, state, name = bench.scene, self.state, self.channel.name
        time, value = scene.day * DAY + scene.second, scene.value
        if scene.label == labels.NORMAL:
            reason = "" if state[at.VOTERS] or rules.is_counter(state, self.traits) else explain.ALONE
            return Verdict(time, self.node, name, value, NORMAL, "", scene.score, value, reason)
        if scene.label == labels.UNCHECKED:
            return Verdict(time, self.node, name, value, UNCHECKED, "", 0.0, value, explain.LEARNING)
        estimate = value if scene.label != labels.ERROR else scene.estimate if state[at.JUDGED] else math.nan
        label, kind = labels.LABEL_NAMES[scene.label], labels.KIND_NAMES[scene.kind]
        reason = explain.reason(state, scene, self.traits)
        return Verdict(time, self.node, name, value, label, kind, scene.score, estimate, reason, self._witnesses())

    def judge_late(self, time: float, value: float) -> Verdict:
        name, last = self.channel.name, self.ring[row_of(int(self.state[at.NEWEST])) + at.X]
        if flaw := rules.flaw_of(value, last, self.state, self.traits):
            reason = explain.impossible(value, flaw, self.traits)
            return Verdict(time, self.node, name, value, ERROR, RANGE, 1.0, math.nan, reason, (), True)
        return Verdict(time, self.node, name, value, UNCHECKED, "", 0.0, value, explain.LATE, (), True)

    def due(self) -> float:
        """When the passing of time alone calls for a verdict."""
        state = self.state
        if state[at.PENDING]:
            return self.last + (tuning.LOOK_AHEAD * state[at.PERIOD] if state[at.GAPS] else HOUR)
        is_known = state[at.GAPS] > tuning.SETTLING_READINGS
        return self.last + past.patience(state) if is_known and not self.is_silent else math.inf

    def fall_silent(self, now: float, verdicts: list[Verdict]) -> None:
        """If it is time to."""
        since = self.due()
        if since < now:
            self.is_silent = True
            reason = explain.silence(since - self.last, self.period())
            verdicts.append(
                Verdict(since, self.node, self.channel.name, math.nan, ERROR, SILENT, 1.0, math.nan, reason)
            )

    def meet_again(self, nodes: list[str]) -> None:
        """The neighbours of a snapshot. One that is no more keeps its place, unheard, until the next review."""
        self.set_neighbours([self.roster.beacons.get(node) or Beacon(node) for node in nodes])

    def next_neighbours(self) -> list[Beacon]:
        """The neighbours as they will be after the next review, which a new series has not had yet."""
        return self.neighbours if self.revision == self.roster.revision else self._choose(False)[0]

    def _review(self) -> None:
        """Keep the neighbours current, at a cost that does not grow with the network."""
        has_changed = self.revision != self.roster.revision
        if not has_changed and self.since_review < tuning.REVIEW_EVERY:
            return
        self.revision, self.since_review = self.roster.revision, 0
        if not self.traits.uses_neighbours:
            return
        if (
            has_changed
            or not self.roster.is_placed(self.node)
            or any(neighbourhood.is_gone(beacon, self.last, self.period()) for beacon in self.neighbours)
        ):
            chosen, self.turn = self._choose(not has_changed)
            if chosen != self.neighbours:
                self.set_neighbours(chosen)

    def _choose(self, may_swap: bool) -> tuple[list[Beacon], int]:
        roster = self.roster
        if roster.is_placed(self.node):
            return neighbourhood.nearest(roster, self.node, self.last, self.period()), self.turn
        kept = self.neighbours.copy()
        if may_swap and len(roster.beacons) - 1 > len(kept) >= tuning.NEIGHBOURS:
            del kept[worst_predictor(self.links)]
        kept = [beacon for beacon in kept if roster.beacons.get(beacon.node) is beacon]
        return neighbourhood.filled_up(roster, self.node, kept, self.turn)

    def _witnesses(self) -> tuple[tuple[str, float], ...]:
        """Each neighbour that voted, and the value that it implied here."""
        found: list[tuple[str, float]] = []
        links, link = self.links, 0
        for beacon in self.neighbours:
            if links[link + at.PRESENT] and links[link + at.COUNT] >= tuning.VOTES_AFTER:
                implied = links[link + at.GAIN] * links[link + at.THEIRS] + links[link + at.MID_OFFSET]
                found.append((beacon.node, rules.possible(implied, self.state, self.traits)))
            link += at.LINK_SIZE
        return tuple(found)
