"""The outbox's limits, a full disk, and files that are damaged or too new."""

import os
import sqlite3

import pytest

from agent.rig import START
from motejury_node.agent import Config
from motejury_node.agent.core.ledger import Told
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk import outbox, state
from motejury_node.agent.disk.storage import Storage
from motejury_node.errors import UserError
from motejury_node.inputs.records import Reading
from motejury_node.wire import codec
from motejury_node.wire.messages import Batch, Digest, Report


def opened(folder, counters=None, **settings):
    return Storage(Config(broker="", state=folder, **settings), Counters() if counters is None else counters)


def add(storage, number):
    """One report and one digest, of about a kilobyte together."""
    report = Report(number, "a", "x", "error", reason=os.urandom(400).hex())
    storage.outbox.add([report], [Digest(os.urandom(100).hex(), "x", number, number, 1, 1, 1, 1, 1)], [])
    return storage.outbox.commit()


def contents(storage):
    batches = [codec.decode(parcel.payload, Batch) for parcel in storage.outbox.waiting(10**6, ())]
    return [r.time for batch in batches for r in batch.reports], [d.start for batch in batches for d in batch.digests]


def learn(storage):
    storage.gateway.take([Reading("a", START, {"x": 1.0})], START)
    storage.drain()
    return storage.save()


def test_at_its_limit_the_outbox_drops_digests_before_reports_and_says_so(tmp_path, caplog):
    counters = Counters()
    with opened(tmp_path, counters, max_outbox_mb=0.01) as storage:
        for number in range(14):
            add(storage, number)
        reports, digests = contents(storage)
        assert reports == list(range(14))
        assert digests == list(range(counters["dropped_digests"], 14))
        assert counters["dropped_digests"]
        for number in range(14, 30):
            add(storage, number)
        assert contents(storage)[0] == list(range(counters["dropped_reports"], 30))
        assert counters["dropped_reports"]
    assert "the outbox is at its limit of 0.01 MB: dropping the oldest digests" in caplog.text


def test_the_outbox_remembers_that_a_fault_was_told_as_past_its_limit(tmp_path):
    with opened(tmp_path) as storage:
        limit, fault = Report(1, "a", "x", "event", "limit"), Report(1, "a", "x", "error", "offset", past_limit=True)
        storage.outbox.add([limit, fault], [], [])
        storage.outbox.commit()
    with opened(tmp_path) as storage:
        assert storage.outbox.told() == {("a", "x"): Told(1, "error", "offset", True)}


def test_acknowledged_batches_are_kept_in_spare_room_with_reports_the_longest(tmp_path):
    counters = Counters()
    with opened(tmp_path, counters, max_outbox_mb=0.04) as storage:
        for number in range(30):
            add(storage, number)
            storage.outbox.acknowledge(parcel.token for parcel in storage.outbox.waiting(9, ()))
            storage.outbox.commit()
    with opened(tmp_path, counters, max_outbox_mb=0.04) as storage:
        assert storage.outbox.is_empty
        count = storage.outbox.restore_all_but([])
        assert 5 < count < 10
        assert contents(storage) == (list(range(30 - count, 30)), [])
    assert not +counters


def journal_readings(storage, steps, value=1.0):
    for step in steps:
        storage.journal.note_items([Reading("a", START + step, {"temperature": value})], START + step)


@pytest.mark.parametrize("tail", [b"", b"\0\0\0\x30\x94", bytes(50), b"\xff" * 50])
def test_the_journal_gives_back_what_a_crash_took_once_and_up_to_its_damage(tmp_path, tail):
    with opened(tmp_path) as storage:
        journal_readings(storage, range(6), -9999.0)
    (file,) = tmp_path.glob("journal.*")
    file.write_bytes(left := file.read_bytes() + tail)
    for _ in range(2):
        with opened(tmp_path) as storage:
            assert storage.gateway.counts()["readings"] == 6
            assert storage.gateway.counts()["repeats"] == 0
            assert contents(storage)[0] == [START]
        assert not list(tmp_path.glob("journal.*"))
        # As after a crash between a save and the removal of the journal.
        file.write_bytes(left)


def test_a_full_journal_calls_for_a_save(tmp_path, monkeypatch):
    monkeypatch.setattr("motejury_node.agent.disk.storage.FULL_BYTES", 1000)
    monkeypatch.setattr("motejury_node.agent.disk.storage._LEAST_INTERVAL", 0)
    with opened(tmp_path) as storage:
        assert not storage.is_save_due(900)
        journal_readings(storage, range(100))
        assert storage.is_save_due(900)


def fill_disk(storage, is_full=True):
    storage.outbox._database.execute(f"PRAGMA max_page_count = {1 if is_full else 10**6}")


def test_a_full_disk_costs_no_report(tmp_path, caplog):
    with opened(tmp_path) as storage:
        add(storage, 0)
        fill_disk(storage)
        assert not [add(storage, number) for number in range(1, 20)][-1]
        assert contents(storage)[0] == list(range(20))
        # Were the state saved now, a crash would lose the reports that it takes for sent.
        assert not learn(storage)
        assert not (tmp_path / "learned.bin").exists()
        fill_disk(storage, False)
        assert storage.save()
    with opened(tmp_path) as storage:
        assert contents(storage)[0] == list(range(20))
    assert "disk is full; reports wait in memory" in caplog.text


def test_the_memory_that_stands_in_for_a_full_disk_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_UNSAVED_BYTES", 20_000)
    counters = Counters()
    with opened(tmp_path, counters) as storage:
        fill_disk(storage)
        for number in range(30):
            add(storage, number)
        assert contents(storage)[0] == list(range(30))
        assert counters["dropped_digests"]


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
def test_a_failed_save_keeps_the_state_saved_before(tmp_path, caplog):
    with opened(tmp_path) as storage:
        assert learn(storage)
        (tmp_path / "learned.draft").symlink_to("/dev/full")
        assert not storage.save()
    with opened(tmp_path) as storage:
        assert storage.gateway.detector.series() == [("a", "x")]
    assert "No space left on device" in caplog.text


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-5], lambda b: b[:60] + bytes([b[60] ^ 255]) + b[61:]])
def test_a_damaged_state_file_is_set_aside_and_the_outbox_kept(tmp_path, caplog, damage):
    with opened(tmp_path) as storage:
        add(storage, 7)
        learn(storage)
    file = tmp_path / "learned.bin"
    file.write_bytes(damage(file.read_bytes()))
    with opened(tmp_path) as storage:
        assert contents(storage)[0] == [7]
        assert not storage.gateway.detector.series()
    assert "is damaged" in caplog.text
    assert (tmp_path / "learned.damaged").exists()


@pytest.mark.parametrize(
    ("trouble", "cause"), [("state", "newer"), ("outbox", "newer"), ("damage", "if it is damaged")]
)
def test_files_that_cannot_be_used_are_refused_untouched(tmp_path, trouble, cause):
    with opened(tmp_path) as storage:
        add(storage, 7)
    if trouble == "state":
        (tmp_path / "learned.bin").write_bytes(b"motejury learned state %d\nanything" % (state.VERSION + 1))
    elif trouble == "outbox":
        database = sqlite3.connect(tmp_path / "outbox.sqlite")
        database.execute(f"PRAGMA user_version = {outbox.VERSION + 1}")
        database.close()
    else:
        (tmp_path / "outbox.sqlite").write_bytes(b"junk" * 2000)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(UserError, match=cause):
        opened(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
