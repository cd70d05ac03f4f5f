"""Hand-made verdicts, for what lies downstream of the detector."""

from motejury_node.detector.records import Verdict
from motejury_node.reporting import Limit, Reporter, ReportSettings
from support.sinks import PERIOD, START

THAW = ReportSettings(limits={"temperature": Limit(high=-10)})


def freezer(*stretches):
    """Each stretch is a count of readings, their level, and a verdict such as `error offset`."""
    verdicts = []
    for count, level, verdict in stretches:
        label, _, kind = verdict.partition(" ")
        for step in range(len(verdicts), len(verdicts) + count):
            value = level + step % 2 / 10
            estimate = -18.0 if label == "error" else value
            reason = f"{verdict} at {level}"
            verdicts.append(
                Verdict(START + step * PERIOD, "freezer", "temperature", value, label, kind, 0.5, estimate, reason)
            )
    return verdicts


def reports_of(verdicts, settings=THAW):
    reporter = Reporter(settings)
    reporter.add(verdicts)
    return reporter.take_reports()
