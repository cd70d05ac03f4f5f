"""Opens everything that an agent keeps on disk, and saves it in an order that survives a crash."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

from msgspec import msgpack

from motejury_node.agent.config import Config
from motejury_node.agent.core.gateway import Gateway, Output
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.core.ledger import Ledger
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters, log
from motejury_node.agent.disk.journal import FULL_BYTES, Journal
from motejury_node.agent.disk.outbox import Outbox
from motejury_node.agent.disk.state import StateFolder
from motejury_node.agent.disk.tables import read_entries, warm_up
from motejury_node.agent.disk.verdict_file import VerdictFile
from motejury_node.garbage import seldom_collecting_garbage

_LEAST_INTERVAL = 5.0


class _Copy(NamedTuple):
    learned: bytes
    journal: int
    began: float


class Storage:
    def __init__(self, config: Config, counters: Counters) -> None:
        entries = read_entries(config.nodes)
        self._counters = counters
        self.folder = StateFolder(config.state)
        with contextlib.ExitStack() as opened:
            opened.enter_context(self.folder.lock())
            self.folder.show_connected(False)
            self.name = config.name or self.folder.default_name()
            self.outbox = Outbox(self.folder.outbox, int(config.max_outbox_mb * 1e6), counters)
            opened.callback(self.outbox.close)
            learned = self.folder.load(counters)
            self.directory = self.outbox.directory()
            registry = Registry(entries, self.directory, learned.located)
            has_warmed_up = warm_up(config, learned, registry.places())
            self.journal = Journal(self.folder.path, learned.journal, counters)
            opened.callback(self.journal.close)
            if has_recovered := self.journal.size > 0:
                learned = self._recover(config, learned, registry)
            self.learned = learned
            self.gateway = Gateway(config, self.name, learned, registry, Ledger(self.outbox.told()), counters)
            learned.detector = learned.reporter = b""
            self._verdicts = None
            if config.out:
                self._verdicts = VerdictFile(config.out, learned.verdict_file, bool(config.recording), counters)
                opened.callback(self._verdicts.close)
            # One thread, so that saves reach the disk in order.
            self._writer = opened.enter_context(ThreadPoolExecutor(1))
            self._opened = opened.pop_all()
        self._saved_at = time.monotonic()
        self._save_seconds = 0.0
        self.mark_recording: Callable[[int], str] | None = None
        # Without a first save, a crash would leave rows in the file of verdicts that no position accounts for.
        if config.out or has_warmed_up or has_recovered:
            self.save()
        log.info("gateway %s knows %d series", self.name, len(self.gateway.detector.series()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def drain(self) -> Output:
        """Takes what the gateway has made, and keeps the part that belongs on the disk."""
        out = self.gateway.drain()
        self._counters["reports"] += len(out.reports)
        self._counters["digests"] += len(out.digests)
        self.outbox.add(out.reports, out.digests, out.nodes)
        if self._verdicts and out.verdicts:
            self._verdicts.write(out.verdicts)
        return out

    def is_save_due(self, interval: float) -> bool:
        """However short the interval, saving takes at most a tenth of the time."""
        interval = min(interval, _LEAST_INTERVAL) if self.journal.size > FULL_BYTES else interval
        return time.monotonic() - self._saved_at > max(interval, 10 * self._save_seconds)

    def save(self) -> bool:
        """Call `drain` first. The learned state is never ahead of the outbox, so a crash can only repeat reports."""
        copy = self._copy()
        return copy is not None and self._conclude(copy, self._writer.submit(self._write, copy).result())

    async def save_aside(self) -> bool:
        """Like `save`, but the event loop is held up only while the state is copied."""
        copy = self._copy()
        return copy is not None and self._conclude(
            copy, await asyncio.wrap_future(self._writer.submit(self._write, copy))
        )

    def _copy(self) -> _Copy | None:
        began = self._saved_at = time.monotonic()
        if not self.outbox.commit():
            return None
        if self.mark_recording:
            self.learned.recording.mark = self.mark_recording(self.learned.recording.position)
        self.learned.journal = self.journal.start_anew()
        with seldom_collecting_garbage():
            return _Copy(msgpack.encode(self.gateway.learned()), self.learned.journal, began)

    def _write(self, copy: _Copy) -> OSError | None:
        try:
            if self._verdicts:
                self._verdicts.sync()
            self.folder.save(copy.learned)
        except OSError as error:
            return error
        return None

    def _conclude(self, copy: _Copy, error: OSError | None) -> bool:
        if error:
            message = f"cannot save what was learned in {self.folder.path}: {error.strerror}; judging goes on"
            self._counters.trouble("disk_errors", message)
            return False
        self.journal.forget_before(copy.journal)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - copy.began
        return True

    def _recover(self, config: Config, learned: Learned, registry: Registry) -> Learned:
        """Catch up with the journal in a gateway apart, as the sink has had most of what comes of it."""
        log.info("catching up with what was read since the last save")
        gateway = Gateway(config, self.name, learned, registry, Ledger({}), Counters())
        learned.detector = learned.reporter = b""
        reports, digests = self.journal.replay(gateway)
        told = self.outbox.told()
        untold = [
            report
            for report in reports
            if report.channel and ((last := told.get((report.node, report.channel))) is None or report.time > last.time)
        ]
        self.outbox.add(untold, digests, [])
        self.outbox.commit()
        return gateway.learned()
