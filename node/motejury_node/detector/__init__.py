"""The detector: readings, summaries and the time go in; verdicts and summaries come out. It does no I/O."""

from motejury_node.detector.detector import Detector
from motejury_node.detector.kernel.beacon import channel_key
from motejury_node.detector.records import Place, Summary, Verdict
from motejury_node.detector.settings import ChannelType, Settings

__all__ = ["ChannelType", "Detector", "Place", "Settings", "Summary", "Verdict", "channel_key"]
