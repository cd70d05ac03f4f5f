"""Lines from standard input, a growing file or a serial port."""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import CancelledError
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO

from motejury_node.agent.config import STDIN
from motejury_node.agent.core.learned import Progress
from motejury_node.agent.counters import Counters
from motejury_node.agent.traffic.intake import Intake
from motejury_node.inputs.records import BridgeState, Item
from motejury_node.inputs.sources import MAX_PAYLOAD_BYTES, Source

_BLOCK_BYTES = 1 << 15
_POLL_SECONDS = 0.2
_REOPEN_SECONDS = 2.0
# Enough of a file's start to hold its header and tell it from the file that replaces it.
_HEAD_BYTES = 1024


class Stream:
    """`followed` holds each file's position, which moves just before the lines up to it are yielded."""

    def __init__(self, source: Source, intake: Intake, counters: Counters, followed: dict[str, Progress]) -> None:
        self._source, self._intake, self._counters, self._followed = source, intake, counters, followed
        settings = source.settings
        self.is_serial = bool(settings.serial)
        self._is_stdin = settings.file == STDIN
        self._name = "standard input" if self._is_stdin else str(settings.serial or settings.file)
        self._bridge = "" if self._is_stdin else self._name
        self._partial = b""
        self._lines = 0

    def __aiter__(self) -> AsyncIterator[list[Item]]:
        """Only standard input ever ends."""
        settings = self._source.settings
        return self._stdin() if self._is_stdin else self._follow(settings.file) if settings.file else self._serial()

    def _parse(self, block: bytes) -> list[Item]:
        lines = (self._partial + block).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        # Keeping one byte over the limit is enough to get an endless line refused.
        self._partial = lines.pop()[: MAX_PAYLOAD_BYTES + 1]
        arrival = time.time()
        items = []
        for line in lines:
            self._lines += 1
            where = f"line {self._lines} of {self._name}" if self._is_stdin else f"a line of {self._name}"
            items += self._intake.line(self._source, line, arrival, where, self._bridge)
        return items

    async def _stdin(self) -> AsyncIterator[list[Item]]:
        async for block in _blocks(lambda: os.read(0, _BLOCK_BYTES)):
            yield self._parse(block)
        yield self._parse(b"\n")

    async def _serial(self) -> AsyncIterator[list[Item]]:
        import serial

        while True:
            try:
                with serial.Serial(self._name, self._source.settings.baud, timeout=_POLL_SECONDS) as port:
                    yield [BridgeState(self._bridge, online=True)]
                    # Opening a busy port lands in mid-line, where 18.4 could read as 4.
                    is_mid_line = bool(await asyncio.to_thread(port.read))
                    while True:
                        block = await asyncio.to_thread(lambda: port.read(port.in_waiting or 1))
                        if is_mid_line:
                            _, ending, block = block.replace(b"\r", b"\n").partition(b"\n")
                            is_mid_line = not ending
                        if block:
                            yield self._parse(block)
            except (OSError, ValueError) as error:
                self._counters.trouble("input_errors", f"cannot read {self._name}: {error}; will keep trying")
            self._partial = b""
            yield [BridgeState(self._bridge, online=False)]
            await asyncio.sleep(_REOPEN_SECONDS)

    async def _follow(self, path: Path) -> AsyncIterator[list[Item]]:
        progress = self._followed.setdefault(self._name, Progress())
        while True:
            try:
                with path.open("rb", buffering=0) as file:
                    self._resume(file, progress)
                    while True:
                        # Asking first means that a rotated file is still read to its end.
                        is_replaced = _is_replaced(path, file, progress)
                        while not _is_rewritten(file, progress) and (block := file.read(_BLOCK_BYTES)):
                            items = self._parse(block)
                            progress.position = file.tell() - len(self._partial)
                            progress.mark = _mark(file, progress.position)
                            yield items
                        if is_replaced:
                            break
                        await asyncio.sleep(_POLL_SECONDS)
            except OSError as error:
                self._counters.trouble("input_errors", f"cannot read {path}: {error.strerror}; will keep trying")
                await asyncio.sleep(_REOPEN_SECONDS)

    def _resume(self, file: BinaryIO, progress: Progress) -> None:
        self._partial = b""
        if _is_rewritten(file, progress):
            progress.position, progress.mark = 0, ""
        if progress.position:
            # Read only for its header: the readings in it were judged before.
            for line in file.read(min(progress.position, _BLOCK_BYTES)).splitlines()[:20]:
                with contextlib.suppress(ValueError):
                    self._source.parse("", line, False, time.time())
        file.seek(progress.position)


def _mark(file: BinaryIO, position: int) -> str:
    at = file.tell()
    file.seek(0)
    head = file.read(min(position, _HEAD_BYTES))
    file.seek(at)
    return blake2b(head, digest_size=8).hexdigest()


def _is_rewritten(file: BinaryIO, progress: Progress) -> bool:
    is_shorter = os.fstat(file.fileno()).st_size < progress.position
    return is_shorter or (progress.position > 0 and _mark(file, progress.position) != progress.mark)


def _is_replaced(path: Path, file: BinaryIO, progress: Progress) -> bool:
    try:
        return not os.path.samestat(path.stat(), os.fstat(file.fileno())) or _is_rewritten(file, progress)
    except FileNotFoundError:
        return False


async def _blocks(read: Callable[[], bytes]) -> AsyncIterator[bytes]:
    """Reads in a daemon thread, since a blocked read must not keep the program from ending."""
    loop = asyncio.get_running_loop()
    queue: asyncio.Queue[bytes | OSError] = asyncio.Queue(maxsize=2)

    def work() -> None:
        block: bytes | OSError = b"start"
        while block and isinstance(block, bytes):
            try:
                block = read()
            except OSError as error:
                block = error
            try:
                asyncio.run_coroutine_threadsafe(queue.put(block), loop).result()
            except (RuntimeError, CancelledError):
                return

    threading.Thread(target=work, daemon=True).start()
    while block := await queue.get():
        if isinstance(block, OSError):
            raise block
        yield block
