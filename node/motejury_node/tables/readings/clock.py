"""The time of each row of a recording."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from motejury_node.errors import UserError
from motejury_node.tables.dates import OPEN_DATE, DateEvidence
from motejury_node.tables.numbers import is_missing, looks_like_number
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.readings.date_orders import DateOrders
from motejury_node.tables.readings.layout import Layout
from motejury_node.tables.readings.time_zones import ZoneColumn, zone_in_title
from motejury_node.tables.sheet import Block, Sheet
from motejury_node.tables.times import AmbiguousDateError, TimeParser

# The year 2000, where the times that --period makes up begin.
PERIOD_START = 946_684_800.0

_UNIT_IN_TITLE = re.compile(r"[(\[](s|ms|us|ns)[)\]]")
_EXCEL_DAYS = (25_569, 73_051)  # from 1970 to 2100


class Clock:
    def __init__(self, sheet: Sheet, layout: Layout, date_orders: DateOrders) -> None:
        self._date_orders = date_orders
        self._sheet = sheet
        self._layout = layout
        self._rows_by_node: Counter[str] = Counter()
        self._zones = None if layout.zone is None else ZoneColumn(sheet, layout.zone)
        self.notes: list[str] = []
        options = sheet.options
        title = " ".join(sheet.header[column] for column in layout.time)
        unit = _UNIT_IN_TITLE.search(title)
        self.parser = TimeParser(
            options.timezone, options.date_order, options.time_format or (unit[1] if unit else None)
        )
        self._file_zone = self.parser.zone = self.parser.zone or zone_in_title(sheet, title)
        if layout.time and not self.parser.time_format:
            self._refuse_day_numbers()
            if self.parser.settle_digits(self._texts(sheet.sample)):
                self.notes.append("took the times' digits as year, month, day and hour (--time-format changes that)")

    def times(self, block: Block) -> NDArray[np.float64]:
        """NaN for a row that is skipped."""
        if period := self._sheet.options.period:
            return np.array([PERIOD_START + period * count for count in self._count_rows(block)])
        texts = self._texts(block)
        if self._zones is None:
            return self._parse(block, range(len(texts)), texts)
        rows_by_zone = defaultdict(list)
        for row, cell in enumerate(block.columns[self._zones.position]):
            rows_by_zone[cell].append(row)
        times = np.empty(len(texts))
        for cell, rows in rows_by_zone.items():
            times[rows] = self._parse_in_zone(block, rows, [texts[row] for row in rows], self._zones, cell)
        return times

    def unfold(self, times: NDArray[np.float64], series: NDArray[np.int32]) -> None:
        """Move readings from the second passing of an hour that daylight saving repeats to their true times."""
        second_passing = self.parser.second_passing
        if not second_passing:
            return
        hours: dict[tuple[int, int], list[int]] = defaultdict(list)
        for index in np.flatnonzero(np.isin(times, list(second_passing))).tolist():
            hours[int(series[index]), round(times[index] / 86400 / 30)].append(index)
        is_newest_first = times[0] > times[-1]
        for indexes in hours.values():
            if is_newest_first:
                indexes.reverse()
            for index in _second_passing(indexes, times[indexes].tolist()):
                times[index] = second_passing[times[index]]

    def _parse_in_zone(
        self, block: Block, rows: list[int], texts: list[str], zones: ZoneColumn, cell: str
    ) -> NDArray[np.float64]:
        try:
            self.parser.zone = zones.read(cell, self._file_zone)
        except NeedsOptionError as error:
            # Totals, and times that have their own offset, need no zone.
            self.parser.zone = None
            times = self._parse(block, rows, texts)
            if self.parser.assumed_utc:
                raise error.at(self._sheet.where(block.lines[rows[0]])) from None
            return times
        return self._parse(block, rows, texts)

    def _parse(self, block: Block, rows: Sequence[int], texts: Sequence[str]) -> NDArray[np.float64]:
        """`texts` are the times in these rows of the block."""
        known = dict.fromkeys(texts, math.nan)
        if seconds := self.parser.parse_iso(known):
            known = dict(zip(known, seconds, strict=True))
        else:
            self._parse_each(block, rows, texts, known)
        return np.fromiter(map(known.__getitem__, texts), float, len(texts))

    def _parse_each(self, block: Block, rows: Sequence[int], texts: Sequence[str], known: dict[str, float]) -> None:
        is_open = not self.parser.date_order and "%" not in (self.parser.time_format or "")
        if is_open and (stamp := next(filter(OPEN_DATE.match, known), None)):
            self._settle_date_order(stamp, block.lines[rows[texts.index(stamp)]])
        causes = {}
        for text in known:
            try:
                known[text] = self.parser.parse(text)
            except UserError as error:
                causes[text] = str(error)
        for row, text in zip(rows, texts, strict=True) if causes else ():
            if text in causes:
                self._skip(block, row, text, causes[text])

    def _texts(self, block: Block) -> Sequence[str]:
        if len(self._layout.time) == 1:
            return block.columns[self._layout.time[0]]
        dates, *others = (map(str.strip, block.columns[column]) for column in self._layout.time)
        return list(map(self._layout.time_template.format, (d.removesuffix(" 00:00:00") for d in dates), *others))

    def _count_rows(self, block: Block) -> list[int]:
        keys = [block.columns[c] for c in (self._layout.node, self._layout.channel) if c is not None]
        counts = []
        for key in map("\0".join, zip(*keys, strict=True)) if keys else [""] * len(block.lines):
            counts.append(self._rows_by_node[key])
            self._rows_by_node[key] += 1
        return counts

    def _settle_date_order(self, stamp: str, line: int) -> None:
        try:
            order, had_choice = self._date_orders.choose(self._sheet.source, self._gather_dates, stamp)
        except AmbiguousDateError as error:
            raise AmbiguousDateError(stamp, error.orders, self._sheet.where(line)) from None
        self.parser.date_order = order
        if had_choice:
            self.notes.append(f"took the dates as {order} (--date-order changes that)")

    def _gather_dates(self) -> DateEvidence:
        evidence = DateEvidence()
        keys = [column for column in (self._layout.node, self._layout.channel) if column is not None]
        with self._sheet.look_ahead() as blocks:
            for block in blocks:
                series = map("\0".join, zip(*(block.columns[c] for c in keys), strict=True)) if keys else None
                evidence.add(self._texts(block), series)
                if evidence.is_enough:
                    break
        return evidence

    def _skip(self, block: Block, row: int, text: str, cause: str) -> None:
        """Rows such as `Total` hold no readings. Any other row with no time is bad."""
        has_values = any(looks_like_number(block.columns[value.position][row]) for value in self._layout.values)
        is_heading = text.strip()[:1].isalpha() and not is_missing(text) and not re.search(r"\d", text)
        is_remark = not has_values and not text.strip()[:1].isdigit()
        if is_heading or is_remark:
            self._sheet.note("skipped a remark or total", block.lines[row])
        else:
            self._sheet.reject(block.lines[row], cause)

    def _refuse_day_numbers(self) -> None:
        try:
            numbers = [float(text.replace(",", ".")) for text in self._texts(self._sheet.sample)[:40]]
        except ValueError:
            return
        if numbers and all(_EXCEL_DAYS[0] <= number <= _EXCEL_DAYS[1] for number in numbers):
            raise UserError(
                f"{self._sheet.where(self._sheet.sample.lines[0])}: the time {numbers[0]:g} could be a spreadsheet's "
                "day number or a count of seconds; give --time-format excel or --time-format s"
            )


def _second_passing(indexes: list[int], times: list[float]) -> list[int]:
    """Those after the clock goes back or, if the rows are not in the order of writing, each time's second row."""
    steps_back = [at for at, (before, after) in enumerate(pairwise(times), 1) if after < before]
    if len(steps_back) == 1:
        return indexes[steps_back[0] :]
    return [index for at, index in enumerate(indexes) if times.index(times[at]) < at]
