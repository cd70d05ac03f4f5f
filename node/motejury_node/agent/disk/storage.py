"""Opens everything that an agent keeps on disk, and saves it in an order that survives a crash."""

import contextlib
import time
from collections.abc import Callable
from typing import Self

from motejury_node.agent.config import Config
from motejury_node.agent.core.gateway import Gateway, Output
from motejury_node.agent.core.ledger import Ledger
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters, log
from motejury_node.agent.disk.outbox import Outbox
from motejury_node.agent.disk.state import StateFolder
from motejury_node.agent.disk.tables import read_entries, warm_up
from motejury_node.agent.disk.verdict_file import VerdictFile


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
            self.learned = learned = self.folder.load(counters)
            self.directory = self.outbox.directory()
            registry = Registry(entries, self.directory, learned.located)
            has_warmed_up = warm_up(config, learned, registry.places())
            self.gateway = Gateway(config, self.name, learned, registry, Ledger(self.outbox.told()), counters)
            learned.detector = learned.reporter = b""
            self._verdicts = None
            if config.out:
                self._verdicts = VerdictFile(config.out, learned.verdict_file, bool(config.recording), counters)
                opened.callback(self._verdicts.close)
            self._opened = opened.pop_all()
        self._saved_at = time.monotonic()
        self._save_seconds = 0.0
        self.mark_recording: Callable[[int], str] | None = None
        # Without a first save, a crash would leave rows in the file of verdicts that no position accounts for.
        if config.out or has_warmed_up:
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
        return time.monotonic() - self._saved_at > max(interval, 10 * self._save_seconds)

    def save(self) -> bool:
        """Call `drain` first. The learned state is never ahead of the outbox, so a crash can only repeat reports."""
        began = self._saved_at = time.monotonic()
        if not self.outbox.commit():
            return False
        if self.mark_recording:
            self.learned.recording.mark = self.mark_recording(self.learned.recording.position)
        try:
            if self._verdicts:
                self._verdicts.sync()
            self.folder.save(self.gateway.learned())
        except OSError as error:
            message = f"cannot save what was learned in {self.folder.path}: {error.strerror}; judging goes on"
            self._counters.trouble("disk_errors", message)
            return False
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - began
        return True
