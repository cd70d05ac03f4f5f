"""Reading the files of a recording into one set of arrays."""

import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from motejury_node.errors import UserError
from motejury_node.limits import REPEAT_SECONDS
from motejury_node.tables.names import plain
from motejury_node.tables.options import ReadOptions
from motejury_node.tables.readings import radio
from motejury_node.tables.readings.clock import Clock
from motejury_node.tables.readings.date_orders import DateOrders
from motejury_node.tables.readings.layout import Layout, find_layout
from motejury_node.tables.readings.misreadings import check_hours, check_node_column
from motejury_node.tables.readings.positions import Positions
from motejury_node.tables.readings.recording import Readings
from motejury_node.tables.readings.series_names import LoggerNames
from motejury_node.tables.readings.values import ValueReader
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import PathLike, Source, list_files, some
from motejury_node.tables.times import AmbiguousDateError

# Values looked at to see whether a column was misread.
_CHECKED_VALUES = 200_000
_YEAR = 365 * 86400


def read_readings(
    sources: PathLike | Iterable[PathLike],
    options: ReadOptions | None = None,
    nodes: Collection[str] = (),
    progress: Callable[[int, int], None] | None = None,
    with_places: bool = False,
) -> Readings:
    """Read files, folders or `-` as one recording.

    `nodes` are the names in the nodes file, which show whether a column stands for a sensor. `progress` is told
    the bytes read so far, and their total. `with_places` also reads the nodes' positions.
    """
    paths, notes = list_files([sources] if isinstance(sources, str | os.PathLike) else sources)
    files = [Source(path) for path in paths]
    loader = _Loader(options or ReadOptions(), nodes, progress, sum(file.size for file in files), with_places)
    undecided = []
    for file in files:
        try:
            loader.load(file)
        except AmbiguousDateError:
            undecided.append(file)
    # Another file's dates may have shown whether the day comes first.
    for file in undecided:
        loader.load(file)
    return loader.finish(notes, [file.name for file in files])


class _Loader:
    def __init__(
        self,
        options: ReadOptions,
        nodes: Collection[str],
        progress: Callable[[int, int], None] | None,
        size: int,
        with_places: bool,
    ) -> None:
        self._with_places = with_places
        self._options = options
        self._loggers = LoggerNames(nodes)
        self._progress = progress
        self._size = size
        self._bytes_done = 0
        self._date_orders = DateOrders()
        # These grow in place, where joining numpy arrays would need the memory twice.
        self._times, self._series, self._values = array("d"), array("i"), array("d")
        self._series_numbers: dict[tuple[str, str], int] = {}
        self._positions = Positions()
        self._device_ids: dict[str, str] = {}
        self._names_seen: dict[str, None] = {}
        self._files_by_note: dict[str, list[str]] = defaultdict(list)

    def load(self, source: Source) -> None:
        sheet = Sheet(source, self._options)
        with sheet.look_ahead() as blocks:
            is_empty = not any(block.lines for block in blocks)
        if is_empty:
            sheet.close()
            self._names_seen.update(dict.fromkeys(sheet.header))
            for note in (*sheet.notes, "no rows under the header"):
                self._files_by_note[note].append(source.name)
            return
        layout = find_layout(sheet, self._loggers, self._with_places)
        clock = Clock(sheet, layout, self._date_orders)
        reader = ValueReader(sheet, layout, self._series_numbers)
        start = len(self._times)
        try:
            self._read_blocks(sheet, layout, clock, reader)
        except AmbiguousDateError:
            del self._times[start:], self._series[start:], self._values[start:]
            sheet.close()
            raise
        self._bytes_done += source.size
        self._device_ids |= reader.device_ids
        self._names_seen.update(dict.fromkeys([*sheet.header, *sorted(reader.channels_seen)]))

        clock.unfold(np.frombuffer(self._times)[start:], np.frombuffer(self._series, np.int32)[start:])
        counts = np.bincount(np.frombuffer(self._series, np.int32)[start:], minlength=len(self._series_numbers))
        text_series, notes = reader.finish(counts)
        if counts[text_series].any():
            self._drop(start, np.isin(np.frombuffer(self._series, np.int32)[start:], text_series))
        if layout.is_radio_log and (is_repeat := radio.find_repeats(*self._copy(slice(start, None)))).any():
            self._drop(start, is_repeat)
            notes.append(f"counted once: values that the radio repeated within {REPEAT_SECONDS:g} seconds")
        times, series, values = self._copy(slice(start, start + _CHECKED_VALUES))
        check_hours(sheet, clock.parser.zone, times, series)
        check_node_column(sheet, layout, times, series, values)

        notes = [*sheet.notes, *layout.notes, *clock.notes, *notes]
        if layout.left_out:
            notes.append(f"not read as measurements: {some(layout.left_out, 30)}")
        is_elapsed = len(self._times) > start and all(0 <= self._times[end] < _YEAR for end in (start, -1))
        if is_elapsed and not clock.parser.time_format:
            notes.append("took the times as seconds from 1970 (--time-format and --period change that)")
        if clock.parser.assumed_utc:
            notes.append("took times with no offset as UTC (--timezone changes that)")
        for note in notes:
            self._files_by_note[note].append(source.name)

    def finish(self, notes: list[str], files: list[str]) -> Readings:
        seen = set(map(plain, self._names_seen))
        for name in (*self._options.channels, *self._options.ignore):
            if plain(name) not in seen:
                raise UserError(
                    f"{some(files, 3, None)} has no column or channel {name!r}; it has {some(self._names_seen)}"
                )
        for note, where in self._files_by_note.items():
            notes.append(note if len(where) == len(files) else f"{some(where, 3, None)}: {note}")
        if not self._times:
            raise UserError("; ".join([f"{some(files, 3, None)} holds no readings", *notes]))
        for names in zip(*self._series_numbers, strict=True):
            spellings = Counter(name.casefold() for name in set(names))
            if alike := [name for name in dict.fromkeys(names) if spellings[name.casefold()] > 1]:
                notes.append(f"kept apart, though they differ only in letter case: {some(alike)}")
        times, values = np.frombuffer(self._times), np.frombuffer(self._values)
        short = radio.short_names(self._device_ids, {node for node, _ in self._series_numbers}, self._loggers.known)
        series_names = [(short.get(node, node), channel) for node, channel in self._series_numbers]
        places, remarks = self._positions.finish(series_names)
        return Readings(times, np.frombuffer(self._series, np.int32), values, series_names, notes + remarks, places)

    def _read_blocks(self, sheet: Sheet, layout: Layout, clock: Clock, reader: ValueReader) -> None:
        for block in sheet.blocks():
            times = clock.times(block)
            series, values = reader.read(block, ~np.isnan(times))
            if layout.place:
                self._positions.add(sheet, block, layout.place, series.max(axis=1))
            is_value = ~np.isnan(values)
            self._times.frombytes(np.repeat(times, is_value.sum(axis=1)).tobytes())
            self._series.frombytes(series[is_value].tobytes())
            self._values.frombytes(values[is_value].tobytes())
            if self._progress:
                self._progress(self._bytes_done + sheet.source.bytes_read, self._size)

    def _copy(self, part: slice) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.float64]]:
        return np.array(self._times[part]), np.array(self._series[part], np.int32), np.array(self._values[part])

    def _drop(self, start: int, is_dropped: NDArray[np.bool_]) -> None:
        for column in (self._times, self._series, self._values):
            rest = np.frombuffer(column, column.typecode)[start:][~is_dropped]
            del column[start:]
            column.frombytes(rest.tobytes())
