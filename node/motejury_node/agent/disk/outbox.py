"""Batches that the sink has not yet acknowledged, kept in SQLite with the latest that it has, in case it loses them.

When the disk refuses a write, batches wait in memory and are sent from there, so a full disk alone loses nothing.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct, msgpack
from msgspec.structs import astuple, replace

from motejury_node.agent.core.ledger import Series, Told
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.delivered import ROW_BYTES, Delivered, Runs
from motejury_node.errors import UserError
from motejury_node.wire import codec
from motejury_node.wire.messages import Batch, Digest, Directory, NodeEntry, Report

MAX_UNSAVED_BYTES = 8 << 20
# With the longest names and reasons, a batch of these sizes is still under the wire's limit.
_REPORTS_A_BATCH, _OTHERS_A_BATCH = 200, 2000
_SHARE_FOR_DELIVERED = 1 / 8

_FIRST_SCHEMA = """
CREATE TABLE batches (
    turn INTEGER PRIMARY KEY, token TEXT UNIQUE NOT NULL, is_digest INTEGER NOT NULL, items INTEGER NOT NULL,
    payload BLOB NOT NULL
);
CREATE INDEX reports_first ON batches (is_digest, turn);
CREATE TABLE told (
    node TEXT, channel TEXT, time REAL NOT NULL, label TEXT NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (node, channel)
) WITHOUT ROWID;
CREATE TABLE directory (only INTEGER PRIMARY KEY CHECK (only = 1), message BLOB NOT NULL);
"""
_SECOND_SCHEMA = """
ALTER TABLE told ADD COLUMN past_limit INTEGER NOT NULL DEFAULT 0;
ALTER TABLE told ADD COLUMN report BLOB;
ALTER TABLE batches ADD COLUMN serial INTEGER;
CREATE TABLE delivered (
    serial INTEGER PRIMARY KEY, token TEXT NOT NULL, is_digest INTEGER NOT NULL, items INTEGER NOT NULL,
    payload BLOB NOT NULL
);
CREATE INDEX digests_go_first ON delivered (is_digest DESC, serial);
"""
# Each raises the version by one.
_MIGRATIONS = (_FIRST_SCHEMA, _SECOND_SCHEMA)
VERSION = len(_MIGRATIONS)


class Parcel(Struct, gc=False):
    token: str
    is_digest: bool
    items: int
    payload: bytes
    serial: int | None = None

    @property
    def size(self) -> int:
        return len(self.payload) + ROW_BYTES


class Outbox:
    def __init__(self, path: Path, max_bytes: int, counters: Counters) -> None:
        self._path, self._max_bytes, self._counters = path, max_bytes, counters
        self._reports: list[Report] = []
        self._digests: list[Digest] = []
        self._nodes: list[NodeEntry] = []
        self._unsaved: dict[str, Parcel] = {}
        self._unsaved_told: dict[Series, Report] = {}
        self._unsaved_directory: Directory | None = None
        self._acknowledged: set[str] = set()
        self._is_disk_full = False
        try:
            with contextlib.ExitStack() as failure:
                self._database = failure.enter_context(contextlib.closing(sqlite3.connect(path)))
                self._open()
                failure.pop_all()
        except (sqlite3.Error, UserError) as error:
            remedy = "; if it is damaged, move it away, or rescue it with sqlite3's .recover"
            is_damage = not isinstance(error, sqlite3.OperationalError | UserError)
            raise UserError(f"cannot open the outbox {path}: {error}{remedy if is_damage else ''}") from None

    def _open(self) -> None:
        execute = self._database.execute
        # Exclusive locking needs no shared-memory file, which a full disk could not make.
        execute("PRAGMA locking_mode = EXCLUSIVE")
        (version,) = execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise UserError("it was written by a newer release of motejury, and is left as it is")
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA cache_size = -512; PRAGMA journal_size_limit = 4194304;"
        )
        if steps := "".join(_MIGRATIONS[version:]):
            self._database.executescript(f"BEGIN; {steps} PRAGMA user_version = {VERSION}; COMMIT;")
        (finding,) = execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise sqlite3.DatabaseError(finding)
        self.saved_batches, self._bytes = self._measure()
        self._delivered = Delivered(self._database)
        last = "SELECT max(serial) FROM (SELECT serial FROM batches UNION ALL SELECT max(serial) FROM delivered)"
        self._last_saved_serial: int = execute(last).fetchone()[0] or 0
        # Going by the clock keeps clear of serials that a lost or later copy of this file has given out.
        self._serial = self._serial_at_start = max(self._last_saved_serial, int(time.time() * 1000))

    def close(self) -> None:
        self._database.close()

    def told(self) -> dict[Series, Told]:
        """The last report of each series, sent or not."""
        rows = self._database.execute("SELECT node, channel, time, label, kind, past_limit FROM told")
        return {(node, channel): Told(time, label, kind, bool(past)) for node, channel, time, label, kind, past in rows}

    def last_reports(self) -> list[Report]:
        """Like `told`, but whole, and without their samples."""
        rows = self._database.execute("SELECT report, time, node, channel, label, kind, past_limit FROM told")
        return [
            msgpack.decode(whole, type=Report)
            if whole
            else Report(time, node, channel, label, kind, past_limit=bool(past))
            for whole, time, node, channel, label, kind, past in rows
        ]

    def note_as_told(self, reports: list[Report]) -> None:
        self._unsaved_told |= {(report.node, report.channel): report for report in reports}

    def is_old_copy(self, held: Runs) -> bool:
        """Whether the sink has batches from after this file's last and before this run's first."""
        saved, start = self._last_saved_serial, self._serial_at_start
        return saved < start and any(last > saved and first <= start for first, last in held)

    def restore_all_but(self, held: Runs) -> int:
        """Queue again what the sink has acknowledged and no longer holds. Returns how many batches."""
        try:
            with self._database:
                count = self._delivered.return_all_but(held)
        except sqlite3.Error as error:
            self._counters.trouble("disk_errors", f"cannot write {self._path}: {error}")
            return 0
        if count:
            self.saved_batches, self._bytes = self._measure()
            self._delivered.measure()
        return count

    def directory(self) -> Directory:
        row = self._database.execute("SELECT message FROM directory").fetchone()
        return codec.decode(row[0], Directory) if row else Directory("")

    def keep_directory(self, directory: Directory) -> None:
        self._unsaved_directory = directory

    def add(self, reports: list[Report], digests: list[Digest], nodes: list[NodeEntry]) -> None:
        """Nothing is kept or sent until `commit`."""
        self._reports += reports
        self._digests += digests
        self._nodes += nodes

    def acknowledge(self, tokens: Iterable[str]) -> None:
        self._acknowledged.update(token for token in tokens if not self._unsaved.pop(token, None))

    @property
    def is_urgent(self) -> bool:
        return bool(self._reports) or len(self._digests) >= _OTHERS_A_BATCH or len(self._acknowledged) >= 200

    @property
    def is_empty(self) -> bool:
        return not (self._reports or self._digests or self._nodes or self.waiting(1, ()))

    @property
    def has_reports(self) -> bool:
        return bool(self._reports) or any(not parcel.is_digest for parcel in self.waiting(1, ()))

    @property
    def is_half_full(self) -> bool:
        return self._bytes > self._max_bytes / 2 or _size(self._unsaved.values()) > MAX_UNSAVED_BYTES / 2

    def waiting(self, limit: int, but: Collection[str]) -> list[Parcel]:
        """The oldest batches, reports before digests."""
        query = "SELECT token, is_digest, items, payload FROM batches ORDER BY is_digest, turn"
        with contextlib.closing(self._database.execute(query)) as rows:
            saved = (Parcel(*row) for row in rows if row[0] not in but and row[0] not in self._acknowledged)
            parcels = [*islice(saved, limit), *(p for p in self._unsaved.values() if p.token not in but)]
        return sorted(parcels, key=lambda parcel: parcel.is_digest)[:limit]

    def commit(self) -> bool:
        """Whether everything is now on the disk."""
        self._unsaved |= {parcel.token: parcel for parcel in self._pack()}
        if not (self._unsaved or self._acknowledged or self._unsaved_told or self._unsaved_directory):
            return True
        before = self.saved_batches, self._bytes, self._delivered.size
        try:
            with self._database:
                dropped = self._write()
        except sqlite3.Error as error:
            self.saved_batches, self._bytes, self._delivered.size = before
            self._is_disk_full = True
            self._counters.trouble("disk_errors", f"cannot write {self._path}: {error}; reports wait in memory")
            self._shed_unsaved()
            return False
        for is_digest, items in dropped:
            self._count_dropped(is_digest, items, f"the outbox is at its limit of {self._max_bytes / 1e6:g} MB")
        self._unsaved, self._unsaved_told, self._unsaved_directory = {}, {}, None
        self._acknowledged, self._is_disk_full = set(), False
        return True

    def _pack(self) -> Iterator[Parcel]:
        reports, digests, nodes = self._reports, self._digests, self._nodes
        self._reports, self._digests, self._nodes = [], [], []
        self.note_as_told(reports)
        for at in range(0, len(nodes), _OTHERS_A_BATCH):
            yield self._parcel(nodes=tuple(nodes[at : at + _OTHERS_A_BATCH]))
        for at in range(0, len(reports), _REPORTS_A_BATCH):
            yield self._parcel(reports=tuple(reports[at : at + _REPORTS_A_BATCH]))
        for at in range(0, len(digests), _OTHERS_A_BATCH):
            yield self._parcel(digests=tuple(digests[at : at + _OTHERS_A_BATCH]))

    def _parcel(
        self, reports: tuple[Report, ...] = (), digests: tuple[Digest, ...] = (), nodes: tuple[NodeEntry, ...] = ()
    ) -> Parcel:
        self._serial += 1
        batch = Batch(os.urandom(8).hex(), reports, digests, nodes, self._serial)
        return Parcel(batch.token, bool(digests), len(reports) + len(digests), codec.encode(batch), self._serial)

    def _write(self) -> list[tuple[bool, int]]:
        """Returns what the limit pushed out."""
        for token in self._acknowledged:
            if not self._is_disk_full:
                self._delivered.keep(token)
            self._delete("token = ?", token)
        room = min(
            self._max_bytes * _SHARE_FOR_DELIVERED, self._max_bytes - self._bytes - _size(self._unsaved.values())
        )
        self._delivered.shrink_to(0 if self._is_disk_full else room)
        self._database.executemany(
            "INSERT INTO batches (token, is_digest, items, payload, serial) VALUES (?, ?, ?, ?, ?)",
            map(astuple, self._unsaved.values()),
        )
        self.saved_batches += len(self._unsaved)
        self._bytes += _size(self._unsaved.values())
        self._database.executemany(
            "INSERT OR REPLACE INTO told VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (r.node, r.channel, r.time, r.label, r.kind, r.past_limit, msgpack.encode(replace(r, samples=())))
                for r in self._unsaved_told.values()
            ],
        )
        if self._unsaved_directory:
            message = codec.encode(self._unsaved_directory)
            self._database.execute("INSERT OR REPLACE INTO directory VALUES (1, ?)", (message,))
        dropped = []
        for is_digest in (True, False):
            oldest = "turn = (SELECT min(turn) FROM batches WHERE is_digest = ?)"
            while self._bytes > self._max_bytes and (items := self._delete(oldest, is_digest)) is not None:
                dropped.append((is_digest, items))
        return dropped

    def _delete(self, condition: str, key: object) -> int | None:
        row = self._database.execute(f"SELECT turn, items, length(payload) FROM batches WHERE {condition}", (key,))
        for turn, items, size in row.fetchall():
            self._database.execute("DELETE FROM batches WHERE turn = ?", (turn,))
            self.saved_batches -= 1
            self._bytes -= size + ROW_BYTES
            return int(items)
        return None

    def _measure(self) -> tuple[int, int]:
        count, size = self._database.execute("SELECT count(*), total(length(payload)) FROM batches").fetchone()
        return count, int(size) + count * ROW_BYTES

    def _shed_unsaved(self) -> None:
        excess = _size(self._unsaved.values()) - MAX_UNSAVED_BYTES
        for parcel in sorted(self._unsaved.values(), key=lambda parcel: not parcel.is_digest) if excess > 0 else ():
            del self._unsaved[parcel.token]
            self._count_dropped(
                parcel.is_digest, parcel.items, "the disk and the memory that stands in for it are full"
            )
            excess -= parcel.size
            if excess <= 0:
                return

    def _count_dropped(self, is_digest: bool, items: int, cause: str) -> None:
        what = "digests" if is_digest else "reports"
        self._counters.trouble(f"dropped_{what}", f"{cause}: dropping the oldest {what}", items)


def _size(parcels: Iterable[Parcel]) -> int:
    return sum(parcel.size for parcel in parcels)
