"""Lines of text into cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import mode

from motejury_node.errors import UserError
from motejury_node.tables.header import find_header, holds_data

BLANKS = " "

# The comma comes after the others, because it is also a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",", BLANKS)
_CELL = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_CELL_OR_TIME = re.compile(r'"((?:[^"]|"")*)"|(\d+[-/.]\d+[-/.]\d+ \d+:\S+(?: [AP]M\b)?|\S+)')


def split_line(line: str, separator: str) -> list[str]:
    if separator == BLANKS:
        return _split_blanks(line, _CELL) if '"' in line else line.split()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise UserError(f"cannot split the line into cells: {error}") from None


def find_separator(lines: Sequence[str]) -> str:
    """The first that splits most of these lines, preferring one that splits the header to match."""
    lines = [line for line in lines if line.strip()]
    found, found_data = None, False
    for separator in _SEPARATORS:
        if separator != BLANKS and not any(separator in line for line in lines):
            continue
        rows = [split_line(line, separator) for line in lines]
        body = rows[len(rows) // 2 :]
        has_data = any(map(holds_data, body[:20]))
        # With no header, a wrong separator leaves no cell a number or a time, and so any row passes for the header.
        if 2 * sum(len(row) > 1 for row in body) > len(body) and (has_data or not found_data):
            if _header_fits(rows) or (separator == BLANKS and _header_fits(_keep_times(lines))):
                return separator
            # Blanks split any text, so without a header to match they must at least split it evenly.
            if found is None and (separator != BLANKS or 2 * len(set(map(len, body))) <= len(body) + 1):
                found, found_data = separator, has_data
    return found or ","


def split_lines(lines: Iterable[str], separator: str, first_lines: Sequence[str]) -> Iterator[list[str]]:
    if separator != BLANKS:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    if not _header_fits([split_line(line, BLANKS) for line in first_lines]) and _header_fits(_keep_times(first_lines)):
        return (_split_blanks(line, _CELL_OR_TIME) for line in lines)
    return (split_line(line, BLANKS) for line in lines)


def split_columns(text: str, separator: str, width: int) -> list[list[str]] | None:
    """Whole lines with no quotes, straight into columns. None unless every line has `width` plain cells."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    if "\r" in text or not text.endswith("\n") or len(text) > csv.field_size_limit():
        return None
    # Each line's end becomes a cell of its own, which shows whether the lines are even.
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    lines = text.count("\n")
    if len(cells) != lines * (width + 1) + 1 or cells[width :: width + 1].count("\n") != lines:
        return None
    if " " in text and (text[0] == " " or f"{separator} " in text or "\n " in text):
        return [[cell.lstrip(" ") for cell in cells[column : -1 : width + 1]] for column in range(width)]
    return [cells[column : -1 : width + 1] for column in range(width)]


def _split_blanks(line: str, cell: re.Pattern[str]) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in cell.findall(line)]


def _keep_times(lines: Sequence[str]) -> list[list[str]]:
    """Split at blanks, except the one between a date and its time of day."""
    return [_split_blanks(line, _CELL_OR_TIME) for line in lines]


def _header_fits(rows: list[list[str]]) -> bool:
    position = find_header(rows)
    if position is None:
        return False
    header = rows[position]
    width = mode([len(row) for row in rows[position + 1 :] if row] or [len(header)])
    # A lone # in front is a column's name, or marks the header as a comment.
    return width > 1 and (len(header) == width or (header[0] == "#" and len(header) == width + 1))
