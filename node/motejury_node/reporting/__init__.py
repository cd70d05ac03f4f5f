"""From verdicts to the reports and digests that travel to the sink."""

from motejury_node.reporting.json_form import report_json
from motejury_node.reporting.reporter import Reporter
from motejury_node.reporting.settings import Limit, ReportSettings, parse_limit
from motejury_node.reporting.verdict_csv import VERDICT_HEADER, verdict_rows

__all__ = ["VERDICT_HEADER", "Limit", "ReportSettings", "Reporter", "parse_limit", "report_json", "verdict_rows"]
