"""Versions, backups and retention."""

import asyncio
import os
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from motejury_node.errors import UserError
from motejury_node.wire.messages import Digest
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store import database as store
from motejury_sink.store.database import Database
from motejury_sink.store.series import stored_digests
from motejury_sink.store.upkeep import DAY, back_up, forget_old
from support.sinks import PERIOD, START, batch, episode, every_item, report


def count_reports(address):
    with closing(Database(address)) as database, database.read() as reader:
        return reader.value("SELECT count(*) FROM reports")


def test_an_upgrade_is_whole_or_not_at_all_and_an_older_program_refuses_the_result(sink, address, monkeypatch):
    sink.ingest("barn", batch([report(1, "n0", "event")]))
    upgrade = "ALTER TABLE gateways ADD COLUMN site {name}"
    with monkeypatch.context() as patch:
        patch.setattr(store, "MIGRATIONS", [*store.MIGRATIONS, upgrade, "nonsense"])
        with pytest.raises(UserError, match="syntax error"):
            Database(address)
        store.MIGRATIONS.pop()
        assert count_reports(address) == 1
    with pytest.raises(UserError, match="upgrade motejury"):
        Database(address)


@pytest.mark.parametrize("table", ["motejury_version", "recipes"])
def test_a_newer_or_foreign_file_is_left_untouched(tmp_path, table):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(f"CREATE TABLE {table} AS SELECT 999 AS version")
    before = path.read_bytes()
    with pytest.raises(UserError, match=r"version 999|another program"):
        Database(path)
    assert path.read_bytes() == before


def back_up_during_a_write(address, copy):
    with closing(Sink(Settings(db=address))) as sink:
        sink.ingest("barn", batch(episode(1, 2, "n0", "event")))
        with sink.database.write() as writer:
            writer.execute("DELETE FROM reports")
            back_up(address, copy)


def test_a_sqlite_backup_is_a_database_and_overwrites_nothing(tmp_path):
    back_up_during_a_write(tmp_path / "sink.db", tmp_path / "copy.db")
    with pytest.raises(UserError, match="exists already"):
        back_up(tmp_path / "sink.db", tmp_path / "copy.db")
    assert count_reports(tmp_path / "copy.db") == 2


def test_a_postgresql_backup_restores(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(postgres.programs), os.pathsep)
    for name in ("original", "restored"):
        subprocess.run(["createdb", "--maintenance-db", postgres.url("postgres"), name], check=True)
    back_up_during_a_write(postgres.url("original"), tmp_path / "copy.dump")
    subprocess.run(["pg_restore", "--dbname", postgres.url("restored"), tmp_path / "copy.dump"], check=True)
    assert count_reports(postgres.url("restored")) == 2


def test_retention_keeps_what_is_recent_or_still_open(sink, client):
    old = episode(1, 2, "mended", "error", "spike")
    kept = [report(1, "broken", "error", "offset"), *episode(5000, 5001, "mended", "error", "spike")]
    times = START, START + 5000 * PERIOD
    sink.ingest("barn", batch(old + kept, [Digest("well", "ph", each, each, 1, 7, 7, 7, 7) for each in times]))
    client.post(f"/api/v1/incidents/{old[0].id}/comments", json={"text": "seen"})
    asyncio.run(forget_old(sink.database, (time.time() - START) / DAY - 1))
    assert {each["id"] for each in every_item(client, "reports")} == {each.id for each in kept}
    assert [each["nodes"] for each in every_item(client, "incidents")] == [["mended"], ["broken"]]
    assert [each.start for each in stored_digests(sink.database)] == [times[1]]
