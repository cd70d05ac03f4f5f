"""Gateways, and their outages. An outage is an incident with no report behind it."""

import time
from collections.abc import Collection
from hashlib import blake2b

import msgspec

from motejury_node.wire.messages import Status
from motejury_sink.store.database import Reader, Writer, to_json
from motejury_sink.store.incidents import Incident, incidents_by_id, save_incidents

# A link that drops again within this many seconds is still the same outage.
FLICKER_SECONDS = 600
REMEMBERED_STATUSES = 64
# A gateway sends its status every minute. Its last will is lost if it dies while the broker is down.
OVERDUE_SECONDS = 300


class Gateway(msgspec.Struct):
    """`heard` marks its recent statuses: every sink hears each, and a slow one must not turn back the state."""

    gateway: str
    state: str = "stopped"
    since: float = 0.0
    directory_revision: str = ""
    counters: dict[str, int] = {}
    outage: str | None = None
    heard: list[str] = []
    heard_at: float = 0.0


def all_gateways(reader: Reader) -> list[Gateway]:
    return sorted(reader.records(Gateway, "SELECT body FROM gateways"), key=lambda gateway: gateway.gateway)


def note_status(writer: Writer, name: str, status: Status | None) -> None:
    """None, a cleared status topic, says that the gateway is gone for good."""
    gateway = writer.record(Gateway, "SELECT body FROM gateways WHERE gateway = ?", name) or Gateway(name)
    if status is None:
        _end_outage(writer, gateway, time.time())
        writer.execute("DELETE FROM gateways WHERE gateway = ?", name)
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
        else:
            _end_outage(writer, gateway, gateway.since)
    if status.state != "offline":
        gateway.directory_revision, gateway.counters = status.directory_revision, status.counters
    writer.replace("gateways", "gateway", [(name, to_json(gateway))])


def note_overdue(writer: Writer, names: Collection[str]) -> None:
    """Begin an outage for each of these gateways, or with no names each of all, that has gone quiet."""
    for gateway in all_gateways(writer):
        is_overdue = gateway.state == "online" and time.time() - gateway.heard_at > OVERDUE_SECONDS
        if is_overdue and (not names or gateway.gateway in names):
            note_status(writer, gateway.gateway, Status("offline"))


def _latest_outage(reader: Reader, gateway: Gateway) -> Incident | None:
    return incidents_by_id(reader, [gateway.outage]).get(gateway.outage) if gateway.outage else None


def _begin_outage(writer: Writer, gateway: Gateway) -> None:
    outage = _latest_outage(writer, gateway)
    if outage is None or gateway.since > outage.settles:
        gateway.outage = blake2b(f"{gateway.gateway}\0{gateway.since}".encode(), digest_size=12).hexdigest()
        reason = "The gateway has lost touch with the broker, so nothing is heard from its nodes."
        outage = Incident(gateway.outage, "error", "gateway", gateway.since, None, reason, gateway=gateway.gateway)
    outage.end = None
    save_incidents(writer, [outage])


def _end_outage(writer: Writer, gateway: Gateway, now: float) -> None:
    outage = _latest_outage(writer, gateway)
    if outage and outage.end is None:
        outage.end = max(now, outage.start)
        outage.settles = outage.end + FLICKER_SECONDS
        save_incidents(writer, [outage])
