"""Plain readings, a line at a time: JSON, or CSV under a header."""

import math
from dataclasses import replace

from motejury_node.errors import UserError
from motejury_node.inputs.fields import Stamps, load_json, name_of, number
from motejury_node.inputs.plain import readings_of
from motejury_node.inputs.records import Flaw, Item, Reading
from motejury_node.tables import NumberParser, ReadOptions, Roles, find_roles, find_separator, split_line
from motejury_node.tables.names import find_column, names_a_position, why_not_measured

_NEED_A_WHOLE_FILE = ("sheet", "period", "each_column", "channel_name")


class PlainLines:
    """CSV columns mean what they do to `scan`. `node` names the readings of a stream that has no such column."""

    def __init__(self, stamps: Stamps, options: ReadOptions, node: str | None = None) -> None:
        for name in _NEED_A_WHOLE_FILE:
            if getattr(options, name):
                raise UserError(f"the option {name} applies to a whole file, not to a stream of lines")
        try:
            "".encode(options.encoding or "utf-8")
        except LookupError:
            raise UserError(f"unknown encoding {options.encoding!r}") from None
        self.filters: list[str] = []
        self._stamps, self._options, self._node = stamps, options, node
        self._numbers = NumberParser(options.decimal, options.missing)
        self._separator = options.separator
        self._header: list[str] = []
        if options.header:
            self._take_header(list(options.header))

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        try:
            line = payload.decode(self._options.encoding or "utf-8").strip("\r\n \ufeff")
        except UnicodeError:
            raise UserError("the line is not UTF-8 text; --encoding names another") from None
        if line[:1] in ("{", "["):
            return list(readings_of(load_json(line.encode()), self._stamps, None, self._node))
        if not line.strip(",;\t ") or (line[0] == "#" and self._header):
            return []
        separator = self._separator or find_separator([line])
        cells = [cell.strip() for cell in split_line(line if self._header else line.lstrip("# "), separator)]
        if not self._header:
            self._take_header(cells)
        self._separator = separator
        if cells == self._header:
            return []
        try:
            return self._read(cells)
        except UserError:
            # A device that restarts, or the next of several files, may bring other columns.
            roles = find_roles(cells)
            if roles.node is None or bool(roles.time) != bool(self._roles.time):
                raise
            self._take_header(cells)
            return []

    def _take_header(self, cells: list[str]) -> None:
        options, shown = self._options, ", ".join(cells)[:80]
        roles = find_roles(cells)
        if options.time_column:
            roles = replace(roles, time=tuple(_column(cells, name) for name in options.time_column))
        if options.node_column:
            roles = replace(roles, node=_column(cells, options.node_column))
        if roles.node is None and (not self._node or any(number(cell) is not None for cell in cells)):
            raise UserError(f"waiting for a header with a node column, such as time,node,temperature; this has {shown}")
        named = [cell for cell in cells if cell]
        if len(set(named)) < len(named):
            raise UserError(f"the header names a column twice: {shown}")
        self._channels = [
            (index, cell)
            for index, cell in enumerate(cells)
            if cell and index not in (*roles.time, roles.node) and self._is_wanted(cell)
            if cell in options.channels or not (why_not_measured(cell) or names_a_position(cell))
        ]
        self._header = cells
        self._has_numbers: dict[str, bool] = {}
        self._roles: Roles = roles

    def _is_wanted(self, channel: str) -> bool:
        return channel not in self._options.ignore and (not self._options.channels or channel in self._options.channels)

    def _read(self, cells: list[str]) -> list[Item]:
        roles, width = self._roles, len(self._header)
        if any(cells[width:]) or any(self._header[len(cells) :]):
            raise UserError(f"the line has {len(cells)} cells where the header has {width}")
        node = name_of(self._node if roles.node is None else cells[roles.node], "the node")
        flaws: list[Flaw] = []
        if roles.channel is None or roles.value is None:
            values, flaws = self._wide_values(cells)
        else:
            channel = name_of(cells[roles.channel], "the channel")
            values = {channel: self._numbers.parse(cells[roles.value])} if self._is_wanted(channel) else {}
        stamp = " ".join(cells[index] for index in roles.time) if roles.time else None
        time = self._stamps.read(stamp, series=node if roles.channel is None else f"{node} {cells[roles.channel]}")
        finite = {channel: value for channel, value in values.items() if math.isfinite(value)}
        return [Reading(node, time, finite), *flaws]

    def _wide_values(self, cells: list[str]) -> tuple[dict[str, float], list[Flaw]]:
        """Text does not cost the line its numbers. A column of nothing else, such as a note, is named only once."""
        values, flaws = {}, []
        for index, channel in self._channels:
            try:
                values[channel] = self._numbers.parse(cells[index])
                if not math.isnan(values[channel]):
                    self._has_numbers[channel] = True
            except UserError as error:
                if self._has_numbers.get(channel, True):
                    flaws.append(Flaw(f"column {channel}: {error}"))
                self._has_numbers.setdefault(channel, False)
        return values, flaws


def _column(header: list[str], name: str) -> int:
    index = find_column(header, [name])
    if index is None:
        raise UserError(f"waiting for a header with the column {name}; this has {', '.join(header)[:80]}")
    return index
