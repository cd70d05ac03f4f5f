"""Where tables come from: files, folders, standard input or bytes, packed or not."""

import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from motejury_node.errors import UserError

PathLike = str | os.PathLike[str]

STANDARD_STREAM = "-"
MAX_UPLOAD_BYTES = 32 << 20  # once unpacked
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods", ".parquet")
# What lies beside the readings in a recording's folder.
_NOT_READINGS = ("nodes", "truth", "readme", "license")
_GZIP = b"\x1f\x8b"


class Source:
    """A table that can be read more than once, which settling the order of day and month may need."""

    def __init__(self, origin: PathLike | bytes, name: str = "the table") -> None:
        self.path: Path | None = None
        self.is_upload = isinstance(origin, bytes)
        self._file: IO[bytes] | None = None
        if isinstance(origin, bytes):
            self.name, self.stem = name, name
            self._file = io.BytesIO(origin)
        elif origin == STANDARD_STREAM:
            self.name, self.stem = "standard input", "stdin"
            self._file = _spool(sys.stdin.buffer)
        else:
            path = Path(origin)
            self.name, self.stem = str(path), _stem(path)
            if not path.exists():
                raise UserError(f"{path}: no such file")
            if path.is_dir():
                raise UserError(f"{path} is a folder; name a file")
            if path.is_file():
                self.path = path
            else:
                with path.open("rb") as pipe:
                    self._file = _spool(pipe)
        self.size = self._file.seek(0, os.SEEK_END) if self._file else Path(self.name).stat().st_size
        self._reading: IO[bytes] | None = None

    @property
    def bytes_read(self) -> int:
        return self._reading.tell() if self._reading and not self._reading.closed else self.size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes, from their start."""
        raw = self._file or Path(self.name).open("rb")  # noqa: SIM115
        # A look ahead may open it in the middle of another reading, which must then go on from where it was.
        outer, place = self._reading, raw.tell()
        self._reading = raw
        try:
            raw.seek(0)
            is_packed = raw.read(2) == _GZIP
            raw.seek(0)
            file = cast(IO[bytes], gzip.GzipFile(fileobj=raw, mode="rb")) if is_packed else raw
            if self.is_upload:
                content = file.read(MAX_UPLOAD_BYTES + 1)
                self.check_unpacked_size(len(content))
                file = io.BytesIO(content)
            yield file
        finally:
            self._reading = outer
            if raw is self._file:
                raw.seek(place)
            else:
                raw.close()

    def check_unpacked_size(self, size: int) -> None:
        if self.is_upload and size > MAX_UPLOAD_BYTES:
            raise UserError(f"{self.name} unpacks to over the limit of {MAX_UPLOAD_BYTES >> 20} MB")


def list_files(paths: Iterable[PathLike]) -> tuple[list[PathLike], list[str]]:
    """Each path, with a folder replaced by the tables in it; and notes on what a folder also held."""
    files: list[PathLike] = []
    notes = []
    for path in paths:
        if path == STANDARD_STREAM or not Path(path).is_dir():
            files.append(path)
            continue
        entries = sorted(entry for entry in Path(path).iterdir() if not entry.name.startswith((".", "~$")))
        tables = list(filter(_holds_readings, entries))
        if not tables:
            raise UserError(f"{path} holds no table: no file there ends in {', '.join(TABLE_SUFFIXES)}")
        files += tables
        if others := [entry.name for entry in entries if not _holds_readings(entry)]:
            notes.append(f"{path}: not read as readings: {some(others)}")
    return files, notes


def some(names: Iterable[object], most: int = 12, width: int | None = 60) -> str:
    """A list for a message, cut short if it is long."""
    texts = [str(name)[:width] for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def _holds_readings(path: Path) -> bool:
    is_table = path.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
    return is_table and path.is_file() and _stem(path).lower() not in _NOT_READINGS


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _spool(stream: IO[bytes]) -> IO[bytes]:
    import shutil
    import tempfile

    file = tempfile.TemporaryFile()  # noqa: SIM115
    shutil.copyfileobj(stream, file)
    return file
