"""What is known of each node: where it is, what operators have set, and the state of its channels."""

import threading
from collections.abc import Iterable, Mapping

import msgspec

from motejury_node.detector.records import Place
from motejury_node.wire.messages import NodeEntry
from motejury_sink.incidents.spans import lane_of
from motejury_sink.store.database import Database, Reader, Writer, to_json
from motejury_sink.store.search import FOREVER
from motejury_sink.store.stamps import horizon, supersedes

POSITION_FIELDS = ("x", "y", "lat", "lon")
PLACE_FIELDS = (*POSITION_FIELDS, "elevation", "group")
STATES = ("unchecked", "normal", "unknown", "event", "suspect", "error")

# A suspected drift can last months, and must not hide what happens on the node's other channels.
_GRAVER_AND_GRAVER = ("unchecked", "normal", "unknown", "drift", "event", "suspect", "error")
_URGENCY = {"silent": 4, "bridge": 4, "range": 3, "stuck": 3}
LASTING_FAULT, WORTH_A_LOOK = 2, 1
# This many faults within this many readings earn a visit, even if the sensor is well just now.
RECURRING_COUNT, RECURRING_PERIODS = 5, 1000


def fault_urgency(label: str, kind: str) -> int:
    """0 for what needs no visit."""
    return _URGENCY.get(kind, LASTING_FAULT) if label == "error" and kind != "spike" else 0


class ChannelState(msgspec.Struct, array_like=True, gc=False):
    """`reported` is the latest report's time. `excused` is set while its incident is dismissed, or is an event.

    `ahead_until` is the latest stamp that came before its time. `awaited` is set from its node's return to service
    until its next reading.
    """

    label: str = "unchecked"
    kind: str = ""
    reason: str = ""
    reported: float | None = None
    value: float | None = None
    estimate: float | None = None
    last_seen: float | None = None
    incident: str | None = None
    incident_since: float | None = None
    excused: bool = False
    digested: float | None = None
    readings: int = 0
    ahead_until: float | None = None
    awaited: bool = False

    @property
    def since(self) -> float | None:
        return self.reported if self.incident_since is None else self.incident_since

    def release(self) -> None:
        """It is no longer part of an open incident."""
        self.incident, self.incident_since, self.excused = None, None, False


class Node(msgspec.Struct, array_like=True, gc=False):
    """`edited` names the fields that an operator has set, which a gateway's own file no longer changes.

    `state`, `kind`, `since`, `urgency` and `is_cut_off`, which says that its gateway is away, are derived on saving.
    """

    node: str
    name: str | None = None
    group: str | None = None
    x: float | None = None
    y: float | None = None
    lat: float | None = None
    lon: float | None = None
    elevation: float | None = None
    muted: bool = False
    retired: bool = False
    accepted: dict[str, float] = {}
    edited: tuple[str, ...] = ()
    gateway: str | None = None
    channels: dict[str, ChannelState] = {}
    first_seen: float | None = None
    last_seen: float | None = None
    faults: int = 0
    faulty_seconds: float = 0.0
    recent_faults: tuple[float, ...] = ()
    period: float = 0.0
    witnesses: tuple[str, ...] = ()
    state: str = "unchecked"
    kind: str = ""
    since: float | None = None
    urgency: int = 0
    revision: int = 0
    is_cut_off: bool = False
    retired_at: float | None = None

    def channel(self, name: str) -> ChannelState:
        if name not in self.channels:
            self.channels[name] = ChannelState()
        return self.channels[name]

    def see(self, name: str, start: float, end: float, value: float, estimate: float | None, gateway: str) -> None:
        """Take note of a channel's readings from `start` to `end`."""
        channel = self.channel(name)
        if self.first_seen is None or start < self.first_seen:
            self.first_seen = start
        if supersedes(end, channel.last_seen):
            channel.last_seen, channel.value, channel.estimate, channel.awaited = end, value, estimate, False
            if channel.digested is not None and channel.digested > end:
                channel.digested = None
        if supersedes(end, self.last_seen):
            self.last_seen, self.gateway = end, gateway

    def verdict_on(self, channel: ChannelState) -> tuple[str, str, float | None]:
        """Its label, its kind, and since when. A fault stands until it is seen to end; all else needs a watcher."""
        if (self.is_cut_off or self.retired or channel.awaited) and channel.label != "error":
            return "unknown", "", channel.last_seen
        return channel.label, channel.kind, channel.since

    @property
    def place(self) -> Place:
        return Place(**{field: getattr(self, field) for field in PLACE_FIELDS})

    @property
    def entry(self) -> NodeEntry:
        return NodeEntry(**{field: getattr(self, field) for field in NodeEntry.__struct_fields__})

    def health(self, latest: float | None) -> float:
        """The share of its channels' time that was free of faults. A silence lasts up to the network's `latest`."""
        now = latest if self.kind == "silent" and not self.retired else self.last_seen
        if self.first_seen is None or now is None or now <= self.first_seen:
            return 0.0 if self.state == "error" else 1.0
        faulty = self.faulty_seconds
        for channel in self.channels.values():
            if channel.label == "error" and not channel.excused and channel.since is not None:
                faulty += max(now - channel.since, 0.0)
        return round(min(max(1 - faulty / ((now - self.first_seen) * len(self.channels)), 0.0), 1.0), 4)

    def derive(self, outages: Mapping[str, bool]) -> None:
        self.is_cut_off = self.gateway in outages
        self.state, self.kind, self.since, self.urgency = "unchecked", "", None, 0
        worst = (0, 0)
        for _, channel in sorted(self.channels.items()):
            label, kind, since = self.verdict_on(channel)
            rank = _GRAVER_AND_GRAVER.index(lane_of(label, kind)), 0 if channel.excused else fault_urgency(label, kind)
            if rank > worst:
                worst = rank
                self.state, self.kind, self.since, self.urgency = label, kind, since, rank[1]
        if self.muted or self.retired:
            self.urgency = 0
        elif self.state == "unknown":
            self.urgency = WORTH_A_LOOK if outages.get(self.gateway or "", True) else 0
        elif not self.urgency and len(self.recent_faults) == RECURRING_COUNT:
            is_recent = (self.last_seen or 0.0) - self.recent_faults[0] <= RECURRING_PERIODS * self.period
            self.urgency = WORTH_A_LOOK if is_recent else 0


