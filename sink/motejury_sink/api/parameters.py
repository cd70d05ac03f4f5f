"""Parameters that several routes share."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, TypeAdapter, WithJsonSchema

from motejury_node.limits import MAX_NAME_BYTES
from motejury_node.wire.messages import Kind, Label
from motejury_sink.service import Sink
from motejury_sink.store.incidents import Box, Status
from motejury_sink.store.nodes import Node
from motejury_sink.store.search import Filter

MAX_LIMIT = 10_000
# A channel that no more nodes have is found sooner through those nodes than by walking back in time.
FEW_NODES = 200
_datetime = TypeAdapter(datetime)


async def _sink(request: Request) -> Sink:
    sink: Sink = request.app.state.sink
    return sink


def _seconds(given: object) -> float:
    if isinstance(given, str) and given[-6:-5] == " " and "T" in given:
        given = given.replace(" ", "+")  # An offset's plus sign, left unescaped in a query.
    try:
        when = _datetime.validate_python(given)
    except ValueError:
        raise ValueError("give a time such as 2026-03-04T09:15:00Z, or Unix seconds") from None
    return (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()


def _box(text: str) -> Box:
    try:
        left, bottom, right, top = map(float, text.split(","))
    except ValueError:
        left = bottom = right = top = math.nan
    if not all(map(math.isfinite, (left, bottom, right, top))):
        raise ValueError("give four numbers, such as 0,0,40,30")
    return left, bottom, right, top


def _checked_box(text: str) -> str:
    _box(text)
    return text


SinkDep = Annotated[Sink, Depends(_sink)]
Moment = Annotated[
    float,
    PlainValidator(_seconds),
    WithJsonSchema({"type": "string", "format": "date-time", "examples": ["2026-03-04T09:15:00Z"]}),
]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_BYTES)]
BoxText = Annotated[
    str, AfterValidator(_checked_box), WithJsonSchema({"type": "string", "pattern": r"^-?[0-9.]+(,-?[0-9.]+){3}$"})
]


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MAX_LIMIT, description="The most items on a page")
    cursor: str | None = Field(None, max_length=4000, description="The last page's `next`")


class Area(BaseModel):
    bbox: BoxText | None = Field(None, description="min x, min y, max x, max y in metres", examples=["0,0,40,30"])
    geo_bbox: BoxText | None = Field(None, description="West, south, east, north", examples=["9.3,52.1,9.5,52.2"])

    def inside(self, nodes: Iterable[Node]) -> Iterable[Node]:
        if self.bbox:
            left, bottom, right, top = _box(self.bbox)
            nodes = [
                node
                for node in nodes
                if node.x is not None and node.y is not None and left <= node.x <= right and bottom <= node.y <= top
            ]
        if self.geo_bbox:
            west, south, east, north = _box(self.geo_bbox)
            # Counting east from the western edge also serves a box across the date line.
            width = east - west if east >= west else (east - west) % 360
            nodes = [
                node
                for node in nodes
                if node.lat is not None and node.lon is not None
                if south <= node.lat <= north and (node.lon - west) % 360 <= width
            ]
        return nodes


class NodeFilter(Area):
    state: Label | Literal["unknown"] | None = None
    group: Name | None = None
    gateway: Name | None = None
    retired: bool | None = None
    search: str | None = Field(
        None, max_length=MAX_NAME_BYTES, description="Part of the id or name, in any letter case"
    )

    def matching(self, sink: Sink) -> list[Node]:
        nodes = self.inside(sink.nodes.current().values())
        for field in ("state", "group", "gateway", "retired"):
            if (wanted := getattr(self, field)) is not None:
                nodes = [node for node in nodes if getattr(node, field) == wanted]
        if part := (self.search or "").casefold():
            nodes = [node for node in nodes if part in node.node.casefold() or part in (node.name or "").casefold()]
        return list(nodes)


class _HistoryFilter(Area):
    since: Moment | None = None
    until: Moment | None = None
    node: Name | None = Field(None, examples=["shed-4"])
    channel: Name | None = Field(None, examples=["temperature"])
    label: Label | None = None
    kind: Kind | Literal["gateway"] | None = None

    def resolve(self, sink: Sink) -> Filter:
        """An area or a rare channel comes down to a list of nodes."""
        names = None if self.node is None else [self.node]
        if self.bbox or self.geo_bbox or (self.channel and not names):
            known = sink.nodes.current()
            nodes = self.inside(known.values() if names is None else [known[name] for name in names if name in known])
            found = (node.node for node in nodes if self.channel is None or self.channel in node.channels)
            if self.bbox or self.geo_bbox:
                names = list(found)
            elif len(few := list(islice(found, FEW_NODES + 1))) <= FEW_NODES:
                names = few
        return Filter(self.since, self.until, names, self.channel, self.label, self.kind)


class ReportFilter(_HistoryFilter):
    incident: Name | None = None


class IncidentFilter(_HistoryFilter):
    open: bool | None = None
    status: Status | None = None


class NodeQuery(Paging, NodeFilter):
    pass


class ReportQuery(Paging, ReportFilter):
    pass


class IncidentQuery(Paging, IncidentFilter):
    pass
