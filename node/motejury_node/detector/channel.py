"""What all series of one channel share: the type and settings, as plain fields that are quick to read."""

import math
from binascii import crc_hqx
from typing import Final

from motejury_node.detector import channel_types
from motejury_node.detector.judge import Judge
from motejury_node.detector.settings import Settings

# Summaries carry 32-bit floats, and the statistics square their input.
LARGEST_VALUE: Final = 1e30
_LOG_ODDS_ACROSS_SENSITIVITY: Final = 6.0


def channel_key(name: str) -> int:
    return crc_hqx(name.lower().encode(), 0)


class Channel:
    def __init__(self, name: str, settings: Settings, judge: Judge) -> None:
        chosen = settings.channels.get(name) or channel_types.guess_type(name)
        self.name = name
        self.key = channel_key(name)
        self.judge = judge
        self.is_counter = chosen.nature == channel_types.COUNTER
        self.is_zero_inflated = chosen.nature == channel_types.ZERO_INFLATED
        self.is_saturating = chosen.nature == channel_types.SATURATING
        self.is_temperature = name not in settings.channels and channel_types.is_temperature(name)
        self.turn = float(chosen.turn) if chosen.nature == channel_types.CIRCULAR else 0.0
        self.is_wild = self.is_zero_inflated or self.turn != 0.0
        self.low = -LARGEST_VALUE if chosen.low is None else float(chosen.low)
        self.high = LARGEST_VALUE if chosen.high is None else float(chosen.high)
        self.codes = [float(code) for code in chosen.codes]
        self.leaning = (settings.sensitivity - 0.5) * _LOG_ODDS_ACROSS_SENSITIVITY
        self.sends_every_reading = settings.send_every_reading
        self.uses_neighbours = settings.checks != "temporal" and not self.is_counter
        self.uses_history = settings.checks != "spatial"

    def shortest(self, difference: float) -> float:
        """The difference itself or, on a circle, the short way round."""
        if self.turn == 0.0:
            return difference
        return difference - self.turn * math.floor(difference / self.turn + 0.5)
