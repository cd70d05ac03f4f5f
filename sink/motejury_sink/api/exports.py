"""Whole lists as CSV and GeoJSON, streamed a page at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from motejury_node.tables import csv_line, iso_time
from motejury_node.wire.messages import Digest
from motejury_sink.api import shapes
from motejury_sink.api.incidents import matching_incidents
from motejury_sink.api.parameters import IncidentFilter, NodeFilter, ReportFilter, SinkDep
from motejury_sink.api.reports import SeriesFilter, check_series, matching_reports
from motejury_sink.api.views import incident_view, node_view, report_view
from motejury_sink.service import Sink
from motejury_sink.store.incidents import Incident, incident_key, nodes_of
from motejury_sink.store.nodes import Node
from motejury_sink.store.reports import report_key
from motejury_sink.store.search import FOREVER
from motejury_sink.store.series import series_digests

Record = TypeVar("Record")
Key = TypeVar("Key")

PAGE = 2000
CSV, GEOJSON = "text/csv", "application/geo+json"
_NODE_COLUMNS = shapes.Node.__struct_fields__
_INCIDENT_COLUMNS = shapes.Incident.__struct_fields__[: shapes.Incident.__struct_fields__.index("peak")]
_PEAK_COLUMNS = shapes.Peak.__struct_fields__

router = APIRouter(tags=["export"], prefix="/export", default_response_class=StreamingResponse)


def _gives(media_type: str, example: object) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"example": example}}}}


_GIVES_FEATURES = _gives(GEOJSON, {"type": "FeatureCollection", "features": []})


def _pages(read: Callable[[Key | None, int], list[Record]], key: Callable[[Record], Key]) -> Iterator[list[Record]]:
    """The first page is read at once, while a failure can still be answered with a problem."""

    def rest(records: list[Record]) -> Iterator[list[Record]]:
        yield records
        while len(records) == PAGE:
            records = read(key(records[-1]), PAGE)
            yield records

    return rest(read(None, PAGE))


def _download(name: str, media_type: str, parts: Iterable[bytes]) -> StreamingResponse:
    return StreamingResponse(
        parts, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type
    )


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return iso_time(value.timestamp())
    return "; ".join(value) if isinstance(value, tuple | list) else value


def _table(
    name: str, header: Iterable[str], pages: Iterable[list[Record]], row: Callable[[Record], Iterable[object]]
) -> StreamingResponse:
    lines = ("".join([csv_line([_cell(value) for value in row(record)]) for record in records]) for records in pages)
    # Without the mark, Excel reads UTF-8 in the system's own code page.
    return _download(name, CSV, (text.encode() for text in chain(["\ufeff" + csv_line(list(header))], lines)))


def _features(
    name: str, pages: Iterable[list[Record]], feature: Callable[[Record], tuple[str, object, object]]
) -> StreamingResponse:
    def parts() -> Iterator[bytes]:
        yield b'{"type":"FeatureCollection","features":['
        for number, records in enumerate(filter(None, pages)):
            features = [
                {"type": "Feature", "id": identity, "geometry": geometry, "properties": properties}
                for identity, geometry, properties in map(feature, records)
            ]
            yield b"," * bool(number) + msgspec.json.encode(features)[1:-1]
        yield b"]}"

    return _download(name, GEOJSON, parts())


def _position(node: Node) -> list[float] | None:
    """GeoJSON is WGS 84 alone, so a place on a floor plan gives no geometry."""
    if node.lat is None or node.lon is None:
        return None
    return [node.lon - 360 if node.lon > 180 else node.lon, node.lat]


@router.get("/nodes.csv", responses=_gives(CSV, "node,name,group,x,y,...\nshed-4,Potting shed,,12,30,...\n"))
def export_nodes(wanted: Annotated[NodeFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """A table that can be edited and uploaded again."""

    def row(node: Node) -> Iterable[object]:
        return *msgspec.structs.astuple(node_view(node, sink.nodes.latest))[:-1], sorted(filter(None, node.channels))

    return _table("nodes.csv", _NODE_COLUMNS, [wanted.matching(sink)], row)


@router.get("/nodes.geojson", responses=_GIVES_FEATURES)
def export_node_points(wanted: Annotated[NodeFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """A point for each node that has a latitude and longitude."""

    def feature(node: Node) -> tuple[str, object, object]:
        position = _position(node)
        return node.node, position and {"type": "Point", "coordinates": position}, node_view(node, sink.nodes.latest)

    return _features("nodes.geojson", [wanted.matching(sink)], feature)


@router.get("/reports.csv", responses=_gives(CSV, "id,time,node,channel,label,...\n"))
def export_reports(wanted: Annotated[ReportFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """Newest first."""
    pages = _pages(lambda after, limit: matching_reports(sink, wanted, after, limit), report_key)
    return _table(
        "reports.csv", shapes.Report.__struct_fields__, pages, lambda each: msgspec.structs.astuple(report_view(each))
    )


def _incident_pages(sink: Sink, wanted: IncidentFilter) -> Iterator[list[Incident]]:
    """With all of each incident's nodes."""

    def read(after: tuple[float, str] | None, limit: int) -> list[Incident]:
        incidents = matching_incidents(sink, wanted, after, limit)
        with sink.database.read() as reader:
            for incident in incidents:
                if incident.node_count > len(incident.nodes):
                    incident.nodes = tuple(dict.fromkeys([*incident.nodes, *nodes_of(reader, incident.id)]))
        return incidents

    return _pages(read, incident_key)


