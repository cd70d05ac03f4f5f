"""Every verdict in a CSV file, as `scan --out` writes them."""

import contextlib
import os
from pathlib import Path

from motejury_node.agent.core.learned import Progress
from motejury_node.agent.counters import Counters
from motejury_node.detector import Verdict
from motejury_node.errors import UserError
from motejury_node.reporting import VERDICT_HEADER, verdict_rows


class VerdictFile:
    """Appends. When a recording is resumed, rows past the saved position are cut, as they will be made again."""

    def __init__(self, path: Path, progress: Progress, is_exact: bool, counters: Counters) -> None:
        self._path, self._progress, self._is_exact, self._counters = path, progress, is_exact, counters
        try:
            self._file = path.open("a+b", buffering=0)
            self._file.seek(0)
            head = self._file.read(len(VERDICT_HEADER))
        except OSError as error:
            raise UserError(f"cannot write verdicts to {path}: {error.strerror or 'it is not a file'}") from None
        if not VERDICT_HEADER.startswith(head):
            self._file.close()
            raise UserError(f"{path} is not a file of verdicts, and is left as it is: give --out another name")
        size = self._file.seek(0, os.SEEK_END)
        if is_exact and progress.mark == str(path.resolve()):
            size = min(size, progress.position)
        progress.mark, progress.position = str(path.resolve()), size if size >= len(VERDICT_HEADER) else 0
        self._file.truncate(progress.position)
        self.write([])

    def write(self, verdicts: list[Verdict]) -> None:
        size = self._file.seek(0, os.SEEK_END)
        rows = (b"" if size else VERDICT_HEADER) + (verdict_rows(verdicts) if verdicts else b"")
        try:
            while rows:
                rows = rows[self._file.write(rows) :]
        except OSError as error:
            with contextlib.suppress(OSError):
                self._file.truncate(size)
            trouble = f"cannot write verdicts to {self._path}: {error.strerror}"
            if self._is_exact:
                raise UserError(f"{trouble}; run again to resume") from None
            self._counters.trouble("disk_errors", trouble)
        self._progress.position = self._file.tell()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
