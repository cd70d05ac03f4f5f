"""Which columns hold the time, the node and the values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from motejury_node.errors import UserError
from motejury_node.tables import names
from motejury_node.tables.numbers import looks_like_number
from motejury_node.tables.options import CHANNEL, SENSOR
from motejury_node.tables.readings.time_columns import find_time_columns, holds_times
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import some

UNNAMED_CHANNEL = "value"


@dataclass(frozen=True)
class ValueColumn:
    """`node` and `channel` are empty where each row has its own."""

    position: int
    node: str
    channel: str


@dataclass
class Layout:
    """A row's time is its cells in the `time` columns, put into `time_template`."""

    time: tuple[int, ...]
    time_template: str
    node: int | None = None
    channel: int | None = None
    node_names_channel: bool = False  # as in Home Assistant's `sensor.kitchen_temperature`
    lat_lon: tuple[int, int] | None = None
    values: list[ValueColumn] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_layout(sheet: Sheet, known_nodes: Collection[str], with_places: bool) -> Layout:
    options, header = sheet.options, sheet.header
    ignored = {names.find_column(header, [name]) for name in options.ignore}
    chosen = {names.find_column(header, [name]) for name in options.channels}
    free = ["" if c in ignored or c in chosen else name for c, name in enumerate(header)]
    roles = names.find_roles(free)

    layout = Layout(*find_time_columns(sheet, roles.time), node=roles.node, channel=roles.channel)
    if options.node_column:
        layout.node = sheet.column(options.node_column)
    elif options.each_column == SENSOR:
        layout.node = None
    if layout.channel == layout.node or (layout.channel is not None and not _is_text(sheet, layout.channel)):
        layout.channel = None
    if layout.channel is None and layout.node is not None and roles.value is not None and not options.node_column:
        # `sensor,value` may list one node's temperature and humidity.
        if all(map(names.is_quantity, sheet.first_cells(layout.node) or [""])):
            layout.node, layout.channel = None, layout.node
        elif header[layout.node] == "entity_id":
            layout.node_names_channel = True
            layout.notes.append("took each entity as a node and a channel (--node-column entity_id keeps it whole)")

    lat, lon = names.find_column(free, names.LATITUDES), names.find_column(free, names.LONGITUDES)
    if with_places and lat is not None and lon is not None:
        layout.lat_lon = lat, lon

    measured = []
    for position, name in enumerate(header):
        if position in (*layout.time, layout.node, layout.channel, *(layout.lat_lon or ())) or position in ignored:
            continue
        reason = None if position in chosen else _why_left_out(sheet, position)
        if layout.channel is not None:
            reason = None if position == roles.value else reason or "beside the value column"
        if not reason:
            measured.append(position)
        elif name or any(sheet.sample.columns[position]):
            layout.left_out.append(f"{name or f'column {position + 1}'} ({reason})")
    if len({header[position] for position in measured}) < len(measured):
        twice = next(header[position] for position in measured if header.count(header[position]) > 1)
        raise UserError(f"{sheet.name} has two columns named {twice!r}; rename one, or name them all with --header")
    if not measured:
        raise UserError(f"{sheet.name} has no column of measurements; it has {some(layout.left_out or header)}")

    if layout.node is None and layout.channel is None:
        layout.values = _name_series(sheet, measured, known_nodes, layout.notes)
    else:
        node = sheet.source.stem if layout.node is None else ""
        for position in measured:
            name = options.channel_name if len(measured) == 1 and options.channel_name else header[position]
            layout.values.append(ValueColumn(position, node, name if layout.channel is None else ""))
    # One position cannot stand for several sensors in a row.
    if len({column.node for column in layout.values}) > 1 and layout.lat_lon:
        layout.left_out += [f"{header[position]} (a position)" for position in layout.lat_lon]
        layout.lat_lon = None
    return layout


def _is_text(sheet: Sheet, position: int) -> bool:
    cells = sheet.first_cells(position)[:9]
    is_named_so = names.plain(sheet.header[position]) == CHANNEL
    return is_named_so or 2 * sum(map(looks_like_number, cells)) < len(cells)


def _why_left_out(sheet: Sheet, position: int) -> str | None:
    name = sheet.header[position]
    if not name:
        return "no name"
    if names.names_a_position(name):
        return "a position; give positions with --nodes"
    if names.names_a_time(name) and holds_times(sheet, position):
        return "a time"
    return names.why_not_measured(name)


def _name_series(sheet: Sheet, measured: list[int], known: Collection[str], notes: list[str]) -> list[ValueColumn]:
    """With no node column, the columns are sensors, or else the channels of the node that the file is named for."""
    options, stem = sheet.options, sheet.source.stem
    titles = {position: sheet.header[position] for position in measured}
    # Text columns are left out later, once all their rows are seen, and must not sway the choice.
    numeric = [title for position, title in titles.items() if not _is_text(sheet, position)]
    each = options.each_column
    if each != CHANNEL and not options.channel_name and not any(title in known for title in numeric):
        pairs = {title: names.split_title(title, known) for title in numeric}
        channels = [pair[1] for pair in pairs.values() if pair]
        if len(channels) == len(numeric) > len(set(channels)):
            notes.append("took each column's name as a node and a channel (--each-column changes that)")
            return [ValueColumn(c, *(pairs.get(title) or (stem, title))) for c, title in titles.items()]
    if each is None:
        each = _guess_each_column(sheet, numeric, known)
        what = "a sensor" if each == SENSOR else "a channel of one node, named after the file"
        notes.append(f"took each column as {what} (--each-column and --node-column change that)")
    if each == CHANNEL:
        only = options.channel_name if len(numeric) == 1 else None
        short = {title: names.without_serial_number(title) for title in numeric}
        if only or len(set(short.values())) < len(short):
            short = {title: only or title for title in numeric}
        return [ValueColumn(c, stem, short.get(title, title)) for c, title in titles.items()]
    channel = options.channel_name or (stem if names.is_quantity(stem) else UNNAMED_CHANNEL)
    return [ValueColumn(position, title, channel) for position, title in titles.items()]


def _guess_each_column(sheet: Sheet, titles: list[str], known: Collection[str]) -> str:
    if any(title in known for title in titles):
        return SENSOR
    if len(titles) < 2 or sheet.source.stem in known:
        return CHANNEL
    stems = {re.sub(r"\d+|(?<=[\s_-])[A-Z]$", "", title) for title in titles}
    if sheet.options.channel_name:
        return SENSOR
    if len(stems) == 1 and not all(map(names.is_quantity, titles)):
        return CHANNEL if names.plain(stems.pop()) in ("field", "channel") else SENSOR
    if any(map(names.names_a_quantity, titles)):
        return CHANNEL
    raise UserError(
        f"{sheet.name} has no node column, and {some(titles, 5)} could be sensors or one sensor's channels; "
        "give --each-column sensor, --each-column channel or --node-column NAME"
    )
