"""The zone that a file gives its times: in the time column's name, or in a column of its own."""

import re
from datetime import timedelta, timezone, tzinfo

from motejury_node.errors import UserError
from motejury_node.tables.names import plain
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.zones import ABBREVIATIONS, abbreviated_zone, changing_zone, find_zone

_OFFSET = re.compile(r"(UTC|GMT) ?([-+]\d\d?(:?\d\d)?)?\b")
_PLACE = re.compile(r"(Africa|America|Antarctica|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[\w/+-]+")
_HOURS = re.compile(r"[-+]?(1[0-4]|0?\d)([.,](0+|25|50?|75))?")
# Tz is a torque.
_ZONE_NAME = re.compile(
    r"(?<![A-Za-z])(tz|TZ|Tz(?=.[A-Za-z]{2}))(?![A-Za-z])|(?i:time.?zone|zeitzone|(utc|gmt).?offset)"
)
_REMEDY = "name the zone, as in --timezone Europe/Paris"


def zone_in_title(sheet: Sheet, title: str) -> tzinfo | None:
    """As in `Time (UTC+2)`, `Date-Time (EDT)` or `Date-Time (EST/EDT)`."""
    names = [word for word in re.findall(r"[^\W_]+", title) if word in ABBREVIATIONS]
    if zone := changing_zone(names):
        return zone
    if written := _OFFSET.search(title) or _PLACE.search(title):
        return find_zone(written[0].replace(" ", ""))
    if names and not (zone := abbreviated_zone(names[0])):
        raise NeedsOptionError(f"{sheet.name}: the zone in {title!r} has several meanings", _REMEDY)
    return zone


def find_zone_column(sheet: Sheet, free: list[str], title: str) -> int | None:
    """`free` is the header without the names that are taken. A time column named for a zone needs no other."""
    if re.search("utc|gmt", title, re.IGNORECASE):
        return None
    for position, name in enumerate(free):
        is_named_so = _ZONE_NAME.search(name)
        if not is_named_so and plain(name) not in ("zone", "offset", "tz"):
            continue
        cells = set(sheet.first_cells(position))
        # A bare number under `timezone` may count quarters of an hour, and a zone may be a part of a site.
        is_vague = "offset" not in plain(name) and all(cell.isdecimal() for cell in cells)
        if cells and ((is_named_so and not is_vague) or all(map(_is_surely_a_zone, cells))):
            return position
    return None


def names_a_zone(name: str) -> bool:
    return plain(name) == "zone" or bool(_ZONE_NAME.search(name))


class ZoneColumn:
    def __init__(self, sheet: Sheet, position: int) -> None:
        self.position = position
        self._name = sheet.header[position]
        # The US Geological Survey's codes are all American.
        self._seen = {"CDT", "ADT"} if plain(self._name) == "tzcd" else set()
        self._seen.update(map(str.strip, sheet.sample.columns[position]))

    def read(self, cell: str, otherwise: tzinfo | None) -> tzinfo:
        """`otherwise` stands in where the cell does not settle it."""
        cell = cell.strip()
        self._seen.add(cell)
        if zone := self._read(cell) or otherwise:
            return zone
        cause = f"the zone {cell[:60]!r} under {self._name!r} is unknown or has several meanings"
        raise NeedsOptionError(cause if cell else f"the zone under {self._name!r} is missing", _REMEDY)

    def _read(self, cell: str) -> tzinfo | None:
        if cell.upper() in ABBREVIATIONS:
            return abbreviated_zone(cell, self._seen)
        unit = next((unit for unit in ("seconds", "minutes") if unit[:3] in self._name.lower()), None)
        try:
            if unit or _HOURS.fullmatch(cell):
                return timezone(timedelta(**{unit or "hours": float(cell.replace(",", "."))}))
            # -300 may be minutes.
            return None if re.fullmatch(r"([-+]\d{2,3})?", cell) else find_zone(cell.replace(" ", ""))
        except (UserError, ValueError, OverflowError):
            return None


def _is_surely_a_zone(cell: str) -> bool:
    is_written_out = _OFFSET.fullmatch(cell) or _PLACE.fullmatch(cell) or re.fullmatch(r"[-+]\d\d:\d\d", cell)
    return bool(is_written_out) or cell in ABBREVIATIONS - {"WEST", "WET"}
