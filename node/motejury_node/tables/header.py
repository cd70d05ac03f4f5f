"""Finding the header among titles, remarks and units."""

import re
from collections.abc import Sequence
from statistics import median_low, mode

from motejury_node.tables.names import names_a_role
from motejury_node.tables.numbers import is_missing, looks_like_number
from motejury_node.tables.times import looks_like_time

Row = Sequence[str]

# Cells looked at in each row: enough to tell, and cheap where there are thousands of columns.
_GLANCE = 32
_UNIT = re.compile(r"\S{1,4}|[(\[].*|.*[°%/].*|(deg|decimal|met(er|re)|units?\b).*", re.IGNORECASE)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def extent(row: Row) -> int:
    """The length without empty cells at the end."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def holds_data(row: Row) -> bool:
    return any(looks_like_number(cell) or looks_like_time(cell) for cell in row[:_GLANCE])


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the header in a file's first rows: the row of names that best fits the data below."""
    body = [row for row in rows if any(row)]
    body = body[len(body) // 2 :][:20]
    if not body:
        return None
    width, reach = mode(map(len, body)), median_low(map(extent, body))
    best: tuple[bool, int, int, int] | None = None
    data_rows = 0
    for position, row in enumerate(rows):
        if extent(row) < reach - 1 or filled(row) < min(2, reach) or not any(row):
            continue
        roles = sum(map(names_a_role, row[:_GLANCE]))
        # Sensors may be named by numbers, as in `time,1,2,3`.
        if holds_data(row) and (not roles or any(map(looks_like_time, row[:_GLANCE]))):
            data_rows += 1
            if data_rows > (2 if best and best[0] and best[1] else 40):
                break
        elif (roles or data_rows < 3) and not all(map(is_missing, row)):
            rank = (len(row) == width or extent(row) == reach, roles, filled(row), -position)
            best = max(best, rank) if best else rank
    return -best[3] if best else None


def count_unit_rows(rows: Sequence[Row]) -> int:
    """How many of the rows under a header hold units where the rest have numbers."""
    for count, row in enumerate(rows[:5]):
        if holds_data(row):
            numeric = [column for column, cell in enumerate(row) if looks_like_number(cell)]
            return next((end for end in range(count, 0, -1) if _holds_units(rows[end - 1], numeric)), 0)
    return 0


def _holds_units(row: Row, columns: list[int]) -> bool:
    cells = [row[column].strip() for column in columns if column < len(row) and not is_missing(row[column])]
    return all(map(_UNIT.fullmatch, cells)) if cells else set(row) == {"", "-"}
