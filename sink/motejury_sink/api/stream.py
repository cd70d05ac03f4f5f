"""Server-sent events. An event's id is its row's revision, so any sink on the database can resume from it."""

from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from motejury_sink.api import shapes
from motejury_sink.api.parameters import SinkDep
from motejury_sink.api.views import incident_view, node_view, report_view
from motejury_sink.service import Sink
from motejury_sink.store.database import DatabaseError, Reader
from motejury_sink.store.incidents import incidents_after, merges_after
from motejury_sink.store.nodes import nodes_after
from motejury_sink.store.reports import Headline, Stored, reports_after

MAX_STREAMS = 200
EVENTS_A_READ = 500
POLL_SECONDS = 0.25
POLLS_A_HEARTBEAT = 60

TYPES = ("report", "incident", "merge", "node")
_TYPE = f"({'|'.join(TYPES)})"
_EXAMPLE = 'id: 4121\nevent: merge\ndata: {"id":"5f1c0a7be2d94c3a8f102a6e","into":"91d44c3a8f102a6e4d9b7c31"}\n\n'

router = APIRouter(tags=["network"])


def _changes(sink: Sink, reader: Reader, name: str, after: int) -> list[tuple[int, object]]:
    page = after, EVENTS_A_READ
    if name == "report":
        return [(each.revision, report_view(each)) for each in reports_after(reader, Stored[Headline], *page)]
    if name == "incident":
        return [(each.revision, incident_view(each)) for each in incidents_after(reader, *page)]
    if name == "merge":
        return [(revision, shapes.Merge(gone, into)) for revision, gone, into in merges_after(reader, *page)]
    sink.nodes.current()
    return [(each.revision, node_view(each, sink.nodes.latest)) for each in nodes_after(reader, *page)]


def _read(sink: Sink, after: int, types: list[str]) -> tuple[bytes, int, bool]:
    """The next events, the revision that they reach, and whether more are waiting."""
    with sink.database.read() as reader:
        reached = latest = reader.read_ledger().revision
        if latest <= after:
            return b"", after, False
        events = []
        for name in types:
            found = [(revision, name, content) for revision, content in _changes(sink, reader, name, after)]
            if len(found) == EVENTS_A_READ:
                reached = min(reached, found[-1][0])
            events += found
    text = b"".join(
        b"id: %d\nevent: %s\ndata: %s\n\n" % (revision, name.encode(), msgspec.json.encode(content))
        for revision, name, content in sorted(events, key=lambda event: event[0])
        if revision <= reached
    )
    return text, reached, reached < latest


async def _events(sink: Sink, after: int, types: list[str]) -> AsyncIterator[bytes]:
    sink.counts["streams"] += 1
    try:
        # With an id from the start, a browser resumes from here even if no event came before the break.
        yield b"retry: 1000\nid: %d\n\n" % after
        quiet, has_more = 0, True
        while await sink.pause(0 if has_more else POLL_SECONDS):
            text, after, has_more = await run_in_threadpool(_read, sink, after, types)
            quiet = 0 if text else quiet + 1
            if quiet % POLLS_A_HEARTBEAT == 0:
                yield text or b":\n\n"
    except DatabaseError:
        return
    finally:
        sink.counts["streams"] -= 1


@router.get(
    "/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"example": _EXAMPLE}}}},
)
def stream(
    sink: SinkDep,
    after: Annotated[int | None, Query(ge=0, description="A revision to start after. By default, now")] = None,
    types: Annotated[str, Query(pattern=f"^{_TYPE}(,{_TYPE})*$", max_length=100)] = ",".join(TYPES),
    last_event_id: Annotated[int | None, Header(ge=0, description="Takes the place of `after`")] = None,
) -> StreamingResponse:
    """Reports, incidents, merges and nodes as they change. What changed twice in a break comes once, as it is now."""
    if sink.counts["streams"] >= MAX_STREAMS:
        raise HTTPException(429, f"the sink already serves {MAX_STREAMS} streams, which is its limit")
    latest = sink.ledger().revision
    start = min(next(each for each in (last_event_id, after, latest) if each is not None), latest)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    events = _events(sink, start, sorted(set(types.split(","))))
    return StreamingResponse(events, headers=headers, media_type="text/event-stream")
