"""Incidents, the readings behind them, and what operators do about them."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from msgspec.structs import astuple
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from motejury_sink.api import shapes
from motejury_sink.api.parameters import IncidentFilter, IncidentQuery, Name, SinkDep
from motejury_sink.api.responses import answer, page, read_cursor, returns
from motejury_sink.api.views import comment_view, incident_view, member_view, moment, series_view
from motejury_sink.incidents.spans import report_order, span_order
from motejury_sink.incidents.summary import course
from motejury_sink.operations import ConflictError, accept_levels, add_comment, set_status
from motejury_sink.service import Sink
from motejury_sink.store import incidents as stored
from motejury_sink.store.database import Reader
from motejury_sink.store.incident_search import IncidentSearch
from motejury_sink.store.incidents import Incident, IncidentKey, Status, incident_key
from motejury_sink.store.reports import series_reports
from motejury_sink.store.search import FOREVER
from motejury_sink.store.series import series_points

MAX_MEMBERS = 1000
MAX_COMMENT = 5000
NEIGHBOURS = 6
CHART_POINTS = 400
# Periods shown before and after. It takes this many to reach a healthy neighbour's digest.
MARGIN = 90
# Seconds shown before a suspected drift, which began weeks before it was reported.
DRIFT_LEAD = 56 * 86400.0
_MOVED: dict[int | str, dict[str, Any]] = {308: {"description": "It was merged into the incident at `Location`"}}

router = APIRouter(tags=["incidents"])


class IncidentChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: Status = Field(examples=["acknowledged"])


class NewComment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_COMMENT)] = Field(
        examples=["Probe replaced."]
    )
    author: Name | None = Field(None, examples=["night shift"])


def _living(reader: Reader, identity: str) -> Incident:
    """The incident with this id, or the one that it was merged into."""
    sql = "SELECT body FROM incidents WHERE id = coalesce((SELECT survivor FROM merges WHERE id = ?), ?)"
    incident = reader.record(Incident, sql, identity, identity)
    if incident is None:
        raise HTTPException(404, f"there is no incident {identity}")
    return incident


def matching_incidents(sink: Sink, wanted: IncidentFilter, after: IncidentKey | None, limit: int) -> list[Incident]:
    resolved = wanted.resolve(sink)
    with sink.database.read() as reader:
        return IncidentSearch(reader, resolved, limit, wanted.open, wanted.status, after).run()


@router.get("/incidents", responses=returns(shapes.Page[shapes.Incident]))
def list_incidents(query: Annotated[IncidentQuery, Query()], sink: SinkDep) -> Response:
    """Latest start first. `since` and `until` select those that overlap the interval."""
    found = matching_incidents(sink, query, read_cursor(query.cursor, tuple[float, str]), query.limit + 1)
    return page(found, query.limit, incident_key, incident_view)


@router.get("/incidents/{id}", responses=returns(shapes.FullIncident) | _MOVED)
def get_incident(id: str, sink: SinkDep) -> Response:
    """An incident, with each node's own verdict, its course and its comments."""
    with sink.database.read() as reader:
        incident = _living(reader, id)
        if incident.id != id:
            # A late report can undo a merge, so a browser must not remember this.
            return Response(status_code=308, headers={"Location": incident.id, "Cache-Control": "no-store"})
        spans = sorted(stored.spans_of(reader, [id]), key=span_order)
        comments = stored.comments_on(reader, id) if incident.comment_count else []
    details = (
        [member_view(span) for span in spans[:MAX_MEMBERS]],
        [shapes.CoursePoint(moment(time), nodes) for time, nodes in course(spans)],
        [comment_view(comment) for comment in comments],
    )
    return answer(shapes.FullIncident(*astuple(incident_view(incident)), *details))  # type: ignore[call-arg]


@router.patch("/incidents/{id}", responses=returns(shapes.Incident))
def change_incident(id: str, body: IncidentChange, sink: SinkDep) -> Response:
    """Acknowledge or dismiss it. Dismissing a fault takes its node off the maintenance list."""
    with sink.database.write() as writer:
        incident = _living(writer, id)
        set_status(writer, incident, body.status)
    return answer(incident_view(incident))


@router.post("/incidents/{id}/comments", status_code=201, responses=returns(shapes.Comment, 201))
def comment_on_incident(id: str, body: NewComment, sink: SinkDep) -> Response:
    """Add a comment."""
    with sink.database.write() as writer:
        comment = add_comment(writer, _living(writer, id), body.author, body.text)
    return answer(comment_view(comment), 201)


@router.post("/incidents/{id}/accept", responses=returns(shapes.Incident))
def accept_incident(id: str, sink: SinkDep) -> Response:
    """Accept the new level of each series that is still affected. It closes when their gateways report back."""
    with sink.database.write() as writer:
        incident = _living(writer, id)
        spans = [span for span in stored.spans_of(writer, [incident.id]) if span.end is None and span.channel]
        if not spans:
            raise ConflictError("the incident has no series that is still affected")
        accept_levels(writer, [(span.node, span.channel) for span in spans])
        if incident.status == "new":
            set_status(writer, incident, "acknowledged")
    return answer(incident_view(incident))


@router.get("/incidents/{id}/readings", responses=returns(shapes.IncidentReadings))
def get_incident_readings(
    id: str,
    sink: SinkDep,
    node: Annotated[Name | None, Query(description="By default, the most affected")] = None,
    channel: Annotated[Name | None, Query()] = None,
) -> Response:
    """One affected series around the incident, beside its neighbours and what they implied."""
    with sink.database.read() as reader:
        incident = _living(reader, id)
        members = stored.spans_of(reader, [incident.id])
        spans = [
            span for span in members if span.channel and node in (None, span.node) and channel in (None, span.channel)
        ]
        if not spans:
            raise HTTPException(404, "the incident has no such series")
        peak = incident.peak[:2] if incident.peak else None
        lead = min(
            spans,
            key=lambda span: (
                (span.node, span.channel) != peak,
                span.channel not in incident.channels[:1],
                span_order(span),
            ),
        )
        own = [span for span in spans if (span.node, span.channel) == (lead.node, lead.channel)]
        start, finish = min(span.start for span in own), max(span.finish for span in own)
        margin = max(MARGIN * lead.period, 0.0 if finish >= FOREVER else (finish - start) / 2)
        since = start - max(margin, DRIFT_LEAD if lead.lane == "drift" else 0.0)

        def series_of(name: str) -> shapes.Series:
            points = series_points(reader, name, lead.channel, since, finish + margin, CHART_POINTS)
            return series_view(name, lead.channel, points)

        reports = sorted(series_reports(reader, lead.node, lead.channel, start, finish, limit=50), key=report_order)
        witnesses = [
            shapes.Testimony(name, value, moment(each.time)) for each in reports for name, value in each.witnesses
        ]
        names = [name for name, _ in Counter(witness.node for witness in witnesses).most_common()]
        names += [*sink.grouper.nearby(reader, lead.node), *incident.nodes]
        others = [name for name in dict.fromkeys(names) if name != lead.node][:NEIGHBOURS]
        neighbours = [series for series in map(series_of, others) if series.time]
        return answer(shapes.IncidentReadings(series_of(lead.node), neighbours, witnesses))
