"""From JSON fields to measurements, names and times."""

import json
import math
import re
from collections.abc import Container
from functools import lru_cache
from typing import Any

import msgspec

from motejury_node.errors import UserError
from motejury_node.inputs.quantities import usual_name
from motejury_node.inputs.records import Recent
from motejury_node.limits import MAX_NAME_BYTES
from motejury_node.tables.times import TimeParser

MAX_CHANNELS = 256
MAX_DEPTH = 8
# Zoneless stamps this close to their arrival are taken for some local time.
_ZONE_REACH = 15 * 3600

_HOUSEKEEPING = re.compile(
    r"""(^|_)(
      link_?quality|lqi|rssi|snr|wifi|signal|batt?(ery|_?v|mv)?|vcc|vbatt?|uptime|heap|load_?avg|elapsed
    | version|firmware|update|seq(uence)?|f_?cnt|f_?port|crc|checksum|mic|flags?|status|mode|action|button|error
    | calibration|precision|sensitivity|threshold|setpoint|timeout|interval|delay|outage|alarm
    | id|endpoint|address|protocol|(sub)?type|epoch|timestamp|last_seen|latitude|longitude
    )([_(]|$)
    | ^(device_temperature|esp32_temperature|time|ts|lat|lon|lng|channel|device)$""",
    re.VERBOSE,
)
_decoder = msgspec.json.Decoder()


def load_json(payload: bytes) -> Any:
    try:
        return _decoder.decode(payload)
    except (ValueError, RecursionError):
        pass
    # Firmware often writes NaN for a failed read, which only this slower parser takes.
    try:
        return json.loads(payload.decode("utf-8-sig").replace(":nan", ":NaN").replace(": nan", ":NaN"))
    except (ValueError, RecursionError) as error:
        raise UserError(f"not JSON ({error})") from None


def as_object(value: Any, what: str = "the message") -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(f"{what} should be a JSON object")
    return value


def load_object(payload: bytes) -> dict[str, Any]:
    return as_object(load_json(payload))


def number(value: Any) -> float | None:
    """None for booleans, nulls, text that is not a number, and numbers that are not finite."""
    if type(value) is not float:
        if type(value) not in (int, str):
            return None
        try:
            value = float(value)
        except (ValueError, OverflowError):
            return None
    return value if math.isfinite(value) else None


def bare_number(payload: bytes) -> float | None:
    """None for the usual ways of saying that a read failed."""
    try:
        return number(float(payload))
    except ValueError:
        if payload.strip().lower() in (b"none", b"null", b"unknown", b"unavailable"):
            return None
        raise UserError(f"{payload[:40].decode(errors='replace')!r} is not a number") from None


def name_of(value: Any, what: str) -> str:
    if type(value) is int and abs(value) < 1 << 128:
        return str(value)
    if type(value) is not str or not value:
        raise UserError(f"{what} is missing, or is not text")
    if value.isascii() and len(value) <= MAX_NAME_BYTES:
        return value
    try:
        if len(value.encode()) <= MAX_NAME_BYTES:
            return value
    except UnicodeEncodeError:
        raise UserError(f"{what} is not valid Unicode") from None
    raise UserError(f"{what} is over the limit of {MAX_NAME_BYTES} bytes")


def snake_case(name: str) -> str:
    """Makes `DewPoint` from one maker comparable with `dew_point` from another."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[\s.-]+", "_", name).lower()


@lru_cache(maxsize=2048)
def _channel(name: str, keep_spelling: bool) -> str | None:
    plain = snake_case(name)
    if not name or _HOUSEKEEPING.search(plain):
        return None
    return name if keep_spelling else usual_name(plain)


def channel_of(field: str, keep_spelling: bool = False) -> str | None:
    """None for housekeeping: link quality, battery level, counters and settings."""
    return _channel(field, keep_spelling) if len(field) <= MAX_NAME_BYTES else field


def measurements(
    fields: dict[str, Any], skip: Container[str] = (), keep_spelling: bool = False, prefix: str = "", depth: int = 0
) -> dict[str, float]:
    """The finite numbers that are not housekeeping. Nested names are joined, and list items numbered from 1."""
    if depth > MAX_DEPTH:
        raise UserError(f"fields are nested deeper than the limit of {MAX_DEPTH}")
    values: dict[str, float] = {}
    for field, value in fields.items():
        if field in skip or not (channel := channel_of(prefix + field, keep_spelling)):
            continue
        if type(value) is list:
            value = {str(index): item for index, item in enumerate(value, 1)}
        if type(value) is dict:
            values |= measurements(value, (), keep_spelling, f"{prefix}{field}_", depth + 1)
        elif (finite := number(value)) is not None:
            values[channel] = finite
    return values


class Stamps:
    """Reads one input's time stamps."""

    def __init__(self, parser: TimeParser | None = None) -> None:
        self._parser = parser or TimeParser()
        self._text: str | None = None
        self._last = 0.0
        self._ambiguous: Recent[str, float] = Recent()

    def read(self, value: Any, arrival: float | None = None, series: str = "") -> float | None:
        """Given `arrival`, a stamp in some unknown local time counts as none.

        In the hour that daylight saving repeats, times that go back, or repeat in one `series`, are the second pass.
        """
        if value is None:
            return None
        if type(value) in (int, float) and 1e9 < value < 7e9 and not self._parser.time_format:
            return float(value)
        if type(value) not in (int, float, str):
            raise UserError("the time should be text or a number")
        # Neighbouring lines often share their stamp.
        text = str(value)
        if text != self._text:
            self._parse(text)
        time, again = self._meanings
        if self._is_zoneless and arrival is not None and abs(time - arrival) < _ZONE_REACH:
            return None
        if again is not None and (time < self._last - 900 or (series and self._ambiguous.repeats(series, time))):
            time = again
        self._last = time
        return time

    def _parse(self, text: str) -> None:
        self._parser.assumed_utc = False
        try:
            time = self._parser.parse(text)
        except UserError as error:
            raise UserError(str(error).partition("; --time-format")[0]) from None
        self._text, self._is_zoneless = text, self._parser.assumed_utc
        self._meanings: tuple[float, float | None] = time, self._parser.second_passing.pop(time, None)
