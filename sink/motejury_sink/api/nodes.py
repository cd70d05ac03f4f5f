"""Nodes: their state, the maintenance list, and what operators set."""

from bisect import bisect_right
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from motejury_node.limits import MAX_NAME_BYTES
from motejury_node.tables import read_node_table
from motejury_sink.api import shapes
from motejury_sink.api.parameters import Name, NodeQuery, Paging, SinkDep
from motejury_sink.api.responses import answer, page, read_cursor, returns
from motejury_sink.api.views import node_view
from motejury_sink.operations import ConflictError, accept_levels, edit_nodes
from motejury_sink.service import Sink
from motejury_sink.store.nodes import Node, maintenance_key

router = APIRouter(tags=["nodes"])

NodeInPath = Annotated[str, Path(min_length=1, max_length=MAX_NAME_BYTES, examples=["shed-4"])]
Metres = Annotated[float, Field(ge=-1e9, le=1e9)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_BYTES)]
_TABLE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "text/csv": {"schema": {"type": "string"}, "example": "node,x,y,name\nshed-4,12,30,Potting shed\n"}
        },
    }
}


class NodeChange(BaseModel):
    """Only the fields that are given change, and null clears one."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"name": "Potting shed", "x": 12, "y": 30}]}
    )

    name: Words | None = None
    group: Words | None = None
    x: Metres | None = None
    y: Metres | None = None
    lat: Annotated[float, Field(ge=-90, le=90)] | None = None
    lon: Annotated[float, Field(ge=-180, le=360)] | None = None
    elevation: Metres | None = None
    muted: bool = False
    retired: bool = False


class Acceptance(BaseModel):
    model_config = ConfigDict(extra="forbid")

    channel: Name | None = Field(None, description="Without it, every channel", examples=["temperature"])


def known_node(sink: Sink, name: str) -> Node:
    node = sink.nodes.current().get(name)
    if node is None:
        raise HTTPException(404, f"there is no node {name}")
    return node


@router.get("/nodes", responses=returns(shapes.Page[shapes.Node]))
def list_nodes(query: Annotated[NodeQuery, Query()], sink: SinkDep) -> Response:
    """In order of id."""
    nodes = query.matching(sink)
    first = bisect_right(nodes, read_cursor(query.cursor, str) or "", key=lambda node: node.node)
    return page(
        nodes[first : first + query.limit + 1],
        query.limit,
        lambda node: node.node,
        partial(node_view, latest=sink.nodes.latest),
    )


@router.get("/maintenance", responses=returns(shapes.Page[shapes.Node]))
def list_maintenance(query: Annotated[Paging, Query()], sink: SinkDep) -> Response:
    """The nodes that need a visit: the most urgent first, and among those, the longest broken."""
    nodes = sorted([node for node in sink.nodes.current().values() if node.urgency], key=maintenance_key)
    after = read_cursor(query.cursor, tuple[int, float, str])
    first = bisect_right(nodes, after, key=maintenance_key) if after else 0
    return page(
        nodes[first : first + query.limit + 1],
        query.limit,
        maintenance_key,
        partial(node_view, latest=sink.nodes.latest),
    )


@router.post("/nodes", responses=returns(shapes.Changed), openapi_extra=_TABLE_BODY)
async def upload_nodes(request: Request, sink: SinkDep) -> Response:
    """Change many nodes from a table (CSV, Excel or JSON), wholly or not at all. Only its columns change."""
    return answer(await run_in_threadpool(_apply_table, sink, await request.body()))


def _apply_table(sink: Sink, content: bytes) -> shapes.Changed:
    table = read_node_table(content, "the table")
    fields = [column for column in table.columns if column in NodeChange.model_fields]
    edits = {entry.node: {field: getattr(entry, field) for field in fields} for entry in table.entries}
    with sink.database.write() as writer:
        changed = edit_nodes(writer, edits)
    return shapes.Changed(changed, list(table.notes))


@router.post("/nodes/{node:path}/accept", responses=returns(shapes.Node))
def accept_level(node: NodeInPath, sink: SinkDep, body: Acceptance | None = None) -> Response:
    """Take the sensor's present level for the right one, as after moving or replacing it."""
    known = [channel for channel in known_node(sink, node).channels if channel]
    channels = [channel for channel in known if body is None or body.channel in (None, channel)]
    if not channels:
        raise ConflictError(f"{node} has no such channel; it has: {', '.join(known) or 'none yet'}")
    with sink.database.write() as writer:
        accept_levels(writer, [(node, channel) for channel in channels])
    return answer(node_view(known_node(sink, node), sink.nodes.latest))


@router.get("/nodes/{node:path}", responses=returns(shapes.Node))
def get_node(node: NodeInPath, sink: SinkDep) -> Response:
    """One node, with the state of each channel."""
    return answer(node_view(known_node(sink, node), sink.nodes.latest))


@router.patch("/nodes/{node:path}", responses=returns(shapes.Node))
def change_node(node: NodeInPath, body: NodeChange, sink: SinkDep) -> Response:
    """Name, place, group, mute or retire a node. It need not have been heard yet."""
    with sink.database.write() as writer:
        edit_nodes(writer, {node: body.model_dump(exclude_unset=True)})
    if "retired" in body.model_fields_set:
        sink.grouper.step()
    return answer(node_view(known_node(sink, node), sink.nodes.latest))
