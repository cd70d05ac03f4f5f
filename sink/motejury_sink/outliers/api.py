"""The methods over stored data, as REST routes."""

import threading
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from msgspec import Meta, Struct
from pydantic import ConfigDict, Field, WithJsonSchema, create_model

from motejury_node.errors import UserError
from motejury_sink.api import shapes
from motejury_sink.api.parameters import Moment, Name, Paging, SinkDep
from motejury_sink.api.responses import answer, returns
from motejury_sink.api.views import moment
from motejury_sink.outliers.catalogue import METHODS, PARAMETERS, Parameter, Setting, method_named
from motejury_sink.outliers.stored.job import Job, run_in_child
from motejury_sink.service import Sink
from motejury_sink.store.nodes import node_places
from motejury_sink.store.series import stored_digests

MAX_DIGESTS = 100_000
MAX_CHANNELS = 16
MAX_NODES = 200
MAX_JOBS = 2

router = APIRouter(tags=["outliers"])
_free_slots = threading.BoundedSemaphore(MAX_JOBS)


class _DataQuery(Paging):
    # A misspelt parameter would otherwise give the default's answer without a word.
    model_config = ConfigDict(extra="forbid")

    method: Annotated[str, WithJsonSchema({"type": "string", "enum": list(METHODS)})]
    channel: list[Name] = Field(
        min_length=1, max_length=MAX_CHANNELS, description="Repeat it for several", examples=[["temperature"]]
    )
    node: list[Name] = Field([], max_length=MAX_NODES, description="Repeat it for several; by default all")
    since: Moment | None = None
    until: Moment | None = None
    interval: float | None = Field(
        None, ge=0.001, le=1e12, description="Seconds in a row; by default the usual time between digests"
    )
    by_node: bool = Field(False, description="Judge each node against its own rows only")
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$", description="The last page's `next`")


def _field(parameter: Parameter) -> Any:
    bounds: dict[str, Any] = {}
    if parameter.kind is not bool:
        bounds = {"ge": parameter.kind(parameter.low), "le": parameter.kind(parameter.high)}
    return parameter.kind | None, Field(None, description=parameter.meaning.capitalize(), **bounds)


if TYPE_CHECKING:
    OutlierQuery = _DataQuery
else:
    OutlierQuery = create_model("OutlierQuery", __base__=_DataQuery, **{n: _field(p) for n, p in PARAMETERS.items()})


class OutlierMethod(Struct):
    name: Annotated[str, Meta(examples=["lof"])]
    summary: str
    needs_positions: bool
    defaults: Annotated[dict[str, Setting], Meta(description="Its parameters; null is chosen from the data")]


class Outlier(Struct):
    """A node's mean of each channel from `time` to `end`."""

    node: shapes.NodeId
    time: shapes.Time
    end: shapes.Time
    values: Annotated[dict[str, float], Meta(examples=[{"temperature": 22.6}])]
    score: Annotated[float, Meta(description="Higher is stranger", examples=[4.2])]


class OutlierPage(shapes.Page[Outlier]):
    interval: Annotated[float, Meta(description="Seconds in a row")]
    rows: int
    judged: Annotated[int, Meta(description="Rows that had the values, position and company that the method needs")]
    outliers: Annotated[int, Meta(description="Flagged rows, on all pages")]


@router.get("/outliers/methods", responses=returns(shapes.Page[OutlierMethod]))
async def list_outlier_methods() -> Response:
    """The batch methods, with their parameters."""
    methods = [OutlierMethod(m.name, m.summary, m.needs_positions, dict(m.defaults)) for m in METHODS.values()]
    return answer(shapes.Page(methods, None))


@router.get("/outliers", responses=returns(OutlierPage))
def list_outliers(query: Annotated[OutlierQuery, Query()], sink: SinkDep) -> Response:
    """Run a batch method over the stored digests, and list the rows that it flags, highest score first.

    The spatial methods judge each interval apart. Over 100,000 digests or 60 seconds is refused with 422, and a
    third request at once with 429.
    """
    if not _free_slots.acquire(blocking=False):
        raise HTTPException(429, f"{MAX_JOBS} outlier requests are already at work", {"Retry-After": "2"})
    try:
        job = _job(query, sink)
        found = run_in_child(job)
    finally:
        _free_slots.release()
    items = [Outlier(row.node, moment(row.start), moment(row.end), row.values, row.score) for row in found.page]
    given = job.skip + len(items)
    cursor = str(given) if given < found.outliers else None
    return answer(OutlierPage(items, cursor, found.interval, found.rows, found.judged, found.outliers))


def _job(query: OutlierQuery, sink: Sink) -> Job:
    method = method_named(query.method)
    settings = method.settings({name: getattr(query, name) for name in PARAMETERS})
    if query.by_node and method.needs_positions:
        raise UserError(f"{method.name} compares nodes with each other, so it cannot judge by_node")
    channels = list(dict.fromkeys(query.channel))
    digests = stored_digests(sink.database, query.node or None, channels, query.since, query.until, MAX_DIGESTS)
    for channel in set(channels) - {digest.channel for digest in digests}:
        raise HTTPException(404, f"no readings of {channel!r} are stored for these nodes and times")
    places = node_places(sink.database) if method.needs_positions else {}
    skip = int(query.cursor or 0)
    return Job(method.name, settings, channels, digests, places, query.interval, query.by_node, skip, query.limit)
