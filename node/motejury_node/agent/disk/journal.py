"""What the gateway has been given since the last save, so that a crash costs no learning and no open digest.

Each save starts a new numbered file. Nothing waits for the disk, so a power cut can take the last seconds.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import DecodeError, Struct, convert, msgpack

from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.counters import Counters, log
from motejury_node.inputs.records import BridgeState, Gone, Item, Position, Reading
from motejury_node.wire.messages import Digest, Report
from motejury_node.wire.summaries import decode_summaries

# A save is due at this size, which bounds the time that a recovery takes.
FULL_BYTES = 16 << 20
_MOST_BYTES = 4 * FULL_BYTES
_ITEMS: dict[str, Any] = {kind.__name__: kind for kind in (Reading, BridgeState, Gone, Position)}
_TICK_SECONDS, _LONGEST_STEP, _LONGEST_PAUSE = 1.0, 10.0, 86400.0
_encode = msgpack.Encoder().encode


class _Entry(Struct, array_like=True, gc=False):
    """Items with the names of their types, or another gateway's message of summaries."""

    arrival: float
    items: list[tuple[str, Any]]
    gateway: str = ""
    summaries: bytes = b""


class Journal:
    """`first` is the number of the first file that the saved state does not cover."""

    def __init__(self, folder: Path, first: int, counters: Counters) -> None:
        self._folder, self._counters = folder, counters
        self._file: BinaryIO | None = None
        self._is_broken = False
        self.forget_before(first)
        self._number = max(self._files(), default=first - 1) + 1

    def note_items(self, items: list[Item], arrival: float) -> None:
        if kept := [(name, item) for item in items if (name := type(item).__name__) in _ITEMS]:
            self._write(_Entry(arrival, kept))

    def note_summaries(self, gateway: str, message: bytes, arrival: float) -> None:
        self._write(_Entry(arrival, [], gateway, message))

    def start_anew(self) -> int:
        """Returns the new file's number."""
        self.close()
        self._number += 1
        self._is_broken = False
        return self._number

    def forget_before(self, number: int) -> None:
        self.size = 0
        for each, path in self._files().items():
            with contextlib.suppress(OSError):
                if each < number:
                    path.unlink()
                else:
                    self.size += path.stat().st_size

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def replay(self, gateway: Gateway) -> tuple[list[Report], list[Digest]]:
        """What the gateway makes of it all. Whether a silence was a sensor's own is left for the live one to find."""
        reports, digests, ticked = [], [], 0.0
        for entry in self._entries():
            try:
                if not ticked:
                    gateway.resume_live(ticked := entry.arrival)
                while abs(pause := entry.arrival - ticked) >= _TICK_SECONDS:
                    ticked = ticked + _LONGEST_STEP if _LONGEST_STEP < pause < _LONGEST_PAUSE else entry.arrival
                    gateway.tick(ticked, is_listening=False)
                if entry.gateway:
                    gateway.hear(entry.gateway, decode_summaries(entry.summaries))
                    continue
                gateway.take([convert(item, _ITEMS[name]) for name, item in entry.items], entry.arrival)
            except Exception:
                # The running agent passed over it too, and must be able to start again.
                log.exception("an entry in the journal could not be replayed")
            out = gateway.drain()
            reports += out.reports
            digests += out.digests
        gateway.settle_held()
        out = gateway.drain()
        return reports + out.reports, digests + out.digests

    def _files(self) -> dict[int, Path]:
        paths = self._folder.glob("journal.*")
        return dict(sorted((int(path.suffix[1:]), path) for path in paths if path.suffix[1:].isdecimal()))

    def _entries(self) -> Iterator[_Entry]:
        """Each file up to its first damage."""
        for path in self._files().values():
            with contextlib.suppress(OSError, DecodeError, UnicodeDecodeError), path.open("rb") as file:
                while size := int.from_bytes(file.read(4)):
                    yield msgpack.decode(file.read(min(size, _MOST_BYTES)), type=_Entry)

    def _write(self, entry: _Entry) -> None:
        if self._is_broken or self.size > _MOST_BYTES:
            return
        body = _encode(entry)
        try:
            # Unbuffered, as the broker is about to be told that the message has arrived.
            self._file = self._file or (self._folder / f"journal.{self._number}").open("ab", buffering=0)
            self.size += self._file.write(len(body).to_bytes(4) + body)
        except OSError as error:
            self._is_broken = True
            self._counters.trouble("disk_errors", f"cannot write the journal in {self._folder}: {error.strerror}")
