"""Time stamps as people write them, to and from Unix seconds."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta

from motejury_node.errors import UserError
from motejury_node.tables.dates import DATE_ORDERS, DAY_FIRST, MONTH_FIRST, YEAR_FIRST, DateEvidence, arrange, full_year
from motejury_node.tables.zones import abbreviated_zone, find_zone

EARLIEST, LATEST = -2.2e9, 7.2e9  # the years 1900 to 2198, which the wire carries

_EPOCH = datetime(1970, 1, 1)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE]\+?\d+)?")
_ROUNDED = re.compile(r"\d\.\d{0,5}E\+(09|1\d)")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?")
_SPELLED = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?
    (?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ])\s*(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+
    (?P<c>\d{1,4})
    (?:(?:[t_]|,?\s+(?:at\s+)?)(?P<hour>\d{1,2})(?:[:.h-]?(?P<minute>\d\d)(?:[:.-]?(?P<second>\d\d(?:[.,]\d+)?))?)?
    \s*(?P<half>[ap]\.?m\.?)?)?
    \s*(?P<zone>(?:z|utc|gmt)?(?:[-+]\d\d?(?::?\d\d)?)?)\s*(?P<zone_name>[a-z]{3,5})?""",
    re.VERBOSE,
)
_WHOLE_FLOAT = re.compile(r"\d{8,14}[.,]0+|\d\.\d{6,13}[eE]\+?(0?9|1[0-3])")
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-4])"
# As Unix times these would lie after 2030 or before 1980, but one alone could still be that.
_DIGIT_STAMPS = (
    re.compile(rf"(19\d\d|20\d\d){_MONTH_DAY_HOUR}(?::([0-5]\d))?"),
    re.compile(rf"(2[1-9]){_MONTH_DAY_HOUR}([0-5]\d)([0-5]\d)?"),
)


class AmbiguousDateError(UserError):
    """A date such as 01/02/2024, where nothing shows which number is the day."""

    def __init__(self, text: str, orders: Sequence[str], place: str = "") -> None:
        super().__init__(text, orders, place)
        self.text, self.orders, self.place = text.strip()[:60], orders, place

    def __str__(self) -> str:
        parts = " or the ".join(order.removesuffix("-first") for order in self.orders)
        cause = f"{self.text!r} could have the {parts} first; give --date-order {' or '.join(self.orders)}"
        return f"{self.place}: {cause}" if self.place else cause


def iso_time(seconds: float) -> str:
    """ISO 8601 in UTC, with a fraction only where there is one."""
    text = (_EPOCH + timedelta(0, seconds)).isoformat()
    return text.removesuffix("000") + "Z"


def looks_like_time(text: str) -> bool:
    return _SPELLED.fullmatch(text.strip().lower()) is not None


def is_digit_stamp(text: str) -> bool:
    """As 20240603 or 2024060310."""
    return any(pattern.fullmatch(_digits(text)) for pattern in (_COMPACT, *_DIGIT_STAMPS))


