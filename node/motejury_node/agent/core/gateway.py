"""The agent's core, free of I/O: readings, summaries and the time go in; verdicts and messages come out."""

from collections.abc import Iterable

from msgspec import Struct

from motejury_node.agent.config import Config
from motejury_node.agent.core.admission import PassersBy, Refusals
from motejury_node.agent.core.bridges import Bridges
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.core.ledger import Ledger, Told
from motejury_node.agent.core.outages import Outages
from motejury_node.agent.core.overlap import Overlap
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters
from motejury_node.detector import Detector, Summary, Verdict
from motejury_node.inputs.records import BridgeState, Gone, Item, Position, Reading
from motejury_node.pipeline.clock import NetworkClock
from motejury_node.pipeline.host_clock import LEAST_JUMP, TOLERANCE, HostClock
from motejury_node.pipeline.live import LivePipeline, LiveState
from motejury_node.reporting import Reporter
from motejury_node.wire.messages import Digest, Directory, NodeEntry, Report


class Output(Struct):
    verdicts: list[Verdict]
    summaries: list[Summary]
    reports: list[Report]
    digests: list[Digest]
    nodes: list[NodeEntry]
    gone: list[str]


class Gateway:
    def __init__(
        self, config: Config, name: str, learned: Learned, registry: Registry, ledger: Ledger, counters: Counters
    ) -> None:
        settings, report_settings, places = config.detector_settings(), config.report_settings(), registry.places()
        self.detector = (
            Detector.restore(learned.detector, places, settings) if learned.detector else Detector(places, settings)
        )
        self._reporter = (
            Reporter.restore(learned.reporter, report_settings) if learned.reporter else Reporter(report_settings)
        )
        self.registry = registry
        self.bridges = Bridges(name, learned.paces, learned.silences)
        self._clock = NetworkClock(
            learned.is_live and not config.reads_stdin, config.reads_stdin, host=HostClock(f"clock@{name}")
        )
        if self._clock.is_live:
            host = self._clock.host
            host.lead, host.skews = learned.clock_lead, dict(learned.skews)
            host.timekeepers, host.excused = set(learned.timekeepers), set(learned.excused)
        self._passers_by = PassersBy(config, self.detector)
        self._refusals = Refusals(name, config.max_series, counters)
        self._outages = Outages(self.bridges, self._passers_by, ledger)
        state = LiveState(self._clock, accepted=learned.accepted)
        self._pipeline = LivePipeline(self.detector, self._reporter, state, self._outages)
        self._overlap = Overlap(name)
        self._ledger = ledger
        self._learned = learned
        self._counters = counters
        self._max_series = config.max_series
        self._last_restored = {node: pace.last for node, pace in learned.paces.items()}
        self._hosted: set[str] = set()
        self._wall = self._last_tick = 0.0
        self._is_just_resumed = False
        self._reports: list[Report] = []
        self._nodes: list[NodeEntry] = []
        self._gone: list[str] = []

    @property
    def is_live(self) -> bool:
        """Whether the readings keep to the gateway's clock, as those of a recording do not."""
        return self._clock.is_live

    def resume_live(self, wall: float) -> None:
        """Take up from what the sink was last told. A recording needs none of this: its replay is exact."""
        self._wall, self._is_just_resumed = wall, True
        if self._clock.is_live:
            self._resume_clock(wall)
        now = self.bridges.listening_since = self._last_tick = self._clock.time(wall)
        for (node, channel), told in self._ledger.restart(now).items():
            self._assume(node, channel, told)
        for node in dict.fromkeys(node for node, _ in self.detector.series()):
            pace = self.bridges.paces.get(node)
            if pace is None or self._may_pass(node, pace.bridge):
                self._passers_by.note(node, now)
            if node in self._passers_by:
                self.bridges.forget(node)

    def adopt(self, reports: list[Report]) -> None:
        """Take these for what the sink was last told, as it says so."""
        for report in reports:
            if report.channel and report.node in self._last_restored:
                self._ledger.adopt(report, self._last_restored[report.node])
            else:
                self._ledger.note(report)
            self._assume(report.node, report.channel, report)

    def _assume(self, node: str, channel: str, told: Told | Report) -> None:
        self._pipeline.assume(node, channel, told.time, told.label, told.kind, told.past_limit)
        if told.kind == "bridge":
            self.bridges.assume_reported(node)
        elif node == self._refusals.node:
            self._refusals.is_reported = self._ledger.is_open(node, "")

    def take(self, items: Iterable[Item], arrival: float) -> None:
        self._watch_clock(arrival)
        for item in items:
            if isinstance(item, Reading):
                if self._admit(item, arrival):
                    self._is_just_resumed = False
                    self._pipeline.take(item, arrival)
            elif isinstance(item, BridgeState):
                self.bridges.says(item.bridge, item.online, self._now(arrival))
            elif isinstance(item, Gone):
                self._retire(item.node, self._now(arrival), "removed or renamed at its bridge")
            elif isinstance(item, Position) and (item.node in self._hosted or self._host(item.node)):
                self._locate(item)

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> None:
        """Part of a recording, judged exactly as `scan` does."""
        if left_out := {node for node in sorted(set(nodes) - self._hosted) if not self._host(node)}:
            kept = [index for index, node in enumerate(nodes) if node not in left_out]
            times, nodes = [times[index] for index in kept], [nodes[index] for index in kept]
            channels, values = [channels[index] for index in kept], [values[index] for index in kept]
        before = self.detector.counts.refused
        self._pipeline.judging.replay(times, nodes, channels, values)
        if refused := self.detector.counts.refused - before:
            self._refusals.count(refused)

    def hear(self, gateway: str, summaries: list[Summary]) -> None:
        for summary in summaries:
            if summary.node in self._hosted:
                self._overlap.hear(gateway, summary)
            if not self._is_retired(summary.node):
                self.detector.hear(summary)

    def tick(self, wall: float, is_listening: bool) -> None:
        self._watch_clock(wall)
        self._pipeline.tick(wall)
        self._note_listening(wall, is_listening)
        now = self._pipeline.advance(wall)
        if now is None:
            return
        passed, self._outages.passed = self._outages.passed, []
        for node in dict.fromkeys(passed + self._passers_by.gone(now)):
            if node in self._passers_by:
                self._retire(node, now, "it was only passing")
        self._pipeline.add_reports(self._refusals.review(now, self.detector.room() > 0))
        if is_listening:
            silent = self.bridges.release(now, self._overlap.last_heard)
            self._pipeline.judging.add(silent + self._ledger.orphans(now))

    def apply(self, directory: Directory, wall: float) -> None:
        for node in self.registry.update(directory):
            self.detector.place(node, self.registry.place(node))
        for node, entry in self.registry.entries.items():
            if entry.retired and (node in self._hosted or node in self.bridges.paces or node in self._passers_by):
                self._retire(node, self._now(wall), "retired by the operator")
            self._passers_by.discard(node)
            self._pipeline.follow(entry, self.registry.place(node), is_stale=self._is_just_resumed)

    def settle_held(self) -> None:
        self._pipeline.settle_held()

    def finish(self) -> None:
        """The input has ended for good."""
        self._pipeline.finish()

    def drain(self) -> Output:
        self._report()
        made = self._pipeline.drain()
        digests = [digest for digest in made.digests if not self._overlap.covers(digest)]
        out = Output(made.verdicts, made.summaries, self._reports, digests, self._nodes, self._gone)
        self._reports, self._nodes, self._gone = [], [], []
        return out

    def learned(self) -> Learned:
        """Call `drain` first: what waits to be drained is not part of it."""
        learned = self._learned
        learned.is_live = self._clock.is_live
        host = self._clock.host
        learned.clock_lead, learned.skews = host.lead, host.skews
        learned.timekeepers, learned.excused = sorted(host.timekeepers), sorted(host.excused)
        learned.paces, learned.silences = self.bridges.paces, self.bridges.silences
        return learned.with_snapshots(self.detector.snapshot(packed=False), self._reporter.snapshot())

    def counts(self) -> dict[str, int]:
        counts = self.detector.counts
        return {
            "nodes": len(self._hosted),
            "readings": counts.readings,
            "repeats": counts.repeats + self._clock.repeats,
            "late": counts.late,
            "restamped": self._clock.restamped,
        }

    def _resume_clock(self, wall: float) -> None:
        for node in self.bridges.paces:
            self._clock.expect_backlog(node)
        self._clock.host.jump(0.0, wall)  # a jump that is still in doubt gets a new hearing
        last_heard = max((pace.last for pace in self.bridges.paces.values()), default=0.0)
        ahead = last_heard - self._clock.time(wall)
        if ahead > TOLERANCE:
            self._clock.host.is_guessed = True
            self._pipeline.clock_jumped(-ahead, wall)
        self._clock.last_arrival = min(last_heard, self._clock.time(wall))
        self._note_outage(self._clock.time(wall))

    def _note_outage(self, time: float) -> None:
        """Dated near its start, as a backlog may fill its end."""
        self.detector.note_outage(min(time, self._clock.last_arrival + TOLERANCE))

    def _watch_clock(self, wall: float) -> None:
        """Ticks come several times a second, so a long pause means that the machine slept or its clock was set."""
        seconds = wall - (self._wall or wall)
        self._wall = wall
        if not -LEAST_JUMP <= seconds <= TOLERANCE:
            self._pipeline.clock_jumped(seconds, wall)

    def _note_listening(self, wall: float, is_listening: bool) -> None:
        time = self._clock.time(wall)
        if not is_listening and self._clock.is_live:
            self._note_outage(time)
        if not is_listening or abs(time - self._last_tick) > LEAST_JUMP:
            self.bridges.listening_since = time
        self._last_tick = time

    def _now(self, wall: float) -> float:
        return self._clock.time(wall) if self._clock.is_live else self._clock.now(wall) or wall

    def _is_retired(self, node: str) -> bool:
        entry = self.registry.entries.get(node)
        return entry is not None and entry.retired

    def _may_pass(self, node: str, bridge: str) -> bool:
        return node not in self.registry.entries and self._passers_by.may_pass(node, bridge)

    def _admit(self, reading: Reading, wall: float) -> bool:
        node = reading.node
        if node not in self._hosted and self._is_retired(node):
            return False
        if unknown := self.detector.unknown(node, reading.values):
            while len(unknown) > self.detector.room() and (other := self._passers_by.longest_unheard(node)):
                self._retire(other, self._now(wall), "it was only passing")
            is_new, room = not self.detector.times_heard(node), self.detector.room()
            if len(unknown) > room:
                self._pipeline.add_reports(self._refusals.refuse(node, len(unknown) - room, self._now(wall)))
            if is_new and not room:
                return False
            if is_new and self._may_pass(node, reading.bridge):
                self._passers_by.note(node, self._now(wall))
        return node in self._hosted or self._host(node)

    def _host(self, node: str) -> bool:
        if self._is_retired(node):
            return False
        # Positions, and readings that are held, bring nodes that the detector does not count.
        if len(self._hosted) >= self._max_series:
            self._refusals.count(1)
            return False
        self._hosted.add(node)
        if entry := self.registry.own_entry(node):
            self._nodes.append(entry)
        return True

    def _locate(self, position: Position) -> None:
        node = position.node
        if self.registry.locate(NodeEntry(node, lat=position.lat, lon=position.lon, elevation=position.elevation)):
            self.detector.place(node, self.registry.place(node))
            self._nodes.append(self.registry.own_entry(node) or NodeEntry(node))

    def _report(self) -> None:
        for report in self.bridges.reports:
            if report.kind == "bridge":
                self.detector.note_outage(report.time)
        self._pipeline.add_reports(self.bridges.reports)
        self.bridges.reports.clear()
        for report in self._pipeline.take_reports():
            # Whatever this gateway opened at the sink, it also closes.
            if self._overlap.covers(report) and not self._ledger.is_open(report.node, report.channel):
                self._counters["reports_left_to_others"] += 1
            else:
                self._ledger.note(report)
                self._reports.append(report)

    def _retire(self, node: str, now: float, reason: str) -> None:
        self._report()
        self._pipeline.add_reports(self._ledger.close(node, now, reason))
        self._pipeline.forget(node)
        self.bridges.forget(node)
        self._passers_by.discard(node)
        self._hosted.discard(node)
        self._gone.append(node)
