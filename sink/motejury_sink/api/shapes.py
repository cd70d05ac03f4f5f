"""What the API returns. These are msgspec structs, which encode several times faster than pydantic models."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from motejury_sink.store.incidents import Status

Item = TypeVar("Item")

Time = Annotated[datetime, Meta(tz=True, examples=["2026-03-04T09:15:00Z"])]
Id = Annotated[str, Meta(examples=["5f1c0a7be2d94c3a8f102a6e"])]
NodeId = Annotated[str, Meta(examples=["shed-4"])]
ChannelName = Annotated[str, Meta(description="Empty where the whole node is meant", examples=["temperature"])]
Label = Annotated[str, Meta(description="normal, event, error, suspect or unchecked", examples=["error"])]
State = Annotated[str, Meta(description="A label, or `unknown` while nobody hears from it", examples=["error"])]
_KINDS = "For an error, the kind of fault; for a suspect, `local` or `drift`; for an event, `limit`; or empty"
Kind = Annotated[str, Meta(description=_KINDS, examples=["offset"])]
Reason = Annotated[str, Meta(examples=["4.1 above what 5 neighbours imply; none of them moved"])]
Value = Annotated[float, Meta(examples=[22.6])]
Estimate = Annotated[float, Meta(description="What a sound sensor would have read", examples=[18.5])]


class Page(Struct, Generic[Item]):
    items: list[Item]
    next: Annotated[str | None, Meta(description="The `cursor` of the next page, or null on the last")]


class Channel(Struct):
    """One series' present state, and its latest known reading."""

    channel: ChannelName
    label: State
    kind: Kind
    since: Time | None
    value: Value | None
    estimate: Estimate | None
    reason: Reason
    last_seen: Time | None
    incident: Id | None


class Node(Struct):
    """`state` and `kind` are those of its worst channel."""

    node: NodeId
    name: str | None
    group: str | None
    x: float | None
    y: float | None
    lat: float | None
    lon: float | None
    elevation: float | None
    muted: bool
    retired: bool
    gateway: str | None
    state: State
    kind: Kind
    since: Time | None
    last_seen: Time | None
    health: Annotated[float, Meta(description="The share of its channels' time without a fault", examples=[0.97])]
    faults: int
    urgency: Annotated[int, Meta(description="From 0, no visit needed, to 4", examples=[2])]
    advice: Annotated[str, Meta(examples=["Recalibrate it, or accept its new level if it was moved."])]
    channels: list[Channel]


class Report(Struct):
    """From `time` on the series has this label, until its next report."""

    id: Id
    time: Time
    node: NodeId
    channel: ChannelName
    label: Label
    kind: Kind
    value: Value | None
    estimate: Estimate | None
    score: Annotated[float, Meta(description="From 0 to 1: the evidence that the sensor is wrong", examples=[0.98])]
    reason: Reason
    gateway: str


class Sample(Struct):
    time: Time
    value: Value
    estimate: Estimate


class Witness(Struct):
    """A neighbour, and the value that it implied for the reporting node."""

    node: NodeId
    value: Estimate


class FullReport(Report):
    samples: list[Sample]
    witnesses: list[Witness]
    past_limit: Annotated[bool, Meta(description="For an error or suspect: whether a passed limit stays open")]
    stamped: Annotated[Time | None, Meta(description="The time that it came with, if that proved to be ahead")]


class Peak(Struct):
    """`change` is measured from the estimate for an error, and otherwise from the level before it."""

    time: Time
    node: NodeId
    channel: ChannelName
    value: Value
    estimate: Estimate | None
    change: Annotated[float, Meta(examples=[4.1])]


class Extent(Struct):
    min_x: float
    min_y: float
    max_x: float
    max_y: float


class Incident(Struct):
    """One event, one fault or one outage, from start to end."""

    id: Id
    label: Label
    kind: Annotated[str, Meta(description="As in a report, or `gateway` for an outage", examples=["offset"])]
    title: Annotated[str, Meta(examples=["Offset in temperature at shed-4"])]
    reason: Reason
    start: Time
    end: Time | None
    open: bool
    status: Status
    nodes: Annotated[tuple[NodeId, ...], Meta(description="The 20 most affected")]
    node_count: int
    channels: tuple[ChannelName, ...]
    gateway: str | None
    report_count: int
    comment_count: int
    revised: Annotated[bool, Meta(description="Whether it holds an error that proved to be the event's edge")]
    peak: Peak | None
    extent: Annotated[Extent | None, Meta(description="In metres")]
    geo_extent: Annotated[Extent | None, Meta(description="x is longitude and y is latitude")]


