"""Building searches whose cost follows the size of the answer, not of the table."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from motejury_node.wire.messages import Label
from motejury_sink.store.database import Reader

FOREVER = 1e11
_SCALE_BASE = 16
ENDLESS = 9
_WIDEST_STEP = 16

Record = TypeVar("Record")


def scale_of(start: float, end: float) -> int:
    """A class of length. Within one, whatever overlaps a moment starts shortly before it, so an index finds it."""
    if end >= FOREVER:
        return ENDLESS
    return min((math.ceil(end - start).bit_length() + 3) // 4, ENDLESS - 1)


def earliest_start(scale: int, moment: float) -> float:
    """Of an interval of this scale that lasts until `moment`."""
    return float(moment - _SCALE_BASE**scale) if scale < ENDLESS - 1 else -FOREVER


@dataclass(frozen=True)
class Filter:
    """`nodes` holds every node that can match, or None for all."""

    since: float | None = None
    until: float | None = None
    nodes: list[str] | None = None
    channel: str | None = None
    label: Label | None = None
    kind: str | None = None


class Conditions:
    """A WHERE clause and its parameters."""

    def __init__(self) -> None:
        self._clauses = ["1 = 1"]
        self.parameters: list[object] = []

    def add(self, clause: str, *parameters: object) -> None:
        """Left out if a parameter is None."""
        if None not in parameters:
            self._clauses.append(clause)
            self.parameters += parameters

    def add_equal(self, columns: Iterable[tuple[str, str | None]], *, indexed: bool) -> None:
        """Only the first column that has a value may use its index, so list the most selective first."""
        for column, value in columns:
            if value is not None:
                self.add(f"{column} = ?" if indexed else f"{column} || '' = ?", value)
                indexed = False

    def __str__(self) -> str:
        return " AND ".join(self._clauses)


def search_backwards(
    reader: Reader,
    table: str,
    column: str,
    wanted: Filter,
    before: float | None,
    limit: int,
    search: Callable[[float], list[Record]],
) -> list[Record]:
    """Give `search` an ever earlier time to start from, until it finds `limit` rows or has seen them all.

    An index by node cannot list several nodes' rows in time order, and sorting all of them grows with the table.
    """
    step_back = f"(SELECT {column} FROM {table} WHERE {column} <= ? ORDER BY {column} DESC LIMIT 1 OFFSET ?)"
    ceiling = min(time for time in (wanted.until, before, FOREVER) if time is not None)
    sql = f"SELECT {step_back}, {step_back}, (SELECT min({column}) FROM {table})"
    ((newest, guess, oldest),) = reader.rows(sql, ceiling, 0, ceiling, _WIDEST_STEP * limit)
    if newest is None:
        return []
    floor = oldest if wanted.since is None else wanted.since
    reach = FOREVER if guess is None else max(newest - guess, 1.0)
    while True:
        found = search(max(newest - reach, floor))
        if len(found) == limit or newest - reach <= floor:
            return found
        reach *= min(1.5 * limit / max(len(found), 1), _WIDEST_STEP)
