"""What a group of spans amounts to: its label, nodes, extent, peak and course."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby

from motejury_sink.incidents.spans import Span
from motejury_sink.store.incidents import Anchor, Box, Incident
from motejury_sink.store.nodes import Node

LISTED_NODES = 20
MAX_COURSE_POINTS = 200


def summarise(spans: Sequence[Span], node_named: Callable[[str], Node]) -> Incident:
    """For spans in time order. It is named after the first."""
    first = lead = spans[0]
    names, channels = [first.node], [first.channel]
    if len(spans) > 1:
        labels = {span.label for span in spans}
        label = "event" if "event" in labels else "error" if "error" in labels else "suspect"
        ranked = sorted(spans, key=_prominence(spans, label))
        lead = ranked[0]
        names = list(dict.fromkeys(span.node for span in ranked))
        channels = list(dict.fromkeys(span.channel for span in ranked))
    nodes = [node_named(name) for name in names]
    ends = [span.end for span in spans if span.end is not None]
    return Incident(
        id=first.id,
        label=lead.label,
        kind=lead.kind,
        start=first.start,
        end=max(ends) if len(ends) == len(spans) else None,
        reason=lead.reason,
        settles=max(span.finish if span.cut else span.reach for span in spans),
        nodes=tuple(names[:LISTED_NODES]),
        node_count=len(names),
        channels=tuple(channel for channel in channels if channel),
        report_count=sum(span.reports for span in spans),
        revised=any(span.revised for span in spans),
        peak=(lead.node, lead.channel, lead.peak) if lead.peak else None,
        extent=_box([(node.x, node.y) for node in nodes if node.x is not None and node.y is not None]),
        geo_extent=_box([(node.lon, node.lat) for node in nodes if node.lon is not None and node.lat is not None]),
        period=lead.period,
        anchor=Anchor(first.node, first.channel, first.lane, first.start),
    )


def _prominence(spans: Sequence[Span], label: str) -> Callable[[Span], tuple[object, ...]]:
    """Channels have different units, so the most widespread one leads, and sizes are compared within it."""
    counts = Counter(span.channel for span in spans if span.label == label)
    if label == "error":
        # A fault is best described by what it is doing now, or else by what it did for longest.
        return lambda span: (span.label != label, span.start - span.finish, -span.size)
    return lambda span: (span.label != label, -counts[span.channel], span.channel, -span.size)


def _box(points: list[tuple[float, float]]) -> Box | None:
    if not points:
        return None
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def course(spans: Sequence[Span]) -> list[tuple[float, int]]:
    """How many nodes were affected from each time on. A long course keeps its highest points, and its end."""
    steps = [(span.start, 1, span.node) for span in spans]
    steps += [(span.end, -1, span.node) for span in spans if span.end is not None]
    active: defaultdict[str, int] = defaultdict(int)
    points: list[tuple[float, int]] = []
    for time, together in groupby(sorted(steps), key=lambda step: step[0]):
        for _, change, node in together:
            active[node] += change
            if not active[node]:
                del active[node]
        if not points or points[-1][1] != len(active):
            points.append((time, len(active)))
    if len(points) <= MAX_COURSE_POINTS:
        return points
    *earlier, last = points
    stride = -(-len(earlier) // (MAX_COURSE_POINTS - 1))
    stretches = [earlier[first : first + stride] for first in range(0, len(earlier), stride)]
    return [*((stretch[0][0], max(count for _, count in stretch)) for stretch in stretches), last]


def title(incident: Incident) -> str:
    if incident.kind == "gateway":
        return (
            f"Gateway {incident.gateway} is offline"
            if incident.end is None
            else f"Gateway {incident.gateway} was offline"
        )
    where = incident.nodes[0] if incident.node_count == 1 else f"{incident.node_count} nodes"
    channels = ", ".join(incident.channels[:3]) + (" and more" if len(incident.channels) > 3 else "")
    if (incident.label, incident.kind, incident.channels) == ("error", "", ()):
        return f"New sensors refused at {where}"
    kind = "suspected drift" if (incident.label, incident.kind) == ("suspect", "drift") else incident.kind
    what = _TITLES[kind or incident.label].format(channels or "readings")
    return f"{what} at {where}"


_TITLES = {
    "event": "Event in {}",
    "suspect": "Unexplained change in {}",
    "local": "Local change in {}",
    "suspected drift": "Possible drift in {}",
    "error": "Faulty {}",
    "spike": "Spike in {}",
    "stuck": "Stuck {}",
    "offset": "Offset in {}",
    "drift": "Drift in {}",
    "noise": "Noisy {}",
    "range": "Impossible {}",
    "silent": "No {}",
    "clock": "Bad clock",
    "bridge": "Bridge down",
    "limit": "Limit passed by {}",
}
