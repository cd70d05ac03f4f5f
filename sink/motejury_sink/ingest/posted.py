"""Readings posted over HTTP, judged by a detector that lives in the sink.

Each post goes into a journal in the same transaction as its reports. A sink that starts, or that shares the
database with another, replays the journal from the last snapshot, and so arrives at the very same detector.
"""

import threading
import time
from collections.abc import Sequence
from statistics import median_low

import msgspec

from motejury_node.detector import Detector, Place, Verdict
from motejury_node.errors import UserError
from motejury_node.reporting import Reporter, ReportSettings
from motejury_node.wire.messages import Batch
from motejury_sink.ingest.batches import store_batches
from motejury_sink.jobs import log
from motejury_sink.store.database import Database, Writer, to_json
from motejury_sink.store.nodes import Node, nodes_by_name

GATEWAY = "http"
# Between snapshots. Replaying more would hold up a restart, and a snapshot's cost grows with the nodes.
VALUES_A_SNAPSHOT, VALUES_A_NODE = 5000, 10
# A stamp further ahead than this moves the clock only if all the recent ones are ahead, as in a fast simulation.
CLOCK_TOLERANCE = 300.0
RECENT_STAMPS = 9
# The clock runs on by itself only after this long without a post: more of a recording may be on its way.
GRACE_SECONDS = 30.0
_REPORTING = ReportSettings(every_reading=True)

Reading = tuple[float, str, dict[str, float]]


class _Entry(msgspec.Struct, array_like=True):
    """A post, or with no readings, the passing of time. `nodes` are those that are new or may have been edited."""

    revision: int
    arrival: float
    readings: Sequence[Reading]
    nodes: Sequence[Node]


class _Memory(msgspec.Struct):
    """`clock` is the readings' own time, which may be long past. It stood there at the last post's `arrival`."""

    revision: int = 0
    edits_seen: int = 0
    clock: float = 0.0
    arrival: float = 0.0
    stamps: list[float] = []
    unsaved: int = 0
    nodes: dict[str, Node] = {}
    detector: bytes = b""
    reporter: bytes = b""


class _Host:
    def __init__(self, memory: _Memory) -> None:
        self.memory = memory
        places: dict[str, Place] = {name: node.place for name, node in memory.nodes.items()}
        self.detector, self.reporter = Detector(places), Reporter(_REPORTING)
        if memory.detector:
            try:
                self.detector = Detector.restore(memory.detector, places)
                self.reporter = Reporter.restore(memory.reporter, _REPORTING)
            except UserError as error:
                log.warning("%s; posted series will be learned afresh", error)

    def apply(self, entry: _Entry) -> tuple[list[Verdict], Batch]:
        memory = self.memory
        for node in entry.nodes:
            self._follow_operator(node)
        if entry.nodes:
            memory.edits_seen = entry.revision
        verdicts = []
        for stamp, name, values in entry.readings:
            if not memory.nodes[name].retired:
                memory.stamps = [*memory.stamps[1 - RECENT_STAMPS :], stamp]
                credible = [each for each in memory.stamps if each <= entry.arrival + CLOCK_TOLERANCE]
                memory.clock = max(credible) if credible else median_low(memory.stamps)
                memory.arrival = entry.arrival
                verdicts += self.detector.advance(min(memory.clock, stamp))
                verdicts += self.detector.observe(stamp, name, values)
                memory.unsaved += len(values)
        if entry.arrival - memory.arrival > GRACE_SECONDS:
            verdicts += self.detector.advance(memory.clock + entry.arrival - memory.arrival - GRACE_SECONDS)
        self.detector.take_summaries()
        self.reporter.add(verdicts)
        return verdicts, Batch(GATEWAY, tuple(self.reporter.take_reports()), tuple(self.reporter.take_digests()))

    def _follow_operator(self, node: Node) -> None:
        before = self.memory.nodes.get(node.node, node)
        self.memory.nodes[node.node] = node
        self.detector.place(node.node, node.place)
        if node.retired:
            self.detector.retire(node.node)
            self.reporter.retire(node.node)
        for channel, when in node.accepted.items():
            if before.accepted.get(channel) != when:
                self.detector.accept(node.node, channel)

    def save(self, writer: Writer) -> None:
        self.memory.unsaved = 0
        snapshots = {"detector": self.detector.snapshot(), "reporter": self.reporter.snapshot()}
        writer.save_note("posted", msgspec.structs.replace(self.memory, **snapshots))
        # The latest entry stays, as the sign that there are posted series.
        writer.execute("DELETE FROM posted WHERE revision < ?", self.memory.revision)
        writer.save_note("posted_revision", self.memory.revision)


class HostedDetector:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._host: _Host | None = None

    def judge(self, readings: Sequence[Reading]) -> list[Verdict]:
        """The verdicts that became final. Call it with no readings now and then, so that silence is noticed."""
        with self._lock:
            if not readings and not self._is_in_use():
                return []
            try:
                with self._database.write() as writer:
                    return self._judge(writer, sorted(readings, key=lambda reading: reading[0]))
            except BaseException:
                self._host = None
                raise

    def _is_in_use(self) -> bool:
        with self._database.read() as reader:
            return reader.value("SELECT max(revision) FROM posted") is not None

    def _judge(self, writer: Writer, readings: list[Reading]) -> list[Verdict]:
        host = self._caught_up(writer)
        names = {name for _, name, _ in readings}.difference(host.memory.nodes)
        if max(writer.ledger.edited, writer.ledger.placed) > host.memory.edits_seen:
            names.update(host.memory.nodes)
        nodes = {name: Node(name) for name in sorted(names)} | {
            node.node: node for node in nodes_by_name(writer, names)
        }
        entry = _Entry(writer.ledger.revision + 1, time.time(), readings, list(nodes.values()))
        refused = host.detector.counts.refused
        verdicts, batch = host.apply(entry)
        if host.detector.counts.refused > refused:
            raise UserError(f"the sink already judges {len(host.detector.series())} posted series, which is its limit")
        if readings or verdicts or nodes:
            host.memory.revision = writer.next_revision()
            writer.insert("posted", [(entry.revision, to_json(entry))])
            store_batches(writer, [(GATEWAY, batch)])
            if host.memory.unsaved >= VALUES_A_SNAPSHOT + VALUES_A_NODE * len(host.memory.nodes):
                host.save(writer)
        return verdicts

    def _caught_up(self, writer: Writer) -> _Host:
        if self._host is None or self._host.memory.revision < (writer.note(int, "posted_revision") or 0):
            self._host = _Host(writer.note(_Memory, "posted") or _Memory())
        missed = writer.records(_Entry, "SELECT body FROM posted WHERE revision > ?", self._host.memory.revision)
        for entry in sorted(missed, key=lambda entry: entry.revision):
            self._host.apply(entry)
            self._host.memory.revision = entry.revision
        return self._host