@router.get("/incidents.csv", responses=_gives(CSV, "id,label,kind,title,reason,start,end,...\n"))
def export_incidents(wanted: Annotated[IncidentFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """Latest start first."""

    def row(incident: Incident) -> Iterable[object]:
        view = incident_view(incident)
        peak = msgspec.structs.astuple(view.peak) if view.peak else [None] * len(_PEAK_COLUMNS)
        return *msgspec.structs.astuple(view)[: len(_INCIDENT_COLUMNS)], *peak

    header = *_INCIDENT_COLUMNS, *(f"peak_{column}" for column in _PEAK_COLUMNS)
    return _table("incidents.csv", header, _incident_pages(sink, wanted), row)


@router.get("/incidents.geojson", responses=_GIVES_FEATURES)
def export_incident_points(wanted: Annotated[IncidentFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """Each incident as the points of its nodes."""
    positions = {name: _position(node) for name, node in sink.nodes.current().items()}

    def feature(incident: Incident) -> tuple[str, object, object]:
        points = list(filter(None, map(positions.get, incident.nodes)))
        return incident.id, {"type": "MultiPoint", "coordinates": points} if points else None, incident_view(incident)

    return _features("incidents.geojson", _incident_pages(sink, wanted), feature)


@router.get("/series.csv", responses=_gives(CSV, "node,channel,start,end,count,least,mean,greatest,estimate\n"))
def export_series(wanted: Annotated[SeriesFilter, Query()], sink: SinkDep) -> StreamingResponse:
    """A channel's digests, newest first."""
    check_series(sink, wanted)
    since, until = -FOREVER if wanted.since is None else wanted.since, FOREVER if wanted.until is None else wanted.until

    def read(before: float | None, limit: int) -> list[Digest]:
        latest = until if before is None else math.nextafter(before, -math.inf)
        with sink.database.read() as reader:
            return series_digests(reader, wanted.node, wanted.channel, since, latest, limit)[::-1]

    def row(digest: Digest) -> Iterable[object]:
        node, channel, start, end, *figures = msgspec.structs.astuple(digest)
        return node, channel, iso_time(start), iso_time(end), *figures

    return _table("series.csv", Digest.__struct_fields__, _pages(read, lambda digest: digest.start), row)
