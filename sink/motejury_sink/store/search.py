"""Building searches whose cost follows the size of the answer, not of the table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from motejury_node.wire.messages import Kind, Label

FOREVER = 1e11
_SCALE_BASE = 16
ENDLESS = 9
# Up to this many nodes, reading all their rows is quicker than walking back through time.
FEW_NODES = 24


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
    kind: Kind | str | None = None

    @property
    def has_few_nodes(self) -> bool:
        return self.nodes is not None and len(self.nodes) <= FEW_NODES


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
