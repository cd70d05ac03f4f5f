"""Which alerts a target is owed: one when an incident opens or outgrows a dismissal, and one when it is over.

Planning follows the incidents' revisions in a transaction that also moves its cursor, so no alert is made twice
or missed, whichever sink does it and whenever it is killed.
"""

import time
from collections.abc import Sequence

import msgspec

from motejury_node.tables import iso_time
from motejury_sink.alerts.targets import Alert
from motejury_sink.api.views import incident_view, moment
from motejury_sink.incidents.summary import title
from motejury_sink.store.database import Reader, Writer, to_json
from motejury_sink.store.engines import Row
from motejury_sink.store.incidents import (
    Incident,
    incidents_after,
    incidents_by_id,
    merges_after,
    nodes_of,
    survivor_of,
)
from motejury_sink.store.nodes import nodes_by_name

CHANGES_A_STEP = 1000
# The first reports of an event come from several gateways, and look like several incidents until they merge.
GATHERING_SECONDS = 2.0
CHECK_SECONDS = 2.0


class Announcement(msgspec.Struct):
    """What a target has been told of an incident: an odd count of alerts means that it believes it open.

    `roused` is the incident's own, as of the last alert that opened it.
    """

    incident: str
    alerts: int = 0
    noticed: float = 0.0
    last: Incident | None = None
    roused: int = 0


def enrol(writer: Writer, target: str) -> None:
    """A new target hears of what happens from now on."""
    if writer.note(int, target) is None:
        writer.save_note(target, writer.ledger.revision)
        writer.save_note(f"{target} enrolled", writer.ledger.revision)


def has_plans(reader: Reader, target: str) -> bool:
    cursor = reader.note(int, target)
    sql = (
        "SELECT 1 WHERE EXISTS (SELECT 1 FROM incidents WHERE revision > ?) OR EXISTS (SELECT 1 FROM merges WHERE"
        " revision > ?) OR EXISTS (SELECT 1 FROM announcements WHERE target = ? AND due <= ?)"
    )
    return bool(reader.value(sql, cursor, cursor, target, time.time()))


def plan_alerts(writer: Writer, target: str, public_url: str | None) -> None:
    now = time.time()
    _notice_changes(writer, target, now)
    sql = "SELECT body FROM announcements WHERE target = ? AND due <= ? ORDER BY due LIMIT ?"
    waiting = writer.records(Announcement, sql, target, now, CHANGES_A_STEP)
    incidents = incidents_by_id(writer, [each.incident for each in waiting])
    enrolled = writer.note(int, f"{target} enrolled") or 0
    alerts: list[Alert] = []
    rows = []
    for told in sorted(
        waiting, key=lambda told: (incidents[told.incident].start if told.incident in incidents else now, told.incident)
    ):
        incident = incidents.get(told.incident)
        due = None
        if incident is None:
            if told.last:
                alerts.append(_alert(told, told.last, public_url, False, survivor_of(writer, told.incident)))
        else:
            is_over = _is_over(writer, incident, now - told.noticed)
            is_news = incident.end is None or (not told.alerts and incident.first_revision > enrolled)
            is_roused = incident.roused > max(told.roused, enrolled)
            if (is_roused or (is_news and not told.last)) and not _is_muted(writer, incident):
                alerts.append(_alert(told, incident, public_url, True))
            if told.last and is_over:
                alerts.append(_alert(told, incident, public_url, False))
            if told.last and incident.end is not None:
                due = now + CHECK_SECONDS
        rows.append((target, told.incident, due, to_json(told)))
    _save(writer, rows)
    for alert in alerts:
        alert.revision = writer.next_revision()
    writer.insert("alerts", [(alert.revision, target, 0.0, to_json(alert)) for alert in alerts])


def _notice_changes(writer: Writer, target: str, now: float) -> None:
    cursor = writer.note(int, target) or 0
    changes = [(incident.revision, incident.id) for incident in incidents_after(writer, cursor, CHANGES_A_STEP)]
    changes += [(revision, gone) for revision, gone, _ in merges_after(writer, cursor, CHANGES_A_STEP)]
    changes = sorted(changes)[:CHANGES_A_STEP]
    if not changes:
        return
    writer.save_note(target, changes[-1][0])
    announcements = {identity: Announcement(identity) for _, identity in changes}
    sql = "SELECT body FROM announcements WHERE target = ? AND incident = ANY(?)"
    announcements |= {told.incident: told for told in writer.records(Announcement, sql, target, list(announcements))}
    rows = []
    for told in announcements.values():
        is_new = not told.noticed
        told.noticed = now if is_new or told.alerts else told.noticed
        due = now if told.alerts else told.noticed + GATHERING_SECONDS
        rows.append((target, told.incident, due, to_json(told)))
    _save(writer, rows)


def _save(writer: Writer, rows: Sequence[Row]) -> None:
    conflict = "ON CONFLICT (target, incident) DO UPDATE SET due = excluded.due, body = excluded.body"
    writer.insert("announcements", rows, conflict)


def _is_over(reader: Reader, incident: Incident, unchanged_seconds: float) -> bool:
    """Once it can no longer flicker back: by the readings' own time, or failing that, by the sink's clock."""
    if incident.end is None:
        return False
    if unchanged_seconds >= incident.settles - incident.end:
        return True
    return any((node.last_seen or 0.0) > incident.settles for node in nodes_by_name(reader, incident.nodes[:1]))


def _is_muted(reader: Reader, incident: Incident) -> bool:
    def all_muted(names: tuple[str, ...] | list[str]) -> bool:
        return bool(names) and all(node.muted or node.retired for node in nodes_by_name(reader, names))

    return incident.status == "dismissed" or (all_muted(incident.nodes) and all_muted(nodes_of(reader, incident.id)))


def _alert(
    told: Announcement, incident: Incident, public_url: str | None, is_opening: bool, merged_into: str | None = None
) -> Alert:
    """Also notes in `told` that it was made."""
    told.alerts += 2 if is_opening and told.last else 1
    told.roused = incident.roused if is_opening else told.roused
    told.last = incident if is_opening else None
    now = time.time()
    phase = "opened" if is_opening else "closed"
    link = f"{public_url.rstrip('/')}/#/incidents/{merged_into or incident.id}" if public_url else None
    data = msgspec.structs.asdict(incident_view(incident)) | {"merged_into": merged_into, "url": link}
    if not is_opening:
        data["open"] = False
    lines = [incident.reason, f"Began {iso_time(incident.start)}."]
    if merged_into:
        lines.append(f"It turned out to be part of incident {merged_into}.")
    elif incident.end is not None:
        lines.append(f"Ended {iso_time(incident.end)}.")
    if incident.node_count > 1:
        lines.append(f"Nodes: {', '.join(incident.nodes)}{' and more' * (incident.node_count > len(incident.nodes))}.")
    heading = " ".join(title(incident).split())
    return Alert(
        id=f"{incident.id}-{phase}-{(told.alerts + 1) // 2}",
        title=heading if is_opening else f"{'Merged' if merged_into else 'Over'}: {heading}",
        text="\n".join(filter(None, [*lines, link or f"Incident {incident.id}"])),
        payload=to_json({"type": f"incident.{phase}", "timestamp": moment(now), "data": data}),
        is_closing=not is_opening,
        made=now,
    )
