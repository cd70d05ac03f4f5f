"""When a series' readings usually come."""

from typing import Final

from mypy_extensions import mypyc_attr

_DAY: Final = 86_400.0
_STEADY_AFTER: Final = 4
_LEAP_CONFIRMED_AFTER: Final = 3
_LATE_READINGS_TO_ACCEPT_CLOCK: Final = 20


@mypyc_attr(acyclic=True)
class Rhythm:
    def __init__(self) -> None:
        self.last = 0.0
        self.gaps = 0
        self.period = 0.0  # near the median gap; 0 until one is seen
        self.longest = 0.0
        self.before_leap = 0.0
        self.since_leap = _LEAP_CONFIRMED_AFTER
        self.late_in_a_row = 0

    def admits(self, time: float) -> bool:
        """Whether a reading older than the last is in order after all, because the clock was what was wrong."""
        self.late_in_a_row += 1
        # One of the first stamps can be the wrong one too, and then there is no period to go by.
        ran_ahead = (self.since_leap < _LEAP_CONFIRMED_AFTER and self.before_leap < time) or (
            self.gaps < 2 and self.last - time > _DAY
        )
        if ran_ahead or self.late_in_a_row >= _LATE_READINGS_TO_ACCEPT_CLOCK:
            if self.gaps < 2:
                self.gaps, self.period = 0, 0.0
            self.last = time - self.period
            self.since_leap = _LEAP_CONFIRMED_AFTER
            return True
        return False

    def tick(self, time: float) -> float:
        """Note a reading, and return the gap before it in usual periods."""
        gap = time - self.last
        if self.gaps and gap > 10.0 * self.period:
            self.before_leap, self.since_leap = self.last, 0
        else:
            self.since_leap = min(self.since_leap + 1, _LEAP_CONFIRMED_AFTER)
        self.last = time
        self.late_in_a_row = 0
        if gap <= 0.0:
            return 1.0
        self.gaps += 1
        if self.gaps == 1 or (self.gaps <= _STEADY_AFTER and gap < 0.01 * self.period):
            self.period = self.longest = gap
        elif gap != self.period:
            pace = 1.0 + max(0.02, 2.0 / self.gaps)
            self.period = min(gap, self.period * pace) if gap > self.period else max(gap, self.period / pace)
        self.longest = max(self.longest * 0.9995, min(gap, self.patience()))
        return gap / self.period

    def patience(self) -> float:
        """How long a pause may last before the sensor counts as silent."""
        return max(10.0 * self.period, 3.0 * self.longest)

    def is_known(self) -> bool:
        return self.gaps >= _STEADY_AFTER

    def slow_rate(self) -> float:
        """Long-term learning spans a day, within 300 to 3,000 readings."""
        return max(1 / 3000, min(1 / 300, self.period / _DAY))

    def vouching_time(self) -> float:
        """For how many readings a modest offset is held against a sensor: a day, within 70 to 150."""
        return max(70.0, _DAY / max(self.period, _DAY / 150.0))
