"""What a scan found."""

from dataclasses import dataclass, field


@dataclass
class ScanEpisode:
    """A stretch in which one series was `error`, `event` or `suspect`, with short pauses bridged.

    `end` is None if it outlasts the recording. `kind` is the present one, or once it is over, the one that lasted
    longest. A passed limit is an event that can overlap an error.

    A `local` suspect has the reason of its furthest reading, and that reading's distance from the recent level as
    `size`, in usual swings. A suspected `drift` has the reason of its latest.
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
class ScanIncident:
    """The episodes that the sink would show as one incident. The most affected `nodes` and `channels` come first."""

    label: str
    kind: str
    start: float
    end: float | None
    reason: str
    nodes: list[str]
    channels: list[str]
    episodes: list[ScanEpisode]


@dataclass(frozen=True)
class ScanResult:
    """`stats` is what `--stats` writes, and `labels` counts readings by (node, channel) and then by label.

    `notes` say what was assumed about the input and what was left out. Times are Unix seconds.
    """

    start: float
    end: float
    stats: dict[str, int]
    labels: dict[tuple[str, str], dict[str, int]]
    episodes: list[ScanEpisode]
    notes: list[str]
    incidents: list[ScanIncident] = field(default_factory=list)
