"""What a user can choose about reports and digests."""

import math
import re
from dataclasses import dataclass, field

from motejury_node.errors import UserError


@dataclass(frozen=True)
class Limit:
    """A reading below `low` or above `high` is reported, whatever its verdict, unless it is an impossible value."""

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        bounds = [bound for bound in (self.low, self.high) if bound is not None]
        if not bounds or not all(map(math.isfinite, bounds)):
            raise UserError("a limit needs a finite low or high bound")
        if len(bounds) == 2 and bounds[0] >= bounds[1]:
            raise UserError(f"a limit's low bound ({self.low:g}) must be below its high bound ({self.high:g})")


@dataclass(frozen=True)
class ReportSettings:
    """`limits` are by channel. Without a `digest_interval` (seconds), a digest covers about 60 readings."""

    limits: dict[str, Limit] = field(default_factory=dict)
    digest_interval: float | None = None
    every_reading: bool = False

    def __post_init__(self) -> None:
        if self.digest_interval is not None and not 0.001 <= self.digest_interval < math.inf:
            raise UserError(f"the digest interval must be at least 0.001 seconds, not {self.digest_interval:g}")


def parse_limit(text: str) -> tuple[str, Limit]:
    """Reads the condition to report: `temperature<0` or `co2>1500`."""
    match = re.fullmatch(r"\s*(.+?)\s*([<>])\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", text)
    if not match:
        raise UserError(f"cannot read the limit {text!r}: write it like 'temperature<0' or 'co2>1500'")
    bound = float(match[3])
    return match[1], Limit(low=bound) if match[2] == "<" else Limit(high=bound)
