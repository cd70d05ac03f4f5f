"""Reports, series, and readings posted for the sink to judge."""

import math
import time
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Query, Response
from msgspec.structs import astuple
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, Strict

from motejury_node.errors import UserError
from motejury_node.tables import times
from motejury_sink.api import shapes
from motejury_sink.api.nodes import known_node
from motejury_sink.api.parameters import Moment, Name, ReportFilter, ReportQuery, SinkDep
from motejury_sink.api.responses import answer, page, read_cursor, returns
from motejury_sink.api.views import moment, report_view, sample_views, series_view
from motejury_sink.service import Sink
from motejury_sink.store.incidents import survivor_of
from motejury_sink.store.reports import Headline, ReportKey, Stored, find_reports, report_by_id, report_key
from motejury_sink.store.series import series_points
from motejury_sink.store.stamps import horizon

MAX_POSTED_READINGS = 10_000
MAX_CHANNELS = 100
# Within the times that a report can hold, with years to spare for a silence that follows the last reading.
EARLIEST, LATEST = times.EARLIEST + 1e8, times.LATEST - 2e8

router = APIRouter()


class SeriesFilter(BaseModel):
    node: Name = Field(examples=["shed-4"])
    channel: Name = Field(examples=["temperature"])
    since: Moment | None = Field(None, description="Without it, the newest points")
    until: Moment | None = None


class SeriesQuery(SeriesFilter):
    points: int = Field(500, ge=1, le=10_000, description="The most points to return")


class Reading(BaseModel):
    """A null is not a reading. Without `time`, the reading is stamped on arrival."""

    model_config = ConfigDict(extra="forbid")

    node: Name = Field(examples=["shed-4"])
    time: Moment | None = None
    values: dict[Name, Annotated[FiniteFloat, Strict()] | None] = Field(
        max_length=MAX_CHANNELS, examples=[{"temperature": 7.1, "humidity": 78}]
    )


def matching_reports(sink: Sink, wanted: ReportFilter, after: ReportKey | None, limit: int) -> list[Stored[Headline]]:
    resolved = wanted.resolve(sink)
    with sink.database.read() as reader:
        incident = wanted.incident and (survivor_of(reader, wanted.incident) or wanted.incident)
        return find_reports(reader, resolved, incident, after, limit)


@router.get("/reports", tags=["reports"], responses=returns(shapes.Page[shapes.Report]))
def list_reports(query: Annotated[ReportQuery, Query()], sink: SinkDep) -> Response:
    """Newest first, as the nodes sent them."""
    found = matching_reports(sink, query, read_cursor(query.cursor, tuple[float, str, str]), query.limit + 1)
    return page(found, query.limit, report_key, report_view)


@router.get("/reports/{id}", tags=["reports"], responses=returns(shapes.FullReport))
def get_report(id: str, sink: SinkDep) -> Response:
    """A report, with the readings before it and what the neighbours showed."""
    with sink.database.read() as reader:
        stored = report_by_id(reader, id)
    if stored is None:
        raise HTTPException(404, f"there is no report {id}")
    witnesses = [shapes.Witness(*witness) for witness in stored.report.witnesses]
    details = sample_views(stored.report), witnesses, stored.report.past_limit, moment(stored.stamped)
    return answer(shapes.FullReport(*astuple(report_view(stored)), *details))  # type: ignore[call-arg]


def check_series(sink: Sink, wanted: SeriesFilter) -> None:
    channels = known_node(sink, wanted.node).channels
    if wanted.channel not in channels:
        raise HTTPException(
            404, f"{wanted.node} has no channel {wanted.channel}; it has: {', '.join(sorted(channels))}"
        )


@router.get("/series", tags=["readings"], responses=returns(shapes.Series))
def get_series(query: Annotated[SeriesQuery, Query()], sink: SinkDep) -> Response:
    """A channel's readings with their estimates: exact around each report, and digests in between."""
    check_series(sink, query)
    # What lies beyond both the present and the latest reading came from a clock that has since been set back.
    latest = max(horizon(), known_node(sink, query.node).channels[query.channel].last_seen or 0.0)
    until = latest if query.until is None else query.until
    with sink.database.read() as reader:
        points = series_points(reader, query.node, query.channel, query.since, until, query.points)
    return answer(series_view(query.node, query.channel, points))


@router.post("/readings", tags=["readings"], responses=returns(shapes.Judged))
def post_readings(body: Annotated[list[Reading], Body(max_length=MAX_POSTED_READINGS)], sink: SinkDep) -> Response:
    """Have the sink judge readings, for devices without MQTT. They are on disk when it answers."""
    now = time.time()
    readings = []
    for each in body:
        if each.time is not None and not EARLIEST <= each.time <= LATEST:
            raise UserError(f"the time of {each.node}'s reading is not between the years 1904 and 2191")
        values = {channel: value for channel, value in each.values.items() if value is not None}
        readings.append((now if each.time is None else each.time, each.node, values))
    verdicts = [
        shapes.Verdict(
            moment(each.time),
            each.node,
            each.channel,
            each.value if math.isfinite(each.value) else None,
            each.label,
            each.kind,
            each.score,
            each.estimate if math.isfinite(each.estimate) else None,
            each.flag,
            each.reason,
        )
        for each in sink.judge(readings)
    ]
    return answer(shapes.Judged(sum(len(values) for _, _, values in readings), verdicts))
