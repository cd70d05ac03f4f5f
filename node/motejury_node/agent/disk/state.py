"""The state folder: its lock, the gateway's identity, and what the detector has learned."""

import contextlib
import os
import re
import socket
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from pathlib import Path

import msgspec

from motejury_node.agent.config import MAX_GATEWAY_NAME
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.counters import Counters
from motejury_node.errors import UserError

# Version 1 was not compressed.
VERSION = 2
_CHUNK_BYTES = 1 << 20
_ANSWER_SECONDS = 5.0
_HEADER = re.compile(rb"motejury learned state (\d{1,9})\n")


class StateFolder:
    def __init__(self, path: Path | None) -> None:
        if path is None:
            raise UserError("no state folder is set: give --state DIR, or `state` in the configuration file")
        self.path = path
        self.outbox = path / "outbox.sqlite"
        self._learned = path / "learned.bin"
        self._connected = path / "connected"

    def lock(self) -> contextlib.AbstractContextManager[object]:
        """Held until it is left or the process dies. SQLite's locks work on every system."""
        try:
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            lock = sqlite3.connect(self.path / "lock", timeout=1, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise UserError(f"cannot use {self.path} as the state folder: {error}") from None
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"another agent is using {self.path}: each needs a state folder of its own") from None
            raise UserError(f"cannot lock {self.path / 'lock'}: {error}") from None
        return contextlib.closing(lock)

    def saved_name(self) -> str | None:
        with contextlib.suppress(OSError, UnicodeDecodeError):
            name = (self.path / "name").read_text().strip()
            if name.isprintable() and 0 < len(name) <= MAX_GATEWAY_NAME:
                return name
        return None

    def default_name(self) -> str:
        """The host's name is not enough: every new Raspberry Pi has the same."""
        name = self.saved_name()
        if not name:
            name = f"{socket.gethostname().partition('.')[0][:40]}-{os.urandom(3).hex()}"
            _write_whole(self.path / "name", [f"{name}\n".encode()])
        return name

    def client_id(self, role: str) -> str:
        """The same after a restart, so that the broker resumes the session, and the old will does not come late."""
        identity = f"{self.default_name()} {socket.gethostname()} {self.path.resolve()} {role}"
        return "motejury" + blake2b(os.fsencode(identity), digest_size=7).hexdigest()

    def load(self, counters: Counters) -> Learned:
        if not self._learned.exists():
            return Learned()
        content = self._learned.read_bytes()
        header = _HEADER.match(content)
        if header and int(header[1]) > VERSION:
            raise UserError(f"{self._learned} was written by a newer release of motejury; it is left as it is")
        if header and zlib.crc32(body := memoryview(content)[header.end() : -4]).to_bytes(4) == content[-4:]:
            with contextlib.suppress(msgspec.DecodeError, zlib.error):
                return msgspec.msgpack.decode(zlib.decompress(body) if int(header[1]) > 1 else body, type=Learned)
        aside = self._learned.replace(self._learned.with_suffix(".damaged"))
        counters.trouble(
            "damaged_state", f"{self._learned} is damaged and was moved to {aside}; learning anew, the outbox is kept"
        )
        return Learned()

    def save(self, learned: bytes) -> None:
        """Takes `Learned` as MessagePack. Raises OSError, and keeps the state saved before, if the disk is full."""
        _write_whole(self._learned, _packed(learned))

    def show_connected(self, is_connected: bool) -> None:
        """For health checks, which must not stop the agent when the disk is full."""
        with contextlib.suppress(OSError):
            if is_connected:
                self._connected.touch()
            else:
                self._connected.unlink()

    def request_acceptance(self, node: str, channel: str | None) -> bool:
        """Whether the agent has accepted it. If no agent answers, the request waits for the next one to run."""
        if not self.outbox.exists():
            raise UserError(f"{self.path} is not the state folder of an agent")
        request = self.path / f"accept-{os.urandom(6).hex()}.json"
        _write_whole(request, [msgspec.json.encode((node, channel))])
        deadline = time.monotonic() + _ANSWER_SECONDS
        while request.exists() or request.with_suffix(".taken").exists():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        if (refusal := request.with_suffix(".refused")).exists():
            refusal.unlink()
            series = f"{node} {channel or ''}".strip()
            raise UserError(f"the agent has no series {series}: `motejury node check` lists the names that it hears")
        return True

    def answer_acceptances(self, accept: Callable[[str, str | None], bool]) -> bool:
        """Whether there were any. `accept` tells whether it knows the series."""
        is_asked = False
        for request in sorted(self.path.glob("accept-*.json")):
            with contextlib.suppress(OSError, ValueError):
                taken = request.replace(request.with_suffix(".taken"))
                is_asked = True
                if accept(*msgspec.json.decode(taken.read_bytes(), type=tuple[str, str | None])):
                    taken.unlink()
                else:
                    taken.replace(request.with_suffix(".refused"))
        return is_asked


def _packed(body: bytes) -> Iterator[bytes]:
    yield b"motejury learned state %d\n" % VERSION
    packer, checksum = zlib.compressobj(1), 0
    for at in range(0, len(body), _CHUNK_BYTES):
        yield (part := packer.compress(body[at : at + _CHUNK_BYTES]))
        checksum = zlib.crc32(part, checksum)
    yield (part := packer.flush())
    yield zlib.crc32(part, checksum).to_bytes(4)


def _write_whole(path: Path, parts: Iterable[bytes]) -> None:
    """After a power cut the file is either as it was or as it should be."""
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
