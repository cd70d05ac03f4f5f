"""Which column names the node, where its name alone does not show it."""

import re

from motejury_node.limits import MAX_SERIES
from motejury_node.tables.names import find_roles, plain
from motejury_node.tables.sheet import Sheet

# Only for whole files: in a stream, these would take over from the node that the input is given.
_RARER_NAME = re.compile(
    r"(stations?|site|sensor|device|logger|node|monitor|gauge|mac)(id|no|nr|num|number|index|code|key|address)|series"
)
_MAY_COUNT_ROWS = ("id", "serial", "serialnumber")


def find_node_column(sheet: Sheet, free: list[str], time: tuple[int, ...]) -> int | None:
    """`free` is the header without the names that are taken."""
    column = find_roles(free).node
    if column is None:
        return next((c for c, name in enumerate(free) if _RARER_NAME.fullmatch(plain(name))), None)
    if plain(free[column]) in _MAY_COUNT_ROWS and _counts_rows(sheet, column, time):
        return find_node_column(sheet, [*free[:column], "", *free[column + 1 :]], time)
    return column


def _counts_rows(sheet: Sheet, column: int, time: tuple[int, ...]) -> bool:
    """A node comes back at a later time, though in a large network only after many rows."""
    times: dict[str, object] = {}
    with sheet.look_ahead() as blocks:
        for block in blocks:
            stamps = zip(*(block.columns[c] for c in time), strict=True) if time else block.lines
            for cell, stamp in zip(block.columns[column], stamps, strict=True):
                if cell and times.setdefault(cell, stamp) != stamp:
                    return False
            if len(times) > MAX_SERIES:
                break
    return len(set(times.values())) > 2
