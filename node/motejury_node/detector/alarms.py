"""Wakes the series that have gone quiet, at almost no cost for those that have not."""

import math
from heapq import heappop, heappush

from motejury_node.detector.hosted import HostedSeries


class Alarms:
    """An alarm is not moved when a reading arrives. It rings early, finds nothing due, and is set again."""

    def __init__(self) -> None:
        self.earliest = math.inf
        self._times: list[float] = []
        self._waiting: dict[float, list[HostedSeries]] = {}

    def set(self, series: HostedSeries, due: float, now: float) -> None:
        # Rounded down, so that series with like periods share one entry of the heap.
        grain = math.ldexp(0.25, math.frexp(series.period())[1])
        rounded = due - due % grain
        time = rounded if rounded >= now else due
        series.alarm = time
        waiting = self._waiting.get(time)
        if waiting is None:
            waiting = self._waiting[time] = []
            heappush(self._times, time)
            self.earliest = self._times[0]
        waiting.append(series)

    def take_due(self, now: float) -> list[HostedSeries]:
        """In the order that they were first seen, whatever the history of their alarms."""
        due: list[HostedSeries] = []
        while self._times and self._times[0] < now:
            time: float = heappop(self._times)
            for series in self._waiting.pop(time):
                if series.alarm == time:
                    series.alarm = math.inf
                    when = series.due()
                    if when < now:
                        due.append(series)
                    elif when < math.inf:
                        self.set(series, when, now)
        self.earliest = self._times[0] if self._times else math.inf
        due.sort(key=_serial)
        return due


def _serial(series: HostedSeries) -> int:
    return series.serial
