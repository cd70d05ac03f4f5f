"""How a channel behaves, guessed from its name. The guesses hold in any unit."""

import re
from dataclasses import dataclass
from typing import Final

from motejury_node.errors import UserError

CONTINUOUS: Final = "continuous"
CIRCULAR: Final = "circular"
COUNTER: Final = "counter"
ZERO_INFLATED: Final = "zero_inflated"
SATURATING: Final = "saturating"
NATURES: Final = (CONTINUOUS, CIRCULAR, COUNTER, ZERO_INFLATED, SATURATING)


@dataclass(frozen=True)
class ChannelType:
    """A channel's `nature`, the limits of what is possible, its own failure `codes`, and a circle's full `turn`."""

    nature: str = CONTINUOUS
    low: float | None = None
    high: float | None = None
    codes: tuple[float, ...] = ()
    turn: float = 360.0

    def __post_init__(self) -> None:
        if self.nature not in NATURES:
            raise UserError(f"unknown channel type {self.nature!r}; choose from {', '.join(NATURES)}")
        if self.low is not None and self.high is not None and not self.low < self.high:
            raise UserError(f"a channel's low limit ({self.low}) must be below its high limit ({self.high})")
        if not self.turn > 0:
            raise UserError(f"a circular channel's turn must be above 0, not {self.turn}")


_TEMPERATURE: Final = ChannelType(low=-460.0)  # absolute zero in Fahrenheit, the lowest of the three scales
_PLAIN: Final = ChannelType()

# The first row with a word of the name wins, so `wind_direction` is circular and `rain_total` a counter.
_BY_WORD: Final = (
    ("temp temperature temperatur temperatura tmp dewpoint dew", _TEMPERATURE),
    ("rad radians", ChannelType(CIRCULAR, turn=6.283185307179586)),
    ("direction dir windrichtung winddir wdir wd heading bearing azimuth", ChannelType(CIRCULAR)),
    ("total counter cumulative energy kwh wh uptime odometer pulses", ChannelType(COUNTER)),
    ("abs absolute specific", _PLAIN),
    (
        "humidity humidit humedad feuchte luftfeuchte luftfeuchtigkeit hum humid rh relhum moisture",
        ChannelType(SATURATING, low=-2.0),
    ),
    ("ph", ChannelType(low=-1.0, high=15.0)),
    (
        "rain regen niederschlag rainfall precip precipitation snow snowfall light lux illuminance luminosity "
        "brightness solar radiation irradiance sunshine uv uvi par power current flow count occupancy motion "
        "battery batt",
        ChannelType(ZERO_INFLATED),
    ),
    ("wind windspeed gust", ChannelType(ZERO_INFLATED, low=-1.0)),
)


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    words = set(re.findall(r"[a-z]+", spaced.lower()))
    # `rad` is an angle's unit only beside a word for an angle; in `solar_rad` it is radiation.
    if not words & {"direction", "dir", "heading", "bearing", "azimuth"}:
        words -= {"rad", "radians"}
    return words


def guess_type(name: str) -> ChannelType:
    words = _words(name)
    for row, channel_type in _BY_WORD:
        if not words.isdisjoint(row.split()):
            return channel_type
    return _PLAIN


def is_temperature(name: str) -> bool:
    return guess_type(name) is _TEMPERATURE
