"""Which of the numbers in dates such as 03.06.24 is the day, told from all the dates of a column."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import product, repeat

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = DATE_ORDERS = ("day-first", "month-first", "year-first")

OPEN_DATE = re.compile(r"\s*(?:[A-Za-z]{3,9}\.?,?\s+)?(\d\d?([-/. ])\s*\d\d?[-/., ]+\d{1,4})(?![\d:])")
# A reading that spreads the dates this many times as far as another does is in doubt.
_WIDER = 4


def arrange(a: str, b: str, c: str, order: str | None) -> tuple[int, int, int]:
    """Year, month and day. Raises ValueError if the year is not where the order puts it."""
    year, month, day = (a, b, c) if order == YEAR_FIRST else (c, a, b) if order == MONTH_FIRST else (c, b, a)
    return full_year(year), int(month), int(day)


def full_year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) if len(digits) == 4 else int(digits) + (2000 if int(digits) < 69 else 1900)


class DateEvidence:
    """Weighs the orders by three things: that the dates exist, that the rows follow on, and that the days do."""

    def __init__(self) -> None:
        self.mark = ""
        self._first_stamps: dict[str, str] = {}
        self._days: dict[str, dict[str, int]] = {order: {} for order in DATE_ORDERS}
        self._latest: dict[str, str] = {}
        self._steps: set[tuple[str, str]] = set()
        self._has_times_of_day = False

    def add(self, stamps: Sequence[str], nodes: Iterable[str] | None = None) -> None:
        """Rows in the file's order. Only one node's rows are expected to follow on."""
        dates = {stamp: self._date_of(stamp) for stamp in dict.fromkeys(stamps)}
        rows: Iterable[tuple[str, str]] = zip(nodes or repeat(""), map(dates.__getitem__, stamps), strict=False)
        if len(days := set(dates.values())) == 1:
            rows = product(set(nodes or [""]), days)
        for node, day in rows:
            if day and self._latest.setdefault(node, day) != day:
                self._steps.add((self._latest[node], day))
                self._latest[node] = day

    def include(self, other: "DateEvidence") -> None:
        for stamp in other._first_stamps.values():
            self._date_of(stamp)
        self._steps |= other._steps
        self._has_times_of_day |= other._has_times_of_day

    @property
    def is_enough(self) -> bool:
        """Whether more rows are unlikely to change the choice."""
        possible, fitting = self.possible(), self.fitting()
        if len(possible) == 1:
            return True
        if {DAY_FIRST, MONTH_FIRST} <= set(possible):
            is_customary = self.mark == "." and fitting == [DAY_FIRST, MONTH_FIRST]
            return is_customary and self._has_times_of_day and self._is_daily(DAY_FIRST)
        return len(fitting) == 1 and self._is_daily(fitting[0])

    def possible(self) -> list[str]:
        """The orders in which the dates exist."""
        first = next(iter(self._first_stamps), "")
        counts = {order: (len(days), first in days) for order, days in self._days.items()}
        best = max(counts[DAY_FIRST], counts[MONTH_FIRST])
        # Nearly any date exists year-first, so a damaged one such as 31.02.24 must not hand it the choice.
        is_near = best[0] >= 0.75 * counts[YEAR_FIRST][0]
        orders = [order for order in (DAY_FIRST, MONTH_FIRST) if counts[order] == best and is_near]
        return [*orders, YEAR_FIRST] if counts[YEAR_FIRST][0] >= max(1, 0.9 * best[0]) else orders

    def fitting(self) -> list[str]:
        """The possible orders that nothing speaks against."""
        possible = self.possible()
        orders = self._keeping_order(possible)
        usual = (DAY_FIRST,) if self.mark == "." else (DAY_FIRST, MONTH_FIRST)
        scrambling = [order for order in usual if order in possible and order not in orders]
        if any(self._is_tighter(other, order) for other in scrambling for order in orders):
            # As when a spreadsheet has sorted the dates as text: the order of the rows misleads, or may.
            return possible
        daily = [order for order in orders if self._is_daily(order)]
        # Bare dates a month or a year apart look daily in a wrong order, but not for long.
        if not self._has_times_of_day:
            daily = [order for order in daily if len(self._days[order]) > 12 and not self._turns(order)]
        if daily == [YEAR_FIRST]:
            return daily
        return [order for order in orders if order != YEAR_FIRST] if daily and YEAR_FIRST not in daily else orders

    def customary(self) -> str | None:
        """Among several that fit: the year comes last, and dots put the day first. None where that is in doubt."""
        fitting = self.fitting()
        if len(fitting) == 1 or all(self._days[order] == self._days[fitting[0]] for order in fitting):
            return fitting[0]
        order = fitting[0]
        if self._keeping_order(fitting) != fitting:
            return None
        if YEAR_FIRST in fitting and (self.mark == "-" or self._is_tighter(YEAR_FIRST, order)):
            return None
        if MONTH_FIRST in fitting and self._days[MONTH_FIRST] != self._days[order]:
            runs_on = self._has_times_of_day and len(self._first_stamps) > 2 and self._is_tighter(MONTH_FIRST, order)
            return order if self.mark == "." and not runs_on else None
        return order

    def _date_of(self, stamp: str) -> str:
        match = OPEN_DATE.match(stamp)
        if not match:
            return ""
        day = match[1]
        if day in self._first_stamps:
            self._has_times_of_day |= self._first_stamps[day] != stamp
            return day
        self.mark = self.mark or match[2]
        self._first_stamps[day] = stamp
        a, b, c = re.findall(r"\d+", day)
        for order, days in self._days.items():
            with suppress(ValueError):
                days[day] = date(*arrange(a, b, c, order)).toordinal()
        return day

    def _keeping_order(self, orders: list[str]) -> list[str]:
        turns = {order: self._turns(order) for order in orders}
        # A clock that was set back, or downloads that overlap, turn the right reading a few times too.
        return [order for order in orders if turns[order] <= 3 * min(turns.values())]

    def _turns(self, order: str) -> int:
        """How often the rows go against their direction, which may be newest first."""
        days = self._days[order]
        forward = [days[after] > days[before] for before, after in self._steps if before in days and after in days]
        return min(forward.count(True), forward.count(False))

    def _is_daily(self, order: str) -> bool:
        days = set(self._days[order].values())
        return 2 * sum(day + 1 in days for day in days) >= max(len(days), 1)

    def _is_tighter(self, order: str, other: str) -> bool:
        spans = [
            max(days, default=0) - min(days, default=0) for days in (self._days[o].values() for o in (order, other))
        ]
        return _WIDER * spans[0] < spans[1] or (self._is_daily(order) and not self._is_daily(other))
