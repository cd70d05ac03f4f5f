"""Readings posted over HTTP, judged by a pipeline that lives in the sink.

Each post goes into a journal in the same transaction as its reports. A sink that starts, or that shares the
database with another, replays the journal from the last snapshot, and so arrives at the very same state.
"""

import threading
import time
from collections.abc import Sequence

import msgspec

from motejury_node.detector import Detector, Place, Verdict
from motejury_node.detector.network import check_name
from motejury_node.errors import UserError
from motejury_node.inputs import records
from motejury_node.pipeline.clock import NetworkClock
from motejury_node.pipeline.host_clock import LEAST_JUMP, TOLERANCE, HostClock
from motejury_node.pipeline.live import LivePipeline, LiveState
from motejury_node.reporting import Reporter, ReportSettings
from motejury_node.wire.messages import Batch
from motejury_sink.ingest.batches import store_batches
from motejury_sink.ingest.downtime import Downtime, Hearing
from motejury_sink.jobs import log
from motejury_sink.store.database import Database, DatabaseError, Writer, to_json
from motejury_sink.store.nodes import Node, nodes_by_name

GATEWAY = "http"
# Between snapshots. Replaying more would hold up a restart, and a snapshot's cost grows with the nodes.
VALUES_A_SNAPSHOT, VALUES_A_NODE = 5000, 10
# A recording's silences are looked for only after this long without a post: more of it may be on its way.
GRACE_SECONDS = 30.0
_REPORTING = ReportSettings(every_reading=True)

Reading = tuple[float, str, dict[str, float]]


class _Entry(msgspec.Struct, array_like=True):
    """A post, or with no readings, the passing of time. `nodes` are those that are new or may have been edited.

    The first since a sink started, or since its database failed, `follows_downtime`.
    """

    revision: int
    arrival: float
    readings: Sequence[Reading]
    nodes: Sequence[Node]
    follows_downtime: bool = False


class _Memory(msgspec.Struct):
    """`arrival` is the latest entry's. Without `live`, the first release wrote it, and `clock` was its time."""

    revision: int = 0
    edits_seen: int = 0
    clock: float = 0.0
    arrival: float = 0.0
    unsaved: int = 0
    nodes: dict[str, Node] = {}
    live: LiveState | None = None
    hearing: Hearing = msgspec.field(default_factory=Hearing)
    detector: bytes = b""
    reporter: bytes = b""

    def first_live_state(self) -> LiveState:
        is_live = bool(self.clock) and abs(self.clock - self.arrival) <= TOLERANCE
        clock = NetworkClock(is_live, False, self.clock or None, self.arrival, HostClock(f"clock@{GATEWAY}"))
        return LiveState(clock, accepted={name: dict(node.accepted) for name, node in self.nodes.items()})


class _Host:
    def __init__(self, memory: _Memory) -> None:
        self.memory = memory
        places: dict[str, Place] = {name: node.place for name, node in memory.nodes.items()}
        self.detector, self._reporter = Detector(places), Reporter(_REPORTING)
        if memory.detector:
            try:
                self.detector = Detector.restore(memory.detector, places)
                self._reporter = Reporter.restore(memory.reporter, _REPORTING)
            except UserError as error:
                log.warning("%s; posted series will be learned afresh", error)
        memory.live = memory.live or memory.first_live_state()
        self._downtime = Downtime(memory.hearing)
        self._pipeline = LivePipeline(self.detector, self._reporter, memory.live, self._downtime)

    def check(self, readings: Sequence[Reading]) -> None:
        """Beforehand, since a reading whose stamp is in doubt reaches the detector only with a later post."""
        new = {(name, channel) for _, name, values in readings for channel in self.detector.unknown(name, values)}
        for name, channel in new:
            check_name(name, "node")
            check_name(channel, "channel")
        if len(new) > self.detector.room():
            raise UserError(f"the sink already judges {len(self.detector.series())} posted series, which is its limit")

    def apply(self, entry: _Entry) -> tuple[list[Verdict], Batch] | None:
        """None if it changed nothing, and needs no place in the journal."""
        memory, pipeline, wall = self.memory, self._pipeline, entry.arrival
        clock = pipeline.clock
        before = self._mark()
        is_set_back = wall < memory.arrival - LEAST_JUMP
        if is_set_back:
            pipeline.clock_jumped(wall - memory.arrival, wall)
        was_down = entry.follows_downtime and wall > memory.arrival + LEAST_JUMP
        if was_down and (now := clock.now(wall)) is not None:
            self._downtime.end(now)
            self.detector.note_outage(now - TOLERANCE)
        for node in entry.nodes:
            memory.nodes[node.node], memory.edits_seen = node, entry.revision
            pipeline.follow(node.entry, node.place)
            if node.retired:
                self._downtime.forget(node.node)
        for stamp, name, values in entry.readings:
            if not memory.nodes[name].retired:
                pipeline.take(records.Reading(name, stamp, values), wall)
                memory.unsaved += len(values)
        pipeline.tick(wall)
        is_due = clock.is_live or clock.time(wall) - clock.last_arrival > GRACE_SECONDS
        if is_due and (now := pipeline.advance(wall)) is not None:
            pipeline.judging.add(self._downtime.release(now))
        made = pipeline.drain()
        has_changed = is_set_back or was_down or before != self._mark()
        if not (has_changed or entry.readings or entry.nodes or made.verdicts or made.reports):
            return None
        memory.arrival = wall
        return made.verdicts, Batch(GATEWAY, tuple(made.reports), tuple(made.digests))

    def _mark(self) -> tuple[int, float, int]:
        return self.detector.counts.readings, self._pipeline.clock.host.lead, self._downtime.withheld

    def save(self, writer: Writer) -> None:
        self.memory.unsaved, self.memory.hearing = 0, self._downtime.hearing
        snapshots = {"detector": self.detector.snapshot(), "reporter": self._reporter.snapshot()}
        writer.save_note("posted", msgspec.structs.replace(self.memory, **snapshots))
        # The latest entry stays, as the sign that there are posted series.
        writer.execute("DELETE FROM posted WHERE revision < ?", self.memory.revision)
        writer.save_note("posted_revision", self.memory.revision)


class HostedDetector:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._host: _Host | None = None
        self._was_down = True

    def judge(self, readings: Sequence[Reading]) -> list[Verdict]:
        """The verdicts that became final. Call it with no readings now and then, so that silence is noticed."""
        with self._lock:
            try:
                if not readings and not self._is_in_use():
                    return []
                with self._database.write() as writer:
                    verdicts = self._judge(writer, sorted(readings, key=lambda reading: reading[0]))
            except BaseException as error:
                self._host = None
                self._was_down |= isinstance(error, DatabaseError) or not isinstance(error, UserError)
                raise
            self._was_down = False
            return verdicts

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
        entry = _Entry(writer.ledger.revision + 1, time.time(), readings, list(nodes.values()), self._was_down)
        host.check(readings)
        made = host.apply(entry)
        if made is None:
            return []
        verdicts, batch = made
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
