"""Running a network's detectors over a recording."""

from motejury.scanning.result import ScanEpisode, ScanIncident, ScanResult
from motejury.scanning.run import scan

__all__ = ["ScanEpisode", "ScanIncident", "ScanResult", "scan"]
