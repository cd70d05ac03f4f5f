"""What a scan found."""

from dataclasses import dataclass


@dataclass
class Episode:
    """A stretch in which one series was `error`, `event` or `suspect`. `end` is None if it outlasts the recording.

    `kind` and `reason` are those of its last report. A passed limit is an event that can overlap an error; its
    `reason` is that of its first report, or of the last that put the sensor in doubt.

    A suspect keeps one kind. A `local` one has the reason of its furthest reading, and that reading's distance
    from the recent level as `size`, in usual swings. A `drift` has the reason of its latest.
    """

    node: str
    channel: str
    label: str
    kind: str
    start: float
    end: float | None
    reason: str
    size: float = 0.0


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
