"""A source as a header and blocks of even columns, with an account of every row that is not data."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import cast

from motejury_node.errors import UserError
from motejury_node.tables.delimited import BLANKS
from motejury_node.tables.formats import MAX_COLUMNS, Columns, Rows
from motejury_node.tables.header import Row, count_unit_rows, extent, filled, find_header, holds_data
from motejury_node.tables.names import find_column, names_a_role, plain
from motejury_node.tables.numbers import NumberParser, find_decimal_mark, is_missing
from motejury_node.tables.options import ReadOptions
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.sources import Source, some


@dataclass(frozen=True)
class Block:
    """Some rows, column by column. `lines` holds each row's place in the file."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


class Sheet:
    """`sample` holds the first rows of data. `blocks` gives all of them, once.

    `preamble` holds the rows above the header, and `units` the row of units under it, if there is one.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.name = source.name
        self.options = options
        self._rows = Rows(source, options)
        self._batches = self._rows.batches()
        self._skipped: dict[str, list[int]] = {}  # what happened: how often, and first where

        rows = cast(list[Row], next(self._batches))
        if not any(map(any, rows)):
            raise UserError(f"{self.name} is empty")
        start, self._header_row = self._find_header(rows)
        if len(self._header_row) > MAX_COLUMNS:
            raise UserError(f"{self.name} has over the limit of {MAX_COLUMNS:,} columns")
        self.header = [cell.strip() for cell in self._header_row]
        self.header[0] = self.header[0].removeprefix("#").strip() or self.header[0]
        units = count_unit_rows(rows[start:]) if not self._rows.starts_with_header else 0
        self.preamble = rows[: max(start - 1, 0)]
        self.units = rows[start] if units else ()
        for position in range(start, start + units):
            self.note("skipped units under the header", position + self._rows.first_number)
        self._next_line = start + units + self._rows.first_number
        self.sample = self._even_out(rows[start + units :])

        separator = self._rows.separator
        cells = set(chain.from_iterable(self.sample.columns[:64]))
        mark = options.decimal or find_decimal_mark(cells)
        if mark is None and separator == ";" and any("," in cell for cell in cells):
            mark = ","
        # The German weather service ends each row so, and has one code for no reading.
        codes = ("-999",) if self.header[-1] == "eor" else ()
        self.numbers = NumberParser(mark, (*options.missing, *codes))

    def blocks(self) -> Iterator[Block]:
        if self.sample.lines:
            yield self.sample
        for block in map(self._even_out, self._batches):
            if block.lines:
                yield block

    def close(self) -> None:
        """For a sheet that is not read to its end."""
        self._batches.close()

    @contextmanager
    def look_ahead(self) -> Iterator[Iterator[Block]]:
        """All the blocks, leaving `blocks` as it is. The source is read again only if the sample is not enough."""

        def blocks() -> Generator[Block, None, None]:
            yield self.sample
            again = Sheet(self.source, self.options)
            with closing(again):
                yield from islice(again.blocks(), bool(again.sample.lines), None)

        with closing(blocks()) as opened:
            yield opened

    def column(self, name: str) -> int:
        position = find_column(self.header, [name])
        if position is None:
            raise UserError(f"{self.name} has no column {name!r}; it has {some(self.header)}")
        return position

    def first_cells(self, column: int) -> list[str]:
        """Enough of a column's cells, the missing ones aside, to tell what it holds."""
        return [cell.strip() for cell in self.sample.columns[column][:40] if not is_missing(cell)]

    def where(self, line: int) -> str:
        return f"{self.name}, {self._rows.unit} {line}"

    def note(self, what: str, line: int) -> None:
        self._skipped.setdefault(what, [0, line])[0] += 1

    def reject(self, line: int, cause: str) -> None:
        """Stop at a bad row or, if the user chose that, count it."""
        if not self.options.skip_bad_rows:
            raise NeedsOptionError(f"{self.where(line)}: {cause}", "--skip-bad-rows skips what cannot be read")
        self.note("skipped what could not be read", line)

    @property
    def notes(self) -> list[str]:
        unit = self._rows.unit
        counted = [
            f"{what}: {unit} {line}" + (f" and {count - 1:,} more" if count > 1 else "")
            for what, (count, line) in self._skipped.items()
        ]
        return self._rows.notes + counted

    def _find_header(self, rows: list[Row]) -> tuple[int, Row]:
        """Where the data starts, and the names of the columns."""
        position = 0 if self._rows.starts_with_header else find_header(rows)
        if names := self.options.header:
            is_replaced = position is not None and not any(map(holds_data, rows[:position]))
            if position is None or not is_replaced:
                return 0, list(names)
            self.note("replaced the header", position + self._rows.first_number)
            return position + 1, list(names)
        if position is None:
            first = next(row for row in rows if any(row))
            raise NeedsOptionError(
                f"{self.name} has no header: it starts with {some(first, 8)}",
                f"name its {len(first)} columns, as in --header time,node,temperature",
            )
        for above, row in enumerate(rows[:position]):
            if filled(row):
                self.note("skipped text above the header", above + 1)
        header = rows[position]
        return position + 1, header[1:] if self._rows.separator == BLANKS and header[0] == "#" else header

    def _even_out(self, batch: list[Row] | Columns) -> Block:
        width = len(self.header)
        rows: Iterable[Row]
        columns: Sequence[Sequence[str]]
        if isinstance(batch, Columns):
            rows, columns, count = zip(*batch.cells, strict=True), batch.cells, len(batch.cells[0])
        else:
            rows, count = batch, len(batch)
            columns = list(zip(*batch, strict=True)) if set(map(len, batch)) == {width} else []
        first_line, self._next_line = self._next_line, self._next_line + count
        if len(columns) == width and not any(map(self._may_be_no_data, set(columns[0]))):
            return Block(range(first_line, self._next_line), columns)
        kept, lines = [], []
        for line, row in enumerate(rows, first_line):
            if (len(row) == width and not self._may_be_no_data(row[0])) or self._is_data(row, line):
                kept.append(row if len(row) == width else [*row[:width], *[""] * (width - len(row))])
                lines.append(line)
        return Block(lines, list(zip(*kept, strict=True)) or [()] * width)

    def _may_be_no_data(self, first_cell: str) -> bool:
        """True for empty cells, comments and repeated headers, which all sort early or match."""
        return first_cell < "$" or first_cell.lstrip("\ufeff") == self._header_row[0]

    def _is_another_header(self, row: Row) -> bool:
        roles = sum(map(names_a_role, row[:8]))
        if not roles or holds_data(row):
            return False
        if len(row) != len(self.header):
            return roles > 1
        return row[0] == self._header_row[0] != "" and list(map(plain, row)) != list(map(plain, self.header))

    def _is_data(self, row: Row, line: int) -> bool:
        width = len(self.header)
        if not "".join(row).strip():
            return False
        if [cell.strip("\ufeff ") for cell in row] == [cell.strip() for cell in self._header_row]:
            self.note("skipped a repeated header", line)
            return False
        is_comment = row[0].startswith("#") and (len(row) != width or row[0][1:2] in " #") and row[0] != "#N/A"
        is_prose_or_rule = " " in row[0].strip() or not any(map(str.isalnum, row[0]))
        if is_comment or (len(row) == 1 < width and is_prose_or_rule and not holds_data(row)):
            self.note("skipped a remark", line)
            return False
        if self._is_another_header(row):
            raise UserError(f"{self.where(line)}: a second table starts here; put each in a file of its own")
        # Between blanks, nothing shows which cell is missing.
        if extent(row) > width or (len(row) < width and self._rows.separator == BLANKS):
            self.reject(line, f"{len(row)} cells, where the header has {width}")
            return False
        if len(row) < width:
            self.note("took the cells that a short row lacks as missing", line)
        return True
