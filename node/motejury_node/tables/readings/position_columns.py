"""Which columns say where a node is."""

from dataclasses import dataclass

from motejury_node.tables.names import EASTINGS, LATITUDES, LONGITUDES, NORTHINGS, find_column
from motejury_node.tables.numbers import is_missing
from motejury_node.tables.readings.series_names import holds_text
from motejury_node.tables.sheet import Sheet


@dataclass(frozen=True)
class PositionColumns:
    """Latitude and longitude, or else x and y."""

    columns: tuple[int, int]
    in_degrees: bool


def find_position_columns(
    sheet: Sheet, free: list[str], node: int | None, measured: list[int]
) -> tuple[PositionColumns | None, list[int]]:
    """The pair to place the nodes by, and those of the `measured` columns that are coordinates."""
    lat, lon, x, y, z = (find_column(free, names) for names in (LATITUDES, LONGITUDES, EASTINGS, NORTHINGS, ["z"]))
    place = None if lat is None or lon is None else PositionColumns((lat, lon), True)
    if x is None or y is None or x not in measured or y not in measured:
        return place, []
    axes = [column for column in measured if column in (x, y, z)]
    # An accelerometer or a compass has the same names for its axes.
    is_all_there_is = all(holds_text(sheet, column) for column in measured if column not in axes)
    if is_all_there_is or (z in axes and _changes(sheet, axes, node)):
        return place, []
    return place or PositionColumns((x, y), False), axes


def _changes(sheet: Sheet, columns: list[int], node: int | None) -> bool:
    """Whether they differ in over a tenth of the first rows that follow another of their node."""
    latest: dict[str, list[str]] = {}
    changes: list[bool] = []
    with sheet.look_ahead() as blocks:
        for block in blocks:
            nodes = [""] * len(block.lines) if node is None else block.columns[node]
            for name, *cells in zip(nodes, *(block.columns[column] for column in columns), strict=True):
                if not all(map(is_missing, cells)):
                    changes += [latest[name] != cells] if name in latest else []
                    latest[name] = cells
            if len(changes) >= 100:
                break
    return 10 * sum(changes) > len(changes)
