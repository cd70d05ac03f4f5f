"""From verdicts to the reports and digests that travel to the sink."""

from motejury_node.reporting.json_form import report_json
from motejury_node.reporting.reporter import Reporter
from motejury_node.reporting.settings import Limit, ReportSettings, parse_limit

__all__ = ["Limit", "ReportSettings", "Reporter", "parse_limit", "report_json"]
