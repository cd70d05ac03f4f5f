"""What the kernel knows of a channel beyond its readings."""

from typing import Final

from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.floats import LARGEST

# What a quantity can physically do. These are inputs of the judge, which weighs them against the readings.
INERT: Final = 1  # has mass behind it, so it cannot step
UNIFORM: Final = 2  # does not change at one node alone
SWITCHES: Final = 4  # steps either way and holds
BURSTS: Final = 8  # has real peaks of a reading or two
LEAPS: Final = 16  # rises at once and falls back slowly
HOLDS: Final = 32  # may keep any one value for long
RESTS: Final = 64  # may sit at zero, or at the least or the most that it has read
SATURATES: Final = 128  # may sit at full scale
HAS_ZERO: Final = 256  # has a true zero, so that ratios of values mean the same in any unit
COMPENSATED: Final = 512  # is worked out with the node's own thermometer
# These two are for the rules.
COUNTS: Final = 1024  # is a running total, if its readings bear that out
THERMOMETER: Final = 2048


class Traits:
    def __init__(self) -> None:
        self.flags = 0
        self.turn = 0.0  # of a circular channel
        self.falls = 0.5  # the share of falls to expect before any move is seen
        # The user's limits and failure codes always hold.
        self.low = -LARGEST
        self.high = LARGEST
        self.codes: list[float] = []
        # Those guessed from the name yield to the readings. Sound sensors overshoot them by up to `slack`.
        self.guessed_low = -LARGEST
        self.guessed_high = LARGEST
        self.slack = 0.0
        self.guessed_codes: list[tuple[float, float]] = []  # ranges
        self.leaning = 0.0  # log odds towards flagging
        self.uses_neighbours = True
        self.uses_history = True
        self.sends_every_reading = False

    def set_sensitivity(self, sensitivity: float) -> None:
        self.leaning = (sensitivity - 0.5) * tuning.SENSITIVITY_SPAN
