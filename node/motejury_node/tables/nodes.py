"""The nodes file: where each node is, and what an operator says about it."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.tables.names import EASTINGS, LATITUDES, LONGITUDES, NORTHINGS, find_roles
from motejury_node.tables.numbers import is_missing
from motejury_node.tables.options import ReadOptions
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.sources import PathLike, some
from motejury_node.tables.table import Table, read_table
from motejury_node.tables.writing import from_spreadsheet_text
from motejury_node.wire.messages import NodeEntry

_NUMBERS = {
    "x": (*EASTINGS, "east"),
    "y": (*NORTHINGS, "north"),
    "lat": LATITUDES,
    "lon": LONGITUDES,
    "elevation": ("elevation", "elev", "altitude", "alt", "height", "z"),
}
_TEXTS = {"group": ("group", "zone", "cluster"), "name": ("name",)}
_SWITCHES = {"muted": ("muted", "mute"), "retired": ("retired",)}
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


@dataclass(frozen=True)
class NodeTable:
    """`columns` are the fields of NodeEntry that the table has, beside `node`."""

    entries: list[NodeEntry]
    columns: tuple[str, ...]
    notes: list[str]

    @property
    def places(self) -> dict[str, Place]:
        return {e.node: Place(e.x, e.y, e.lat, e.lon, e.elevation, e.group) for e in self.entries}


def read_places(path: PathLike, encoding: str | None = None) -> dict[str, Place]:
    return read_node_table(path, encoding=encoding).places


def read_node_table(source: PathLike | bytes, name: str = "nodes", encoding: str | None = None) -> NodeTable:
    try:
        return _read_nodes(read_table(source, ReadOptions(encoding=encoding), name))
    except NeedsOptionError as error:
        raise UserError(error.cause) from None


def _read_nodes(table: Table) -> NodeTable:
    position = find_roles(table.columns).node
    if position is None:
        raise UserError(f"{table.name} has no column named node; it has {some(table.columns)}")
    node_column = table.columns[position]
    found = {field: table.find(*names) for field, names in (_NUMBERS | _TEXTS | _SWITCHES).items()}
    columns = {field: column for field, column in found.items() if column and column != node_column}
    for one, other in (("x", "y"), ("y", "x"), ("lat", "lon"), ("lon", "lat")):
        if one in columns and other not in columns:
            raise UserError(f"{table.name} has a column for {one} but none for {other}; it has {some(table.columns)}")
    unused = [column for column in table.columns if column not in (node_column, *columns.values())]
    if unused and not columns:
        raise UserError(f"{table.name} needs columns x and y, lat and lon, or group; it has {some(table.columns)}")

    fields = {field: _read_field(table, field, column) for field, column in ({"node": node_column} | columns).items()}
    entries: dict[str, NodeEntry] = {}
    notes = table.notes + ([f"columns left out: {some(unused)}"] if unused else [])
    totals = table.closing_totals()
    if totals:
        notes.append(f"skipped the totals at the end, from {table.where(totals.start)}")
    for row in range(totals.start):
        entry = _entry({field: values[row] for field, values in fields.items()}, table.where(row))
        if entries.setdefault(entry.node, entry) != entry:
            raise UserError(f"{table.where(row)}: node {entry.node!r} is listed twice, with different details")
    return NodeTable(list(entries.values()), tuple(columns), notes if entries else [*notes, "it lists no nodes"])


def _read_field(table: Table, field: str, column: str) -> list[Any]:
    if field in _NUMBERS:
        return [None if math.isnan(number) else number for number in table.numbers(column)]
    cells = table.text(column)
    if field in _SWITCHES:
        return [False if is_missing(cell) else _SWITCH_WORDS.get(cell.lower(), cell) for cell in cells]
    absent = ("",) if field == "node" else ("", "NULL", "N/A", "#N/A", "NaN")
    return [None if cell in absent else from_spreadsheet_text(cell) for cell in cells]


def _entry(fields: dict[str, Any], where: str) -> NodeEntry:
    if fields["node"] is None:
        raise UserError(f"{where}: the node has no name")
    for one, other in (("x", "y"), ("lat", "lon")):
        if (fields.get(one) is None) != (fields.get(other) is None):
            raise UserError(f"{where}: node {fields['node']!r} needs both {one} and {other}, or neither")
    try:
        return msgspec.convert(fields, NodeEntry)
    except msgspec.ValidationError as error:
        raise UserError(f"{where}: {str(error).replace('$.', '')}") from None
