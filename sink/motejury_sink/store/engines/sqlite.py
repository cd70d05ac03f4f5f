"""A SQLite file."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from motejury_node.errors import UserError
from motejury_node.wire.codec import MAX_MESSAGE_BYTES
from motejury_sink.store.engines.base import Row, storable

_STEPS_BETWEEN_LOOKS = 1_000_000


class _FileChangedError(sqlite3.DatabaseError):
    """By something other than SQLite."""


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self.failure: type[Exception] = sqlite3.Error
        self.column_types = {"name": "TEXT", "serial": "INTEGER", "keyed": "WITHOUT ROWID"}
        self.list_tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
        self._inode: int | None = None
        self._is_hurried = threading.Event()

    def claim_file(self) -> None:
        """Make the file if there is none, unless there are signs that it was lost."""
        log = self.path.with_name(f"{self.path.name}-wal")
        advice = "Restore a backup, or to start afresh, delete"
        try:
            if log.exists() and not self.path.exists():
                raise UserError(f"the database {self.name} has vanished, and left its log behind. {advice} {log}")
            if not self.path.exists():
                self._create()
            found = self.path.stat()
        except OSError as error:
            raise UserError(f"cannot use the database {self.name}: {error.strerror}") from None
        if not found.st_size:
            raise UserError(f"the database {self.name} is an empty file, so all that it held is lost. {advice} it")
        self._inode = found.st_ino

    def _create(self) -> None:
        """It never shows as an empty file, neither after a crash nor to a sink that starts at the same time."""
        partial = self.path.with_name(f".{self.path.name}.{uuid4().hex}")
        try:
            partial.touch(0o644)
            with closing(sqlite3.connect(partial)) as connection:
                self.adopt(connection)
            with suppress(OSError):
                os.link(partial, self.path)
            if not self.path.exists():  # Some file systems have no links.
                partial.replace(self.path)
        except sqlite3.Error as error:
            raise UserError(f"cannot create the database {self.name}: {error}") from None
        finally:
            partial.unlink(missing_ok=True)

    def connect(self) -> sqlite3.Connection:
        self.check_present()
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
        values = storable(parameters)
        if "= ANY(?)" in sql:
            sql = sql.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))")
            values = [msgspec.json.encode(storable(each)).decode() if type(each) is list else each for each in values]
        return connection.execute(sql, values)

    def joined(self, connection: sqlite3.Connection, sql: str, parameters: Row) -> str:
        # The driver gives up the GIL at every row, and wins it back slowly from a busy writer: so fetch one row.
        (text,) = self.execute(connection, f"SELECT group_concat(body) FROM ({sql})", parameters).fetchone()
        return text or ""

    def check_present(self) -> None:
        # SQLite itself would go on writing to a file that no longer has a name.
        try:
            found = self.path.stat()
        except OSError as error:
            raise sqlite3.OperationalError(f"its file cannot be found ({error.strerror})") from None
        if not found.st_size or self._inode not in (None, found.st_ino):
            raise _FileChangedError("its file was emptied or replaced")

    def check_whole(self) -> None:
        # A new connection has nothing cached.
        with closing(self.connect()) as connection:
            connection.set_progress_handler(self._is_hurried.is_set, _STEPS_BETWEEN_LOOKS)
            (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise _FileChangedError(f"it is damaged ({' '.join(finding.split())})")

    def is_damage(self, error: Exception) -> bool:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        is_corrupt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        return is_corrupt or isinstance(error, _FileChangedError) or str(error).startswith("no such table")

    def struggle(self) -> str | None:
        try:
            free = shutil.disk_usage(self.path.parent).free
        except OSError as error:
            return f"its folder cannot be read ({error.strerror})"
        return "its disk is full, or nearly" if free < MAX_MESSAGE_BYTES else None

    def hurry(self) -> None:
        self._is_hurried.set()
