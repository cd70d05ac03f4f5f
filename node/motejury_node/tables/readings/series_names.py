"""What the columns stand for in a file with no node column: sensors, or one logger's channels."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from motejury_node.errors import UserError
from motejury_node.tables import names
from motejury_node.tables.numbers import looks_like_number
from motejury_node.tables.options import CHANNEL, SENSOR
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import some

UNNAMED_CHANNEL = "value"

_SLOTS = ("field", "channel")
_UNIT = re.compile(
    r".*[°%/].*|deg.*|[mk]?(V|A|W|Wh|m|g)|[hkM]?Pa|m?bar|pp[mb]|lu?x|cm|[CFK]|Volts|dBm?|Hz|NTU|pH|Deg.*"
)
_UNIT_IN_TITLE = re.compile(r"[(\[]([^()\[\]]+)[)\]]$|, *([^,]+)$")


@dataclass(frozen=True)
class ValueColumn:
    """`node` and `channel` are empty where each row has its own."""

    position: int
    node: str
    channel: str


class LoggerNames:
    """Names the node of a file that has no node column. `known` are the names in the nodes file."""

    def __init__(self, known: Collection[str]) -> None:
        self.known = known
        self._first_with_name: dict[str, tuple[str, str]] = {}

    def name(self, sheet: Sheet) -> str:
        """The station in the first line of a Campbell file, or else the file's name."""
        if not _is_campbell(sheet) or sheet.source.stem in self.known:
            return sheet.source.stem
        _, station, model, serial, *_, table = (cell.strip() for cell in sheet.preamble[0][:8])
        # A logger that was never given a name goes by its model.
        if not station or station.removesuffix("Series") == model:
            return sheet.source.stem
        first_serial, first_table = self._first_with_name.setdefault(station, (serial, table))
        return "-".join([station, *[serial] * (serial != first_serial), *[table] * (table != first_table)])


def holds_text(sheet: Sheet, position: int) -> bool:
    cells = sheet.first_cells(position)[:9]
    is_named_so = names.plain(sheet.header[position]) == CHANNEL
    return is_named_so or 2 * sum(map(looks_like_number, cells)) < len(cells)


def name_series(sheet: Sheet, measured: list[int], loggers: LoggerNames, notes: list[str]) -> list[ValueColumn]:
    options, stem, logger, known = sheet.options, sheet.source.stem, loggers.name(sheet), loggers.known
    titles = {position: sheet.header[position] for position in measured}
    # Text columns are left out later, once all their rows are seen, and must not sway the choice.
    positions = [position for position in measured if not holds_text(sheet, position)]
    numeric = [titles[position] for position in positions]
    each = options.each_column
    if each != CHANNEL and not options.channel_name and not any(title in known for title in numeric):
        pairs = {title: names.split_title(title, known) for title in numeric}
        channels = [pair[1] for pair in pairs.values() if pair]
        if len(channels) == len(numeric) > len(set(channels)):
            notes.append("took each column's name as a node and a channel (--each-column changes that)")
            return [ValueColumn(c, *(pairs.get(title) or (logger, title))) for c, title in titles.items()]
    if each is None:
        each = _guess_each_column(sheet, positions, logger, known)
        source = "after the file" if logger == stem else "in the file's first line"
        what = "a sensor" if each == SENSOR else f"a channel of one node, named {source}"
        notes.append(f"took each column as {what} (--each-column and --node-column change that)")
    if each == CHANNEL:
        only = options.channel_name if len(numeric) == 1 else None
        short = {title: names.without_serial_number(title) for title in numeric}
        if only or len(set(short.values())) < len(short):
            short = {title: only or title for title in numeric}
        return [ValueColumn(c, logger, short.get(title, title)) for c, title in titles.items()]
    channel = options.channel_name or (stem if names.is_quantity(stem) else UNNAMED_CHANNEL)
    return [ValueColumn(position, title, channel) for position, title in titles.items()]


def _guess_each_column(sheet: Sheet, positions: list[int], logger: str, known: Collection[str]) -> str:
    titles = [sheet.header[position] for position in positions]
    if any(title in known for title in titles):
        return SENSOR
    if len(titles) < 2 or logger in known:
        return CHANNEL
    if sheet.options.channel_name:
        return SENSOR
    if len(_units(sheet, positions)) > 1:
        return CHANNEL
    stems = _stems(titles)
    if len(stems) == 1 and not all(map(names.is_quantity, titles)):
        return CHANNEL if names.plain(stems.pop()) in _SLOTS else SENSOR
    if any(map(names.names_a_quantity, titles)) or _is_campbell(sheet):
        return CHANNEL
    # A column that starts empty, such as ThingSpeak's `status`, shows nothing.
    filled = [sheet.header[position] for position in positions if sheet.first_cells(position)]
    if len(stems := _stems(filled)) == 1:
        if names.plain(stems.pop()) in _SLOTS:
            return CHANNEL
        if len(filled) > 1:
            return SENSOR
    raise UserError(
        f"{sheet.name} has no node column, and {some(titles, 5)} could be sensors or one sensor's channels; "
        "give --each-column sensor, --each-column channel or --node-column NAME"
    )


def _stems(titles: list[str]) -> set[str]:
    return {re.sub(r"\d+|(?<=[\s_-])[A-Z]$", "", title) for title in titles}


def _is_campbell(sheet: Sheet) -> bool:
    return bool(sheet.preamble) and len(sheet.preamble[0]) >= 8 and sheet.preamble[0][0] == "TOA5"


def _units(sheet: Sheet, positions: list[int]) -> set[str]:
    units = [sheet.units[position] for position in positions if position < len(sheet.units)]
    for position in positions:
        if match := _UNIT_IN_TITLE.search(names.without_serial_number(sheet.header[position])):
            units.append(match[1] or match[2])
    return {unit for unit in (unit.strip("()[] ") for unit in units) if _UNIT.fullmatch(unit)}
