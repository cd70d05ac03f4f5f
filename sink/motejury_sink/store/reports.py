"""Reports, each stored once however often it comes."""

import time
from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec

from motejury_node.wire.messages import Report
from motejury_sink.store.database import Reader, Writer, to_json
from motejury_sink.store.search import FOREVER, Conditions, Filter, search_backwards
from motejury_sink.store.stamps import horizon

Content = TypeVar("Content")
ReportKey = tuple[float, str, str]

_OF_INCIDENT = (
    "SELECT own.revision FROM spans CROSS JOIN reports AS own WHERE spans.incident = ?"
    " AND own.node = spans.node AND own.channel = spans.channel AND own.time BETWEEN spans.start AND spans.finish"
)


class Headline(msgspec.Struct, array_like=True, gc=False):
    """A report's leading fields: lists skip the cost of decoding its samples."""

    time: float
    node: str
    channel: str
    label: str
    kind: str
    value: float | None
    estimate: float | None
    score: float
    reason: str


class Stored(msgspec.Struct, Generic[Content], array_like=True):
    """`came_early` is when it arrived, if that was before its stamp. `stamped` is a stamp that proved wrong."""

    revision: int
    id: str
    gateway: str
    report: Content
    came_early: float | None = None
    stamped: float | None = None


def report_key(stored: Stored[Headline]) -> ReportKey:
    return stored.report.time, stored.report.node, stored.id


def add_reports(writer: Writer, gateway_reports: Iterable[tuple[str, Report]]) -> int:
    """Returns how many were new."""
    first = revision = writer.ledger.revision
    encode = msgspec.json.encode
    now, limit = time.time(), horizon()
    rows = []
    for gateway, report in gateway_reports:
        revision += 1
        identity = report.id
        fields = revision, identity, gateway, report
        body = encode((*fields, now) if report.time > limit else fields).decode()
        rows.append((revision, identity, report.time, report.node, report.channel, report.label, report.kind, body))
    if not rows:
        return 0
    writer.insert("reports", rows, "ON CONFLICT DO NOTHING")
    added = int(writer.value("SELECT count(*) FROM reports WHERE revision > ?", first))
    if added:
        writer.ledger.revision = writer.ledger.reported = revision
    return added


def rewrite_report(writer: Writer, stored: Stored[Report]) -> None:
    """It keeps its id, so a resent copy is still known."""
    sql = "UPDATE reports SET time = ?, body = ? WHERE revision = ?"
    writer.execute(sql, stored.report.time, to_json(stored), stored.revision)


def report_by_id(reader: Reader, identity: str) -> Stored[Report] | None:
    return reader.record(Stored[Report], "SELECT body FROM reports WHERE id = ?", identity)


def reports_after(reader: Reader, shape: type[Stored[Content]], revision: int, limit: int) -> list[Stored[Content]]:
    """In the order they were stored."""
    sql = "SELECT body FROM reports WHERE revision > ? ORDER BY revision LIMIT ?"
    return sorted(reader.records(shape, sql, revision, limit), key=lambda stored: stored.revision)


def series_reports(
    reader: Reader, node: str, channel: str, since: float, until: float, *, up_to: int = 2**62, limit: int = 2**62
) -> list[Report]:
    """Of those stored up to a revision, the newest `limit`, in no order."""
    sql = (
        "SELECT body FROM reports WHERE node = ? AND channel = ? AND time BETWEEN ? AND ? AND revision + 0 <= ?"
        " ORDER BY time DESC LIMIT ?"
    )
    return [stored.report for stored in reader.records(Stored[Report], sql, node, channel, since, until, up_to, limit)]


def stored_reports(writer: Writer, node: str, channel: str, since: float) -> list[Stored[Report]]:
    """Of those that grouping has reached, in the order they were stored."""
    sql = "SELECT body FROM reports WHERE node = ? AND channel = ? AND time >= ? AND revision + 0 <= ?"
    found = writer.records(Stored[Report], sql, node, channel, since, writer.ledger.grouped)
    return sorted(found, key=lambda stored: stored.revision)


def latest_report_before(reader: Reader, node: str, channel: str, moment: float) -> float:
    latest = reader.value(
        "SELECT max(time) FROM reports WHERE node = ? AND channel = ? AND time < ?", node, channel, moment
    )
    return -FOREVER if latest is None else float(latest)


def find_reports(
    reader: Reader, wanted: Filter, incident: str | None, after: ReportKey | None, limit: int
) -> list[Stored[Headline]]:
    """Newest first."""
    is_by_node = wanted.nodes is not None and incident is None

    def search(since: float | None) -> list[Stored[Headline]]:
        where = Conditions()
        where.add_equal([("kind", wanted.kind), ("label", wanted.label)], indexed=wanted.nodes is None and not incident)
        if wanted.kind and wanted.nodes is None and not incident:
            where.add("kind <> ''")
        where.add("channel = ?", wanted.channel)
        where.add("node = ANY(?)" if is_by_node else "node || '' = ANY(?)", wanted.nodes)
        where.add("time >= ?", since)
        where.add("time <= ?", wanted.until)
        where.add(f"revision IN ({_OF_INCIDENT})", incident)
        if after:
            where.add("time <= ? AND (time, node, id) < (?, ?, ?)", after[0], *after)
        # Adding 0 keeps the planner from walking back through every node's reports to avoid a sort.
        order = f"time{' + 0' * is_by_node} DESC, node DESC, id DESC"
        sql = f"SELECT body FROM reports WHERE {where} ORDER BY {order} LIMIT ?"
        return sorted(reader.records(Stored[Headline], sql, *where.parameters, limit), key=report_key, reverse=True)

    if is_by_node:
        return search_backwards(reader, "reports", "time", wanted, after[0] if after else None, limit, search)
    return search(wanted.since)
