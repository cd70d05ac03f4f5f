"""Grouping spans into incidents: a pure function of the spans, so the order of arrival cannot matter."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from motejury_sink.incidents.spans import SLACK, Span, span_order

# Two neighbours can break together by chance.
FEWEST_SHARING_A_CAUSE = 3
FEWEST_CONFIRMING_AN_EDGE = 2
LARGEST_EDGE = 1.2


class _Sets:
    """Disjoint sets of span ids."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def root(self, member: str) -> str:
        parents = self._parents
        root = member
        while root in parents:
            root = parents[root]
        while member != root:
            parents[member], member = root, parents[member]
        return root

    def join(self, span: Span, others: Iterable[Span]) -> None:
        root = self.root(span.id)
        for other in others:
            if (other_root := self.root(other.id)) != root:
                self._parents[other_root] = root

    def groups(self, spans: Iterable[Span]) -> list[list[Span]]:
        groups = defaultdict(list)
        for span in spans:
            groups[self.root(span.id)].append(span)
        return list(groups.values())


def group(spans: Iterable[Span], related: Mapping[str, list[Span]]) -> tuple[list[list[Span]], set[str]]:
    """The incidents, each in time order, and the ids of the errors that are an event's edge.

    A revised error or a suspect joins one other span only, so it never ties a fault to an event.
    """
    ordered = sorted(spans, key=span_order)
    sets = _Sets()
    revised = set()
    for span in ordered:
        if span.label == "event":
            sets.join(span, _labelled("event", related[span.id]))
        elif span.label == "error" and (events := _confirming(span, related[span.id])):
            revised.add(span.id)
            sets.join(min(events, key=span_order), [span])
    _join_faults([span for span in ordered if span.label == "error" and span.id not in revised], related, sets)
    _join_suspects(_labelled("suspect", ordered), related, sets)
    return sets.groups(ordered), revised


def _labelled(label: str, spans: list[Span]) -> list[Span]:
    return [span for span in spans if span.label == label]


def _confirming(error: Span, related: list[Span]) -> list[Span]:
    """The events that explain an error: unheard neighbours moved the same way, as far, as soon and as long."""
    if not related or error.peak is None or error.baseline is None:
        return []
    events, heard = _labelled("event", related), {error.node, *error.witnesses}
    # A node that knew of the event, and still found itself wrong, had better evidence than the sink has.
    if any(span.node in heard and span.start <= error.start for span in events):
        return []
    moved = error.peak.value - error.baseline
    slack = SLACK * error.period
    confirming = [
        span
        for span in events
        if span.node not in heard and span.peak and span.peak.change * moved > 0
        if abs(moved) <= LARGEST_EDGE * abs(span.peak.change)
        if error.start - slack <= span.start <= error.start + 1.5 * error.period
        if error.finish <= span.finish + 2 * slack
    ]
    return confirming if len({span.node for span in confirming}) >= FEWEST_CONFIRMING_AN_EDGE else []


def _join_faults(faults: list[Span], related: Mapping[str, list[Span]], sets: _Sets) -> None:
    fault_ids = {span.id for span in faults}
    across = _Sets()
    faults = [span for span in faults if related[span.id]]
    for span in faults:
        others = [other for other in related[span.id] if other.id in fault_ids]
        sets.join(span, [other for other in others if other.node == span.node])
        across.join(span, [other for other in others if other.node != span.node])
    for together in across.groups(faults):
        if len({span.node for span in together}) >= FEWEST_SHARING_A_CAUSE:
            sets.join(together[0], together)


def _join_suspects(suspects: list[Span], related: Mapping[str, list[Span]], sets: _Sets) -> None:
    unexplained = {}
    for span in suspects:
        if hosts := [other for other in related[span.id] if _explains(other, span)]:
            sets.join(min(hosts, key=lambda host: _remoteness(span, host)), [span])
        else:
            unexplained[span.id] = span
    for span in unexplained.values():
        sets.join(span, [other for other in related[span.id] if other.id in unexplained])


def _explains(host: Span, suspect: Span) -> bool:
    if host.label == "error":
        # A glitch during a thaw must not make the thaw a fault.
        return suspect.last_kind != "local"
    # A passed limit would lose its alert to a suspect that was announced or dismissed, and stay open with it.
    return host.label == "event" and "limit" not in (host.last_kind, *host.seconds)


def _remoteness(suspect: Span, host: Span) -> tuple[bool, bool, float, str]:
    return host.node != suspect.node, host.channel != suspect.channel, abs(host.start - suspect.start), host.id
