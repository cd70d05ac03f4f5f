"""Time zones by name, offset or abbreviation."""

import re
from collections.abc import Collection
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from motejury_node.errors import UserError

_OFFSET = re.compile(r"(?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?", re.IGNORECASE)
# Standard time, daylight time, the hours of the first ahead of UTC, and a place that changes between the two.
_PAIRS = (
    ("HST", "HDT", -10, "America/Adak"),
    ("AKST", "AKDT", -9, "America/Anchorage"),
    ("PST", "PDT", -8, "America/Los_Angeles"),
    ("MST", "MDT", -7, "America/Denver"),
    ("CST", "CDT", -6, "America/Chicago"),
    ("EST", "EDT", -5, "America/New_York"),
    ("AST", "ADT", -4, "America/Halifax"),
    ("NST", "NDT", -3.5, "America/St_Johns"),
    ("GMT", "BST", 0, "Europe/London"),
    ("WET", "WEST", 0, "Europe/Lisbon"),
    ("CET", "CEST", 1, "Europe/Paris"),
    ("MEZ", "MESZ", 1, "Europe/Berlin"),
    ("EET", "EEST", 2, "Europe/Helsinki"),
    ("ACST", "ACDT", 9.5, "Australia/Adelaide"),
    ("AEST", "AEDT", 10, "Australia/Sydney"),
    ("NZST", "NZDT", 12, "Pacific/Auckland"),
)
_HOURS = {name: hours + step for *names, hours, _ in _PAIRS for step, name in enumerate(names)}
_HOURS |= {"UTC": 0, "SAST": 2, "MSK": 3, "AWST": 8, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
# Also China, Arabia, Bangladesh; India, Ireland and Israel.
_SEVERAL_MEANINGS = ("CST", "AST", "BST", "IST")
ABBREVIATIONS = frozenset((*_HOURS, *_SEVERAL_MEANINGS))


def find_zone(name: str) -> tzinfo:
    """By its IANA name, or as an offset such as +02:00."""
    try:
        if offset := _OFFSET.fullmatch(name):
            shift = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
            return timezone(-shift if offset[1] == "-" else shift)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise UserError(f"unknown time zone {name!r}: give a name such as Europe/Paris, or +02:00") from None


def abbreviated_zone(name: str, beside: Collection[str] = ()) -> tzinfo | None:
    """None if it is unknown or has several meanings. CST has only one `beside` CDT."""
    name = name.upper()
    is_paired = any(name in pair[:2] and set(pair[:2]) <= {name, *beside} for pair in _PAIRS)
    if name not in _HOURS or (name in _SEVERAL_MEANINGS and not is_paired):
        return None
    return timezone(timedelta(hours=_HOURS[name]))


def changing_zone(names: Collection[str]) -> tzinfo | None:
    """The zone that changes between two abbreviations, such as EST and EDT."""
    return next((ZoneInfo(place) for *pair, _, place in _PAIRS if set(pair) == set(names)), None)
