"""What is usual for one series. Every update is clipped, so that no single reading teaches much."""

from typing import Final

from mypy_extensions import mypyc_attr

from motejury_node.detector.window import Frame, clip

FAST_RATE: Final = 1 / 6
MID_RATE: Final = 1 / 48
TINY: Final = 1e-30
_HOURS: Final = 24


@mypyc_attr(acyclic=True)
class Scale:
    """The usual size of a deviation, and the largest lately."""

    def __init__(self) -> None:
        self.usual = 0.0
        self.peak = 0.0

    def learn(self, size: float, floor: float, rate: float) -> None:
        self.usual += rate * (min(size, 5.0 * max(self.usual, floor)) - self.usual)
        self.peak = max(self.peak * (1.0 - 0.4 * rate), min(size, 1.6 * max(self.peak, 2.0 * floor)))

    def in_usuals(self, size: float, floor: float) -> float:
        return size / max(self.usual, floor)

    def in_peaks(self, size: float, floor: float) -> float:
        return size / max(self.peak, 2.0 * floor)


@mypyc_attr(acyclic=True)
class Hour:
    """Means over one hour of the day: sun on a wall comes back tomorrow."""

    def __init__(self) -> None:
        self.count = 0.0
        self.step = 0.0
        self.move = 0.0
        self.mid = 0.0
        self.slow = 0.0

    def blend(self, step: float, move: float, mid: float, slow: float, most: float) -> None:
        self.count = min(self.count + 1.0, most)
        rate = 1.0 / self.count
        self.step += rate * (step - self.step)
        self.move += rate * (move - self.move)
        self.mid += rate * (mid - self.mid)
        self.slow += rate * (slow - self.slow)


