"""Bringing stored incidents up to date with new reports.

Only spans that changed, and all that are related to them however distantly, are grouped again. Nothing else
can be affected, so the result is that of grouping every span from scratch.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from motejury_node.wire.messages import Report
from motejury_sink.incidents.grouping import group
from motejury_sink.incidents.identity import settle_incidents
from motejury_sink.incidents.neighbourhood import Neighbourhood
from motejury_sink.incidents.redating import redate
from motejury_sink.incidents.relations import Pool
from motejury_sink.incidents.spans import (
    LANES,
    OPEN_REACH,
    SLACK,
    Series,
    Span,
    cut_short,
    fold,
    lane_of,
    report_order,
    span_order,
)
from motejury_sink.incidents.standing import note_report, note_spans
from motejury_sink.store import incidents as stored
from motejury_sink.store.database import Writer
from motejury_sink.store.nodes import NodeChanges
from motejury_sink.store.reports import Stored, series_reports
from motejury_sink.store.search import FOREVER
from motejury_sink.store.stamps import horizon

MAX_ERAS = 8


class Regrouping:
    """One pass, within one transaction: give it what has changed, then `finish`."""

    def __init__(self, writer: Writer, neighbourhood: Neighbourhood) -> None:
        self._writer = writer
        self._nodes = NodeChanges(writer)
        self._nearby = neighbourhood.nearby
        self._pool = Pool(neighbourhood)
        self._before: dict[str, Span] = {}
        self._replaced: dict[str, Span] = {}
        self._changed: list[Span] = []

    def add_reports(self, arrivals: list[Stored[Report]]) -> None:
        """Those that follow `ledger.grouped`, in order of revision."""
        self._writer.ledger.grouped = arrivals[-1].revision
        series: defaultdict[Series, list[Report]] = defaultdict(list)
        for arrival in arrivals:
            series[arrival.report.node, arrival.report.channel].append(arrival.report)
        gateways = {arrival.report.node: arrival.gateway for arrival in arrivals}
        self._nodes.load(gateways)
        moved = self._redate(arrivals, series)
        earliest = min([*moved.values(), *(arrival.report.time for arrival in arrivals)])
        known = self._by_series(stored.spans_at(self._writer, gateways, earliest))
        for (name, channel), reports in series.items():
            reports.sort(key=report_order)
            node = self._nodes[name]
            since = moved.get((name, channel), reports[0].time)
            spans = [span for span in known.get((name, channel), ()) if span.reach >= since]
            reported = node.channel(channel).reported
            if node.retired or (name, channel) in moved or (reported is not None and since <= reported):
                reports = self._refold(name, channel, spans, since)
            else:
                self._carry_on(spans, reports)
            note_report(node, reports, gateways[name])

    def revisit(self, names: list[str]) -> None:
        """For nodes that were retired or brought back, whose place or neighbours have changed, or whose clock has."""
        self._nodes.load(names)
        moved = {
            (name, channel): since
            for name in names
            for channel, state in self._nodes[name].channels.items()
            if state.ahead_until is not None and (since := redate(self._writer, self._nodes[name], channel)) < FOREVER
        }
        known = self._by_series(stored.spans_at(self._writer, names, -FOREVER))
        for name, channel in sorted({*known, *moved}):
            node, spans = self._nodes[name], known.get((name, channel), [])
            since = moved[name, channel] if (name, channel) in moved else max(span.last for span in spans)
            reports = self._refold(name, channel, [span for span in spans if span.reach >= since], since)
            if (name, channel) in moved:
                note_report(node, reports, node.gateway or "")
            earlier = [span for span in spans if span.reach < since]
            self._keep(earlier)
            self._changed += earlier

    def finish(self) -> None:
        related = self._gather()
        spans = [self._pool.spans[identity] for identity in related]
        former = {span.incident for span in (*spans, *self._replaced.values())} - {""}
        groups, revised = group(spans, related)
        for span in spans:
            span.revised = span.id in revised
        self._nodes.load(span.node for span in spans)
        incidents = settle_incidents(self._writer, groups, former, self._nodes)
        changed = [span for span in spans if span != self._before.get(span.id)]
        gone = [span for span in self._replaced.values() if span.id not in related]
        if gone:
            self._writer.execute("DELETE FROM spans WHERE id = ANY(?)", [span.id for span in gone])
        stored.save_spans(self._writer, changed)
        self._record_witnesses(changed)
        withdrawn = gone + [self._before[span.id] for span in changed if span.id in self._before]
        note_spans(self._nodes, withdrawn, changed, spans, incidents)
        self._nodes.save()

    def _redate(self, arrivals: list[Stored[Report]], series: dict[Series, list[Report]]) -> dict[Series, float]:
        """The series whose reports had to be moved, each with the time from which it has changed."""
        for arrival in arrivals:
            if arrival.came_early is not None:
                state = self._nodes[arrival.report.node].channel(arrival.report.channel)
                state.ahead_until = max(state.ahead_until or -FOREVER, arrival.report.time)
        moved, limit = {}, horizon()
        for (name, channel), reports in series.items():
            state = self._nodes[name].channel(channel)
            if state.reported is not None and state.reported > limit:
                state.ahead_until = max(state.ahead_until or -FOREVER, state.reported)
            if state.ahead_until is not None:
                since = min(report.time for report in reports)
                if since < min(state.ahead_until, limit):
                    earliest = redate(self._writer, self._nodes[name], channel, since)
                    if earliest < FOREVER:
                        moved[name, channel] = min(earliest, since)
        return moved

    def _carry_on(self, spans: list[Span], reports: list[Report]) -> None:
        """The usual case: every report is later than all that went before."""
        latest = {span.lane: span for span in spans}
        for lane in {*latest, *(lane_of(report.label, report.kind) for report in reports)}.intersection(LANES):
            previous = latest.get(lane)
            folded = fold(lane, reports, previous)
            if previous and folded[0] == previous:
                self._substitute([], folded[1:])
            else:
                self._substitute([previous] if previous else [], folded)

    def _refold(self, name: str, channel: str, spans: list[Span], since: float) -> list[Report]:
        """Fold again from the start of `spans`, which are all that reach `since`. Returns the reports read."""
        earliest = min([since, *(span.start for span in spans)])
        reports = series_reports(self._writer, name, channel, earliest, FOREVER, up_to=self._writer.ledger.grouped)
        reports.sort(key=report_order)
        for lane in LANES:
            old = [span for span in spans if span.lane == lane]
            start = min([since, *(span.start for span in old)])
            new = fold(lane, [report for report in reports if report.time >= start])
            if new and self._nodes[name].retired:
                cut_short(new[-1], self._nodes[name].retired_at)
            self._substitute(old, new)
        return reports

    def _substitute(self, old: list[Span], new: list[Span]) -> None:
        for span in old:
            self._before[span.id] = self._replaced[span.id] = span
        self._pool.add(new)
        self._changed += new

    def _keep(self, spans: Iterable[Span]) -> None:
        """Add stored spans to the pool, remembering how they were."""
        fresh = [span for span in spans if span.id not in self._before]
        self._before.update((span.id, replace(span)) for span in fresh)
        self._pool.add(fresh)

    def _gather(self) -> dict[str, list[Span]]:
        """What each span is related to, for the changed spans and all that relations or incidents tie to them."""
        related: dict[str, list[Span]] = {}
        read_incidents = {""}
        frontier = [*self._changed, *self._replaced.values()]
        while frontier:
            self._read_surroundings(frontier)
            incidents = {span.incident for span in frontier} - read_incidents
            read_incidents |= incidents
            members = stored.spans_of(self._writer, incidents) if incidents else []
            self._keep(members)
            reached = [span for span in members if span.id not in self._replaced]
            for span in frontier:
                # A span that was replaced still leads to those whose grouping rested on it.
                found = self._pool.related(span)
                reached += found
                if self._replaced.get(span.id) is not span:
                    related[span.id] = found
            frontier = [self._pool.spans[identity] for identity in {span.id for span in reached} - related.keys()]
        return related

    def _read_surroundings(self, frontier: list[Span]) -> None:
        for spans in _eras(frontier):
            nodes = {span.node for span in spans}
            shared = {witness for span in spans if span.label == "event" for witness in span.witnesses}
            neighbours = {
                *(witness for span in spans for witness in span.witnesses),
                *(neighbour for node in nodes for neighbour in self._nearby.get(node, ())),
                *stored.callers_of(self._writer, nodes | shared),
            }
            since = min(span.start - 2 * SLACK * span.period for span in spans)
            until = max(span.window[1] for span in spans)
            last = max(span.finish + 2 * SLACK * span.period for span in spans)
            self._keep(stored.spans_at(self._writer, nodes, since, max(until, last)))
            self._keep(stored.spans_at(self._writer, neighbours - nodes, since, until))
            if any(map(self._pool.is_nowhere, spans)):
                self._keep(stored.lone_spans(self._writer, since, until))

    def _record_witnesses(self, spans: list[Span]) -> None:
        pairs = []
        for span in spans:
            node = self._nodes[span.node]
            if new := set(span.witnesses).difference(node.witnesses):
                node.witnesses = tuple(sorted(new.union(node.witnesses)))
                pairs += [(witness, node.node) for witness in new]
        stored.add_witnesses(self._writer, pairs)

    @staticmethod
    def _by_series(spans: list[Span]) -> dict[Series, list[Span]]:
        series = defaultdict(list)
        for span in sorted(spans, key=span_order):
            series[span.node, span.channel].append(span)
        return series


def _eras(spans: list[Span]) -> list[list[Span]]:
    """Cut where starts lie far apart, so that one old span does not make every node's history be read."""
    spans = sorted(spans, key=span_order)
    usual = (spans[-1].start - spans[0].start) / MAX_ERAS
    cuts = [
        index
        for index, (earlier, later) in enumerate(pairwise(spans), 1)
        if later.start - earlier.start > max(usual, OPEN_REACH * later.period)
    ]
    return [spans[first:last] for first, last in pairwise([0, *cuts, len(spans)])]
