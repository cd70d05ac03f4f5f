"""What a series has learned about one neighbour: how to turn that neighbour's value into its own."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from motejury_node.detector.beacon import Beacon
from motejury_node.detector.habits import MID_RATE, TINY
from motejury_node.detector.window import Frame, clip

VOTES_AFTER: Final = 12
_SETTLED_AFTER: Final = 100


@mypyc_attr(acyclic=True)
class Link:
    """Ours is about `gain` × theirs + an offset, and the offset is followed at three paces."""

    def __init__(self, beacon: Beacon) -> None:
        self.beacon = beacon
        self.learned = 0
        self.present = False
        self.votes = False
        self.theirs = 0.0
        self.gain = 1.0
        self.fast_offset = 0.0
        self.mid_offset = 0.0
        self.fast_spread = 0.0
        self.mid_spread = 0.0
        self.slow_spread = 0.0
        self.our_mean = 0.0
        self.their_mean = 0.0
        self.our_variance = 0.0
        self.their_variance = 0.0
        self.covariance = 0.0
        self.their_fast_level = 0.0
        self.their_mid_level = 0.0
        self.their_fast_move = 0.0
        self.their_mid_move = 0.0
        # The latest reading's distances from what this neighbour implies.
        self.fast = 0.0
        self.mid = 0.0
        self.slow = 0.0
        self.weight = 0.0

    def resume(self, level: float, theirs: float) -> None:
        """The neighbour is heard for the first time, or again after a fault or a pause."""
        self.theirs = self.their_fast_level = theirs
        self.fast_offset = level - self.gain * theirs
        if self.learned == 0:
            self.mid_offset = self.fast_offset
            self.our_mean = level
            self.their_mean = self.their_mid_level = theirs

    def unwind(self, distance: float) -> None:
        """On a circle, the neighbour went round one way and we went the other."""
        self.theirs += distance
        self.their_fast_level += distance
        self.their_mid_level += distance
        self.their_mean += distance

    def implied(self) -> float:
        return self.gain * self.theirs + self.mid_offset

    def measure(self, x: float) -> None:
        offset = x - self.gain * self.theirs
        self.fast = offset - self.fast_offset
        self.mid = offset - self.mid_offset
        self.slow = offset - self._slow_offset()

    def follow(self, frame: Frame, spike: float, floor: float, rate: float) -> None:
        """The fast offset follows even a fault, so that the fault's end stands out. A neighbour's glitch is clipped."""
        own_part = clip(self.fast - frame.view.fast, 6.0 * max(self.fast_spread, floor)) if self.votes else self.fast
        self.fast_offset += rate * ((frame.view.fast if self.votes else 0.0) + own_part - spike)
        self.their_fast_level += rate * (self.theirs - self.their_fast_level)

    def relax(self) -> None:
        """During a fault: what was learned last may hold its start, and goes stale first."""
        self.mid_offset += 0.008 * (self._slow_offset() - self.mid_offset)
        self.their_mid_level += MID_RATE * (self.theirs - self.their_mid_level)

    def learn(self, level: float, spike: float, floor: float, slow_rate: float, readings: int) -> None:
        """`readings` have passed since the last comparison."""
        self.learned += readings
        if self.learned < _SETTLED_AFTER:
            rate = min(1.0, 1.5 * readings / (self.learned + 0.5))
            self._learn_slowly(level, floor, rate)
            rate = max(MID_RATE * readings, rate)
        else:
            rate = MID_RATE * readings
            if self.learned & 3 < readings:  # one reading in four is plenty for the long term
                self._learn_slowly(level, floor, max(4, readings) * max(slow_rate, 1.5 / self.learned))
        self.mid_offset += rate * clip(self.mid - spike, 8.0 * max(self.mid_spread, floor))
        self.their_mid_level += rate * (self.theirs - self.their_mid_level)

    def _learn_slowly(self, level: float, floor: float, rate: float) -> None:
        reach = 4.03 if self.learned > VOTES_AFTER else 50.3
        fast_limit = reach * max(self.fast_spread, floor)
        mid_limit = reach * max(self.mid_spread, floor)
        slow_limit = reach * max(self.slow_spread, floor)
        self.fast_spread += rate * (min(abs(self.fast), fast_limit) - self.fast_spread)
        self.mid_spread += rate * (min(abs(self.mid), mid_limit) - self.mid_spread)
        self.slow_spread += rate * (min(abs(self.slow), slow_limit) - self.slow_spread)

        least = floor / self.gain
        fast_move = min(abs(self.theirs - self.their_fast_level), reach * max(self.their_fast_move, least))
        mid_move = min(abs(self.theirs - self.their_mid_level), reach * max(self.their_mid_move, least))
        self.their_fast_move += rate * (fast_move - self.their_fast_move)
        self.their_mid_move += rate * (mid_move - self.their_mid_move)

        ours, theirs = level - self.our_mean, self.theirs - self.their_mean
        if abs(self.slow) > 2.0 * slow_limit:
            rate *= 2.0 * slow_limit / abs(self.slow)
        self.our_mean += rate * ours
        self.their_mean += rate * theirs
        if abs(self.slow) < 2.0 * slow_limit or self.learned < _SETTLED_AFTER:
            self.our_variance += rate * (ours * ours - self.our_variance)
            self.their_variance += rate * (theirs * theirs - self.their_variance)
            self.covariance += rate * (ours * theirs - self.covariance)

    def _slow_offset(self) -> float:
        return self.our_mean - self.gain * self.their_mean

    def fit_gain(self) -> None:
        """The ratio of the two spreads where the pair moves together, and 1 where it does not."""
        if min(self.our_variance, self.their_variance) <= TINY * TINY:
            return
        ours, theirs = math.sqrt(self.our_variance), math.sqrt(self.their_variance)
        together = max(0.0, min(1.0, self.covariance / (ours * theirs)))
        other_unit = not 0.125 < ours / theirs < 8.0
        trust = together if other_unit else together * together * self.learned / (self.learned + 40.0)
        gain = math.exp(trust * math.log(ours / theirs))
        self.fast_offset += (self.gain - gain) * self.their_fast_level
        self.mid_offset += (self.gain - gain) * self.their_mid_level
        self.gain = gain
