"""All that differs between SQLite and PostgreSQL.

Queries are written once, with `?` for a parameter and `= ANY(?)` for a list.
"""

import re
import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import msgspec

from motejury_node.errors import UserError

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


def _storable(values: Iterable[Any]) -> list[Any]:
    """PostgreSQL refuses NUL in text, and SQLite cuts it off. So names are read from a row's JSON, never a column."""
    return [
        value.translate(_ESCAPES) if type(value) is str and ("\0" in value or "\1" in value) else value
        for value in values
    ]


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self.failure: type[Exception] = sqlite3.Error
        self.column_types = {"name": "TEXT", "serial": "INTEGER", "keyed": "WITHOUT ROWID"}
        self.list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=60, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 100000000;"
        )
        return connection

    def adopt(self, connection: sqlite3.Connection) -> None:
        connection.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA cache_size = -64000;")

    def begin(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")

    def execute(self, connection: sqlite3.Connection, sql: str, parameters: Row) -> sqlite3.Cursor:
        values = _storable(parameters)
        if "= ANY(?)" in sql:
            sql = sql.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))")
            values = [msgspec.json.encode(_storable(each)).decode() if type(each) is list else each for each in values]
        return connection.execute(sql, values)

    def joined(self, connection: sqlite3.Connection, sql: str, parameters: Row) -> str:
        # The driver gives up the GIL at every row, and wins it back slowly from a busy writer: so fetch one row.
        (text,) = self.execute(connection, f"SELECT group_concat(body) FROM ({sql})", parameters).fetchone()
        return text or ""


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


class Postgres:
    _WRITER_LOCK = int.from_bytes(b"motejur")

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise UserError('PostgreSQL needs an extra: pip install ".[postgres]" in a clone of motejury') from None
        try:
            parts = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:
            raise UserError("the database's address should read postgresql://user@host:port/database") from None
        self._options: dict[str, Any] = {"connect_timeout": 5, "client_encoding": "utf8"} | parts
        self.name = f"{parts.get('dbname', '')} on PostgreSQL at {parts.get('host', 'localhost')}"
        self.failure: type[Exception] = psycopg.Error
        self.column_types = {"name": 'TEXT COLLATE "C"', "serial": "BIGINT", "keyed": ""}
        self.list_tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"

    def connect(self) -> Any:
        import psycopg

        # A prepared plan would not know how long a list of names is, or how small the tables once were.
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **self._options
        )
        # A sink that hangs must not hold the writer's lock for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '120s'; SET jit = off")
        return connection

    def without_password(self) -> tuple[str, str | None]:
        """A connection string, and apart from it, the password."""
        from psycopg.conninfo import make_conninfo

        return make_conninfo("", **self._options | {"password": None}), self._options.get("password")

    def adopt(self, connection: Any) -> None:
        pass

    def begin(self, connection: Any) -> None:
        connection.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({self._WRITER_LOCK})")

    def execute(self, connection: Any, sql: str, parameters: Row) -> Any:
        values = [_storable(value) if type(value) is list else value for value in _storable(parameters)]
        return connection.execute(_numbered(sql), values)

    def joined(self, connection: Any, sql: str, parameters: Row) -> str:
        query = f"SELECT string_agg(body, ',') FROM ({sql}) AS found"
        (text,) = self.execute(connection, query, parameters).fetchone()
        return text or ""


def engine_for(address: str | Path) -> Sqlite | Postgres:
    scheme, is_url, rest = str(address).partition("://")
    if not is_url:
        # Resolving also makes a file of SQLite's ":memory:", which each connection would see empty.
        return Sqlite(Path(address).expanduser().resolve())
    if scheme == "sqlite":
        return engine_for(rest.removeprefix("/"))
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return Postgres(f"postgresql://{rest}")
    raise UserError(f"cannot use a {scheme}:// database: give a file's path, or a postgresql:// address")
