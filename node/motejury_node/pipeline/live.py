"""The pipeline for readings as they arrive: their times are settled first, and operators have their say."""

from typing import Protocol

from msgspec import Struct, field

from motejury_node.detector import Detector, Place
from motejury_node.detector.records import SILENT
from motejury_node.inputs.records import Reading
from motejury_node.pipeline.acceptances import Acceptances
from motejury_node.pipeline.clock import Jump, NetworkClock, Timed
from motejury_node.pipeline.host_clock import TOLERANCE
from motejury_node.pipeline.judging import Pipeline, Screen, Yield
from motejury_node.pipeline.order import ReportOrder
from motejury_node.reporting import Reporter
from motejury_node.wire.messages import NodeEntry, Report


class Host(Screen, Protocol):
    """Keeps times of its own, to tell outages from silences."""

    def heard(self, reading: Reading, time: float) -> None: ...
    def rewind(self, now: float, seconds: float) -> None: ...


class LiveState(Struct):
    """With the detector's and the reporter's snapshots, all that a live pipeline needs to go on exactly."""

    clock: NetworkClock = field(default_factory=NetworkClock)
    order: ReportOrder = field(default_factory=ReportOrder)
    accepted: dict[str, dict[str, float]] = {}


class LivePipeline:
    """`wall` is always the time by the host's clock."""

    def __init__(self, detector: Detector, reporter: Reporter, state: LiveState, host: Host | None = None) -> None:
        self.detector = detector
        self.clock = state.clock
        self.judging = Pipeline(detector, reporter, host)
        self._order = state.order
        self._acceptances = Acceptances(detector, state.accepted)
        self._host = host
        self._reports: list[Report] = []

    def take(self, reading: Reading, wall: float) -> None:
        self._observe(self.clock.admit(reading, wall))

    def tick(self, wall: float) -> None:
        """Settle what only the passing of time can."""
        self._observe(self.clock.tick(wall))

    def advance(self, wall: float) -> float | None:
        """Notice what has gone quiet. Returns the time up to which every reading should have come."""
        now = self.clock.now(wall)
        if now is not None:
            self.judging.advance(now)
        return now

    def clock_jumped(self, seconds: float, wall: float) -> None:
        self._observe(self.clock.jump(seconds, wall))

    def settle_held(self) -> None:
        self._observe(self.clock.finish())

    def finish(self) -> None:
        self.settle_held()
        self.judging.finish()

    def follow(self, entry: NodeEntry, place: Place | None, is_stale: bool = False) -> None:
        """What operators have set for a node. Doing it again changes nothing."""
        self.detector.place(entry.node, place)
        if entry.retired:
            self.forget(entry.node)
        self._acceptances.follow(entry.node, entry.accepted, is_stale)

    def forget(self, node: str) -> None:
        self.judging.report()
        self.detector.retire(node)
        self.judging.reporter.retire(node)
        self.clock.forget(node)

    def assume(self, node: str, channel: str, time: float, label: str, kind: str, past_limit: bool) -> None:
        """Take this as a series' last report, which may be newer than what was restored."""
        self._order.assume(node, channel, time, kind)
        if channel:
            self.judging.reporter.assume(node, channel, label, kind, past_limit)
        elif kind == "clock":
            self.clock.assume_reported(node)

    def add_reports(self, reports: list[Report]) -> None:
        """The host's own, which follow all that were made so far."""
        self.judging.report()
        made, self.clock.reports = self.judging.reporter.take_reports() + self.clock.reports, []
        for report in made + reports:
            self._reports += self._order.dated(report, self.clock.is_live)

    def take_reports(self) -> list[Report]:
        self.add_reports([])
        reports, self._reports = self._reports, []
        return reports

    def drain(self) -> Yield:
        reports, made = self.take_reports(), self.judging.drain()
        made.reports = reports
        for verdict in made.verdicts:
            if verdict.kind == SILENT:
                self.clock.stop_waiting_for(verdict.node)
        return made

    def _observe(self, settled: list[Timed | Jump]) -> None:
        for each in settled:
            if isinstance(each, Jump):
                self._follow_jump(each)
                continue
            node, values = each.reading.node, each.reading.values
            if each.moves_clock:
                # In the order of a recording, so that the verdicts are those of `scan`.
                self.judging.advance(each.time)
                values = dict(sorted(values.items()))
            verdicts = self.detector.observe(each.time, node, values)
            if node in self._acceptances.catching_up:
                self._acceptances.catch_up(node, values, verdicts)
            self.judging.add(verdicts)
            if self._host:
                self._host.heard(each.reading, each.time)

    def _follow_jump(self, jump: Jump) -> None:
        if jump.seconds > 0:
            self.detector.note_outage(jump.now - TOLERANCE)
            return
        now, seconds = jump.now, -jump.seconds
        self.add_reports([])
        self._order.is_strict = True
        self.detector.rewind(now, seconds)
        self.detector.note_outage(now)  # one may be under way, and dated by the old clock
        self.judging.reporter.rewind(now, seconds)
        if self._host:
            self._host.rewind(now, seconds)
