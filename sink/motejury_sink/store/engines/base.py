"""What the store asks of an engine."""

from collections.abc import Iterable
from typing import Any, Protocol

Row = tuple[Any, ...]
# Keeps names distinct, and in order.
_ESCAPES = {0: "\1\1", 1: "\1\2"}


class Engine(Protocol):
    """`name` is safe to show. `failure` is the driver's base exception."""

    name: str
    failure: type[Exception]
    column_types: dict[str, str]
    list_tables: str

    def connect(self) -> Any: ...
    def adopt(self, connection: Any) -> None:
        """Make settings that last, once the database is known to be ours."""

    def begin(self, connection: Any) -> None:
        """Start a transaction that no other writer, in any process, overlaps."""

    def execute(self, connection: Any, sql: str, parameters: Row) -> Any: ...
    def joined(self, connection: Any, sql: str, parameters: Row) -> str:
        """The `body` column of every row, with commas between, in no promised order."""

    def check_present(self) -> None:
        """Raise `failure` if what is written now would not be there after a restart. Quick enough for every commit."""

    def check_whole(self) -> None:
        """Raise `failure` on finding damage. It may read everything."""

    def is_damage(self, error: Exception) -> bool:
        """Whether this failure will not pass by itself."""

    def struggle(self) -> str | None:
        """The sign, if there is one, that a failure is on its way."""

    def hurry(self) -> None:
        """Cut short whatever would hold up the program's exit."""


def storable(values: Iterable[Any]) -> list[Any]:
    """PostgreSQL refuses NUL in text, and SQLite cuts it off. So names are read from a row's JSON, never a column."""
    return [
        value.translate(_ESCAPES) if type(value) is str and ("\0" in value or "\1" in value) else value
        for value in values
    ]
