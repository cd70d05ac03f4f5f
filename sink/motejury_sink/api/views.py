"""Stored records as the API shows them."""

from datetime import UTC, datetime
from typing import overload

from motejury_node.wire.messages import Report
from motejury_sink.api import shapes
from motejury_sink.incidents.spans import Span
from motejury_sink.incidents.summary import title
from motejury_sink.store.incidents import Comment, Incident
from motejury_sink.store.nodes import WORTH_A_LOOK, ChannelState, Node
from motejury_sink.store.reports import Headline, Stored
from motejury_sink.store.series import Point

_ADVICE = {
    "silent": "Check its battery and its radio link.",
    "bridge": "Check the bridge: none of its sensors can be heard.",
    "range": "Check its wiring, or replace it: it reports impossible values.",
    "stuck": "Restart it or replace it: its reading no longer moves.",
    "offset": "Recalibrate it, or accept its new level if it was moved.",
    "drift": "Clean it and recalibrate it.",
    "noise": "Check its contacts and its power supply.",
    "clock": "Set its clock.",
}


@overload
def moment(seconds: float) -> datetime: ...
@overload
def moment(seconds: float | None) -> datetime | None: ...
def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def _advice(node: Node) -> str:
    if not node.urgency:
        return ""
    if node.state == "unknown":
        if node.is_cut_off:
            return f"Check its gateway, {node.gateway}: nothing is known of the node while that is away."
        return "Check that it works: it has not been heard since it was brought back."
    if node.urgency == WORTH_A_LOOK:
        return "Check its contacts and its power supply: it keeps failing briefly."
    return _ADVICE.get(node.kind, "")


def _channel_view(node: Node, name: str, channel: ChannelState) -> shapes.Channel:
    label, kind, since = node.verdict_on(channel)
    reason = channel.reason if label == channel.label else ""
    last_seen = moment(channel.last_seen)
    return shapes.Channel(
        name, label, kind, moment(since), channel.value, channel.estimate, reason, last_seen, channel.incident
    )


def node_view(node: Node, latest: float | None) -> shapes.Node:
    return shapes.Node(
        node.node,
        node.name,
        node.group,
        node.x,
        node.y,
        node.lat,
        node.lon,
        node.elevation,
        node.muted,
        node.retired,
        node.gateway,
        node.state,
        node.kind,
        moment(node.since),
        moment(node.last_seen),
        node.health(latest),
        node.faults,
        node.urgency,
        _advice(node),
        [_channel_view(node, name, channel) for name, channel in sorted(node.channels.items())],
    )


def report_view(stored: Stored[Headline] | Stored[Report]) -> shapes.Report:
    report = stored.report
    return shapes.Report(
        stored.id,
        moment(report.time),
        report.node,
        report.channel,
        report.label,
        report.kind,
        report.value,
        report.estimate,
        report.score,
        report.reason,
        stored.gateway,
    )


def sample_views(report: Report) -> list[shapes.Sample]:
    return [
        shapes.Sample(moment(sample.time), sample.value, sample.value if sample.estimate is None else sample.estimate)
        for sample in report.samples
    ]


def incident_view(incident: Incident) -> shapes.Incident:
    peak = None
    if incident.peak:
        node, channel, reading = incident.peak
        peak = shapes.Peak(moment(reading.time), node, channel, reading.value, reading.estimate, reading.change)
    return shapes.Incident(
        incident.id,
        incident.label,
        incident.kind,
        title(incident),
        incident.reason,
        moment(incident.start),
        moment(incident.end),
        incident.end is None,
        incident.status,
        incident.nodes,
        incident.node_count,
        incident.channels,
        incident.gateway,
        incident.report_count,
        incident.comment_count,
        incident.revised,
        peak,
        shapes.Extent(*incident.extent) if incident.extent else None,
        shapes.Extent(*incident.geo_extent) if incident.geo_extent else None,
    )


def member_view(span: Span) -> shapes.Member:
    return shapes.Member(
        span.node, span.channel, span.label, span.kind, moment(span.start), moment(span.end), span.revised, span.reason
    )


def comment_view(comment: Comment) -> shapes.Comment:
    return shapes.Comment(comment.id, moment(comment.time), comment.author, comment.text)


def series_view(node: str, channel: str, points: list[Point]) -> shapes.Series:
    times, *columns = [list(column) for column in zip(*points, strict=True)] or [[] for _ in Point._fields]
    return shapes.Series(node, channel, [moment(time) for time in times], *columns)
