"""Which spans can have to do with each other. The relation is symmetric, and grouping looks at nothing else."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from motejury_sink.incidents.neighbourhood import Neighbourhood
from motejury_sink.incidents.spans import SHARED_KINDS, SLACK, Span, span_order

# What a real change looks like to a node that could not confirm it.
EDGE_KINDS = frozenset(("spike", "offset", "drift", "noise"))
# When thousands stop at once, linking each to those that began just before and after it still joins them all.
CROWD_REACH = 16


class _Entry(NamedTuple):
    opens: float
    closes: float
    span: Span


def _start_order(entry: _Entry) -> tuple[float, str]:
    return span_order(entry.span)


class Pool:
    """Spans indexed by place. Nodes are neighbours if their positions are near, or one witnessed the other."""

    def __init__(self, neighbourhood: Neighbourhood) -> None:
        self._nearby, self._groups = neighbourhood.nearby, neighbourhood.groups
        self.spans: dict[str, Span] = {}
        self._at: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._witnessed_by: defaultdict[str, list[_Entry]] = defaultdict(list)
        self._nowhere: defaultdict[tuple[str | None, str], list[_Entry]] = defaultdict(list)

    def add(self, spans: Iterable[Span]) -> None:
        for span in spans:
            if span.id not in self.spans:
                self.spans[span.id] = span
                entry = _Entry(*span.window, span)
                self._at[span.node].append(entry)
                for witness in span.witnesses:
                    self._witnessed_by[witness].append(entry)
                if self.is_nowhere(span):
                    insort(self._nowhere[self._groups.get(span.node), span.label], entry, key=_start_order)

    def related(self, span: Span) -> list[Span]:
        if span.lane == "drift":
            return []  # It would keep whatever it joined open for months.
        opens, closes = span.window
        lists = [self._at.get(node) for node in {*span.witnesses, *self._nearby.get(span.node, ())}]
        lists.append(self._witnessed_by.get(span.node))
        if span.label == "event":
            # A weak event goes unnoticed at some nodes, so a witness in common is enough.
            shared = (entry for witness in span.witnesses for entry in self._witnessed_by[witness])
            lists.append([entry for entry in shared if entry.span.label == "event"])
        if self.is_nowhere(span):
            crowd = self._nowhere[self._groups.get(span.node), span.label]
            position = bisect_left(crowd, span_order(span), key=_start_order)
            lists.append(crowd[max(position - CROWD_REACH, 0) : position + CROWD_REACH + 1])
        found = {
            other.id: other
            for entries in lists
            if entries
            for other_opens, other_closes, other in entries
            if other_opens <= closes and opens <= other_closes and other.node != span.node and _across(span, other)
        }
        for other_opens, other_closes, other in self._at[span.node]:
            if other is not span and _within(span, other, other_opens <= closes and opens <= other_closes):
                found[other.id] = other
        return [other for other in found.values() if other.lane != "drift"]

    def is_nowhere(self, span: Span) -> bool:
        """With no position and no witness, as when a whole network stops, timing and group are all the evidence."""
        return span.is_lone and span.node not in self._nearby


def _within(one: Span, other: Span, windows_meet: bool) -> bool:
    """For two spans of one node."""
    if one.label != "error" and other.label != "error":
        return windows_meet
    if one.label == "event" or other.label == "event":
        return windows_meet and _may_be_edge(one, other)
    slack = SLACK * min(one.period, other.period)
    if one.channel == other.channel:
        return one.start <= other.finish + slack and other.start <= one.finish + slack
    # Two sensors on one board can each break alone, so their faults must begin together or be of one kind.
    if abs(one.start - other.start) <= 2 * slack:
        return True
    return one.start <= other.finish and other.start <= one.finish and _fail_alike(one, other)


def _fail_alike(one: Span, other: Span) -> bool:
    return one.label == other.label and (
        one.last_kind == other.last_kind or "silent" in (one.last_kind, other.last_kind)
    )


def _across(one: Span, other: Span) -> bool:
    """For spans of two neighbours, whose windows meet."""
    if one.label == other.label == "error":
        return _share_a_cause(one, other)
    if one.label == "event" or other.label == "event":
        return "error" not in (one.label, other.label) or _may_be_edge(one, other)
    return False


def _may_be_edge(one: Span, other: Span) -> bool:
    error = one if one.label == "error" else other
    return one.channel == other.channel and EDGE_KINDS.issuperset((error.last_kind, *error.seconds))


def _share_a_cause(one: Span, other: Span) -> bool:
    slack = SLACK * min(one.period, other.period)
    if one.first_kind == other.first_kind and one.first_kind in SHARED_KINDS and abs(one.start - other.start) <= slack:
        return True
    return one.has_frozen and other.has_frozen and abs(one.finish - other.finish) <= slack