class TimeParser:
    """Reads one column or stream. A time with no offset is in `timezone`, or else in UTC.

    `time_format` is `s`, `ms`, `us` or `ns` since 1970, `excel` for a spreadsheet's day numbers, or a strptime
    pattern. Without a `date_order`, the first date that can only be read one way settles it.
    """

    def __init__(
        self, timezone: str | None = None, date_order: str | None = None, time_format: str | None = None
    ) -> None:
        if date_order not in (None, *DATE_ORDERS):
            raise UserError(f"the date order must be one of {', '.join(DATE_ORDERS)}, not {date_order!r}")
        if time_format and "%" not in time_format and time_format not in (*_TICKS_PER_SECOND, "excel"):
            raise UserError(f"unknown time format {time_format!r}: give s, ms, us, ns, excel or a pattern like %Y%m%d")
        self.zone = find_zone(timezone) if timezone else None
        self.date_order = date_order
        self.time_format = time_format
        self.assumed_utc = False
        # Neighbouring rows share their date.
        self._last_written: tuple[str | None, ...] = ()
        self._last_date = (0, 0, 0)
        self._digit_stamp: re.Pattern[str] | None = None
        # For local times in the hour that daylight saving repeats: from the first passing to the second.
        self.second_passing: dict[float, float] = {}

    def parse(self, text: str) -> float:
        text = text.strip()
        try:
            seconds = self._parse(text)
        except UserError:
            raise
        except (ValueError, OverflowError):
            if not text:
                raise UserError("the time is missing") from None
            order = f" ({self.date_order}, as the other dates are)" if self.date_order else ""
            raise UserError(f"cannot read {text[:60]!r} as a time{order}; --time-format gives a pattern") from None
        if not EARLIEST <= seconds <= LATEST:
            raise UserError(f"the time {text[:60]!r} is outside the years 1901 to 2197")
        return seconds

    def parse_iso(self, texts: Collection[str]) -> list[float] | None:
        """A quicker `parse` for many. None unless all are ISO 8601 and need no look at a time zone's rules."""
        if self.time_format or {text[13:14] for text in texts} != {":"}:
            return None
        try:
            moments = list(map(datetime.fromisoformat, texts))
            is_naive = moments[0].tzinfo is None
            epoch = _EPOCH if is_naive else _EPOCH.replace(tzinfo=UTC)
            seconds = [(moment - epoch).total_seconds() for moment in moments]
        except (ValueError, TypeError):
            return None
        if (is_naive and self.zone) or min(seconds) < EARLIEST or max(seconds) > LATEST:
            return None
        self.assumed_utc |= is_naive
        return seconds

    def settle_date_order(self, texts: Sequence[str]) -> None:
        """From a whole column. Raises AmbiguousDateError if that leaves it open."""
        evidence = DateEvidence()
        evidence.add(texts)
        if evidence.mark and not self.date_order and not self.time_format:
            self.date_order = evidence.customary()
            if not self.date_order:
                raise AmbiguousDateError(texts[0], evidence.fitting())

    def settle_digits(self, texts: Iterable[str]) -> bool:
        """From a column's first cells: whether the likes of 2024060310 are dates and hours, and not Unix times."""
        numbers = {text.strip() for text in texts if text.strip()[:1].isdigit()}
        for pattern in () if self.time_format else _DIGIT_STAMPS:
            if 2 * sum(bool(pattern.fullmatch(_digits(number))) for number in numbers) > len(numbers):
                self._digit_stamp = pattern
        return self._digit_stamp is not None

    def _parse(self, text: str) -> float:
        if self.time_format and "%" in self.time_format:
            return self._seconds(datetime.strptime(text, self.time_format))
        if self._digit_stamp and (parts := self._digit_stamp.fullmatch(_digits(text))):
            month, day, hour, minute, second = (*map(int, parts.groups("0")[1:]), 0)[:5]
            midnight = datetime(full_year(parts[1]), month, day)
            return self._seconds(midnight + timedelta(hours=hour, minutes=minute, seconds=second))
        if text[4:5] != "-" and _NUMBER.fullmatch(text):
            return self._from_number(text.replace(",", "."))
        try:
            # It would take the dots of 12.30 for a fraction of an hour.
            moment = datetime.fromisoformat(text) if text[13:14] != "." else self._from_spelling(text)
        except ValueError:
            moment = self._from_spelling(text)
        return self._seconds(moment)

    def _from_number(self, text: str) -> float:
        if self.time_format == "excel":
            return self._seconds(_EXCEL_EPOCH + timedelta(milliseconds=round(float(text) * 86_400_000)))
        if not self.time_format and text.startswith(("19", "2")) and _COMPACT.fullmatch(digits := _digits(text)):
            return self._seconds(datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}"))
        if self._digit_stamp:
            raise ValueError(text)
        if _ROUNDED.fullmatch(text):
            raise UserError(f"a spreadsheet has rounded the time {text!r}; export it again with all its digits")
        number = int(text) if text.isdecimal() else float(text)
        if self.time_format:
            return number / _TICKS_PER_SECOND[self.time_format]
        return number / (1 if number < 1e11 else 10**3 if number < 1e14 else 10**6 if number < 1e17 else 10**9)

    def _from_spelling(self, text: str) -> datetime:
        parts = _SPELLED.fullmatch(text.lower())
        if not parts:
            raise ValueError(text)
        written = (*parts.group("a", "b", "c", "mark"), self.date_order)
        if written != self._last_written:
            self._last_date = self._date(parts["a"], parts["b"], parts["c"], parts["mark"], text)
            self._last_written = written
        year, month, day = self._last_date
        hour, minute = int(parts["hour"] or 0), int(parts["minute"] or 0)
        second = float((parts["second"] or "0").replace(",", "."))
        if (hour, minute, second) > (24, 0, 0) or minute > 59 or second >= 61 or (parts["half"] and hour > 12):
            raise ValueError(text)
        if parts["half"]:
            hour = hour % 12 + (12 if parts["half"][0] == "p" else 0)
        zone = find_zone(parts["zone"]) if parts["zone"] else None
        if parts["zone_name"] and not zone and not self.zone and not (zone := abbreviated_zone(parts["zone_name"])):
            raise UserError(f"the zone in {text!r} has several meanings; name it, as in --timezone Europe/Paris")
        return datetime(year, month, day, tzinfo=zone) + timedelta(0, 3600 * hour + 60 * minute + second)

    def _date(self, a: str, b: str, c: str, mark: str, text: str) -> tuple[int, int, int]:
        if a.isdecimal() and len(a) == 4:
            return int(a), _month(b), int(c)
        if a.isalpha():
            return full_year(c), _month(a), int(b)
        if b.isalpha():
            return arrange(a, str(_month(b)), c, YEAR_FIRST if self.date_order == YEAR_FIRST else DAY_FIRST)
        first, second = int(a), int(b)
        if self.date_order is None and len(c) == 2 and mark == "-":
            raise UserError(f"{text!r} could start with the year, month or day; give --date-order or --time-format")
        if self.date_order is None and first != second and len(c) in (2, 4):
            if first > 12 or second > 12:
                self.date_order = DAY_FIRST if first > 12 else MONTH_FIRST
            elif mark != ".":  # dates with dots start with the day
                raise AmbiguousDateError(text, (DAY_FIRST, MONTH_FIRST))
        return arrange(a, b, c, self.date_order)

    def _seconds(self, moment: datetime) -> float:
        if moment.tzinfo:
            return moment.timestamp()
        if self.zone is None:
            self.assumed_utc = True
            return (moment - _EPOCH).total_seconds()
        first = moment.replace(tzinfo=self.zone).timestamp()
        second = moment.replace(tzinfo=self.zone, fold=1).timestamp()
        if second > first:
            self.second_passing[first] = second
        return first


def _digits(text: str) -> str:
    """A program that took 2024060310 for a number may have saved it as 2024060310.0."""
    number = float(text.replace(",", ".")) if _WHOLE_FLOAT.fullmatch(text) else 0.5
    return f"{number:.0f}" if number.is_integer() else text


def _month(text: str) -> int:
    if text.isdecimal():
        return int(text)
    return [name.startswith(text) for name in _MONTHS].index(True) + 1
