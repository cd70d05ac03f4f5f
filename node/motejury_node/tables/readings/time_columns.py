"""Which columns hold the time: one stamp, a date and a time of day, or a column for each part."""

import re
from collections.abc import Callable

from motejury_node.errors import UserError
from motejury_node.tables.names import find_column, names_a_time, plain
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import some
from motejury_node.tables.times import is_digit_stamp, looks_like_time

_TIME_OF_DAY = re.compile(r"\d\d?([:.]\d\d){1,2}([.,]\d+)?\s*([ap]\.?m\.?)?\s*(z|[-+][\d:]+)?", re.IGNORECASE)
_DATE_PARTS = (("year", "yyyy", "yy", "yr"), ("month", "MM", "mo"), ("day", "dd", "dy"))
_CLOCK_PARTS = (("hour", "hh", "hr"), ("minute", "mm", "mn"), ("second", "ss"))
_CLOCK_TEMPLATES = ("", " {:0>2}:00", " {:0>2}:{:0>2}", " {:0>2}:{:0>2}:{:0>2}")
_TIME_IN_NAME = re.compile("time|date|datum|zeit|stamp|yymmdd", re.IGNORECASE)
_COLUMNS_SEARCHED = 64


def find_time_columns(sheet: Sheet, named: tuple[int, ...]) -> tuple[tuple[int, ...], str]:
    """The columns, and the template that joins their cells. `named` are those whose names suggest a time."""
    columns, template = _find_stamp(sheet, named)
    after = max(columns, default=len(sheet.header)) + 1
    if after < len(sheet.header) and _mostly(sheet, after, lambda cell: cell.upper() in ("AM", "PM")):
        return (*columns, after), template + " {}"
    return columns, template


def _find_stamp(sheet: Sheet, named: tuple[int, ...]) -> tuple[tuple[int, ...], str]:
    if sheet.options.period:
        return (), ""
    if sheet.options.time_column:
        return tuple(map(sheet.column, sheet.options.time_column)), " ".join("{}" for _ in sheet.options.time_column)
    columns = range(min(len(sheet.header), _COLUMNS_SEARCHED))
    clocks = [c for c in columns if _mostly(sheet, c, _TIME_OF_DAY.fullmatch) and ":" in sheet.first_cells(c)[0]]
    date_parts = _find_parts(sheet, _DATE_PARTS, [])
    if len(date_parts) == 3:
        named = tuple(column for column in named if column not in date_parts)
    if len(named) == 2:
        if _mostly(sheet, named[1], _TIME_OF_DAY.fullmatch):
            return named, "{} {}"
        if _mostly(sheet, named[1], lambda cell: cell.isdecimal() and len(cell) <= 6):
            return named, "{} {:0>6}" if max(map(len, sheet.first_cells(named[1]))) > 4 else "{} {:0>4}"
        # `time` is a whole stamp, with `date` or `day` beside it for convenience.
        named = named[1:]

    stamps = [c for c in named if c not in clocks] or [c for c in columns if holds_times(sheet, c)]
    if not stamps and len(date_parts) < 3:
        stamps = [c for c in columns if holds_digit_stamps(sheet, c)]
    if stamps and not _holds_bare_dates(sheet, stamps[0]):
        return (stamps[0],), "{}"
    if stamps or len(date_parts) == 3:
        date, template = (stamps[:1], "{}") if stamps else (date_parts, "{:0>4}-{:0>2}-{:0>2}")
        if clocks:
            return (*date, clocks[0]), template + " {}"
        clock_parts = _find_parts(sheet, _CLOCK_PARTS, date)
        return (*date, *clock_parts), template + _CLOCK_TEMPLATES[len(clock_parts)]
    counts = [c for c in columns if names_a_time(sheet.header[c]) or plain(sheet.header[c]) in ("epoch", "unix")]
    if counts and not clocks:
        return (counts[0],), "{}"
    raise UserError(
        f"{sheet.name} has no {'date' if clocks else 'time'} column among {some(sheet.header)}; name it with "
        "--time-column, or give the seconds between a node's rows with --period"
    )


def holds_times(sheet: Sheet, column: int) -> bool:
    return _mostly(sheet, column, looks_like_time)


def holds_digit_stamps(sheet: Sheet, column: int) -> bool:
    return bool(_TIME_IN_NAME.search(sheet.header[column])) and _mostly(sheet, column, is_digit_stamp)


def _holds_bare_dates(sheet: Sheet, column: int) -> bool:
    cells = [cell.removesuffix(" 00:00:00") for cell in sheet.first_cells(column)]
    is_date = (looks_like_time(cell) or (len(cell) == 8 and cell.isdecimal()) for cell in cells)
    return all(is_date) and not any(":" in cell for cell in cells)


def _mostly(sheet: Sheet, column: int, test: Callable[[str], object]) -> bool:
    cells = sheet.first_cells(column)
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _find_parts(sheet: Sheet, parts: tuple[tuple[str, ...], ...], taken: list[int]) -> list[int]:
    """As many of the parts, from the first, as have a column."""
    found: list[int] = []
    for names in parts:
        column = find_column(["" if c in taken + found else name for c, name in enumerate(sheet.header)], names)
        if column is None:
            break
        found.append(column)
    return found
