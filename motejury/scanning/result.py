"""What a scan found."""

from dataclasses import dataclass


@dataclass
class Episode:
    """A stretch in which one series had one label: `error` or `event`. `end` is None if it outlasts the recording.

    `kind` and `reason` are those of its last report. A passed limit is an event that can overlap an error; its
    `reason` is that of its first report, or of the last that put the sensor in doubt.
    """

    node: str
    channel: str
    label: str
    kind: str
    start: float
    end: float | None
    reason: str


@dataclass(frozen=True)
class ScanResult:
    """`stats` is what `--stats` writes, and `labels` counts readings by (node, channel) and then by label.

    `notes` say what was assumed about the input and what was left out. Times are Unix seconds.
    """

    start: float
    end: float
    stats: dict[str, int]
    labels: dict[tuple[str, str], dict[str, int]]
    episodes: list[Episode]
    notes: list[str]
