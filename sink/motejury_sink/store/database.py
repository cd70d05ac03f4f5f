"""Connections and transactions.

Writers take turns, across every sink that shares the database, and stamp each row that they change with the
next revision. So "all that changed after revision N" is a plain query, and misses nothing.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from motejury_node.errors import UserError
from motejury_sink.jobs import log
from motejury_sink.store.engines import Engine, Row, Sqlite, engine_for
from motejury_sink.store.schema import MIGRATIONS

Record = TypeVar("Record")

ROWS_A_STATEMENT = 100


class DatabaseError(UserError):
    """The database cannot be reached, read or written. Nothing of the failed transaction is kept."""


class _UnreadableRowError(Exception):
    pass


class Ledger(msgspec.Struct):
    """The latest revision, the revision at which each other thing last happened, and the gateways in trouble.

    `outages` has each gateway that is away, with whether that still calls for a visit. Replace it: a change in
    place is not saved.
    """

    revision: int = 0
    reported: int = 0
    grouped: int = 0
    placed: int = 0
    mapped: int = 0
    edited: int = 0
    unsettled: bool = False
    outages: dict[str, bool] = {}
    clocks_ahead: frozenset[str] = frozenset()

    @property
    def is_behind(self) -> bool:
        """Whether incidents have yet to catch up with the reports and places."""
        return self.grouped < self.reported or self.mapped < self.placed or self.unsettled


def to_json(record: object) -> str:
    return msgspec.json.encode(record).decode()


@cache
def _list_decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(list[shape])


class Reader:
    def __init__(self, engine: Engine, connection: Any) -> None:
        self._engine = engine
        self._connection = connection

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        return list(self._engine.execute(self._connection, sql, parameters).fetchall())

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def records(self, shape: type[Record], sql: str, *parameters: object) -> list[Record]:
        """Decode the query's `body` column. The order is not kept: sort the records."""
        joined = self._engine.joined(self._connection, sql, parameters)
        try:
            found: list[Record] = _list_decoder(shape).decode(f"[{joined}]")  # type: ignore[arg-type]
        except msgspec.DecodeError as error:
            raise _UnreadableRowError(f"a row is damaged ({error})") from None
        return found

    def record(self, shape: type[Record], sql: str, *parameters: object) -> Record | None:
        return next(iter(self.records(shape, sql, *parameters)), None)

    def note(self, shape: type[Record], name: str) -> Record | None:
        return self.record(shape, "SELECT body FROM notes WHERE name = ?", name)

    def read_ledger(self) -> Ledger:
        ledger = self.record(Ledger, "SELECT body FROM ledger")
        if ledger is None:
            raise _UnreadableRowError("its ledger is gone")
        return ledger


class Writer(Reader):
    ledger: Ledger

    def execute(self, sql: str, *parameters: object) -> int:
        """Returns how many rows changed."""
        return int(self._engine.execute(self._connection, sql, parameters).rowcount)

    def insert(self, table: str, rows: Sequence[Row], conflict: str = "") -> None:
        """Rows hold a value for every column, and no two have the same key if `conflict` updates."""
        for first in range(0, len(rows), ROWS_A_STATEMENT):
            some = rows[first : first + ROWS_A_STATEMENT]
            values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.execute(f"INSERT INTO {table} VALUES {values} {conflict}", *chain.from_iterable(some))

    def replace(self, table: str, key: str, rows: Sequence[Row]) -> None:
        """Insert rows whose first column is `key`, in place of any that are there."""
        if rows:
            self.execute(f"DELETE FROM {table} WHERE {key} = ANY(?)", [row[0] for row in rows])
            self.insert(table, rows, "ON CONFLICT DO NOTHING")

    def save_note(self, name: str, record: object) -> None:
        self.replace("notes", "name", [(name, to_json(record))])

    def next_revision(self) -> int:
        self.ledger.revision += 1
        return self.ledger.revision


