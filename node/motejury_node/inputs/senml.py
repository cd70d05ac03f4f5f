"""SenML packs in JSON (RFC 8428)."""

import math
import re
from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import as_object, channel_of, load_json, name_of, number
from motejury_node.inputs.quantities import to_usual_units
from motejury_node.inputs.records import Item, Reading
from motejury_node.tables.times import LATEST

_VERSION = 10
_FIRST_ABSOLUTE_TIME = 2**28
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9:./_-]*")
_NODE_AND_CHANNEL = re.compile(r"(.+)[:/]([^:/]+)")
_BASE_FIELDS = ("bn", "bt", "bu", "bv", "bs")
_HOUSEKEEPING_UNITS = ("%EL", "EL", "dBW", "dBm", "lat", "lon")
# SenML's C and F are coulombs and farads, and its % is a ratio.
_SYMBOLS = {"%RH": "%", "%": "", "/": "", "C": "", "F": ""}
# For a record that has no name of its own, its unit is all that says what it measures.
_QUANTITIES = {"Cel": "temperature", "K": "temperature", "%RH": "humidity", "Pa": "pressure", "lx": "illuminance"}


def readings_of(pack: Any, now: float, retained: bool = False) -> list[Reading]:
    """In time order. A retained pack's relative times count from a moment that nobody knows, and are left out."""
    if not isinstance(pack, list):
        raise UserError("a SenML pack should be a JSON array")
    base: dict[str, Any] = {}
    readings: dict[tuple[float, str], Reading] = {}
    for record in pack:
        _check(as_object(record, "a SenML record"))
        base |= {field: record[field] for field in _BASE_FIELDS if field in record}
        fields = base | record
        value = _sum(fields, "bv", "v") if "v" in record else _sum(fields, "bs", "s") if "s" in record else None
        unit = _text(fields, "u") or _text(fields, "bu")
        if value is None or unit in _HOUSEKEEPING_UNITS:
            continue
        time = _sum(fields, "bt", "t")
        if time is None or not -now < time < LATEST:
            raise UserError("a SenML time is out of range")
        if time < _FIRST_ABSOLUTE_TIME:
            if retained:
                continue
            time += now
        node, quantity = _split(_text(fields, "bn"), _text(fields, "n"), unit)
        if unit in ("%", "/") and "humidity" in quantity.lower():
            value, unit = value * 100, "%RH"
        if (channel := channel_of(quantity, keep_spelling=True)) and math.isfinite(value):
            reading = readings.setdefault((time, node), Reading(node, time, {}))
            reading.values[channel] = value
            reading.units |= to_usual_units(reading.values, {channel: _SYMBOLS.get(unit, unit)})
    return [readings[key] for key in sorted(readings)]


def _check(record: dict[str, Any]) -> None:
    for field in record:
        if field.endswith("_"):
            raise UserError(f"the SenML field {field[:40]!r} must be understood, and is not")
    version = number(record.get("bver", _VERSION))
    if version is None or version > _VERSION:
        raise UserError(f"the SenML version is not {_VERSION} or older")


def _text(fields: dict[str, Any], field: str) -> str:
    text = fields.get(field, "")
    if not isinstance(text, str):
        raise UserError(f"the SenML field `{field}` should be text")
    return text


def _sum(fields: dict[str, Any], *terms: str) -> float | None:
    total = 0.0
    for term in terms:
        if isinstance(fields.get(term), str | bool | list | dict):
            raise UserError(f"the SenML field `{term}` should be a number")
        value = number(fields.get(term, 0))
        if value is None:
            return None
        total += value
    return total


def _split(base_name: str, name: str, unit: str) -> tuple[str, str]:
    whole = name_of(base_name + name, "the SenML name")
    if not _NAME.fullmatch(whole):
        raise UserError(f"{whole[:60]!r} is not a valid SenML name")
    if base_name and name.strip(":/"):
        return base_name.rstrip(":/._-"), name.strip(":/")
    parts = _NODE_AND_CHANNEL.fullmatch(whole)
    # The last part of urn:dev:ow:10e2073a01080063 is the device, not a quantity.
    if parts and not (whole.startswith("urn:") and whole.count(":") <= 3 and "/" not in whole):
        return parts[1], parts[2]
    return whole.rstrip(":/"), _QUANTITIES.get(unit, unit or "value")


class SenMl:
    def __init__(self, topic: str) -> None:
        self.filters = [topic]

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        return list(readings_of(load_json(payload), arrival, retained))
