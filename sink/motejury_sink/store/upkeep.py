"""Backups, and forgetting what is old."""

import asyncio
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from motejury_node.errors import UserError
from motejury_sink.store.database import Database
from motejury_sink.store.engines import Postgres, Sqlite, engine_for
from motejury_sink.store.nodes import Node

ROWS_A_STEP = 5000
NODES_A_STEP = 20
DAY = 86400


def back_up(address: str | Path, target: Path) -> None:
    """A consistent copy, while sinks go on writing. The target appears only once it is whole."""
    if target.exists():
        raise UserError(f"{target} exists already: choose another name")
    engine = engine_for(address)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.touch(0o600)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}") from None
    try:
        if isinstance(engine, Sqlite):
            _copy_sqlite(engine, partial)
        else:
            _dump_postgres(engine, partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _copy_sqlite(engine: Sqlite, target: Path) -> None:
    if not engine.path.is_file():
        raise UserError(f"there is no database at {engine.path}")
    try:
        with closing(engine.connect()) as source:
            source.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        raise UserError(f"cannot back up {engine.name}: {error}") from None


def _dump_postgres(engine: Postgres, target: Path) -> None:
    if not shutil.which("pg_dump"):
        raise UserError("backing up PostgreSQL needs its pg_dump program on the PATH")
    address, password = engine.without_password()
    # Any user can read a command line, so the password goes in the environment.
    environment = os.environ | ({"PGPASSWORD": password} if password else {})
    command = ["pg_dump", "--no-password", "--format=custom", f"--file={target}", f"--dbname={address}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise UserError(f"cannot back up {engine.name}: {result.stderr.strip()}")


async def forget_old(database: Database, days: float) -> None:
    """Delete incidents that ended over `days` ago, and readings and reports as old that no incident needs."""
    cutoff = time.time() - days * DAY
    while await asyncio.to_thread(_forget_incidents, database, cutoff):
        pass
    after: str | None = ""
    while after is not None:
        after = await asyncio.to_thread(_forget_readings, database, cutoff, after)


def _forget_incidents(database: Database, cutoff: float) -> bool:
    with database.write() as writer:
        sql = "SELECT id FROM incidents WHERE start < ? AND finish < ? LIMIT ?"
        ids = [identity for (identity,) in writer.rows(sql, cutoff, cutoff, ROWS_A_STEP)]
        ids += [identity for (identity,) in writer.rows("SELECT id FROM merges WHERE survivor = ANY(?)", ids)]
        for table in ("incidents", "merges"):
            writer.execute(f"DELETE FROM {table} WHERE id = ANY(?)", ids)
        for table in ("spans", "comments", "seen"):
            writer.execute(f"DELETE FROM {table} WHERE incident = ANY(?)", ids)
        writer.execute("DELETE FROM announcements WHERE due IS NULL AND incident = ANY(?)", ids)
    return bool(ids)


def _forget_readings(database: Database, cutoff: float, after: str) -> str | None:
    """For the next few nodes. Returns the last of them."""
    with database.write() as writer:
        sql = "SELECT body FROM nodes WHERE node > ? ORDER BY node LIMIT ?"
        nodes = sorted(node.node for node in writer.records(Node, sql, after, NODES_A_STEP))
        for node in nodes:
            needed = writer.value("SELECT min(opens) FROM spans WHERE node = ?", node)
            oldest = cutoff if needed is None else min(cutoff, needed)
            writer.execute("DELETE FROM digests WHERE node = ? AND start < ?", node, oldest)
            sql = "DELETE FROM reports WHERE node = ? AND time < ? AND revision + 0 <= ?"
            writer.execute(sql, node, oldest, writer.ledger.grouped)
    return nodes[-1] if nodes else None
