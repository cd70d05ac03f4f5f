"""Incidents, the spans they are made of, and what operators have said about them."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from motejury_sink.incidents.spans import Peak, Span
from motejury_sink.store.database import Reader, Writer, to_json
from motejury_sink.store.engines import Row
from motejury_sink.store.search import ENDLESS, FOREVER, scale_of

Status = Literal["new", "acknowledged", "dismissed"]
Box = tuple[float, float, float, float]
IncidentKey = tuple[float, str]


class Anchor(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The report that an incident is named after. When an incident splits, its id stays with this report."""

    node: str
    channel: str
    lane: str
    time: float


class Incident(msgspec.Struct, array_like=True, gc=False):
    """`nodes` holds the most affected only. It is over for good once its first node is heard after `settles`.

    `roused` is the revision at which it last outgrew what an operator had dismissed or acknowledged.
    """

    id: str
    label: str
    kind: str
    start: float
    end: float | None
    reason: str
    settles: float = FOREVER
    nodes: tuple[str, ...] = ()
    node_count: int = 0
    channels: tuple[str, ...] = ()
    report_count: int = 0
    revised: bool = False
    peak: tuple[str, str, Peak] | None = None
    extent: Box | None = None
    geo_extent: Box | None = None
    period: float = 0.0
    anchor: Anchor | None = None
    gateway: str | None = None
    status: Status = "new"
    comment_count: int = 0
    first_revision: int = 0
    revision: int = 0
    roused: int = 0


class Comment(msgspec.Struct):
    id: int
    time: float
    author: str | None
    text: str


class _Whose(msgspec.Struct, array_like=True, gc=False):
    """A span's leading fields."""

    id: str
    node: str


def incident_key(incident: Incident) -> IncidentKey:
    return incident.start, incident.id


def save_incidents(writer: Writer, incidents: Iterable[Incident]) -> None:
    rows = []
    for each in incidents:
        each.revision = writer.next_revision()
        each.first_revision = each.first_revision or each.revision
        finish = FOREVER if each.end is None else each.end
        scale = scale_of(each.start, finish)
        rows.append(
            (each.id, each.revision, each.label, each.kind, each.status, scale, each.start, finish, to_json(each))
        )
    writer.replace("incidents", "id", rows)


def incidents_by_id(reader: Reader, ids: Iterable[str]) -> dict[str, Incident]:
    found = reader.records(Incident, "SELECT body FROM incidents WHERE id = ANY(?)", list(ids))
    return {incident.id: incident for incident in found}


def incidents_after(reader: Reader, revision: int, limit: int) -> list[Incident]:
    sql = "SELECT body FROM incidents WHERE revision > ? ORDER BY revision LIMIT ?"
    return sorted(reader.records(Incident, sql, revision, limit), key=lambda incident: incident.revision)


def survivor_of(reader: Reader, identity: str) -> str | None:
    """The incident that this one was merged into."""
    survivor: str | None = reader.value("SELECT survivor FROM merges WHERE id = ?", identity)
    return survivor


def merge_incidents(writer: Writer, survivors: dict[str, str]) -> None:
    """Redirects always point straight at a living incident."""
    writer.execute("DELETE FROM incidents WHERE id = ANY(?)", list(survivors))
    for (gone,) in writer.rows("SELECT DISTINCT survivor FROM merges WHERE survivor = ANY(?)", list(survivors)):
        writer.execute("UPDATE merges SET survivor = ? WHERE survivor = ?", survivors[gone], gone)
    writer.replace("merges", "id", [(gone, survivor, writer.next_revision()) for gone, survivor in survivors.items()])


def merges_after(reader: Reader, revision: int, limit: int) -> list[Row]:
    """Each merge's revision, the id that went, and the id that it leads to."""
    return reader.rows(
        "SELECT revision, id, survivor FROM merges WHERE revision > ? ORDER BY revision LIMIT ?", revision, limit
    )


def comments_on(reader: Reader, identity: str) -> list[Comment]:
    """A comment stays under the id it was written for, so it returns there if a merge is undone."""
    sql = "SELECT body FROM comments WHERE incident IN (SELECT id FROM merges WHERE survivor = ? UNION SELECT ?)"
    return sorted(reader.records(Comment, sql, identity, identity), key=lambda comment: comment.id)


def save_spans(writer: Writer, spans: Iterable[Span]) -> None:
    rows = []
    for span in spans:
        opens, closes = span.window
        times = span.start, span.finish, opens, max(closes, span.reach)
        rows.append((span.id, span.incident, span.node, span.channel, *times, int(span.is_lone), to_json(span)))
    writer.replace("spans", "id", rows)


def spans_of(reader: Reader, incidents: Iterable[str]) -> list[Span]:
    return reader.records(Span, "SELECT body FROM spans WHERE incident = ANY(?)", list(incidents))


def nodes_of(reader: Reader, incident: str) -> list[str]:
    return sorted({span.node for span in reader.records(_Whose, "SELECT body FROM spans WHERE incident = ?", incident)})


def spans_at(reader: Reader, nodes: Iterable[str], since: float, until: float = FOREVER) -> list[Span]:
    """Those whose window or reach meets this interval."""
    sql = "SELECT body FROM spans WHERE node = ANY(?) AND closes >= ? AND opens <= ?"
    return reader.records(Span, sql, list(nodes), since, until)


def lone_spans(reader: Reader, since: float, until: float) -> list[Span]:
    return reader.records(Span, "SELECT body FROM spans WHERE lone = 1 AND closes >= ? AND opens <= ?", since, until)


def add_witnesses(writer: Writer, pairs: Iterable[tuple[str, str]]) -> None:
    """Each pair is a witness, and the node that called on it."""
    writer.insert("witnesses", [(witness, node, to_json(node)) for witness, node in pairs], "ON CONFLICT DO NOTHING")


def callers_of(reader: Reader, witnesses: Iterable[str]) -> list[str]:
    """The nodes that have ever called on one of these as a witness."""
    return reader.records(str, "SELECT DISTINCT body FROM witnesses WHERE witness = ANY(?)", list(witnesses))


def count_open(reader: Reader) -> dict[str, int]:
    """By label, dismissed ones aside."""
    sql = f"SELECT label || '', count(*) FROM incidents WHERE scale = {ENDLESS} AND status <> 'dismissed' GROUP BY 1"
    return {"error": 0, "event": 0, "suspect": 0} | dict(reader.rows(sql))
