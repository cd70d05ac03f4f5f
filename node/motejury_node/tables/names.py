"""What a column's name says about it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In each list, the likeliest name comes first.
_STAMP = _words("""timestamp datetime dateandtime ts timeutc utctime datetimeutc timestamputc localtime timelocal
    localdatetime createdat recordedat measuredat observedat receivedat lastchanged lastupdated unixtime epochtime
    zeitstempel zeitpunkt horodatage fechahora""")
_CLOCK = _words("time timeofday clock uhrzeit zeit heure hora tijd")
_DATE = _words("date datum fecha day")
_NODE = _words("""node nodeid nodename mote moteid station stationid stationname stationcode numersta stn device
    deviceid devicename deveui sensorid sensorname sensor entityid site siteid sitecode sitename logger loggerid
    serial serialnumber mac host location locationid room knoten capteur name id""")
_CHANNEL = _words("""channel variable parameter quantity metric field measurand measure measurement sensortype type
    property attribute sensor name key""")
_VALUE = _words("value val reading result measurement datavalue state wert messwert valeur valor")

_COUNTERS = _words("""index idx row rowid rownumber no nr num number record recordid recno recnbr seq sequence epoch id
    entryid readingno readingnumber sample sampleno fcnt unnamed0""")
LATITUDES = _words("lat latitude")
LONGITUDES = _words("lon lng long longitude")
EASTINGS = _words("x easting x_m pos_x x_pos x_coord")
NORTHINGS = _words("y northing y_m pos_y y_pos y_coord")
_POSITIONS = (*LATITUDES, *LONGITUDES, "elevation")
_LABEL_WORDS = _words("label labels class truth target anomaly outlier flag flags qc qual qualifier")
_TIME_WORDS = _words("time date timestamp datetime")
_QUANTITIES = _words("""temperature temp humidity hum rh pressure pres press baro light lux illuminance voltage volt
    battery batt current power energy rain rainfall precipitation precip wind windspeed speed direction gust wdir
    wspd dew dewpoint co co2 no2 so2 o3 ozone pm pm1 pm10 pm25 voc tvoc ph oxygen turbidity turb conductivity cond
    ec level stage depth flow moisture radiation solar uv noise sound vibration salinity temperatur feuchte
    luftfeuchte""")
# Too short or too rare to split a column's name at, but enough to show that the columns are one logger's channels.
_LOGGED_QUANTITIES = (*_QUANTITIES, *_words("par ppfd vwc discharge irradiance airtc battv ws wd bp"))

# Beside a quantity, these tell one channel from another, and are not the name of a node.
_QUALIFIERS = _words("min max avg mean std sd sum total raw cor corr air soil water relative absolute")

_TOTAL = re.compile(r"((grand )?totals?|sum|average|mean|summe|gesamt|mittelwert|moyenne)\s*(:.*)?", re.IGNORECASE)
_SERIAL_NUMBER = re.compile(r"\s*\([^()]*\bS/N\b[^()]*\)")
_BRACKETS = re.compile(r"[(\[].*?[)\]]")
_QUALITY = re.compile(r"qn\d*|quality(level|code)|qualitaetsniveau")
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NAME_BREAK = re.compile(r"[\s_./:-]+")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Roles:
    """Positions in a header. `time` holds one column, or the date and then the time of day."""

    time: tuple[int, ...]
    node: int | None
    channel: int | None
    value: int | None


def words_of(name: str) -> list[str]:
    """In lower case, without any unit in brackets."""
    return _WORD.findall(_BRACKETS.sub(" ", name).casefold())


def plain(name: str) -> str:
    return "".join(words_of(name))


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The first of `names` that the header has, exactly or but for case, punctuation and units."""
    plain_header: list[str] = []
    for name in names:
        if name in header:
            return header.index(name)
        plain_header = plain_header or list(map(plain, header))
        if plain(name) and plain(name) in plain_header:
            return plain_header.index(plain(name))
    return None


def find_roles(header: Sequence[str]) -> Roles:
    free = list(map(plain, header))

    def claim(names: tuple[str, ...]) -> int | None:
        for name in names:
            if name in free:
                column = free.index(name)
                free[column] = ""
                return column
        return None

    stamp, date, clock = claim(_STAMP), claim(_DATE), claim(_CLOCK)
    time = (stamp,) if stamp is not None else tuple(column for column in (date, clock) if column is not None)
    node, value = claim(_NODE), claim(_VALUE)
    return Roles(time, node, None if value is None else claim(_CHANNEL), value)


_ROLE_NAMES = frozenset((*_STAMP, *_CLOCK, *_DATE, *_NODE, *_CHANNEL, *_VALUE, *_POSITIONS, "year", "yy"))


def names_a_role(name: str) -> bool:
    return plain(name) in _ROLE_NAMES


def names_a_time(name: str) -> bool:
    return any(word in _TIME_WORDS for word in words_of(name))


def names_a_quantity(name: str) -> bool:
    words = words_of(f"{name} {_INNER_CAPITAL.sub(' ', name)}")
    return any(word in _LOGGED_QUANTITIES or word.rstrip("0123456789") in _LOGGED_QUANTITIES for word in words)


def is_quantity(name: str) -> bool:
    return plain(name) in _QUANTITIES


def split_title(title: str, known_nodes: Collection[str] = ()) -> tuple[str, str] | None:
    """`kitchen_temperature` or `temperature_3` as a node and a channel."""
    halves = [(title[: gap.start()], title[gap.end() :]) for gap in _NAME_BREAK.finditer(title)]
    halves += [(after, before) for before, after in halves]
    for node, channel in halves:
        if channel and node in known_nodes:
            return node, channel
    for node, channel in halves:
        if is_quantity(channel) and not is_quantity(node) and plain(node) not in ("", *_QUALIFIERS):
            return node, channel
    return None


def without_serial_number(title: str) -> str:
    """HOBO loggers write `Temp, °C (LGR S/N: 2045)`, which would give each logger a channel of its own."""
    return _SERIAL_NUMBER.sub("", title) or title


def names_a_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell.strip()))


def names_a_position(name: str) -> bool:
    return plain(name) in _POSITIONS


def why_not_measured(name: str) -> str | None:
    """What a column of numbers is instead, if its name shows that it is no measurement."""
    words = words_of(name)
    # NO is nitric oxide.
    if name.endswith("#") or (plain(name) in _COUNTERS and not re.match(r"NO\b(?!\.)", name)):
        return "a row counter"
    if (words and words[-1] in _LABEL_WORDS) or _QUALITY.fullmatch(plain(name)):
        return "a label"
    if plain(name) in _NODE or (len(words) > 1 and words[-1] == "id"):
        return "an identifier"
    if plain(name) in (*_STAMP, *_CLOCK, *_DATE, "year", "month", "hour", "minute") or "date" in words:
        return "a time"
    return None
