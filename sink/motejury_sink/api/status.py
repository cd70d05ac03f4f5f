"""The network at a glance, and the sink's own health."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from motejury_sink.api import shapes
from motejury_sink.api.parameters import Paging, SinkDep
from motejury_sink.api.responses import answer, page, read_cursor, returns
from motejury_sink.api.views import moment
from motejury_sink.incidents.summary import title
from motejury_sink.operations import EMPTY_DIRECTORY
from motejury_sink.service import Sink
from motejury_sink.store.database import DatabaseError
from motejury_sink.store.gateways import KnownGateway, all_gateways
from motejury_sink.store.incident_search import IncidentSearch
from motejury_sink.store.incidents import count_open, nodes_of
from motejury_sink.store.nodes import STATES
from motejury_sink.store.search import Filter

MAP_COLUMNS = ("node", "name", "state", "kind", "x", "y", "lat", "lon", "group", "muted")
MAPPED_EVENTS = 50
HEALTH_SECONDS = 3.0
_COUNTERS = {
    "messages": "MQTT messages received",
    "malformed_messages": "MQTT messages ignored as malformed",
    "dropped_messages": "MQTT messages left for their gateway to resend, because the sink was too far behind",
    "reports": "Reports stored from gateways",
    "repeated_reports": "Reports that were stored already",
    "digests": "Digests received",
    "posted_values": "Values posted over HTTP",
    "alerts": "Alerts delivered",
    "alert_failures": "Attempts to deliver an alert that failed",
}
_map_row = attrgetter(*MAP_COLUMNS)

router = APIRouter(tags=["network"])
root_router = APIRouter(tags=["sink"])


@router.get("/overview", responses=returns(shapes.Overview))
def get_overview(sink: SinkDep) -> Response:
    """Every node's place and state in compact rows, the open events, and counts: all that a map needs."""
    with sink.database.read() as reader:
        ledger = reader.read_ledger()
        open_incidents = count_open(reader)
        gateways = all_gateways(reader)
        events = [
            shapes.OpenEvent(
                event.id,
                title(event),
                moment(event.start),
                list(event.nodes) if len(event.nodes) == event.node_count else nodes_of(reader, event.id),
            )
            for event in IncidentSearch(reader, Filter(label="event"), MAPPED_EVENTS, is_open=True).run()
            if event.status != "dismissed"
        ]
    nodes = [node for node in sink.nodes.current().values() if not node.retired]
    counts = {
        "nodes": len(nodes),
        **dict.fromkeys(STATES, 0),
        **Counter([node.state for node in nodes]),
        "maintenance": len([node for node in nodes if node.urgency]),
        "open_incidents": sum(open_incidents.values()),
        **{f"open_{label}s": count for label, count in open_incidents.items()},
        "gateways": len(gateways),
        "gateways_offline": sum(
            gateway.state == "offline" or gateway.gateway in ledger.outages for gateway in gateways
        ),
        "gateways_online": sum(gateway.state == "online" for gateway in gateways),
    }
    latest = moment(sink.nodes.latest)
    return answer(shapes.Overview(ledger.revision, counts, MAP_COLUMNS, list(map(_map_row, nodes)), events, latest))


@router.get("/gateways", responses=returns(shapes.Page[shapes.Gateway]))
def list_gateways(query: Annotated[Paging, Query()], sink: SinkDep) -> Response:
    """In order of name."""
    revision = sink.directory().revision
    after = read_cursor(query.cursor, str) or ""

    def view(each: KnownGateway) -> shapes.Gateway:
        is_current = (each.directory_revision or EMPTY_DIRECTORY) == revision
        outage = each.outage if each.gateway in outages else None
        return shapes.Gateway(each.gateway, each.state, moment(each.since), each.counters, is_current, outage)

    with sink.database.read() as reader:
        outages = reader.read_ledger().outages
        gateways = [each for each in all_gateways(reader) if each.gateway > after]
    return page(gateways, query.limit, lambda each: each.gateway, view)


@root_router.get("/healthz", responses=returns(shapes.Health) | returns(shapes.Health, 503))
async def get_health(sink: SinkDep) -> Response:
    """200 while the database can be read and written, and the sink is subscribed at its broker. Needs no token."""
    backlog = await _backlog_if_well(sink)
    is_well = backlog is not None and sink.is_connected is not False
    health = shapes.Health("ok" if is_well else "failing", backlog is not None, sink.is_connected, backlog)
    return answer(health, 200 if is_well else 503)


async def _backlog_if_well(sink: Sink) -> int | None:
    """A thread that hangs cannot be cancelled, so it is left behind."""
    done, _ = await asyncio.wait([asyncio.create_task(run_in_threadpool(_backlog, sink))], timeout=HEALTH_SECONDS)
    return done.pop().result() if done else None


def _backlog(sink: Sink) -> int | None:
    if not sink.health.is_well():
        return None
    try:
        ledger = sink.ledger()
    except DatabaseError:
        return None
    return ledger.reported - ledger.grouped


class _Metrics:
    def __init__(self, sink: Sink, backlog: int | None) -> None:
        self._sink, self._backlog = sink, backlog

    def collect(self) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        def gauge(name: str, meaning: str, label: str, counts: dict[str, int]) -> GaugeMetricFamily:
            family = GaugeMetricFamily(f"motejury_{name}", meaning, labels=[label])
            for value, count in counts.items():
                family.add_metric([value], count)
            return family

        sink, backlog = self._sink, self._backlog
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"motejury_{name}", f"{meaning}, by this process", sink.counts[name])
        parts = {"broker": int(bool(sink.is_connected)), "database": int(backlog is not None)}
        yield gauge("connected", "Whether the sink reaches each of its parts", "to", parts)
        if backlog is None:
            return
        nodes = [node for node in sink.nodes.current().values() if not node.retired]
        with sink.database.read() as reader:
            incidents = count_open(reader)
            known = {gateway.gateway: gateway.state for gateway in all_gateways(reader)}
            gateways, outages = Counter(known.values()), len(known.keys() & reader.read_ledger().outages)
            alerts = reader.value("SELECT count(*) FROM alerts")
        yield gauge(
            "nodes", "Nodes by state", "state", dict.fromkeys(STATES, 0) | Counter(node.state for node in nodes)
        )
        yield gauge("open_incidents", "Open incidents that are not dismissed", "label", incidents)
        yield gauge("gateways", "Gateways by state", "state", {"online": 0, "offline": 0, "stopped": 0} | gateways)
        yield GaugeMetricFamily("motejury_gateway_outages", "Gateways whose outage is open", outages)
        yield GaugeMetricFamily(
            "motejury_maintenance_nodes", "Nodes that need a visit", sum(node.urgency > 0 for node in nodes)
        )
        yield GaugeMetricFamily("motejury_grouping_backlog", "At most this many reports await their incident", backlog)
        yield GaugeMetricFamily("motejury_waiting_alerts", "Alerts not yet delivered", alerts)


@root_router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {"example": "motejury_reports_total 5120.0\n"}}}},
)
async def get_metrics(sink: SinkDep) -> Response:
    """For Prometheus."""
    from prometheus_client import generate_latest

    text = await run_in_threadpool(generate_latest, _Metrics(sink, await _backlog_if_well(sink)))
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")
