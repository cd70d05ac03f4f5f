"""The values of one file, block by block, with an account of every cell that is not a number."""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from motejury_node.errors import UserError
from motejury_node.limits import MAX_NAME_BYTES, MAX_SERIES
from motejury_node.tables.names import plain, split_title
from motejury_node.tables.numbers import TEXT, looks_like_number
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.readings.layout import Layout
from motejury_node.tables.sheet import Block, Sheet
from motejury_node.tables.sources import some
from motejury_node.tables.writing import from_spreadsheet_text

NO_SERIES = -1

_DIGIT = re.compile(r"\d")
_WORDS_KEPT = 20


class _Words:
    """The cells of one column, or of one channel of a long table, that hold text."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.total = 0
        # Text with digits in it is a damaged number, where a word such as ERR stands for no reading.
        self.damaged = 0
        self.first_damaged = (0, "")

    def add(self, cell: str, line: int) -> None:
        self.total += 1
        if _DIGIT.search(cell) and cell != "#DIV/0!":
            self.first_damaged = self.first_damaged if self.damaged else (line, cell)
            self.damaged += 1
        if cell in self.counts or len(self.counts) < _WORDS_KEPT:
            self.counts[cell] += 1

    def outweigh(self, numbers: int) -> bool:
        is_varied = self.damaged > 0 or len(self.counts) > 3
        return numbers == 0 or (is_varied and self.total > numbers)


class ValueReader:
    """`series` numbers each (node, channel), and is shared by the files of a recording."""

    def __init__(self, sheet: Sheet, layout: Layout, series: dict[tuple[str, str], int]) -> None:
        self._sheet = sheet
        self._layout = layout
        self._series = series
        self._wanted = set(map(plain, sheet.options.channels))
        self._ignored = set(map(plain, sheet.options.ignore))
        # For each spelling of a row's node and channel cells, a row of `_series_table`: each value column's series.
        self._keys: dict[str | tuple[str, str], int] = {}
        self._series_table = np.empty((16, len(layout.values)), np.int32)
        self._names: list[tuple[str, str]] = []
        self._words: dict[str, _Words] = defaultdict(_Words)
        self._series_by_title: dict[str, set[int]] = defaultdict(set)
        # The lines of rows with no node, by the columns in which they have numbers.
        self._nameless: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self.channels_seen: set[str] = set()
        self.device_ids: dict[str, str] = {}

    def read(self, block: Block, is_timed: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The series and the value of each cell, indexed [row, value column]. The value is NaN if there is none."""
        keys = self._row_keys(block, is_timed)
        series = self._series_table[keys]
        series[~is_timed] = NO_SERIES
        cells = list(chain.from_iterable(block.columns[column.position] for column in self._layout.values))
        try:
            numbers = self._sheet.numbers.parse_all(cells)
        except NeedsOptionError as error:
            raise error.at(self._sheet.name) from None
        # Three times as fast as np.array, which must first find the type of each.
        packed = bytearray(struct.pack(f"{len(numbers)}d", *numbers))
        values = np.frombuffer(packed).reshape(len(self._layout.values), -1).T
        values[series == NO_SERIES] = np.nan
        is_text = values == TEXT
        for row, column in np.argwhere(is_text).tolist():
            position = self._layout.values[column].position
            title = self._names[keys[row]][1] or self._sheet.header[position]
            self._words[title].add(block.columns[position][row].strip(), block.lines[row])
        values[is_text] = np.nan
        return series, values

    def finish(self, counts: NDArray[np.intp]) -> tuple[list[int], list[str]]:
        """Given each series' count of numbers: the series that turned out to be text, and notes."""
        self._account_for_nameless(counts)
        text_series: list[int] = []
        skipped: Counter[str] = Counter()
        for title, series in self._series_by_title.items():
            numbers = int(counts[list(series)].sum())
            words = self._words.get(title)
            if words is None:
                self._layout.left_out += [] if numbers else [f"{title} (empty)"]
            elif words.outweigh(numbers):
                self._layout.left_out.append(f"{title} (text, such as {next(iter(words.counts))[:24]!r})")
                text_series += series
            else:
                if words.damaged:
                    line, cell = words.first_damaged
                    self._sheet.reject(line, f"{cell[:60]!r} under {title!r} is not a number, nor listed in --missing")
                skipped.update({f"{some(map(repr, words.counts), 3)} under {title}": words.total})
        notes = [f"took as missing: {what} ({count:,} of them)" for what, count in skipped.items()]
        return text_series, notes

    def _account_for_nameless(self, counts: NDArray[np.intp]) -> None:
        """A row that shares no column with the nodes' rows, such as a receiver's statistics, is no lost reading."""
        measured = {title for title, series in self._series_by_title.items() if counts[list(series)].any()}
        for titles, lines in self._nameless.items():
            is_reading = not measured or measured.intersection(titles) or (titles and self._layout.channel is not None)
            for line in lines:
                if is_reading:
                    self._sheet.reject(line, "the node is missing")
                else:
                    self._sheet.note("skipped a row with no node and no reading", line)

    def _nodes(self, block: Block, column: int) -> Sequence[str]:
        if not self._layout.device:
            return block.columns[column]
        rows = list(zip(*(block.columns[c] for c in self._layout.device), strict=True))
        names = {row: "/".join(filter(None, map(str.strip, row))) for row in set(rows)}
        if self._sheet.header[column] == "id":
            self.device_ids.update({name: row[-1].strip() for row, name in names.items()})
        return list(map(names.__getitem__, rows))

    def _row_keys(self, block: Block, is_timed: NDArray[np.bool_]) -> NDArray[np.intp]:
        blank = ("",) * len(block.lines)
        nodes = blank if self._layout.node is None else self._nodes(block, self._layout.node)
        channels = blank if self._layout.channel is None else block.columns[self._layout.channel]
        keys: Sequence[str | tuple[str, str]] = nodes if channels is blank else list(zip(nodes, channels, strict=True))
        try:
            return np.fromiter(map(self._keys.__getitem__, keys), np.intp, len(keys))
        except KeyError:
            pass
        for row, key in enumerate(keys):
            if key not in self._keys and is_timed[row]:
                node, channel = (from_spreadsheet_text(cells[row].strip()) for cells in (nodes, channels))
                if nodes is not blank and not node:
                    filled = (
                        c.position for c in self._layout.values if looks_like_number(block.columns[c.position][row])
                    )
                    self._nameless[tuple(self._sheet.header[position] for position in filled)].append(block.lines[row])
                    is_timed[row] = False
                elif channels is not blank and not channel:
                    self._sheet.reject(block.lines[row], "the channel is missing")
                    is_timed[row] = False
                else:
                    self._add_key(key, node, channel, block.lines[row])
        return np.array([self._keys.get(key, 0) for key in keys])

    def _add_key(self, key: str | tuple[str, str], node: str, channel: str, line: int) -> None:
        if self._layout.node_names_channel:
            node, channel = split_title(node) or (node, node)
        index = self._keys[key] = len(self._names)
        self._names.append((node, channel))
        if index == len(self._series_table):
            self._series_table = np.concatenate([self._series_table, self._series_table])
        for place, column in enumerate(self._layout.values):
            title = channel or self._sheet.header[column.position]
            series = self._number(node or column.node, channel or column.channel, title, line)
            self._series_table[index, place] = series
            if series != NO_SERIES:
                self._series_by_title[title].add(series)

    def _number(self, node: str, channel: str, title: str, line: int) -> int:
        self.channels_seen.update((title, channel))
        if self._wanted or self._ignored:
            names = {plain(title), plain(channel)}
            if names & self._ignored or (self._wanted and not names & self._wanted):
                return NO_SERIES
        for name in (node, channel):
            if len(name.encode()) > MAX_NAME_BYTES:
                cause = f"the name {name[:40]!r}... is over the limit of {MAX_NAME_BYTES} bytes"
                raise UserError(f"{self._sheet.where(line)}: {cause}")
        if len(self._series) == MAX_SERIES and (node, channel) not in self._series:
            raise UserError(
                f"{self._sheet.where(line)}: the recording is over the limit of {MAX_SERIES:,} series (a node's "
                "channel is one); check --node-column, or choose fewer --channels"
            )
        return self._series.setdefault((node, channel), len(self._series))
