"""A store that is full, damaged, gone or hanging."""

import logging
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from motejury_node.errors import UserError
from motejury_node.wire import codec
from motejury_sink.store.database import Database, DatabaseError
from motejury_sink.store.engines import postgres as engine
from support.postgres import Relay
from support.servers import wait_for
from support.sinks import Gateway, SinkProcess, batch, every_item, report, serving

SQLITE_ONLY = pytest.mark.parametrize("address", ["sqlite"], indirect=True)


def many(count, token="token"):
    return batch((report(step, "n0", "normal") for step in range(count)), token=token)


def is_failing(client):
    health = client.get("/healthz")
    return (health.status_code, health.json()["database"]) == (503, False)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_store_that_takes_small_writes_but_no_batch_fails_until_there_is_room(tmp_path, mosquitto):
    with SinkProcess(tmp_path, "--broker", mosquitto.url) as sink, Gateway(mosquitto.url) as gateway:
        sink.ready()
        unlimited = resource.prlimit(sink.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(sink.process.pid, resource.RLIMIT_FSIZE, (1 << 20, unlimited[1]))
        gateway.publish("reports", codec.encode(many(5000, "large")))
        wait_for(lambda: "cannot use the database" in sink.log, "the message")
        gateway.deliver(many(1, "small"))
        assert is_failing(sink.client)
        assert 'motejury_connected{to="database"} 0.0' in sink.client.get("/metrics").text
        assert "large" not in gateway.acknowledged
        resource.prlimit(sink.process.pid, resource.RLIMIT_FSIZE, unlimited)
        wait_for(lambda: sink.client.get("/healthz").is_success, "health")
        gateway.deliver(many(5000, "large"))


@SQLITE_ONLY
def test_a_full_disk_shows_before_any_write_has_failed(sink, client, tmp_path, monkeypatch):
    assert client.get("/healthz").is_success
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert is_failing(client)
    with pytest.raises(DatabaseError, match="disk is full"):
        sink.health.try_recovery()


def test_damage_that_no_query_has_met_is_found(tmp_path, caplog):
    path = tmp_path / "sink.db"
    with serving(db=path) as (sink, _):
        sink.service.ingest("barn", many(2000))
    with closing(sqlite3.connect(path)) as connection:
        ((page, size),) = connection.execute(
            "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'digests'"
        )
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    with serving(db=path) as (sink, client):
        wait_for(lambda: "restore a backup" in caplog.text, "the message")
        sink.service.health.try_recovery()
        assert is_failing(client)


@pytest.mark.parametrize("damage", ["UPDATE nodes SET body = '[7'", "DROP TABLE nodes"])
def test_damage_that_a_query_meets_is_not_forgotten(sink, client, damage):
    sink.ingest("barn", many(1))
    with sink.database.write() as writer:
        writer.execute(damage)
    assert client.get("/api/v1/nodes").status_code == 503
    sink.health.try_recovery()
    assert is_failing(client)


@pytest.mark.parametrize("loss", ["deleted", "emptied", "replaced"])
@SQLITE_ONLY
def test_nothing_is_taken_into_a_file_that_was_lost_meanwhile(sink, client, address, loss):
    sink.ingest("barn", many(1))
    if loss == "emptied":
        address.write_bytes(b"")
    elif loss == "replaced":
        shutil.copy(address, address.with_name("copy")).replace(address)
    else:
        address.unlink()
    assert is_failing(client)
    with pytest.raises(DatabaseError):
        sink.store([("barn", many(2))])
    assert address.exists() == (loss != "deleted")


def test_a_lost_file_never_starts_afresh_without_a_word(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    path, log = tmp_path / "sink.db", tmp_path / "sink.db-wal"
    path.touch()
    with pytest.raises(UserError, match="is an empty file"):
        Database(path)
    path.replace(log)
    with pytest.raises(UserError, match="has vanished"):
        Database(path)
    log.unlink()
    for _ in range(2):
        Database(path).close()
    assert caplog.messages == [f"starting a new, empty database: {path}"]
    assert list(tmp_path.iterdir()) == [path]


@contextmanager
def relayed(postgres):
    with Relay(postgres.port) as relay:
        yield relay, postgres.new_database().replace(f":{postgres.port}/", f":{relay.port}/")


def test_a_connection_that_hangs_with_the_writers_lock_shows_and_ingest_resumes(postgres, mosquitto, monkeypatch):
    monkeypatch.setattr(engine, "PATIENCE_SECONDS", 2.0)
    monkeypatch.setattr(engine, "LOCK_SECONDS", 3.0)
    with (
        relayed(postgres) as (relay, address),
        serving(db=address, broker=mosquitto.url) as (_, client),
        Gateway(mosquitto.url) as gateway,
    ):
        wait_for(lambda: client.get("/healthz").is_success, "health")
        relay.freeze_at(b"INSERT INTO reports")
        gateway.publish("reports", codec.encode(many(3)))
        wait_for(lambda: is_failing(client), "the failure to show")
        gateway.deliver(many(3))
        wait_for(lambda: client.get("/healthz").is_success, "health again")
        assert relay.swallowed
        assert len(every_item(client, "reports")) == 3


def test_a_sink_whose_connections_hang_says_so_and_obeys_sigterm(postgres, mosquitto, tmp_path):
    with (
        relayed(postgres) as (relay, address),
        SinkProcess(tmp_path, "--db", address, "--broker", mosquitto.url) as sink,
    ):
        sink.ready()
        relay.freeze()
        wait_for(lambda: is_failing(sink.client), "the failure to show")
        sink.process.terminate()
        assert sink.process.wait(60) == 0
        assert "Traceback" not in sink.log
