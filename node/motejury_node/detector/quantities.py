"""What each measured quantity can physically do, found by the words in a channel's name.

Every entry holds in any usual unit. All of it is a guess, which yields to the readings: the judge only weighs the
traits, and a limit or a code does not count once the series has come near it.
"""

from typing import Final

from motejury_node.detector.kernel.floats import LARGEST
from motejury_node.detector.kernel.traits import (
    BURSTS,
    COMPENSATED,
    COUNTS,
    HAS_ZERO,
    HOLDS,
    INERT,
    LEAPS,
    RESTS,
    SATURATES,
    SWITCHES,
    THERMOMETER,
    UNIFORM,
    Traits,
)

CONTINUOUS: Final = "continuous"
CIRCULAR: Final = "circular"
COUNTER: Final = "counter"
ZERO_INFLATED: Final = "zero_inflated"
SATURATING: Final = "saturating"

Ranges = tuple[tuple[float, float], ...]


def _exactly(*values: float) -> Ranges:
    return tuple([(float(value), float(value)) for value in values])


_NEGATIVE_CODES: Final = _exactly(-99.9, -99.99, -127, -999, -999.9, -6999, -7999, -9999, -32768, -99999)
_CODES: Final = _NEGATIVE_CODES + _exactly(999.9, 6999, 7999, 9999, 32767, 65535, 99999)
# Frost in hundredths or tenths of a degree, read as an unsigned 16-bit number.
_WRAPPED_FROST: Final[Ranges] = ((605.0, 655.36), (6503.0, 6553.6))


class Quantity:
    """`nature` is the nearest of the types that a user can set. Sound sensors pass a limit by up to `slack`."""

    def __init__(
        self, name: str, words: str, flags: int, nature: str = CONTINUOUS, low: float = -LARGEST,
        high: float = LARGEST, slack: float = 0.0, codes: Ranges = _CODES, turn: float = 0.0,
    ) -> None:  # fmt: skip
        self.name, self.words, self.flags, self.nature = name, words, flags, nature
        self.low, self.high, self.slack, self.codes, self.turn = low, high, slack, codes, turn

    def traits(self) -> Traits:
        traits = Traits()
        traits.flags, traits.turn, traits.guessed_codes = self.flags, self.turn, list(self.codes)
        traits.guessed_low, traits.guessed_high, traits.slack = self.low, self.high, self.slack
        if self.nature == COUNTER:
            traits.falls = 0.0
        return traits


_ON_AND_OFF: Final = HAS_ZERO | RESTS | SWITCHES

# The first row with a word of the name wins: `wind_chill` is a temperature, and `total_dissolved_solids` no counter.
QUANTITIES: Final = (
    # Absolute zero in Fahrenheit, the lowest of the three scales.
    Quantity("temperature", "temp temperature temperatur temperatura tmp dewpoint dew chill windchill",
             INERT | THERMOMETER, low=-460.0, codes=_CODES + _WRAPPED_FROST),
    Quantity("direction", "direction dir windrichtung winddir wdir wd heading bearing azimuth",
             0, CIRCULAR, turn=360.0),
    Quantity("supply", "battery batt voltage volt volts vcc rssi snr linkquality lqi signal setpoint",
             SWITCHES | HOLDS, ZERO_INFLATED),
    Quantity("water chemistry", "conductivity ec spcond salinity oxygen solids tds orp", COMPENSATED),
    Quantity("turbidity", "turbidity turb ntu", HAS_ZERO),
    Quantity("dust", "pm dust particles particulate aqi smoke", HAS_ZERO | BURSTS, codes=_NEGATIVE_CODES),
    Quantity("gas", "co no nox so ozone voc tvoc eco hcho formaldehyde dioxide monoxide methane ammonia radon gas",
             HAS_ZERO | BURSTS | INERT | LEAPS),
    Quantity("load", "power watt watts current amps amperes", _ON_AND_OFF, ZERO_INFLATED, codes=_NEGATIVE_CODES),
    Quantity("meter", "energy kwh wh uptime odometer pulses today yesterday",
             _ON_AND_OFF | HOLDS | COUNTS, COUNTER, codes=_NEGATIVE_CODES),
    Quantity("total", "total counter cumulative", HAS_ZERO | COUNTS, COUNTER, codes=_NEGATIVE_CODES),
    Quantity("absolute humidity", "abs absolute specific", INERT | LEAPS),
    Quantity("store of water", "soil moisture vwc level depth stage discharge", LEAPS),
    Quantity("humidity", "humidity humidit humedad feuchte luftfeuchte luftfeuchtigkeit hum humid rh relhum",
             INERT | LEAPS | SATURATES, SATURATING, low=0.0, high=100.0, slack=12.0),
    Quantity("air pressure", "pressure press baro barometer barometric luftdruck slp qnh", HAS_ZERO | UNIFORM),
    Quantity("rain", "rain regen niederschlag rainfall precip precipitation snow snowfall",
             _ON_AND_OFF | BURSTS | COUNTS, ZERO_INFLATED, low=0.0, slack=1.0, codes=_NEGATIVE_CODES),
    Quantity("light", "light lux illuminance luminosity brightness solar radiation irradiance sunshine uv uvi par",
             _ON_AND_OFF, ZERO_INFLATED, codes=_NEGATIVE_CODES),
    Quantity("activity", "flow count occupancy motion sound noise vibration",
             _ON_AND_OFF | BURSTS | HOLDS, ZERO_INFLATED, codes=_NEGATIVE_CODES),
    Quantity("wind", "wind windspeed gust", HAS_ZERO | RESTS | BURSTS, ZERO_INFLATED, low=0.0, slack=1.0),
    Quantity("pH", "ph", COMPENSATED, low=0.0, high=14.0, slack=1.0),
)  # fmt: skip
UNKNOWN: Final = Quantity("unknown", "", 0)
_IN_RADIANS: Final = Quantity("direction", "rad radians", 0, CIRCULAR, turn=6.283185307179586)
# What a type stands for where the user sets it against the name.
PLAIN: Final = {
    CONTINUOUS: UNKNOWN,
    CIRCULAR: UNKNOWN,
    COUNTER: Quantity("meter", "", _ON_AND_OFF | HOLDS | COUNTS, COUNTER, codes=_NEGATIVE_CODES),
    ZERO_INFLATED: Quantity("activity", "", _ON_AND_OFF | BURSTS | HOLDS, ZERO_INFLATED, codes=_NEGATIVE_CODES),
    SATURATING: Quantity("humidity", "", INERT | LEAPS | SATURATES, SATURATING),
}


def _words(name: str) -> set[str]:
    """Runs of letters. A capital starts a word after two small letters: `windSpeed` has two, and `pH` one."""
    spaced, small = "", 0
    for letter in name:
        spaced += " " if small > 1 and "A" <= letter <= "Z" else ""
        spaced += letter.lower() if "a" <= letter.lower() <= "z" else " "
        small = small + 1 if "a" <= letter <= "z" else 0
    return set(spaced.split())


def guess_quantity(name: str) -> Quantity:
    words = _words(name)
    for quantity in QUANTITIES:
        if not words.isdisjoint(quantity.words.split()):
            in_radians = quantity.turn and not words.isdisjoint(_IN_RADIANS.words.split())
            return _IN_RADIANS if in_radians else quantity
    return UNKNOWN
