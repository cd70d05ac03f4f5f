"""Writing results: text that stays text in a spreadsheet, in files that appear whole or not at all."""

import gzip
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from motejury_node.errors import UserError
from motejury_node.tables.sources import STANDARD_STREAM, PathLike

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_SIGNED_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# A spreadsheet set to another separator would start a new cell at a semicolon or tab.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    if cell.lstrip(" ").startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(cell.strip(" ")):
        return "'" + cell
    return cell


def from_spreadsheet_text(cell: str) -> str:
    """Undoes `as_text`, so that a name survives an export and an import."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def csv_cell(cell: object) -> str:
    if isinstance(cell, str):
        text = as_text(cell)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, int | float):
        return str(cell) if cell == cell else ""
    return "" if cell is None else csv_cell(str(cell))


def csv_line(cells: Iterable[object]) -> str:
    return ",".join(map(csv_cell, cells)) + "\n"


def write_csv(path: PathLike, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    lines = map(csv_line, chain([header], rows))
    with open_output(path) as file:
        while text := "".join(islice(lines, 4096)):
            file.write(text.encode())


@contextmanager
def open_output(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends well. It is packed if its name ends in .gz."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if _is_device(Path(path)):
        with Path(path).open("ab") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            if Path(path).suffix.lower() == ".gz":
                # With no name and no time in it, the same result makes the same bytes.
                with gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy something."""
    sources = [Path(path) for path in inputs if path and path != STANDARD_STREAM and Path(path).exists()]
    taken: set[PathLike] = set()
    for output in filter(None, outputs):
        path = Path(output)
        if _is_device(path):
            continue
        target = STANDARD_STREAM if output == STANDARD_STREAM else path.resolve()
        if target in taken:
            raise UserError(f"two outputs would both go to {'standard output' if target == '-' else path}")
        taken.add(target)
        if not isinstance(target, Path):
            continue
        if target.is_dir():
            raise UserError(f"cannot write {path}: it is a folder")
        if target.exists() and any(map(target.samefile, sources)):
            raise UserError(f"{path} is also an input, and would be overwritten; choose another name")
        if not target.parent.is_dir():
            raise UserError(f"cannot write {path}: the folder {path.parent} does not exist")
        if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise UserError(f"cannot write {path}: permission denied")


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a pipe, which must be written to and not replaced."""
    # /dev/stdout may lead to a file that the shell has opened.
    is_stream = path.parent.as_posix() in ("/dev", "/dev/fd", "/proc/self/fd")
    return path.exists() and not path.is_dir() and (is_stream or not path.is_file())
