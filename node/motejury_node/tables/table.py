"""Any table, whole, with its cells as they were written."""

import math
from collections.abc import Iterator

from motejury_node.errors import UserError
from motejury_node.tables.names import find_column, names_a_total, why_not_measured
from motejury_node.tables.numbers import TEXT
from motejury_node.tables.options import ReadOptions
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import PathLike, Source, some
from motejury_node.tables.times import AmbiguousDateError, TimeParser


class Table:
    """`cells` holds one list for each of `columns`."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._lines: list[int] = []
        self._numbers: dict[int, list[float]] = {}
        self._left_out: list[str] = []
        self.name = sheet.name
        self.columns = list(sheet.header)
        self.cells: list[list[str]] = [[] for _ in self.columns]
        for block in sheet.blocks():
            self._lines += block.lines
            for cells, more in zip(self.cells, block.columns, strict=True):
                cells += more
        # A separator at the end of every line makes no column.
        while len(self.columns) > 1 and not self.columns[-1] and not any(self.cells[-1]):
            del self.columns[-1], self.cells[-1]
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            self._positions.setdefault(name, []).append(position)

    def __len__(self) -> int:
        return len(self._lines)

    @property
    def notes(self) -> list[str]:
        return self._sheet.notes + ([f"columns left out: {some(self._left_out)}"] if self._left_out else [])

    def where(self, row: int) -> str:
        """The file and line of a row, for a message."""
        return self._sheet.where(self._lines[row])

    def find(self, *names: str) -> str | None:
        position = find_column(self.columns, names)
        return None if position is None else self.columns[position]

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.cells, strict=True)

    def closing_totals(self) -> range:
        """The last rows, if they sum up the others as a spreadsheet's `Total` or `Average` does."""
        start = len(self)
        while start and names_a_total(next((cells[start - 1] for cells in self.cells if cells[start - 1]), "")):
            start -= 1
        return range(start, len(self))

    def text(self, column: str) -> list[str]:
        return [cell.strip() for cell in self.cells[self._position(column)]]

    def numbers(self, column: str) -> list[float]:
        """NaN where a value is missing."""
        position = self._position(column)
        numbers = self._parse(position)
        if TEXT not in numbers:
            return numbers
        for row, number in enumerate(numbers):
            if number == TEXT:
                cell = self.cells[position][row].strip()[:60]
                self._sheet.reject(self._lines[row], f"{cell!r} in column {column!r} is not a number")
                numbers[row] = math.nan
        return numbers

    def times(self, column: str) -> list[float]:
        options = self._sheet.options
        parser = TimeParser(options.timezone, options.date_order, options.time_format)
        cells = self.cells[self._position(column)]
        times = dict.fromkeys(cells, 0.0)
        parser.settle_digits(cells[:200])
        try:
            parser.settle_date_order(cells)
        except AmbiguousDateError as error:
            raise UserError(f"{self.where(0)}: {error}") from None
        for cell in times:
            try:
                times[cell] = parser.parse(cell)
            except UserError as error:
                raise UserError(f"{self.where(cells.index(cell))}: {error}") from None
        return list(map(times.__getitem__, cells))

    def numeric_columns(self) -> list[str]:
        """The columns that hold measurements. `notes` then names the others."""
        reasons = [self._why_left_out(position) for position in range(len(self.columns))]
        pairs = list(zip(self.columns, reasons, strict=True))
        self._left_out = [f"{name or 'one with no name'} ({reason})" for name, reason in pairs if reason]
        return [name for name, reason in pairs if not reason]

    def _why_left_out(self, position: int) -> str | None:
        name = self.columns[position]
        if reason := why_not_measured(name) if name else "a row counter":
            return reason
        numbers = self._parse(position)
        texts, missing = numbers.count(TEXT), sum(map(math.isnan, numbers))
        return "empty" if missing == len(numbers) else "text" if 2 * texts > len(numbers) - missing else None

    def _position(self, column: str) -> int:
        name = column if column in self._positions else self._sheet.header[self._sheet.column(column)]
        if len(self._positions[name]) > 1:
            raise UserError(f"{self.name} has two columns named {name!r}; rename one")
        return self._positions[name][0]

    def _parse(self, position: int) -> list[float]:
        if position not in self._numbers:
            try:
                self._numbers[position] = self._sheet.numbers.parse_all(self.cells[position])
            except NeedsOptionError as error:
                raise error.at(f"{self.name}, column {self.columns[position]!r}") from None
        return self._numbers[position]


def read_table(source: PathLike | bytes, options: ReadOptions | None = None, name: str = "the table") -> Table:
    """`source` is a path, `-` for standard input, or a file's content, which messages then call `name`."""
    return Table(Sheet(Source(source, name), options or ReadOptions()))
