"""A PostgreSQL server."""

import re
from functools import lru_cache
from itertools import count
from typing import Any

from motejury_node.errors import UserError
from motejury_sink.store.engines.base import Row, storable
from motejury_sink.store.engines.watchdog import Watchdog

# A statement with no answer for this long is given up, at both ends.
PATIENCE_SECONDS = 20.0
# A sink that hangs in a transaction, or is cut off in one, loses the writer's lock after this long.
LOCK_SECONDS = 40.0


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
        self._watchdog = Watchdog(PATIENCE_SECONDS)

    def connect(self) -> Any:
        import psycopg

        # A prepared plan would not know how long a list of names is, or how small the tables once were.
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor, **self._options
        )
        self._run(
            connection,
            f"SET statement_timeout = '{PATIENCE_SECONDS}s';"
            f" SET idle_in_transaction_session_timeout = '{LOCK_SECONDS}s'; SET jit = off",
        )
        return connection

    def without_password(self) -> tuple[str, str | None]:
        """A connection string, and apart from it, the password."""
        from psycopg.conninfo import make_conninfo

        return make_conninfo("", **self._options | {"password": None}), self._options.get("password")

    def adopt(self, connection: Any) -> None:
        pass

    def begin(self, connection: Any) -> None:
        self._run(
            connection, f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({self._WRITER_LOCK})"
        )

    def execute(self, connection: Any, sql: str, parameters: Row) -> Any:
        values = [storable(value) if type(value) is list else value for value in storable(parameters)]
        return self._run(connection, _numbered(sql), values)

    def joined(self, connection: Any, sql: str, parameters: Row) -> str:
        query = f"SELECT string_agg(body, ',') FROM ({sql}) AS found"
        (text,) = self.execute(connection, query, parameters).fetchone()
        return text or ""

    def check_present(self) -> None:
        pass

    def check_whole(self) -> None:
        """The server has its own tools for that."""

    def is_damage(self, error: Exception) -> bool:
        # Corrupt data, a corrupt index, a missing table, and a missing file.
        return getattr(error, "sqlstate", None) in ("XX001", "XX002", "42P01", "58P01")

    def struggle(self) -> str | None:
        return "it is slow to answer" if self._watchdog.longest_wait() > PATIENCE_SECONDS / 4 else None

    def hurry(self) -> None:
        self._watchdog.patience = min(self._watchdog.patience, 1.0)

    def _run(self, connection: Any, sql: str, values: list[Any] | None = None) -> Any:
        try:
            with self._watchdog.watching(connection.fileno()):
                return connection.execute(sql, values)
        except TimeoutError as error:
            raise self.failure(str(error)) from None