class Database:
    """Safe to use from any thread. Opening it creates or upgrades the tables.

    `failures` counts what has gone wrong. `is_damaged` stays set, since a part that still works proves nothing.
    """

    def __init__(self, address: str | Path) -> None:
        self.engine = engine_for(address)
        self._readers: list[Any] = []
        self._writers: list[Any] = []
        self._turn = threading.Lock()
        self.failures = 0
        self.is_damaged = False
        self._failures_at_closing: int | None = None
        if isinstance(self.engine, Sqlite):
            self.engine.claim_file()
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._borrow(self._readers) as connection:
            yield Reader(self.engine, connection)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """One transaction, on disk by the time the block ends."""
        with self._turn, self._borrow(self._writers) as connection, self._transaction(connection) as writer:
            before = writer.read_ledger()
            writer.ledger = copy(before)
            yield writer
            if writer.ledger != before:
                writer.execute("UPDATE ledger SET body = ?", to_json(writer.ledger))

    def check_present(self) -> None:
        with self._noting_failure():
            self.engine.check_present()

    def check_whole(self) -> None:
        with self._noting_failure():
            self.engine.check_whole()

    def hurry(self) -> None:
        """The program is about to exit: from now on, wait only briefly, and try no more after a failure."""
        self.engine.hurry()
        if self._failures_at_closing is None:
            self._failures_at_closing = self.failures

    def close(self) -> None:
        self.hurry()
        self._close_idle()

    def _close_idle(self) -> None:
        for idle in (self._readers, self._writers):
            with suppress(IndexError):
                while True:
                    idle.pop().close()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (self.engine.failure, _UnreadableRowError) as error:
            self.failures += 1
            cause = str(error).partition("\n")[0]
            if isinstance(error, _UnreadableRowError) or self.engine.is_damage(error):
                self.is_damaged = True
                cause += "; restore a backup, and start the sink again"
            raise DatabaseError(f"cannot use the database {self.engine.name}: {cause}") from error

    @contextmanager
    def _borrow(self, idle: list[Any]) -> Iterator[Any]:
        if self._failures_at_closing not in (None, self.failures):
            raise DatabaseError(f"cannot use the database {self.engine.name}: it failed while the sink was stopping")
        connection = None
        with self._noting_failure():
            try:
                try:
                    connection = idle.pop()
                except IndexError:
                    connection = self.engine.connect()
                yield connection
            except self.engine.failure:
                if connection is not None:
                    connection.close()
                    connection = None
                # After a restart of the server the other idle connections are dead too.
                self._close_idle()
                raise
            finally:
                if connection is not None:
                    idle.append(connection)

    @contextmanager
    def _transaction(self, connection: Any) -> Iterator[Writer]:
        self.engine.begin(connection)
        try:
            yield Writer(self.engine, connection)
        except self.engine.failure:
            raise  # Closing the connection rolls back.
        except BaseException:
            self.engine.execute(connection, "ROLLBACK", ())
            raise
        self.engine.check_present()
        self.engine.execute(connection, "COMMIT", ())

    def _migrate(self) -> None:
        with self._borrow(self._writers) as connection:
            version = self._version(Reader(self.engine, connection))
            self.engine.adopt(connection)
            if version == len(MIGRATIONS):
                return
            if not version:
                log.info("starting a new, empty database: %s", self.engine.name)
            with self._transaction(connection) as writer:
                # Another sink may have got here first.
                for migration in MIGRATIONS[self._version(writer) :]:
                    for statement in migration.format_map(self.engine.column_types).split(";"):
                        writer.execute(statement)
                writer.execute("CREATE TABLE IF NOT EXISTS motejury_version (version INTEGER NOT NULL)")
                writer.insert("motejury_version", [(len(MIGRATIONS),)])

    def _version(self, reader: Reader) -> int:
        tables = [name for (name,) in reader.rows(self.engine.list_tables)]
        if "motejury_version" not in tables:
            if tables and isinstance(self.engine, Sqlite):
                raise UserError(f"{self.engine.name} is another program's database: choose another file")
            return 0
        version = int(reader.value("SELECT max(version) FROM motejury_version"))
        if version > len(MIGRATIONS):
            raise UserError(
                f"the database {self.engine.name} has version {version}, and this program reads up to version "
                f"{len(MIGRATIONS)}: upgrade motejury"
            )
        return version
