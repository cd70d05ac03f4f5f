"""Keeps each series' newest report its latest, whatever the clocks do.

The sink takes a series' latest report for its state. One dated before the last would change nothing there, and a dead
sensor would look healthy. So it is sent twice: under its own time, and again just after the last.
"""

from msgspec import Struct
from msgspec.structs import replace

from motejury_node.detector.records import SILENT
from motejury_node.limits import MAX_TEXT_LENGTH
from motejury_node.tables.times import iso_time
from motejury_node.wire.messages import Report

_STEP = 0.001


class _Latest(Struct, array_like=True, gc=False):
    """`time` is when it happened, and `dated` what the sink was told."""

    time: float
    dated: float
    is_silence: bool


class ReportOrder(Struct):
    """`is_strict` from the moment that time has gone back."""

    is_strict: bool = False
    latest: dict[str, dict[str, _Latest]] = {}

    def assume(self, node: str, channel: str, time: float, kind: str) -> None:
        self.latest.setdefault(node, {})[channel] = _Latest(time, time, kind == SILENT)

    def dated(self, report: Report, is_live: bool) -> list[Report]:
        """A recording that follows a later one is history, and keeps its own times."""
        channels = self.latest.setdefault(report.node, {})
        last, time = channels.get(report.channel), report.time
        if last and report.channel and time == last.time and not last.is_silence:
            time = last.dated  # a passed limit and its verdict belong together
        elif last and time <= last.dated and (is_live or self.is_strict or last.is_silence):
            time = last.dated + _STEP
        channels[report.channel] = _Latest(report.time, time, report.kind == SILENT)
        if time - report.time < 1:
            return [report if time == report.time else replace(report, time=time)]
        reason = f"as reported at {iso_time(round(report.time))}{': ' if report.reason else ''}{report.reason}"
        return [report, replace(report, time=time, reason=reason[:MAX_TEXT_LENGTH], samples=())]
