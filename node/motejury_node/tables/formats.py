"""Delimited text, JSON, workbooks and Parquet, each as rows of text. Content tells them apart, not names."""

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import msgspec

from motejury_node.errors import UserError
from motejury_node.tables.delimited import BLANKS, find_separator, split_columns, split_lines
from motejury_node.tables.header import Row
from motejury_node.tables.options import ReadOptions
from motejury_node.tables.signatures import why_unsupported
from motejury_node.tables.sources import Source, some

MAX_LINE_CHARACTERS = 4 << 20
MAX_COLUMNS = 100_000
MAX_JSON_DEPTH = 8
SAMPLE_ROWS = 200

_PART_CHARACTERS = 1 << 16
_WIDE = 200  # with more columns, a part holds too few rows to be worth splitting whole
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
# Not JSON, but it is how Python writes a missing number.
_NOT_FINITE = re.compile(r'(?<=":)\s*-?(NaN|Infinity)(?=\s*[,}])')
_JSON_LINE = re.compile(r"\s*\{.*\}\s*")


@dataclass(frozen=True)
class Columns:
    """Rows of one length, already turned on their side."""

    cells: list[list[str]]


class Rows:
    """Iterating reads the source from its start. The attributes hold once the first row is out."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        self.separator: str | None = None
        self.unit = "line"
        self.first_number = 1
        self.starts_with_header = False
        self.notes: list[str] = []
        self._done = 0
        self._plain_text: IO[str] | None = None

    def batches(self) -> Generator[list[Row] | Columns, None, None]:
        """SAMPLE_ROWS rows first, and then some thousands of cells at a time."""
        name = self.source.name
        try:
            with self.source.open() as file:
                rows = self._rows(file)
                yield (sample := self._take(rows, SAMPLE_ROWS))
                width = max(map(len, sample[-5:]), default=0)
                if self._plain_text and width < _WIDE:
                    rows = yield from self._plain_batches(self._plain_text, width)
                while batch := self._take(rows, max(16, 8192 // max(width, 4))):
                    yield batch
        except UnicodeError:
            raise UserError(
                f"{name} is not {self.options.encoding or 'UTF-8'} text; save it as UTF-8, "
                "or name its encoding, as in --encoding cp1252"
            ) from None
        except csv.Error as error:
            cause = f"a cell is too long, or its quotes do not pair up ({error})"
            raise UserError(f"{name}, line {self._done + 1}: {cause}") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{name} is damaged or cut short: {error}") from None

    def _take(self, rows: Iterator[Row], most: int) -> list[Row]:
        batch: list[Row] = []
        try:
            batch.extend(islice(rows, most))
        finally:
            self._done += len(batch)
        return batch

    def _plain_batches(self, text: IO[str], width: int) -> Generator[list[Row] | Columns, None, Iterator[Row]]:
        """A quicker way through text, until a quote shows that a cell may span lines. Returns the remaining rows."""
        separator = self.separator or ","
        while part := text.read(_PART_CHARACTERS) + next(self._lines(text), ""):
            if '"' in part:
                return split_lines(chain(io.StringIO(part, newline=""), self._lines(text)), separator, ())
            if columns := split_columns(part, separator, width):
                self._done += len(columns[0])
                yield Columns(columns)
            else:
                yield self._take(split_lines(io.StringIO(part, newline=""), separator, ()), len(part))
        return iter(())

    def _rows(self, file: IO[bytes]) -> Iterator[Row]:
        start = file.read(1024)
        file.seek(0)
        if start.startswith(_WORKBOOKS):
            self.unit = "row"
            return self._workbook_rows(file)
        if start.startswith(_PARQUET):
            self.unit, self.first_number, self.starts_with_header = "row", 0, True
            return self._parquet_rows()
        if cause := why_unsupported(start):
            raise UserError(f"{self.source.name} {cause}")
        encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        try:
            text = _Text(file, self.options.encoding or encoding, newline="")
        except LookupError:
            raise UserError(f"unknown encoding {self.options.encoding!r}") from None
        if b"\0\0" in start and not self.options.encoding:
            raise UserError(f"{self.source.name} is in a binary format that is not supported; export it as CSV")
        beginning = text.read(1024).lstrip("\ufeff")
        text.seek(0)
        if "\0" in beginning:
            raise UserError(f"{self.source.name} holds NUL bytes: it is not text, or it needs --encoding utf-16-le")
        if _JSON.match(beginning):
            self.unit, self.first_number, self.starts_with_header = "record", 0, True
            return self._json_rows(text)
        lines = self._lines(text)
        first_lines = [line.lstrip("\ufeff") for line in islice(lines, SAMPLE_ROWS)]
        try:
            self.separator = self.options.separator or find_separator(first_lines)
        except UserError as error:
            raise UserError(f"{self.source.name}: {error}") from None
        if self.separator != BLANKS and not any('"' in line for line in first_lines):
            self._plain_text = text
        return split_lines(chain(first_lines, lines), self.separator, first_lines)

    def _lines(self, text: IO[str]) -> Iterator[str]:
        for line in iter(partial(text.readline, MAX_LINE_CHARACTERS), ""):
            if len(line) == MAX_LINE_CHARACTERS:
                raise UserError(f"{self.source.name} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield line

    def _json_rows(self, text: IO[str]) -> Iterator[Row]:
        # Any record may bring a new field, so the header takes a pass of its own.
        fields: dict[str, str] = {}
        for record in self._json_records(text):
            fields.update(record)
            if len(fields) > MAX_COLUMNS:
                break
        yield list(fields)
        for record in self._json_records(text):
            yield [record.get(field, "") for field in fields]

    def _json_records(self, text: IO[str]) -> Iterator[dict[str, str]]:
        text.seek(0)
        is_lines = _JSON_LINE.fullmatch(text.readline(MAX_LINE_CHARACTERS).strip() or "{}")
        text.seek(0)
        for number, document in enumerate(self._lines(text) if is_lines else [text.read()], 1):
            try:
                if "NaN" in document or "Infinity" in document:
                    document = _NOT_FINITE.sub("null", document)
                records = msgspec.json.decode(document) if document.strip() else []
                if not is_lines and isinstance(records, dict) and len(records) == 1:
                    [records] = records.values()
                for record in records if isinstance(records, list) else [records]:
                    yield _flatten(record, "", 1)
            except (msgspec.DecodeError, RecursionError, UserError) as error:
                where = f"{self.source.name}, line {number}" if is_lines else self.source.name
                raise UserError(f"{where}: {error}") from None

    def _workbook_rows(self, file: IO[bytes]) -> Iterator[Row]:
        import zipfile

        from python_calamine import CalamineError, CalamineWorkbook

        name, wanted = self.source.name, self.options.sheet
        try:
            if zipfile.is_zipfile(file):
                archive = zipfile.ZipFile(file)
                self.source.check_unpacked_size(sum(part.file_size for part in archive.infolist()))
                if not {"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(parts := archive.namelist()):
                    raise UserError(f"{name} is a zip archive of {some(parts, 3)}, which is not supported; unpack it")
            file.seek(0)
            workbook = CalamineWorkbook.from_filelike(file)
            if wanted is not None and wanted not in workbook.sheet_names:
                raise UserError(f"{name} has no sheet {wanted!r}; it has {some(workbook.sheet_names)}")
            titles = [wanted] if wanted else workbook.sheet_names
            sheets = [workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        except (CalamineError, zipfile.BadZipFile) as error:
            raise UserError(f"{name} is not a workbook that can be read: {error}") from None
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        if others := [other.name for other in sheets if other is not sheet and other.height]:
            self.notes = [f"read the sheet {sheet.name!r} and not {some(others)} (--sheet chooses)"]
        for row in sheet.iter_rows() if sheet.height else ():
            yield [str(int(cell)) if isinstance(cell, float) and cell.is_integer() else _text(cell) for cell in row]

    def _parquet_rows(self) -> Iterator[Row]:
        if self.source.path is None:
            raise UserError(f"{self.source.name} is Parquet, which can only be read from a file")
        import duckdb

        # DuckDB takes a path as a pattern.
        path = re.sub(r"([*?\[])", r"[\1]", str(self.source.path.resolve()))
        try:
            with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
                database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                table = "read_parquet(?, hive_partitioning = false)"
                cells = database.execute(f"SELECT coalesce(CAST(COLUMNS(*) AS VARCHAR), '') FROM {table}", [path])
                yield [column[0] for column in cells.description or ()]
                while rows := cells.fetchmany(2048):
                    yield from rows
        except duckdb.Error as error:
            raise UserError(f"{self.source.name} cannot be read as Parquet: {error}") from None


class _Text(io.TextIOWrapper):
    def close(self) -> None:
        """The bytes belong to the Source, which may read them again."""


def _text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _flatten(record: Any, prefix: str, depth: int) -> dict[str, str]:
    if not isinstance(record, dict):
        raise UserError("each record must be a JSON object")
    if depth > MAX_JSON_DEPTH:
        raise UserError(f"objects are nested over the limit of {MAX_JSON_DEPTH} deep")
    cells = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells.update(_flatten(value, "" if key in ("values", "fields", "tags") else f"{prefix}{key}.", depth + 1))
        else:
            cells[prefix + key] = value if isinstance(value, str) else _text(value)
    return cells
