"""Which columns hold the time, the node and the values."""

from dataclasses import dataclass, field

from motejury_node.errors import UserError
from motejury_node.tables import names
from motejury_node.tables.options import SENSOR
from motejury_node.tables.readings import radio
from motejury_node.tables.readings.node_column import find_node_column
from motejury_node.tables.readings.position_columns import PositionColumns, find_position_columns
from motejury_node.tables.readings.series_names import LoggerNames, ValueColumn, holds_text, name_series
from motejury_node.tables.readings.time_columns import find_time_columns, holds_digit_stamps, holds_times
from motejury_node.tables.readings.time_zones import find_zone_column, names_a_zone
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import some

_POSITION = "a position; give positions with --nodes"


@dataclass
class Layout:
    """A row's time is its cells in the `time` columns, put into `time_template`."""

    time: tuple[int, ...]
    time_template: str
    node: int | None = None
    channel: int | None = None
    node_names_channel: bool = False  # as in Home Assistant's `sensor.kitchen_temperature`
    zone: int | None = None
    is_radio_log: bool = False
    device: tuple[int, ...] = ()  # the columns that together name the node in a radio log
    place: PositionColumns | None = None
    values: list[ValueColumn] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_layout(sheet: Sheet, loggers: LoggerNames, with_places: bool) -> Layout:
    options, header = sheet.options, sheet.header
    ignored = {names.find_column(header, [name]) for name in options.ignore}
    chosen = {names.find_column(header, [name]) for name in options.channels}
    free = ["" if c in ignored or c in chosen else name for c, name in enumerate(header)]
    roles = names.find_roles(free)

    layout = Layout(*find_time_columns(sheet, roles.time))
    _find_node_and_channel(sheet, layout, free, roles)
    taken = {*layout.time, layout.node, layout.channel, *layout.device, *ignored}
    if layout.time:
        title = " ".join(header[column] for column in layout.time)
        layout.zone = find_zone_column(sheet, ["" if c in taken else name for c, name in enumerate(free)], title)
    if layout.zone is not None:
        zone = header[layout.zone]
        layout.notes.append(f"took the zone of times with no offset from {zone} (--ignore {zone} changes that)")

    reasons = {
        position: None if position in chosen else _why_left_out(sheet, layout, position)
        for position in range(len(header))
        if position not in taken and position != layout.zone
    }
    others = [position for position, reason in reasons.items() if not reason]
    place, placing = find_position_columns(sheet, ["" if n in loggers.known else n for n in free], layout.node, others)
    reasons |= dict.fromkeys(placing, _POSITION)
    if layout.channel is not None:
        reasons = {c: None if c == roles.value else why or "beside the value column" for c, why in reasons.items()}
    measured = [position for position, reason in reasons.items() if not reason]
    if len({header[position] for position in measured}) < len(measured):
        twice = next(header[position] for position in measured if header.count(header[position]) > 1)
        raise UserError(f"{sheet.name} has two columns named {twice!r}; rename one, or name them all with --header")
    if not measured:
        raise UserError(f"{sheet.name} has no column of measurements; it has {some(_named(sheet, reasons) or header)}")

    if layout.node is None and layout.channel is None:
        layout.values = name_series(sheet, measured, loggers, layout.notes)
    else:
        node = loggers.name(sheet) if layout.node is None else ""
        for position in measured:
            name = options.channel_name if len(measured) == 1 and options.channel_name else header[position]
            layout.values.append(ValueColumn(position, node, name if layout.channel is None else ""))
    # One position cannot stand for several sensors in a row.
    if with_places and place and len({column.node for column in layout.values}) == 1:
        layout.place = place
        reasons |= dict.fromkeys(place.columns)
    layout.left_out = _named(sheet, reasons)
    return layout


def _find_node_and_channel(sheet: Sheet, layout: Layout, free: list[str], roles: names.Roles) -> None:
    options, header = sheet.options, sheet.header
    device = radio.find_identity(free) if roles.node is None or header[roles.node] == "id" else ()
    layout.is_radio_log = bool(device)
    if options.node_column:
        layout.node = sheet.column(options.node_column)
    elif device:
        layout.node, layout.device = device[-1], device
    elif options.each_column != SENSOR:
        layout.node = find_node_column(sheet, free, layout.time)
    if device or roles.value is None:
        return
    if roles.channel is not None and roles.channel != layout.node and holds_text(sheet, roles.channel):
        layout.channel = roles.channel
    elif layout.node is not None and not options.node_column:
        # `sensor,value` may list one node's temperature and humidity.
        if all(map(names.is_quantity, sheet.first_cells(layout.node) or [""])):
            layout.node, layout.channel = None, layout.node
        elif header[layout.node] == "entity_id":
            layout.node_names_channel = True
            layout.notes.append("took each entity as a node and a channel (--node-column entity_id keeps it whole)")


def _why_left_out(sheet: Sheet, layout: Layout, position: int) -> str | None:
    name = sheet.header[position]
    if not name:
        return "no name"
    if names.names_a_position(name):
        return _POSITION
    if (names.names_a_time(name) and holds_times(sheet, position)) or holds_digit_stamps(sheet, position):
        return "a time"
    if names_a_zone(name):
        return "a zone"
    if layout.is_radio_log and name in radio.RADIO_FIELDS:
        return "about the radio"
    return "an identifier" if names.plain(name) in ("protocol", "channel") else names.why_not_measured(name)


def _named(sheet: Sheet, reasons: dict[int, str | None]) -> list[str]:
    return [
        f"{sheet.header[position] or f'column {position + 1}'} ({reason})"
        for position, reason in reasons.items()
        if reason and (sheet.header[position] or any(sheet.sample.columns[position]))
    ]
