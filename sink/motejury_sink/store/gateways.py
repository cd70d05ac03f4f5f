"""Gateways, and their outages. An outage is an incident with no report behind it."""

import time
from collections.abc import Collection
from hashlib import blake2b

import msgspec

from motejury_node.wire.messages import Status
from motejury_sink.store.database import Reader, Writer, to_json
from motejury_sink.store.incidents import Incident, incidents_by_id, save_incidents
from motejury_sink.store.nodes import NodeChanges, nodes_of_gateway, unsettle
from motejury_sink.store.search import FOREVER
from motejury_sink.store.stamps import horizon

# A link that drops again within this many seconds is still the same outage.
FLICKER_SECONDS = 600
REMEMBERED_STATUSES = 64
# A gateway sends its status every minute. Its last will is lost if it dies while the broker is down.
OVERDUE_SECONDS = 300
# A gateway that stops in good order has this long to come back, which is enough to reboot a small computer.
RESTART_SECONDS = 120

_REASONS = {
    "offline": "The gateway has lost touch with the broker, so nothing is heard from its nodes.",
    "stopped": "The gateway was stopped and has not come back, so nothing is heard from its nodes.",
}


class KnownGateway(msgspec.Struct):
    """`heard` marks its recent statuses: every sink hears each, and a slow one must not turn back the state."""

    gateway: str
    state: str = "stopped"
    since: float = 0.0
    directory_revision: str = ""
    counters: dict[str, int] = {}
    outage: str | None = None
    heard: list[str] = []
    heard_at: float = 0.0


def all_gateways(reader: Reader) -> list[KnownGateway]:
    return sorted(reader.records(KnownGateway, "SELECT body FROM gateways"), key=lambda gateway: gateway.gateway)


def note_status(writer: Writer, name: str, status: Status | None) -> None:
    """None, a cleared status topic, says that the gateway is gone for good."""
    gateway = writer.record(KnownGateway, "SELECT body FROM gateways WHERE gateway = ?", name) or KnownGateway(name)
    if status is None:
        _end_outage(writer, gateway, time.time())
        writer.execute("DELETE FROM gateways WHERE gateway = ?", name)
        # Its nodes stay unknown until another gateway hears them.
        _note_absence(writer, name, False if nodes_of_gateway(writer, name) else None)
        _note_clock(writer, name, False)
        return
    if status.time is not None:
        mark = blake2b(msgspec.json.encode(status), digest_size=6).hexdigest()
        if mark in gateway.heard:
            return
        gateway.heard = [*gateway.heard, mark][-REMEMBERED_STATUSES:]
    gateway.heard_at = time.time()
    if status.state != gateway.state or not gateway.since:
        gateway.state, gateway.since = status.state, time.time()
        if status.state == "offline":
            _begin_outage(writer, gateway)
        elif status.state == "online":
            _end_outage(writer, gateway, gateway.since)
            _note_absence(writer, name, None)
    if status.state != "offline":
        gateway.directory_revision, gateway.counters = status.directory_revision, status.counters
        _note_clock(writer, name, status.time is not None and status.time > horizon())
    _save(writer, gateway)


def note_overdue(writer: Writer, names: Collection[str]) -> None:
    """Begin an outage for each of these gateways, or with no names each of all, that has gone quiet."""
    for gateway in all_gateways(writer):
        is_overdue = gateway.state == "online" and time.time() - gateway.heard_at > OVERDUE_SECONDS
        if is_overdue and (not names or gateway.gateway in names):
            note_status(writer, gateway.gateway, Status("offline"))


def unreturned(reader: Reader, names: Collection[str]) -> list[KnownGateway]:
    """Of these gateways, or with no names of all, those that are away for longer than a restart and have no outage."""
    outages = reader.read_ledger().outages
    return [
        gateway
        for gateway in all_gateways(reader)
        if gateway.state != "online" and time.time() - gateway.since > RESTART_SECONDS
        if gateway.gateway not in outages and (not names or gateway.gateway in names)
    ]


def note_unreturned(writer: Writer, names: Collection[str]) -> None:
    for gateway in unreturned(writer, names):
        _begin_outage(writer, gateway)
        _save(writer, gateway)


def note_outage_status(writer: Writer, incident: Incident) -> None:
    """Dismissing an outage takes its nodes off the maintenance list. They stay unknown."""
    if incident.gateway is not None and incident.end is None:
        _note_absence(writer, incident.gateway, incident.status != "dismissed")


def _save(writer: Writer, gateway: KnownGateway) -> None:
    writer.replace("gateways", "gateway", [(gateway.gateway, to_json(gateway))])


def _note_absence(writer: Writer, name: str, needs_visit: bool | None) -> None:
    """None says that it is not away."""
    ledger = writer.ledger
    if ledger.outages.get(name) != needs_visit:
        others = {other: need for other, need in ledger.outages.items() if other != name}
        ledger.outages = others if needs_visit is None else others | {name: needs_visit}
        nodes = NodeChanges(writer)
        nodes.load(node.node for node in nodes_of_gateway(writer, name))
        nodes.save()


def _note_clock(writer: Writer, name: str, is_ahead: bool) -> None:
    if is_ahead != (name in writer.ledger.clocks_ahead):
        writer.ledger.clocks_ahead ^= {name}
        if not is_ahead:
            unsettle(writer, [node.node for node in nodes_of_gateway(writer, name)])


def _latest_outage(reader: Reader, gateway: KnownGateway) -> Incident | None:
    return incidents_by_id(reader, [gateway.outage]).get(gateway.outage) if gateway.outage else None


def _begin_outage(writer: Writer, gateway: KnownGateway) -> None:
    outage = _latest_outage(writer, gateway)
    if outage is None or gateway.since > outage.settles:
        gateway.outage = blake2b(f"{gateway.gateway}\0{gateway.since}".encode(), digest_size=12).hexdigest()
        reason = _REASONS[gateway.state]
        outage = Incident(gateway.outage, "error", "gateway", gateway.since, None, reason, gateway=gateway.gateway)
    elif outage.end is not None and outage.status == "dismissed":
        outage.status, outage.roused = "new", writer.next_revision()
    outage.end, outage.settles = None, FOREVER
    save_incidents(writer, [outage])
    note_outage_status(writer, outage)


def _end_outage(writer: Writer, gateway: KnownGateway, now: float) -> None:
    outage = _latest_outage(writer, gateway)
    if outage and outage.end is None:
        outage.end = max(now, outage.start)
        outage.settles = outage.end + FLICKER_SECONDS
        save_incidents(writer, [outage])
