"""What goes into the detector and what comes out. Times are Unix seconds."""

from dataclasses import dataclass
from typing import Final

from mypy_extensions import mypyc_attr

NORMAL: Final = "normal"
EVENT: Final = "event"
ERROR: Final = "error"
SUSPECT: Final = "suspect"
UNCHECKED: Final = "unchecked"

SPIKE: Final = "spike"
STUCK: Final = "stuck"
OFFSET: Final = "offset"
DRIFT: Final = "drift"
NOISE: Final = "noise"
RANGE: Final = "range"
SILENT: Final = "silent"
LOCAL: Final = "local"

QARTOD_FLAGS: Final = {NORMAL: 1, EVENT: 1, UNCHECKED: 2, SUSPECT: 3, ERROR: 4}


@dataclass(frozen=True)
class Place:
    """Where a node is: `x` and `y` in metres, or `lat` and `lon` in degrees. Only one `group`'s nodes compare."""

    x: float | None = None
    y: float | None = None
    lat: float | None = None
    lon: float | None = None
    elevation: float | None = None
    group: str | None = None


@mypyc_attr(acyclic=True)  # spares the garbage collector millions of them
class Verdict:
    """The final word on one reading.

    `kind` names an error's fault. A suspect's is `local`, `drift` or empty. A verdict of kind `silent` stands for
    readings that never came, so its `value` and `estimate` are NaN. `score` runs from 0 to 1 and rises with the
    evidence that the sensor is wrong. `witnesses` holds, for an event, error or suspect, each neighbour and the value
    that it implies here. A `late` reading came after newer ones: it tells nothing about the sensor's present state.
    """

    def __init__(
        self,
        time: float,
        node: str,
        channel: str,
        value: float,
        label: str,
        kind: str,
        score: float,
        estimate: float,
        reason: str,
        witnesses: tuple[tuple[str, float], ...] = (),
        late: bool = False,
    ) -> None:
        self.time = time
        self.node = node
        self.channel = channel
        self.value = value
        self.label = label
        self.kind = kind
        self.score = score
        self.estimate = estimate
        self.reason = reason
        self.witnesses = witnesses
        self.late = late

    @property
    def flag(self) -> int:
        """The label as a QARTOD flag."""
        return QARTOD_FLAGS[self.label]

    def __repr__(self) -> str:
        label = f"{self.label} ({self.kind})" if self.kind else self.label
        return f"<Verdict {self.node} {self.channel}={self.value:g} at {self.time:.0f}: {label}>"


@mypyc_attr(acyclic=True)
class Summary:
    """What a node tells its neighbours about one channel. `channel_key` is 16 bits and `state` is 4."""

    def __init__(self, time: float, node: str, channel_key: int, value: float, state: int) -> None:
        self.time = time
        self.node = node
        self.channel_key = channel_key
        self.value = value
        self.state = state

    def encoded_size(self) -> int:
        """Bytes in a message that holds this summary alone, as a mote's broadcast does."""
        return 13 + len(self.node.encode())
