"""One name and one unit for each quantity, whoever made the device."""

from typing import Any

_NAMES = {
    "carbon_dioxide": "co2",
    "relative_humidity": "humidity",
    "ahumidity": "absolute_humidity",
    "dewpoint": "dew_point",
    "atmospheric_pressure": "pressure",
    "barometric_pressure": "pressure",
    "pm25": "pm2_5",
}
# Each unit's way to the usual one, as (offset, factor, usual unit).
_CONVERSIONS = {
    "C": (0.0, 1.0, "°C"),
    "Cel": (0.0, 1.0, "°C"),
    "F": (-32.0, 5 / 9, "°C"),
    "°F": (-32.0, 5 / 9, "°C"),
    "K": (-273.15, 1.0, "°C"),
    "Pa": (0.0, 0.01, "hPa"),
    "kPa": (0.0, 10.0, "hPa"),
    "mbar": (0.0, 1.0, "hPa"),
    "cbar": (0.0, 10.0, "hPa"),
    "bar": (0.0, 1000.0, "hPa"),
    "psi": (0.0, 68.94757, "hPa"),
    "PSI": (0.0, 68.94757, "hPa"),
    "mmHg": (0.0, 1.333224, "hPa"),
    "inHg": (0.0, 33.86389, "hPa"),
}
_LONGEST_UNIT = 20


def usual_name(channel: str) -> str:
    return _NAMES.get(channel, channel)


def to_usual_units(values: dict[str, float], units: dict[str, Any]) -> dict[str, str]:
    """Converts `values` in place, and returns the units that they now have.

    Temperatures are in °C and pressures in hPa, so that failure codes and the user's limits mean one thing.
    """
    usual = {}
    for channel, unit in units.items():
        if channel not in values or not isinstance(unit, str) or not 0 < len(unit) <= _LONGEST_UNIT:
            continue
        # A light's colour is in kelvin too.
        if unit in _CONVERSIONS and "color" not in channel:
            offset, factor, unit = _CONVERSIONS[unit]
            if (offset, factor) != (0, 1):
                values[channel] = round((values[channel] + offset) * factor, 6)
        if unit.isprintable():
            usual[channel] = unit
    return usual
