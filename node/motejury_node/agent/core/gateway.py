"""The agent's core, free of I/O: readings, summaries and the time go in; verdicts and messages come out."""

from collections.abc import Iterable

from msgspec import Struct

from motejury_node.agent.config import Config
from motejury_node.agent.core.bridges import Bridges
from motejury_node.agent.core.clock import NetworkClock, Timed
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.core.ledger import Ledger
from motejury_node.agent.core.overlap import Overlap
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters
from motejury_node.detector import Detector, Summary, Verdict
from motejury_node.inputs.records import BridgeState, Gone, Item, Position, Reading
from motejury_node.reporting import Reporter
from motejury_node.wire.messages import Digest, Directory, NodeEntry, Report

# A longer pause between ticks means that the machine slept, or that its clock was set.
_LONGEST_TICK = 30.0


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
        self._clock = NetworkClock(learned.is_live and not config.reads_stdin, counts_from_zero=config.reads_stdin)
        self._overlap = Overlap(name)
        self._ledger = ledger
        self._learned = learned
        self._counters = counters
        self._max_series = config.max_series
        self._hosted: set[str] = set()
        self._last_tick = 0.0
        self._refused = self.detector.counts.refused
        self._out = Output([], [], [], [], [], [])
        self._reported_up_to = 0

    @property
    def is_live(self) -> bool:
        """Whether the readings keep to the gateway's clock, as those of a recording do not."""
        return self._clock.is_live

    def resume_live(self, wall: float) -> None:
        """Take up from what the sink was last told. A recording needs none of this: its replay is exact."""
        self.bridges.listening_since = self._last_tick = wall
        for (node, channel), told in self._ledger.restart(wall).items():
            if channel:
                self._reporter.assume(node, channel, told.label, told.kind, told.past_limit)
            elif told.kind == "clock":
                self._clock.assume_reported(node)
            elif told.kind == "bridge":
                self.bridges.assume_reported(node)

    def take(self, items: Iterable[Item], arrival: float) -> None:
        for item in items:
            if isinstance(item, Reading):
                if item.node in self._hosted or self._host(item.node):
                    self._observe(self._clock.admit(item, arrival))
            elif isinstance(item, BridgeState):
                self.bridges.says(item.bridge, item.online, self._now(arrival))
            elif isinstance(item, Gone):
                self._retire(item.node, self._now(arrival), "removed or renamed at its bridge")
            elif isinstance(item, Position) and (item.node in self._hosted or self._host(item.node)):
                self._locate(item)

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> None:
        """Part of a recording, judged exactly as `scan` does."""
        if refused := {node for node in sorted(set(nodes) - self._hosted) if not self._host(node)}:
            kept = [index for index, node in enumerate(nodes) if node not in refused]
            times, nodes = [times[index] for index in kept], [nodes[index] for index in kept]
            channels, values = [channels[index] for index in kept], [values[index] for index in kept]
        self._out.verdicts += self.detector.replay(times, nodes, channels, values)

    def hear(self, gateway: str, summaries: list[Summary]) -> None:
        for summary in summaries:
            if summary.node in self._hosted:
                self._overlap.hear(gateway, summary)
            if not self._is_retired(summary.node):
                self.detector.hear(summary)

    def tick(self, wall: float, is_listening: bool) -> None:
        if not is_listening or abs(wall - self._last_tick) > _LONGEST_TICK:
            self.bridges.listening_since = wall
        self._last_tick = wall
        self._observe(self._clock.tick(wall))
        now = self._clock.now(wall)
        if now is None:
            return
        self._add_verdicts(self.detector.advance(now), now)
        if is_listening:
            silent = self.bridges.release(now, self._overlap.last_heard)
            for verdict in silent:
                self._clock.stop_waiting_for(verdict.node)
            self._out.verdicts += silent + self._ledger.orphans(now)

    def apply(self, directory: Directory, wall: float) -> None:
        for node in self.registry.update(directory):
            self.detector.place(node, self.registry.place(node))
        for node, entry in self.registry.entries.items():
            if entry.retired and (node in self._hosted or node in self.bridges.paces):
                self._retire(node, self._now(wall), "retired by the operator")
            for channel, time in entry.accepted.items():
                accepted = self._learned.accepted.setdefault(node, {})
                if accepted.get(channel) != time:
                    accepted[channel] = time
                    self.detector.accept(node, channel)

    def settle_held(self) -> None:
        self._observe(self._clock.finish())

    def finish(self) -> None:
        """The input has ended for good."""
        self.settle_held()
        self._out.verdicts += self.detector.finish()
        self._report()
        self._reporter.finish()

    def drain(self) -> Output:
        self._report()
        out, self._out = self._out, Output([], [], [], [], [], [])
        self._reported_up_to = 0
        out.summaries = self.detector.take_summaries()
        out.digests = [digest for digest in self._reporter.take_digests() if not self._overlap.covers(digest)]
        refused, self._refused = self.detector.counts.refused - self._refused, self.detector.counts.refused
        if refused:
            self._refuse(refused)
        return out

    def learned(self) -> Learned:
        """Call `drain` first: what waits to be drained is not part of it."""
        learned = self._learned
        learned.is_live = self._clock.is_live
        learned.paces, learned.silences = self.bridges.paces, self.bridges.silences
        return learned.with_snapshots(self.detector.snapshot(), self._reporter.snapshot())

    def counts(self) -> dict[str, int]:
        counts = self.detector.counts
        return {
            "nodes": len(self._hosted),
            "readings": counts.readings,
            "repeats": counts.repeats + self._clock.repeats,
            "late": counts.late,
            "restamped": self._clock.restamped,
        }

    def _now(self, wall: float) -> float:
        return wall if self._clock.is_live else self._clock.now(wall) or wall

    def _is_retired(self, node: str) -> bool:
        entry = self.registry.entries.get(node)
        return entry is not None and entry.retired

    def _host(self, node: str) -> bool:
        if self._is_retired(node):
            return False
        if len(self._hosted) >= self._max_series:
            self._refuse(1)
            return False
        self._hosted.add(node)
        if entry := self.registry.own_entry(node):
            self._out.nodes.append(entry)
        return True

    def _refuse(self, count: int) -> None:
        message = f"new series are refused at the limit of {self._max_series}: raise max_series, or narrow the inputs"
        self._counters.trouble("refused_readings", message, count)

    def _locate(self, position: Position) -> None:
        node = position.node
        if self.registry.locate(NodeEntry(node, lat=position.lat, lon=position.lon, elevation=position.elevation)):
            self.detector.place(node, self.registry.place(node))
            self._out.nodes.append(self.registry.own_entry(node) or NodeEntry(node))

    def _observe(self, settled: list[Timed]) -> None:
        for timed in settled:
            reading, time = timed.reading, timed.time
            node, values = reading.node, reading.values
            if timed.moves_clock:
                channels = sorted(values)
                count = len(channels)
                verdicts = self.detector.replay([time] * count, [node] * count, channels, [values[c] for c in channels])
                self._add_verdicts(verdicts, time)
            else:
                self._out.verdicts += self.detector.observe(time, node, values)
            self.bridges.heard(node, values, reading.bridge, time)

    def _add_verdicts(self, verdicts: list[Verdict], now: float) -> None:
        self._out.verdicts += [v for v in verdicts if v.kind != "silent" or not self.bridges.withhold(v, now)]

    def _report(self) -> None:
        verdicts = self._out.verdicts
        self._reporter.add(self._ledger.newer_than_told(verdicts[self._reported_up_to :]))
        self._reported_up_to = len(verdicts)
        self._add_reports(self._reporter.take_reports() + self._clock.reports + self.bridges.reports)
        self._clock.reports.clear()
        self.bridges.reports.clear()

    def _add_reports(self, reports: list[Report]) -> None:
        for report in reports:
            # Whatever this gateway opened at the sink, it also closes.
            if self._overlap.covers(report) and not self._ledger.is_open(report.node, report.channel):
                self._counters["reports_left_to_others"] += 1
            else:
                self._ledger.note(report)
                self._out.reports.append(report)

    def _retire(self, node: str, now: float, reason: str) -> None:
        self._report()
        self._add_reports(self._ledger.close(node, now, reason))
        self.detector.retire(node)
        self._reporter.retire(node)
        self._clock.forget(node)
        self.bridges.forget(node)
        self._hosted.discard(node)
        self._out.gone.append(node)
