"""The messages between a gateway and the sink. Times are Unix seconds."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Annotated, Literal

from msgspec import Meta, Struct

from motejury_node.limits import MAX_NAME_BYTES, MAX_TEXT_LENGTH

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_BYTES)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Time = Annotated[float, Meta(ge=-2.2e9, le=7.2e9)]
Number = Annotated[float, Meta(ge=-1.7e308, le=1.7e308)]
Serial = Annotated[int, Meta(ge=0, le=2**53)]
Label = Literal["normal", "event", "error", "suspect", "unchecked"]
# Beside the detector's kinds: `clock` (bad time stamps), `bridge` (a bridge is down, and `node` names it) and
# `limit` (a reading past a limit that the user set; its label is `event`). A suspect's is `local`, `drift` or empty.
Kind = Literal["", "spike", "stuck", "offset", "drift", "noise", "range", "silent", "clock", "bridge", "limit", "local"]


class Sample(Struct, array_like=True, frozen=True, gc=False):
    """One reading. `estimate` is None where it equals the value."""

    time: Time
    value: Number
    estimate: Number | None = None


class Report(Struct, array_like=True, frozen=True):
    """A change of verdict: from `time` on the series has this label, until its next report.

    `channel` is empty for kinds that concern a whole node or bridge. `samples` are the readings around the
    change, and `witnesses` the neighbours with the value that each implied. An error or suspect with
    `past_limit` does not end the series' passed limit, as every other report does.
    """

    time: Time
    node: Name
    channel: Annotated[str, Meta(max_length=MAX_NAME_BYTES)]
    label: Label
    kind: Kind = ""
    value: Number | None = None
    estimate: Number | None = None
    score: Annotated[float, Meta(ge=0, le=1)] = 0.0
    reason: Text = ""
    samples: Annotated[tuple[Sample, ...], Meta(max_length=256)] = ()
    witnesses: Annotated[tuple[tuple[Name, Number], ...], Meta(max_length=64)] = ()
    past_limit: bool = False

    @property
    def id(self) -> str:
        """Follows from what is reported, so a resent, replayed or twice-heard report keeps its id."""
        identity = "\0".join((self.node, self.channel, f"{self.time:.3f}", self.label, self.kind))
        return blake2b(identity.encode(), digest_size=12).hexdigest()


class Digest(Struct, array_like=True, frozen=True, gc=False):
    """A series' readings from `start` to `end`. `estimate` is the mean estimate; one reading has start == end."""

    node: Name
    channel: Name
    start: Time
    end: Time
    count: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    least: Number
    mean: Number
    greatest: Number
    estimate: Number


class NodeEntry(Struct, frozen=True, omit_defaults=True):
    """What is known of a node. `accepted` maps a channel to when the operator last accepted its new level."""

    node: Name
    x: Number | None = None
    y: Number | None = None
    lat: Annotated[float, Meta(ge=-90, le=90)] | None = None
    lon: Annotated[float, Meta(ge=-180, le=360)] | None = None
    elevation: Number | None = None
    group: Name | None = None
    name: Name | None = None
    muted: bool = False
    retired: bool = False
    accepted: dict[Name, Time] = {}


class Batch(Struct, array_like=True, frozen=True):
    """Gateway to sink, resent until an Ack names its `token`. `nodes` are places from the gateway's own file.

    Serials rise, as a rule by one, which lets the sink say in few bytes which batches it holds.
    """

    token: Name
    reports: tuple[Report, ...] = ()
    digests: tuple[Digest, ...] = ()
    nodes: tuple[NodeEntry, ...] = ()
    serial: Serial | None = None


class Holdings(Struct, array_like=True, frozen=True):
    """What the sink has of a gateway: each run of serials, and the last report of each series that is open.

    `standing` is None where the gateway's status has shown that the two agree on it.
    """

    serials: tuple[tuple[Serial, Serial], ...] = ()
    standing: tuple[Report, ...] | None = None


class Ack(Struct, array_like=True, frozen=True, omit_defaults=True):
    """Sink to gateway, after the commit. One with `holdings` answers a status."""

    tokens: tuple[Name, ...]
    holdings: Holdings | None = None


class Directory(Struct, array_like=True, frozen=True):
    """Sink to gateway: every node that an operator has changed. Sent while a Status shows another `revision`."""

    revision: Name
    nodes: tuple[NodeEntry, ...] = ()


class Status(Struct, frozen=True):
    """Gateway to anyone, as retained JSON. `offline` is the last will; `stopped` is an orderly exit.

    `standing` is the gateway's `standing_mark`, and asks the sink for its holdings.
    """

    state: Literal["online", "offline", "stopped"]
    time: Time | None = None
    directory_revision: Text = ""
    counters: dict[Name, int] = {}
    standing: Text = ""


def is_open(label: str) -> bool:
    return label not in ("normal", "unchecked")


def standing_mark(series: Iterable[tuple[str, str, str, str]]) -> str:
    """Of the node, channel, label and kind of each series that is open."""
    lines = sorted("\0".join((*each, "")).encode() for each in series)
    return blake2b(b"".join(lines), digest_size=8).hexdigest()
