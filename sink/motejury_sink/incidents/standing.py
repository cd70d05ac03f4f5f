"""How reports and incidents bear on a node's state and its record of faults."""

from collections.abc import Iterable, Mapping

from motejury_node.wire.messages import Report
from motejury_sink.incidents.spans import Span
from motejury_sink.store.incidents import Incident
from motejury_sink.store.nodes import RECURRING_COUNT, Node, NodeChanges


def note_report(node: Node, reports: list[Report], gateway: str) -> None:
    """`reports` are in order, and end with their series' latest."""
    latest = reports[-1]
    channel = node.channel(latest.channel)
    channel.label, channel.kind, channel.reason = latest.label, latest.kind, latest.reason
    channel.reported = latest.time
    if latest.label in ("normal", "unchecked"):
        channel.release()
    for report in reports:
        if report.value is not None:
            node.see(report.channel, report.time, report.time, report.value, report.estimate, gateway)
    node.gateway = node.gateway or gateway


def note_spans(
    nodes: NodeChanges, withdrawn: list[Span], added: list[Span], spans: list[Span], incidents: Mapping[str, Incident]
) -> None:
    for span in filter(_is_fault, withdrawn):
        node = nodes[span.node]
        node.faults -= 1
        node.faulty_seconds -= _duration(span)
        node.recent_faults = tuple(start for start in node.recent_faults if start != span.start)
    for span in filter(_is_fault, added):
        node = nodes[span.node]
        node.faults += 1
        node.faulty_seconds += _duration(span)
        node.recent_faults = tuple(sorted({*node.recent_faults, span.start})[-RECURRING_COUNT:])
        node.period = span.period or node.period
    note_open_spans(nodes, spans, incidents)


def note_open_spans(nodes: NodeChanges, spans: Iterable[Span], incidents: Mapping[str, Incident]) -> None:
    for span in spans:
        channel = nodes[span.node].channel(span.channel)
        # A passed limit can be open beside a fault, and dismissing it must not excuse that.
        if span.end is None and span.label == channel.label:
            channel.incident, channel.incident_since = span.incident, span.start
            channel.excused = span.revised or incidents[span.incident].status == "dismissed"
        elif span.cut:
            channel.release()


def _is_fault(span: Span) -> bool:
    return span.label == "error" and not span.revised


def _duration(span: Span) -> float:
    return 0.0 if span.end is None else span.end - span.start
