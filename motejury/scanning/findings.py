"""A recording's episodes and incidents, as the sink folds and groups them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache

from motejury.scanning.result import ScanEpisode, ScanIncident
from motejury.scanning.tally import Tally
from motejury_node.detector import Place
from motejury_node.detector.records import LOCAL, SUSPECT
from motejury_node.wire.messages import Report
from motejury_sink.incidents.grouping import group
from motejury_sink.incidents.neighbourhood import Neighbourhood, survey
from motejury_sink.incidents.relations import Pool
from motejury_sink.incidents.spans import LANES, SLACK, Span, fold, lane_of, span_order
from motejury_sink.incidents.summary import summarise
from motejury_sink.store.nodes import Node

REPORTS_A_FOLD = 20_000
SPANS_A_POOL = 64


class Findings:
    def __init__(self) -> None:
        self._waiting: list[Report] = []
        self._spans: defaultdict[tuple[str, str], dict[str, list[Span]]] = defaultdict(dict)

    def add(self, reports: list[Report]) -> None:
        """Each series' in order."""
        self._waiting += reports
        if len(self._waiting) >= REPORTS_A_FOLD:
            self._fold()

    def finish(self, places: Mapping[str, Place], tally: Tally) -> tuple[list[ScanEpisode], list[ScanIncident]]:
        """Both in order of their start."""
        self._fold()
        spans = [span for lanes in self._spans.values() for lane in lanes.values() for span in lane]
        spans.sort(key=span_order)
        if not spans:
            return [], []

        @cache
        def node_named(name: str) -> Node:
            return Node(name, **asdict(places.get(name) or Place()))

        groups, _ = group(spans, _relations(spans, survey(map(node_named, places), 0)))
        episodes = {span.id: _episode(span, tally) for span in spans}
        incidents = []
        for members in groups:
            whole = summarise(members, node_named)
            nodes = list(dict.fromkeys([*whole.nodes, *(span.node for span in members)]))
            parts = [episodes[span.id] for span in members]
            reason = parts[0].reason if len(parts) == 1 else whole.reason
            incidents.append(
                ScanIncident(whole.label, whole.kind, whole.start, whole.end, reason, nodes, [*whole.channels], parts)
            )
        return list(episodes.values()), incidents

    def _fold(self) -> None:
        by_series = defaultdict(list)
        for report in self._waiting:
            by_series[report.node, report.channel].append(report)
        self._waiting = []
        for series, reports in by_series.items():
            lanes = self._spans[series]
            for lane in {*lanes, *(lane_of(report.label, report.kind) for report in reports)}.intersection(LANES):
                spans = lanes.setdefault(lane, [])
                spans += fold(lane, reports, spans.pop() if spans else None)


def _relations(spans: list[Span], neighbourhood: Neighbourhood) -> dict[str, list[Span]]:
    """A pool compares a span with all of its neighbours', so each pool holds one stretch of time."""
    related: dict[str, dict[str, Span]] = {span.id: {} for span in spans}
    waiting = sorted(((*_extent(span), span) for span in spans), key=lambda entry: entry[0], reverse=True)
    current: list[tuple[float, float, Span]] = []
    while waiting:
        current = [entry for entry in current if entry[1] >= waiting[-1][0]]
        new = [waiting.pop() for _ in range(min(len(waiting), SPANS_A_POOL + 2 * len(current)))]
        current += new
        pool = Pool(neighbourhood)
        pool.add(span for _, _, span in current)
        for _, _, span in new:
            for other in pool.related(span):
                related[span.id][other.id], related[other.id][span.id] = other, span
    return {identity: list(others.values()) for identity, others in related.items()}


def _extent(span: Span) -> tuple[float, float]:
    """Two spans can be related only if these meet."""
    slack = 2 * SLACK * span.period
    return span.start - slack, max(span.window[1], span.finish + slack)


def _episode(span: Span, tally: Tally) -> ScanEpisode:
    episode = ScanEpisode(span.node, span.channel, span.label, span.kind, span.start, span.end, span.reason)
    if span.label == SUSPECT:
        remarks = tally.remarks(span.node, span.channel)
        first, last = (bisect_left(remarks, time, key=lambda each: each.time) for time in (span.start, span.finish))
        during = remarks[first:last]
        if span.lane != SUSPECT:
            episode.reason = next((each.reason for each in reversed(during) if each.kind != LOCAL), span.reason)
        elif changes := [each for each in during if each.kind == LOCAL]:
            furthest = max(changes, key=lambda each: each.size)
            episode.size, episode.reason = furthest.size, furthest.reason
    return episode
