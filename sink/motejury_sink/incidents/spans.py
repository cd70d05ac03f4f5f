"""Spans: the stretches of one series under one label, with flickers bridged.

Every length of time here is counted in the series' own periods, which its reports' samples reveal.
"""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

import msgspec

from motejury_node.wire.messages import Report
from motejury_sink.store.search import FOREVER

# Each lane of a series has spans of its own. A lane is a label, except that a suspected drift is kept apart from
# other suspects: it can last months, and would swallow every change that came meanwhile.
LANES = ("error", "event", "suspect", "drift")
# Kinds that strike many sensors at once when a logger, a bridge or a power supply fails.
SHARED_KINDS = ("stuck", "silent", "range")

# A pause shorter than this is a flicker. The longer a fault has lasted, the longer the pause may be.
SHORTEST_PAUSE = {"error": 24, "event": 12, "suspect": 12}
LONGEST_PAUSE = {"error": 240, "event": 24, "suspect": 24}
# In seconds, since a drift is judged by days.
SHORTEST_DRIFT_PAUSE, LONGEST_DRIFT_PAUSE = 86400.0, 7 * 86400.0
# Spans this far apart still count as simultaneous.
SLACK = 5
# A front or a plume may reach the next node only this long after it has left the last.
AFTERMATH = 15
# How long an open event is taken to last, as far as its neighbours are concerned, until its end is known.
OPEN_REACH = 120
# Sensors notice a freeze after runs of different lengths.
FREEZE_SPREAD = 100
# For reports without samples, which concern a clock or a bridge.
PLAIN_PERIOD = 60.0

# A node and a channel.
Series = tuple[str, str]

_LABEL_ORDER = {"unchecked": 0, "normal": 1, "event": 2, "suspect": 3, "error": 4}


