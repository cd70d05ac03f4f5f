"""Running a network's detectors over a recording."""

from motejury.scanning.result import Episode, ScanResult
from motejury.scanning.run import scan

__all__ = ["Episode", "ScanResult", "scan"]
