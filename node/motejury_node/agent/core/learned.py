"""All that a gateway carries over a restart, beside its outbox."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from motejury_node.agent.core.bridges import Pace, Silence
from motejury_node.wire.messages import NodeEntry


class Progress(Struct):
    """How far a file has been read. `mark` tells whether it is still the same file."""

    position: int = 0
    mark: str = ""


class Shown(Struct, array_like=True, gc=False):
    """A series in Home Assistant: the unit that its device told, and its last verdict if that is an error."""

    unit: str = ""
    error: bytes = b""


class Learned(Struct):
    """Saved in one piece, so that the detector and the positions in its inputs always agree."""

    detector: bytes = b""
    reporter: bytes = b""
    is_live: bool = False
    clock_lead: float = 0.0
    timekeepers: list[str] = []
    skews: dict[str, float] = {}
    excused: list[str] = []
    paces: dict[str, Pace] = {}
    silences: dict[str, dict[str, Silence]] = {}
    accepted: dict[str, dict[str, float]] = {}
    located: dict[str, NodeEntry] = {}
    owners: dict[str, str] = {}
    shown: dict[str, dict[str, Shown]] = {}
    recording: Progress = msgspec.field(default_factory=Progress)
    followed: dict[str, Progress] = {}
    verdict_file: Progress = msgspec.field(default_factory=Progress)
    learned_from: str = ""
    journal: int = 0

    def with_snapshots(self, detector: bytes, reporter: bytes) -> "Learned":
        """A copy that shares nothing, so that it can be written while judging goes on."""
        rest = msgspec.msgpack.encode(replace(self, detector=b"", reporter=b""))
        return replace(msgspec.msgpack.decode(rest, type=Learned), detector=detector, reporter=reporter)
