"""A report as people and other programs see it: in `scan --reports`, and from the sink's REST API."""

from typing import Any

from motejury_node.tables.times import iso_time
from motejury_node.wire.messages import Report


def report_json(report: Report) -> dict[str, Any]:
    return {
        "id": report.id,
        "time": iso_time(report.time),
        "node": report.node,
        "channel": report.channel,
        "label": report.label,
        "kind": report.kind,
        "value": report.value,
        "estimate": report.estimate,
        "score": report.score,
        "reason": report.reason,
        "samples": [
            {"time": iso_time(s.time), "value": s.value, "estimate": s.value if s.estimate is None else s.estimate}
            for s in report.samples
        ],
        "witnesses": [{"node": node, "value": value} for node, value in report.witnesses],
        "past_limit": report.past_limit,
    }
