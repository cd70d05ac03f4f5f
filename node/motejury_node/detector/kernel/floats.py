"""The kernel's small arithmetic."""

import math
from typing import Final

from motejury_node.detector.kernel.arrays import Floats

# The squares of both fit a 32-bit float.
TINY: Final = 1e-18
LARGEST: Final = 1e18
SURE: Final = 30.0  # log odds past which exp() tells nothing more
DUST: Final = 1e-13  # arithmetic upstream leaves this much in a value's last digits
HOUR: Final = 3600.0
DAY: Final = 86_400.0


def clear(values: Floats, first: int, count: int) -> None:
    for slot in range(first, first + count):
        values[slot] = 0.0


def clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def median3(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


def shortest(difference: float, turn: float) -> float:
    """The difference itself or, on a circle, the short way round."""
    return difference if turn == 0.0 else difference - turn * math.floor(difference / turn + 0.5)


def over(rate: float, readings: float) -> float:
    """The rate of one update that stands for so many readings."""
    return rate * readings / (1.0 + rate * (readings - 1.0))
