"""The outbox's table of acknowledged batches, from which a sink that was restored from a backup is filled up."""

import sqlite3
from collections.abc import Sequence

# A row's token, and its entries in two indexes.
ROW_BYTES = 100
_COLUMNS = "serial, token, is_digest, items, payload"

Runs = Sequence[tuple[int, int]]


class Delivered:
    """Its changes belong to the caller's transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute
        self.measure()

    def measure(self) -> None:
        self.size = self._size_of("delivered")

    def keep(self, token: str) -> None:
        """Copy a batch that is about to leave the queue."""
        rows = "batches WHERE token = ? AND serial IS NOT NULL"
        if self._execute(f"INSERT OR IGNORE INTO delivered SELECT {_COLUMNS} FROM {rows}", (token,)).rowcount:
            self.size += self._size_of(rows, token)

    def shrink_to(self, size: float) -> None:
        """The oldest digests go first."""
        query = "SELECT serial, length(payload) FROM delivered ORDER BY is_digest DESC, serial LIMIT 1"
        while self.size > size and (row := self._execute(query).fetchone()):
            self._execute("DELETE FROM delivered WHERE serial = ?", row[:1])
            self.size -= row[1] + ROW_BYTES

    def return_all_but(self, held: Runs) -> int:
        """Move batches back to the queue. Returns how many."""
        count, after = 0, -1
        for first, last in [*sorted(held), (2**62, 2**62)]:
            rows, gap = "delivered WHERE serial > ? AND serial < ?", (after, first)
            self._execute(f"INSERT INTO batches ({_COLUMNS}) SELECT {_COLUMNS} FROM {rows} ORDER BY serial", gap)
            count += self._execute(f"DELETE FROM {rows}", gap).rowcount
            after = max(after, last)
        return count

    def _size_of(self, rows: str, *parameters: object) -> int:
        return int(self._execute(f"SELECT total(length(payload) + {ROW_BYTES}) FROM {rows}", parameters).fetchone()[0])