class Member(Struct):
    """One series' part in an incident. `label` and `kind` are the node's own verdict."""

    node: NodeId
    channel: ChannelName
    label: Label
    kind: Kind
    start: Time
    end: Time | None
    revised: bool
    reason: Reason


class CoursePoint(Struct):
    """How many nodes were affected from this time on."""

    time: Time
    nodes: int


class Comment(Struct):
    id: int
    time: Time
    author: str | None
    text: Annotated[str, Meta(examples=["Probe replaced."])]


class FullIncident(Incident):
    members: Annotated[list[Member], Meta(description="The first 1,000")]
    course: list[CoursePoint]
    comments: list[Comment]


class Merge(Struct):
    id: Id
    into: Id


class Series(Struct):
    """Parallel arrays. A point is one reading, or the mean and range of several."""

    node: NodeId
    channel: ChannelName
    time: list[Time]
    value: list[Value]
    estimate: list[Estimate]
    least: list[Value]
    greatest: list[Value]
    label: list[Label]


class Testimony(Witness):
    time: Time


class IncidentReadings(Struct):
    series: Series
    neighbours: list[Series]
    witnesses: list[Testimony]


class Gateway(Struct):
    gateway: Annotated[str, Meta(examples=["barn"])]
    state: Annotated[str, Meta(description="online, offline or stopped", examples=["online"])]
    since: Time
    counters: dict[str, int]
    directory_current: Annotated[bool, Meta(description="Whether it has every change that operators have made")]
    outage: Annotated[Id | None, Meta(description="Its open incident")]


class OpenEvent(Struct):
    id: Id
    title: str
    start: Time
    nodes: list[NodeId]


MapRow = tuple[
    NodeId, str | None, State, Kind, float | None, float | None, float | None, float | None, str | None, bool
]


class Overview(Struct):
    """`nodes` has a row, in the order of `columns`, for each node that is not retired."""

    revision: Annotated[int, Meta(description="Stream from here to miss nothing", examples=[4120])]
    counts: Annotated[dict[str, int], Meta(examples=[{"nodes": 54, "error": 2, "open_incidents": 3}])]
    columns: tuple[str, ...]
    nodes: list[MapRow]
    events: list[OpenEvent]
    latest: Time | None


class Verdict(Struct):
    time: Time
    node: NodeId
    channel: ChannelName
    value: Value | None
    label: Label
    kind: Kind
    score: float
    estimate: Estimate | None
    flag: Annotated[int, Meta(description="QARTOD", examples=[4])]
    reason: Reason


class Judged(Struct):
    """`verdicts` are those that became final: normally of the readings three before."""

    accepted: Annotated[int, Meta(description="How many values", examples=[2])]
    verdicts: list[Verdict]


class Changed(Struct):
    changed: Annotated[int, Meta(description="How many nodes", examples=[54])]
    notes: list[str]


class Session(Struct):
    access: Literal["none", "read", "write"]
    tokens_required: Annotated[bool, Meta(examples=[True])]


class Health(Struct):
    status: Literal["ok", "failing"]
    database: bool
    broker: Annotated[bool | None, Meta(examples=[True])]
    grouping_backlog: Annotated[int | None, Meta(description="At most this many reports await their incident")]


class Fault(Struct):
    pointer: Annotated[str, Meta(examples=["#/query/limit"])]
    detail: Annotated[str, Meta(examples=["Input should be less than or equal to 10000"])]


class Problem(Struct, omit_defaults=True):
    """RFC 9457."""

    type: Annotated[str, Meta(examples=["about:blank"])]
    title: Annotated[str, Meta(examples=["Not Found"])]
    status: Annotated[int, Meta(examples=[404])]
    detail: Annotated[str, Meta(examples=["there is no node shed-9"])]
    errors: list[Fault] = []