class Peak(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The reading furthest from where it should be (an error) or from where the series was (any other)."""

    time: float
    value: float
    estimate: float | None
    change: float


class Span(msgspec.Struct, array_like=True, gc=False):
    """Runs from `start` to `end`, or on while `end` is None. `id` is its first report's, `last` its latest's time.

    `seconds` holds how long each kind has lasted up to `last`, or to `end`, and `reasons` how each was explained.
    `revised` marks an error that proved to be the edge of an event, and `cut` one that ends only because its node
    is retired. `blamed` marks a passed limit whose readings since `last` are errors. `relapses` counts the pauses.
    """

    id: str
    node: str
    channel: str
    label: str
    start: float
    last: float
    end: float | None
    first_kind: str
    last_kind: str
    reasons: dict[str, str]
    period: float = 0.0
    baseline: float | None = None
    peak: Peak | None = None
    witnesses: tuple[str, ...] = ()
    seconds: dict[str, float] = {}
    reports: int = 0
    incident: str = ""
    revised: bool = False
    cut: bool = False
    blamed: bool = False
    relapses: int = 0

    @property
    def kind(self) -> str:
        """The present kind, or once it is over, the one that lasted longest."""
        if self.end is None or len(self.seconds) < 2:
            return self.last_kind
        return max(self.seconds, key=self.seconds.__getitem__)

    @property
    def lane(self) -> str:
        return lane_of(self.label, self.first_kind)

    @property
    def reason(self) -> str:
        return self.reasons.get(self.kind, "")

    @property
    def size(self) -> float:
        return abs(self.peak.change) if self.peak else 0.0

    @property
    def finish(self) -> float:
        return FOREVER if self.end is None else self.end

    @property
    def reach(self) -> float:
        """The latest time at which another report can still belong to it."""
        if self.end is None or self.cut:
            return FOREVER
        shortest, longest = SHORTEST_PAUSE[self.label] * self.period, LONGEST_PAUSE[self.label] * self.period
        if self.lane == "drift":
            shortest, longest = max(shortest, SHORTEST_DRIFT_PAUSE), max(longest, LONGEST_DRIFT_PAUSE)
        return self.end + min(max(self.end - self.start, shortest), longest)

    @property
    def window(self) -> tuple[float, float]:
        """When it can be related to a span of another node. Of an error, only the onset matters."""
        slack = SLACK * self.period
        if self.label == "error":
            return self.start - slack, self.start + (FREEZE_SPREAD * self.period if self.has_frozen else slack)
        if self.end is None or self.cut:
            return self.start - slack, self.last + OPEN_REACH * self.period
        return self.start - slack, self.end + (AFTERMATH * self.period if self.label == "event" else slack)

    @property
    def has_frozen(self) -> bool:
        return self.first_kind == "stuck" or self.kind == "stuck"

    @property
    def is_lone(self) -> bool:
        """Whether it may be shared though it names no witness: a limit needs none, and a failure may leave none."""
        return not self.witnesses and (self.first_kind in SHARED_KINDS or self.first_kind == "limit")


def lane_of(label: str, kind: str) -> str:
    return "drift" if label == "suspect" and kind == "drift" else label


def span_order(span: Span) -> tuple[float, str]:
    return span.start, span.id


def report_order(report: Report) -> tuple[float, bool, int, str]:
    """A total order within a series, so that reports with one time stamp fold the same way in any order."""
    return report.time, report.kind == "silent", _LABEL_ORDER[report.label], report.kind


def period_of(report: Report) -> float:
    gaps = [later.time - earlier.time for earlier, later in pairwise(report.samples) if later.time > earlier.time]
    return median_low(gaps) if gaps else 0.0


def fold(lane: str, reports: Iterable[Report], latest: Span | None = None) -> list[Span]:
    """The spans of one lane in a series' ordered reports. `latest`, the span before them, is carried on."""
    span = latest and msgspec.structs.replace(latest, seconds=dict(latest.seconds), reasons=dict(latest.reasons))
    spans = [span] if span else []
    before = None
    for report in reports:
        if span and span.end is None:
            _carry_on(span, report)
            if report.past_limit and span.last_kind == "limit":
                _hold_limit(span, report, before)
        before = report
        if lane_of(report.label, report.kind) != lane:
            continue
        if span is None or report.time > span.reach:
            span = _begin(report)
            spans.append(span)
        elif span.finish < report.time:
            span.relapses += 1
        span.last, span.end, span.last_kind, span.blamed = report.time, None, report.kind, False
        span.reports += 1
        if report.witnesses:
            span.witnesses = tuple(sorted({*span.witnesses, *(node for node, _ in report.witnesses)}))
        is_peak = report.value is not None and _raise_peak(span, report.time, report.value, report.estimate)
        if report.reason and (is_peak or lane == "drift" or report.kind not in span.reasons):
            span.reasons[report.kind] = report.reason
    return spans


def cut_short(span: Span, moment: float | None) -> None:
    """For a node that was retired at this moment, and may send no closing report."""
    if span.end is None:
        span.end, span.cut = span.last if moment is None else max(span.last, moment), True
        span.seconds[span.last_kind] = span.seconds.get(span.last_kind, 0.0) + span.end - span.last


def _begin(report: Report) -> Span:
    before = [sample.value for sample in report.samples if sample.time < report.time]
    return Span(
        report.id,
        report.node,
        report.channel,
        report.label,
        report.time,
        report.time,
        None,
        report.kind,
        report.kind,
        {},
        period_of(report) if report.samples else PLAIN_PERIOD,
        median_low(before[:3]) if before else report.estimate,
    )


def _carry_on(span: Span, report: Report) -> None:
    """Whatever comes next ends the present stretch, and its samples show how that went."""
    lasted = report.time - span.last
    span.seconds[span.last_kind] = span.seconds.get(span.last_kind, 0.0) + lasted
    span.end = report.time
    if not span.period:
        # Reports do not repeat samples, so a lone sample came one period after the last report.
        span.period = period_of(report) or lasted
    if lane_of(report.label, report.kind) != span.lane:
        span.reports += 1
    # An impossible value must not become a limit's peak.
    for sample in () if span.blamed else report.samples:
        if span.last < sample.time < report.time:
            _raise_peak(span, sample.time, sample.value, sample.estimate)


def _hold_limit(span: Span, doubt: Report, before: Report | None) -> None:
    """The limit stays passed. Its own report of the same reading, if there is one, tells of the doubt."""
    span.last, span.end, span.blamed = doubt.time, None, doubt.label == "error"
    if before and (before.time, before.kind) == (doubt.time, "limit"):
        span.reasons["limit"] = before.reason


def _raise_peak(span: Span, time: float, value: float, estimate: float | None) -> bool:
    if span.lane == "drift":
        return False  # Over weeks, the distance from the baseline is the weather's doing.
    reference = span.baseline if span.label != "error" or estimate is None else estimate
    change = 0.0 if reference is None else min(max(value - reference, -1e308), 1e308)
    if span.peak and abs(change) <= abs(span.peak.change):
        return False
    span.peak = Peak(time, value, estimate, change)
    return True
