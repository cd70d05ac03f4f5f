"""Putting reports from a clock that ran ahead back where they belong.

A series' reports count in the order of their stamps, so one from tomorrow would hide all that happens today. A stamp
that is ahead proves nothing by itself. It is wrong once a report that arrived after it has an earlier, credible one.
"""

import time

from msgspec.structs import replace

from motejury_node.tables.times import EARLIEST
from motejury_node.wire.messages import Report
from motejury_sink.store import incidents as stored
from motejury_sink.store.database import Writer
from motejury_sink.store.nodes import Node
from motejury_sink.store.reports import Stored, latest_report_before, rewrite_report, stored_reports
from motejury_sink.store.search import FOREVER
from motejury_sink.store.stamps import horizon

# Ids tell times apart to the millisecond.
_TICK = 0.001


def redate(writer: Writer, node: Node, channel: str, since: float = -FOREVER) -> float:
    """Move the series' reports from `since` on that are proved wrong. Returns the earliest new time, or FOREVER."""
    earliest, credible, limit = FOREVER, -FOREVER, horizon()
    ahead: list[Stored[Report]] = []
    for each in stored_reports(writer, node.node, channel, since):
        stamp = each.report.time
        # Earlier releases did not note what came early.
        if each.came_early is not None or stamp > limit:
            ahead.append(each)
        # While a gateway's clock is known to be ahead, a stamp that looks credible is merely old.
        elif stamp > credible and each.gateway not in writer.ledger.clocks_ahead:
            credible = stamp
            if wrong := [other for other in ahead if other.report.time > stamp]:
                earliest = min(earliest, _move_before(writer, wrong, stamp))
                ahead = [other for other in ahead if other.report.time <= stamp]
    node.channel(channel).ahead_until = max((each.report.time for each in ahead), default=None)
    return earliest


def _move_before(writer: Writer, wrong: list[Stored[Report]], ceiling: float) -> float:
    """They keep their order and, where there is room, their spacing. None was made after it arrived."""
    node, channel = wrong[0].report.node, wrong[0].report.channel
    stamps = sorted({each.report.time for each in wrong})
    floor = max(latest_report_before(writer, node, channel, ceiling), EARLIEST)
    tick = min(_TICK, (ceiling - floor) / (len(stamps) + 1))
    lead = max(stamps[-1] - ceiling + tick, *(each.report.time - (each.came_early or time.time()) for each in wrong))
    times = {stamp: max(stamp - lead, floor + number * tick) for number, stamp in enumerate(stamps, 1)}
    for each in wrong:
        report = each.report
        moved = times[report.time]
        samples = [
            replace(sample, time=max(sample.time - report.time + moved, EARLIEST)) if sample.time > ceiling else sample
            for sample in report.samples
        ]
        corrected = replace(report, time=moved, samples=tuple(sorted(samples, key=lambda sample: sample.time)))
        rewrite_report(writer, replace(each, report=corrected, came_early=None, stamped=report.time))
    _move_anchors(writer, node, channel, times)
    return times[stamps[0]]


def _move_anchors(writer: Writer, node: str, channel: str, times: dict[float, float]) -> None:
    """An incident's id follows the report that it is named after."""
    ids = {span.incident for span in stored.spans_at(writer, [node], min(times))}
    for incident in stored.incidents_by_id(writer, ids).values():
        anchor = incident.anchor
        if anchor and (anchor.node, anchor.channel) == (node, channel) and anchor.time in times:
            incident.anchor = replace(anchor, time=times[anchor.time])
            stored.save_incidents(writer, [incident])
