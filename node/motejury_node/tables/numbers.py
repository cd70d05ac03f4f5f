"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import cast

import msgspec

from motejury_node.errors import UserError
from motejury_node.tables.problems import NeedsOptionError

MISSING_WORDS = frozenset(
    {"", "-", "--", "---", "–", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null"}
    | {"\\n", "nil", "none", "missing", "unknown", "unavailable", "inf", "-inf", "+inf", "infinity", "-infinity"}
)
# Stands for a cell that holds text, in a list of numbers. No reading is infinite.
TEXT = math.inf

_JSON_NUMBERS = msgspec.json.Decoder(list[float | None])
_GAPS = "' \N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_UNIT = re.compile(r"\s*(%|°\s?[CF]?)$")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPELLINGS = {
    mark: re.compile(rf"[-+]?(?=[.,]?\d)(\d*|[1-9]\d{{0,2}}([{other}{_GAPS}]\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + _GAPS) for mark, other in (".,", ",.")}


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING_WORDS


def looks_like_number(text: str) -> bool:
    text = _bare(text)
    return any(spelling.fullmatch(text) for spelling in _SPELLINGS.values())


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these cells can only be read with."""
    lead = 0
    for cell in (_bare(cell) for cell in cells if "." in cell or "," in cell):
        lead += bool(_SPELLINGS["."].fullmatch(cell)) - bool(_SPELLINGS[","].fullmatch(cell))
    return None if lead == 0 else "." if lead > 0 else ","


def _bare(text: str) -> str:
    return _UNIT.sub("", text.strip().replace("−", "-"))


class NumberParser:
    """The decimal mark matters only for the likes of 1,234 and 1.234: other numbers can be read one way."""

    def __init__(self, decimal: str | None = None, missing: Iterable[str] = ()) -> None:
        if decimal not in (None, ".", ","):
            raise UserError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        self.decimal = decimal
        self._missing = MISSING_WORDS | {word.strip().lower() for word in missing}
        self._codes = {float(word) for word in self._missing if _SPELLINGS["."].fullmatch(word) and "," not in word}

    def parse(self, text: str) -> float:
        """NaN where the value is missing."""
        number = self._parse(text)
        if number == TEXT:
            raise UserError(f"{text.strip()[:60]!r} is not a number")
        return number

    def parse_all(self, cells: Sequence[str]) -> list[float]:
        """NaN where a value is missing, and TEXT where a cell holds something else."""
        numbers = None if self._codes else self._parse_plain(cells)
        if numbers is None:
            known = {cell: self._parse(cell) for cell in set(cells)}
            numbers = list(map(known.__getitem__, cells))
        return numbers

    def _parse_plain(self, cells: Sequence[str]) -> list[float] | None:
        """Most cells are numbers as JSON spells them, and its decoder is several times as fast as `float`."""
        if self.decimal == ",":
            text = ";".join(cells)
            if "." in text:
                return None
            text = text.replace(",", ".").replace(";", ",")
        else:
            text = ",".join(cells)
        text = f",{text},".replace(",,", ",null,").replace(",,", ",null,")
        try:
            numbers = _JSON_NUMBERS.decode(f"[{text[1:-1]}]")
        except msgspec.DecodeError:
            return None
        if len(numbers) != len(cells):
            return None
        return [math.nan if n is None else n for n in numbers] if "null" in text else cast(list[float], numbers)

    def _parse(self, text: str) -> float:
        try:
            if "_" in text or (self.decimal == "," and "." in text):
                raise ValueError(text)
            number = float(text)
        except ValueError:
            if text.strip().lower() in self._missing:
                return math.nan
            number = self._respell(_bare(text))
            if number == TEXT:
                return TEXT
        return number if math.isfinite(number) and number not in self._codes else math.nan

    def _respell(self, text: str) -> float:
        if self.decimal is None and "," in text and _EITHER_MARK.fullmatch(text):
            raise NeedsOptionError(
                f"the comma in {text!r} could mark decimals or thousands", "give --decimal , or --decimal ."
            )
        for mark in ",." if self.decimal == "," else ".,":
            if _SPELLINGS[mark].fullmatch(text):
                return float(text.translate(_TO_PLAIN[mark]))
        return TEXT
