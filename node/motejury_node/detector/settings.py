"""The little that can be set."""

from dataclasses import dataclass, field

from motejury_node.detector.quantities import CONTINUOUS, PLAIN
from motejury_node.errors import UserError
from motejury_node.limits import MAX_SERIES


@dataclass(frozen=True)
class ChannelType:
    """A channel's `nature`, the limits of what is possible, its own failure `codes`, and a circle's full `turn`."""

    nature: str = CONTINUOUS
    low: float | None = None
    high: float | None = None
    codes: tuple[float, ...] = ()
    turn: float = 360.0

    def __post_init__(self) -> None:
        if self.nature not in PLAIN:
            raise UserError(f"unknown channel type {self.nature!r}; choose from {', '.join(PLAIN)}")
        if self.low is not None and self.high is not None and not self.low < self.high:
            raise UserError(f"a channel's low limit ({self.low}) must be below its high limit ({self.high})")
        if not self.turn > 0:
            raise UserError(f"a circular channel's turn must be above 0, not {self.turn}")


@dataclass(frozen=True)
class Settings:
    """`sensitivity` runs from 0 (only blatant faults) to 1 (faint ones too, with more false alarms).

    `channels` overrides the types guessed from names. `send_every_reading` and `checks` are for experiments:
    `temporal` leaves the neighbours out, and `spatial` is a plain threshold on the distance from them.
    """

    sensitivity: float = 0.5
    channels: dict[str, ChannelType] = field(default_factory=dict)
    max_series: int = MAX_SERIES
    send_every_reading: bool = False
    checks: str = "both"

    def __post_init__(self) -> None:
        if not 0 <= self.sensitivity <= 1:
            raise UserError(f"sensitivity must be from 0 to 1, not {self.sensitivity}")
        if self.max_series < 1:
            raise UserError(f"max_series must be at least 1, not {self.max_series}")
        if self.checks not in ("both", "temporal", "spatial"):
            raise UserError(f"checks must be both, temporal or spatial, not {self.checks!r}")
