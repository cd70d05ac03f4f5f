"""Which columns of a table are judged, where its rows are, and which rows are compared with each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.tables import Table, find_roles
from motejury_node.tables.sources import some
from motejury_sink.outliers.catalogue import Method
from motejury_sink.outliers.geometry.positions import positions_of
from motejury_sink.outliers.records import Floats, Indices


@dataclass
class Selection:
    """A method's input. `notes` tells the user what was decided for them."""

    columns: list[str]
    values: Floats
    positions: Floats | None = None
    geographic: bool = False
    groups: Indices | None = None
    notes: list[str] = field(default_factory=list)


def select(
    table: Table,
    method: Method,
    *,
    columns: Sequence[str] | None = None,
    places: Mapping[str, Place] | None = None,
    by: Sequence[str] | None = None,
    interval: float | None = None,
) -> Selection:
    if not len(table):
        raise UserError(f"{table.name} has a header but no rows")
    roles = find_roles(table.columns)
    node = None if roles.node is None else table.columns[roles.node]
    coordinates, geographic = _coordinate_columns(table)
    by = None if by is None else [_named(table, name) for name in by]
    if columns is not None:
        chosen = list(dict.fromkeys(_named(table, name) for name in columns))
    else:
        # In a plain table of points, x and y are the data; beside a node's name they are its position.
        are_positions = method.needs_positions or geographic or node is not None
        chosen = _measured_columns(table, method, coordinates if are_positions else [], by or [])
    if not chosen:
        raise UserError(f"{table.name} has no column of measurements; choose with --columns from {some(table.columns)}")
    selection = Selection(chosen, _numbers(table, chosen))
    _blank_totals(selection, table)

    keys: dict[str, Sequence[object]] = {name: table.text(name) for name in by or []}
    if by is None and roles.channel is not None and table.columns[roles.channel] not in chosen:
        keys[table.columns[roles.channel]] = table.text(table.columns[roles.channel])
    if method.needs_positions:
        if places is not None:
            keys |= _place_nodes(selection, table, node, places)
        elif coordinates:
            selection.positions, selection.geographic = _numbers(table, coordinates), geographic
        else:
            raise UserError(f"{method.name} needs positions: columns x and y, or lat and lon, or a --nodes file")
    times = [table.columns[position] for position in roles.time]
    if interval is not None:
        keys[f"{interval:g} seconds"] = _intervals(table, times, interval)
    elif by is None and selection.positions is not None and _mostly_revisited(selection.positions):
        keys |= {name: table.text(name) for name in times}
    _group(selection, keys)
    return selection


def _named(table: Table, name: str) -> str:
    if (column := table.find(name)) is None:
        raise UserError(f"{table.name} has no column {name!r}; it has {some(table.columns)}")
    return column


def _numbers(table: Table, columns: Sequence[str]) -> Floats:
    return np.array([table.numbers(column) for column in columns], dtype=np.float64).T


def _blank_totals(selection: Selection, table: Table) -> None:
    """A spreadsheet's closing totals would be its greatest outliers, and hide the real ones."""
    for row in table.closing_totals():
        selection.values[row] = np.nan
        selection.notes.append(f"{table.where(row)} sums up the others, so its values are left out")


def _coordinate_columns(table: Table) -> tuple[list[str], bool]:
    x, y = table.find("x", "easting"), table.find("y", "northing")
    lat, lon = table.find("lat", "latitude"), table.find("lon", "lng", "long", "longitude")
    return ([x, y], False) if x and y else ([lat, lon], True) if lat and lon else ([], False)


def _measured_columns(table: Table, method: Method, coordinates: list[str], by: Sequence[str]) -> list[str]:
    earlier_result = ["score"] if "outlier" in table.columns else []
    numeric = [column for column in table.numeric_columns() if column not in (*by, *earlier_result)]
    unplaced = [column for column in numeric if column not in coordinates]
    if not coordinates:
        return numeric
    beside_height = [column for column in unplaced if column != table.find("elevation")]
    return beside_height or unplaced or ([] if method.needs_positions else numeric)


def _place_nodes(
    selection: Selection, table: Table, node: str | None, places: Mapping[str, Place]
) -> dict[str, Sequence[object]]:
    """Sets the positions, and returns the key that keeps the nodes file's groups apart."""
    if node is None:
        raise UserError(f"--nodes needs a column named node in {table.name}; it has {some(table.columns)}")
    nodes = table.text(node)
    selection.positions, selection.geographic = positions_of(nodes, places)
    unplaced = sorted({nodes[row] for row in np.flatnonzero(np.isnan(selection.positions[:, 0]))})
    if len(unplaced) == len(set(nodes)):
        raise UserError(f"the nodes file gives no position for any node of {table.name}, such as {some(unplaced)}")
    if unplaced:
        selection.notes.append(f"nodes with no position are not judged: {some(unplaced)}")
    return {"group of nodes": [places[name].group if name in places else None for name in nodes]}


def _intervals(table: Table, times: list[str], seconds: float) -> list[float]:
    if not 0 < seconds < np.inf:
        raise UserError(f"--interval must be a number of seconds above 0, not {seconds:g}")
    if len(times) != 1:
        raise UserError(f"--interval needs one column, named time, with the date and time; {table.name} has none")
    return [(time + seconds / 2) // seconds for time in table.times(times[0])]


def _mostly_revisited(positions: Floats) -> bool:
    """True of a recording, and not of a survey in which each place has its own time."""
    return 2 * len(np.unique(positions[:, 0] + 1j * positions[:, 1])) <= len(positions) + 1


def _group(selection: Selection, keys: Mapping[str, Sequence[object]]) -> None:
    keys = {name: labels for name, labels in keys.items() if len(set(labels)) > 1}
    if keys:
        numbers: dict[object, int] = {}
        selection.groups = np.array([numbers.setdefault(key, len(numbers)) for key in zip(*keys.values(), strict=True)])
        selection.notes.append(f"judging each {' and '.join(keys)} apart: {len(numbers):,} groups")