def maintenance_key(node: Node) -> tuple[int, float, str]:
    return -node.urgency, FOREVER if node.since is None else node.since, node.node


class NodeChanges:
    """The nodes that one transaction works on. A name that is new gets a fresh node."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._nodes: dict[str, Node] = {}
        self._stored: dict[str, str] = {}

    def load(self, names: Iterable[str]) -> None:
        if missing := set(names).difference(self._nodes):
            for node in nodes_by_name(self._writer, missing):
                self._nodes[node.node] = node
                self._stored[node.node] = to_json(node)
            for name in missing.difference(self._nodes):
                self._nodes[name] = Node(name)

    def __getitem__(self, name: str) -> Node:
        return self._nodes[name]

    def save(self) -> int:
        """Returns how many had changed."""
        rows = []
        for name, node in self._nodes.items():
            node.derive(self._writer.ledger.outages)
            if to_json(node) != self._stored.get(name):
                node.revision = self._writer.next_revision()
                rows.append((name, node.revision, to_json(node)))
        self._writer.replace("nodes", "node", rows)
        return len(rows)


def nodes_by_name(reader: Reader, names: Iterable[str]) -> list[Node]:
    return reader.records(Node, "SELECT body FROM nodes WHERE node = ANY(?)", list(names))


def nodes_after(reader: Reader, revision: int, limit: int = 2**62) -> list[Node]:
    sql = "SELECT body FROM nodes WHERE revision > ? ORDER BY revision LIMIT ?"
    return sorted(reader.records(Node, sql, revision, limit), key=lambda node: node.revision)


def nodes_of_gateway(reader: Reader, gateway: str) -> list[Node]:
    # Rows that lack the name altogether are not worth decoding.
    named = reader.records(Node, "SELECT body FROM nodes WHERE replace(body, ?, '') <> body", to_json(gateway))
    return [node for node in named if node.gateway == gateway]


def unsettle(writer: Writer, nodes: list[str]) -> None:
    """Have these nodes' incidents grouped again."""
    if nodes:
        writer.insert("unsettled", [(node, to_json(node)) for node in nodes], "ON CONFLICT DO NOTHING")
        writer.ledger.unsettled = True


def node_places(database: Database) -> dict[str, Place]:
    with database.read() as reader:
        return {node.node: node.place for node in nodes_after(reader, 0)}


class NodeCache:
    """Every node, in memory and in order of name. Each look reads only the rows that have changed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._revision = 0
        self._nodes: dict[str, Node] = {}
        # The time of the newest reading, as of the last look.
        self.latest: float | None = None

    def current(self) -> dict[str, Node]:
        """Do not change it, or its nodes."""
        with self._lock:
            with self._database.read() as reader:
                changed = nodes_after(reader, self._revision)
            if changed:
                self._revision = changed[-1].revision
                nodes = self._nodes | {node.node: node for node in changed}
                # A time that is still to come may have been taken back.
                is_sure = self.latest is not None and self.latest <= horizon()
                seen = [self.latest] if is_sure else []
                seen += [node.last_seen for node in (changed if is_sure else nodes.values())]
                self.latest = max((time for time in seen if time is not None), default=None)
                self._nodes = nodes if len(nodes) == len(self._nodes) else {name: nodes[name] for name in sorted(nodes)}
            return self._nodes
