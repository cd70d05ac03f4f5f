"""The little that can be set."""

from dataclasses import dataclass, field

from motejury_node.detector.channel_types import ChannelType
from motejury_node.errors import UserError


@dataclass(frozen=True)
class Settings:
    """`sensitivity` runs from 0 (only blatant faults) to 1 (faint ones too, with more false alarms).

    `channels` overrides the types guessed from names. `send_every_reading` and `checks` are for experiments:
    `temporal` leaves the neighbours out, and `spatial` is a plain threshold on the distance from them.
    """

    sensitivity: float = 0.5
    channels: dict[str, ChannelType] = field(default_factory=dict)
    max_series: int = 100_000
    send_every_reading: bool = False
    checks: str = "both"

    def __post_init__(self) -> None:
        if not 0 <= self.sensitivity <= 1:
            raise UserError(f"sensitivity must be from 0 to 1, not {self.sensitivity}")
        if self.max_series < 1:
            raise UserError(f"max_series must be at least 1, not {self.max_series}")
        if self.checks not in ("both", "temporal", "spatial"):
            raise UserError(f"checks must be both, temporal or spatial, not {self.checks!r}")