@mypyc_attr(acyclic=True)
class Habits:
    def __init__(self) -> None:
        self.learned = 0
        self.moves = 0
        self.unit = TINY  # the usual step when the value moves at all, so never below the sensor's resolution
        self.step_peak = 0.0
        self.falls = 0.5  # share of the moves
        self.flips = 0.5  # share of the moves that reverse the one before
        self.last_move = 0.0
        self.repeats = 0.0  # share of the readings
        self.longest_run = 0.0
        self.fast_level = 0.0
        self.mid_level = 0.0
        self.calm_reach = 0.0  # from the fast level
        self.slow_level = 0.0
        self.lowest = 0.0
        self.highest = 0.0
        # The envelope as it was some days ago, which a slow runaway has not had time to drag along.
        self.settled_lowest = 0.0
        self.settled_highest = 0.0
        self.fast_move = Scale()
        self.mid_move = Scale()
        self.slow_move = Scale()
        self.fast = Scale()
        self.mid = Scale()
        self.slow = Scale()
        self.compared = 0
        self.hours = [Hour() for _ in range(_HOURS)]
        self.this_hour = Hour()  # kept apart until it ends, so that a fault cannot excuse itself
        self.hour = 0
        self.hour_began = 0.0

    def start_at(self, level: float) -> None:
        self.fast_level = self.mid_level = self.slow_level = self.lowest = self.highest = level

    def shift(self, distance: float) -> None:
        self.mid_level += distance
        self.slow_level += distance
        self.lowest += distance
        self.highest += distance
        self.settled_lowest += distance
        self.settled_highest += distance

    def notice_resolution(self, step: float) -> None:
        """The first moves set the unit outright. The smaller wins, as the larger may be garbage."""
        if step != 0.0 and self.moves < 4 and (self.unit == TINY or abs(step) < 0.131 * self.unit):
            self.unit = max(abs(step), 2 * TINY)

    def turn_hour(self, time: float) -> None:
        if not 0.0 <= time - self.hour_began < 3600.0:
            ended = self.this_hour
            if ended.count > 0.0:
                self.hours[self.hour].blend(ended.step, ended.move, ended.mid, ended.slow, 5.0)
            ended.count = 0.0
            self.hour_began = time - time % 3600.0
            self.hour = int(self.hour_began / 3600.0) % _HOURS

    def swing(self) -> float:
        """How far the series usually is from its long-term level: the yardstick of what matters."""
        return max(self.slow_move.usual, self.unit)

    def beyond(self, x: float) -> float:
        """How far outside its settled envelope a value is."""
        return max(x - self.settled_highest, self.settled_lowest - x)

    def settled_span(self) -> float:
        return max(self.settled_highest - self.settled_lowest, 4.0 * self.unit)

    def learn_run(self, run: int) -> None:
        self.longest_run = max(self.longest_run, float(run))

    def learn(self, frame: Frame, slow_rate: float) -> None:
        """Learn from a sound reading."""
        self.learned += 1
        rate = max(slow_rate, 1.5 / (self.learned + 0.5))
        if not frame.resting:
            self._learn_step(frame, rate)
        if frame.weight and self.unit != TINY:
            self._learn_scales(frame, slow_rate, float(frame.weight))
        self.mid_level += max(MID_RATE, rate) * (frame.level - self.mid_level)

    def _learn_scales(self, frame: Frame, slow_rate: float, weight: float) -> None:
        level, view, floor = frame.level, frame.view, 0.5 * self.unit
        rate = weight * max(slow_rate, 1.5 / (self.learned + 0.5))
        long_rate = weight * max(0.3 * slow_rate, 1.5 / (self.learned + 0.5))
        move = level - self.mid_level
        self.fast_move.learn(abs(frame.x - self.fast_level), floor, rate)
        self.calm_reach = 2.9 * max(self.fast_move.usual, floor)
        self.mid_move.learn(abs(move), floor, rate)
        self.slow_move.learn(abs(level - self.slow_level), floor, long_rate)
        self.slow_level += long_rate * (level - self.slow_level)
        # The envelope widens slowly, or a runaway would drag it along.
        reach = weight * self.unit + 8.0 * rate * (self.highest - self.lowest)
        above, below = level - self.highest, self.lowest - level
        self.highest += min(above, reach) if above > 0.0 else 0.1 * rate * above
        self.lowest -= min(below, reach) if below > 0.0 else 0.1 * rate * below
        settling = 1.0 if self.learned * slow_rate < 2.0 else 0.3 * rate
        self.settled_lowest += settling * (self.lowest - self.settled_lowest)
        self.settled_highest += settling * (self.highest - self.settled_highest)
        if view.voters:
            self.compared += frame.weight
            rate = weight * max(slow_rate, 1.5 / (self.compared + weight))
            self.fast.learn(abs(view.fast), floor, rate)
            self.mid.learn(abs(view.mid), floor, rate)
            self.slow.learn(abs(view.slow), floor, 0.5 * rate)
        most = 6.0 * self.unit
        self.this_hour.blend(min(abs(frame.step), most), move, clip(view.mid, 20.0 * most), view.slow, 1e9)

    def _learn_step(self, frame: Frame, rate: float) -> None:
        self.repeats += rate * ((1.0 if frame.step == 0.0 else 0.0) - self.repeats)
        self.longest_run *= 1.0 - 0.1 * rate
        if frame.step == 0.0 or frame.gap > 3.5:
            return
        self.moves += 1
        rate = max(rate, 1.5 / (self.moves + 1.5))
        size = abs(frame.step)
        self.step_peak = max(self.step_peak * (1.0 - 0.4 * rate), min(size, 1.6 * max(self.step_peak, self.unit)))
        self.unit = max(self.unit + rate * (min(size, 5.0 * self.unit) - self.unit), 2 * TINY)
        self.falls += rate * ((1.0 if frame.step < 0.0 else 0.0) - self.falls)
        self.flips += rate * ((1.0 if frame.step * self.last_move < 0.0 else 0.0) - self.flips)
        self.last_move = frame.step
