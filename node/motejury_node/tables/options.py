"""The options that settle what a file leaves open, shared by every command that reads one."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, fields

from motejury_node.errors import UserError
from motejury_node.tables.dates import DATE_ORDERS

SENSOR, CHANNEL = "sensor", "channel"
_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """One field for each command-line option; docs/files.md explains them. Most files need none."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    skip_bad_rows: bool = False
    time_column: tuple[str, ...] = ()
    node_column: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    period: float | None = None
    each_column: str | None = None
    channel_name: str | None = None
    channels: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("header", "missing", "time_column", "channels", "ignore"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, _names(getattr(self, name)))
        if self.separator in _SEPARATOR_WORDS:
            object.__setattr__(self, "separator", _SEPARATOR_WORDS[self.separator])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise UserError(f"the separator must be one character, 'tab' or 'space', not {self.separator!r}")
        if self.each_column not in (None, SENSOR, CHANNEL):
            raise UserError(f"each column is a {SENSOR} or a {CHANNEL}, not {self.each_column!r}")
        if self.period is not None and not 0.001 <= self.period <= 366 * 86400:
            raise UserError(f"the period must be from 0.001 seconds to a year, not {self.period:g}")
        if len(self.time_column) > 2:
            raise UserError("--time-column takes one column, or two: the date and the time of day")

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> "ReadOptions":
        given = {field.name: getattr(arguments, field.name, None) for field in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("how the file is written (a message says when one is needed)").add_argument
    add("--separator", metavar="CHAR", help="between cells: one character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="CHAR", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="when it is not UTF-8, such as cp1252")
    add("--sheet", metavar="NAME", help="of a workbook (default: the largest)")
    add("--header", metavar="A,B,...", help="names for the columns of a file that has no header")
    add("--missing", metavar="A,B,...", help="more spellings of a missing value, beside NA, NULL and the like")
    add("--skip-bad-rows", action="store_true", help="count and skip what cannot be read, instead of stopping")


def add_readings_options(parser: ArgumentParser) -> None:
    add_table_options(parser)
    add = parser.add_argument_group("what the columns mean").add_argument
    add("--time-column", metavar="NAME", help="or two names, DATE,TIME")
    add("--node-column", metavar="NAME", help="the column that names the sensor node")
    add("--timezone", metavar="ZONE", help="of times that have no offset, such as Europe/Paris (default: UTC)")
    add("--date-order", choices=DATE_ORDERS, help="for dates such as 01/02/2024")
    add("--time-format", metavar="FORMAT", help="s, ms, us or ns since 1970; excel; or a pattern like %%Y-%%j %%H%%M")
    add("--period", type=float, metavar="SECONDS", help="between a node's rows, for a file that has no times")
    add("--each-column", choices=[SENSOR, CHANNEL], help="what a column is, in a file that has no node column")
    add("--channel-name", metavar="NAME", help="what is measured, where the file does not say")
    add("--channels", metavar="A,B,...", help="read only these channels")
    add("--ignore", metavar="A,B,...", help="leave out these columns or channels")
