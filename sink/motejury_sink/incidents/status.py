"""What an operator's word on an incident covers: the incident as it was then, and nothing new or worse."""

from collections.abc import Iterable, Sequence

import msgspec

from motejury_sink.incidents.spans import Series, Span
from motejury_sink.store.database import Writer, to_json
from motejury_sink.store.incidents import Incident, spans_of
from motejury_sink.store.nodes import LASTING_FAULT, fault_urgency

# A departure is worse once it is this many times as large.
GROWTH = 2.0

# A label and a kind.
Verdict = tuple[str, str]


class Trouble(msgspec.Struct, array_like=True):
    """One series' part in an incident. `bouts` counts how often it began, or came back.

    `urgency` is that of the fault that stands, whatever the series went through before.
    """

    node: str
    channel: str
    verdicts: set[Verdict] = set()
    size: float = 0.0
    bouts: int = 0
    is_open: bool = False
    urgency: int = 0


class _Seen(msgspec.Struct, array_like=True):
    troubles: list[Trouble]


def inherit_status(writer: Writer, incident: Incident, spans: Sequence[Span], former: list[Incident]) -> None:
    """For an incident that takes the place of the `former`, whose spans are still stored as they were."""
    incident.roused = max(each.roused for each in former)
    handled = [each for each in former if each.status != "new"]
    if not handled:
        return
    statuses = {each.status for each in former}
    seen = [trouble for each in handled for trouble in _seen_in(writer, each)]
    forget_seen(writer, [each.id for each in handled])
    is_worse = _exceeds if "dismissed" in statuses else _is_graver
    troubles = _troubles(spans)
    if is_worse(troubles, _joined(seen)):
        incident.roused = writer.next_revision()
    elif "new" not in statuses:
        incident.status = "acknowledged" if "acknowledged" in statuses else "dismissed"
        for each in seen:
            if not troubles.get((each.node, each.channel), each).is_open:
                each.urgency = 0
        writer.insert("seen", [(incident.id, to_json(_Seen(seen)))])


def forget_seen(writer: Writer, ids: list[str]) -> None:
    writer.execute("DELETE FROM seen WHERE incident = ANY(?)", ids)


def _seen_in(writer: Writer, incident: Incident) -> list[Trouble]:
    """Until the incident first changes after the operator's word, its stored spans are what they saw."""
    seen = writer.record(_Seen, "SELECT body FROM seen WHERE incident = ?", incident.id)
    return seen.troubles if seen else list(_troubles(spans_of(writer, [incident.id])).values())


def _troubles(spans: Iterable[Span]) -> dict[Series, Trouble]:
    return _joined(
        Trouble(
            span.node,
            span.channel,
            {(span.label, kind) for kind in (span.last_kind, *span.seconds)},
            span.size,
            1 + span.relapses,
            span.end is None,
            fault_urgency(span.label, span.last_kind) if span.end is None else 0,
        )
        for span in spans
    )


def _joined(troubles: Iterable[Trouble]) -> dict[Series, Trouble]:
    joined: dict[Series, Trouble] = {}
    for each in troubles:
        whole = joined.setdefault((each.node, each.channel), Trouble(each.node, each.channel))
        whole.verdicts |= each.verdicts
        whole.size = max(whole.size, each.size)
        whole.bouts += each.bouts
        whole.is_open |= each.is_open
        whole.urgency = max(whole.urgency, each.urgency)
    return joined


def _urgency(*troubles: Trouble) -> int:
    return max((fault_urgency(*verdict) for each in troubles for verdict in each.verdicts), default=0)


def _is_graver(now: dict[Series, Trouble], seen: dict[Series, Trouble]) -> bool:
    """Whoever acknowledged it expects it to go on and to spread, but not to turn into a graver fault."""
    standing = [max((each.urgency for each in troubles.values()), default=0) for troubles in (now, seen)]
    return _urgency(*now.values()) > _urgency(*seen.values()) or standing[0] > max(standing[1], LASTING_FAULT)


def _exceeds(now: dict[Series, Trouble], seen: dict[Series, Trouble]) -> bool:
    return any(series not in seen or _series_exceeds(trouble, seen[series]) for series, trouble in now.items())


def _series_exceeds(now: Trouble, seen: Trouble) -> bool:
    # A spike or a doubt adds nothing to a sensor that is known to be faulty.
    is_faulty = any(label == "error" for label, _ in seen.verdicts)
    verdicts = {each for each in now.verdicts if not is_faulty or fault_urgency(*each) or each[0] == "event"}
    if not verdicts <= seen.verdicts or now.urgency > max(seen.urgency, LASTING_FAULT):
        return True
    is_dead = _urgency(seen) > LASTING_FAULT
    # What wavers may go on wavering. What was over, or a dead sensor that recovered, starts anew.
    if verdicts and now.bouts > seen.bouts and (is_dead or not seen.is_open):
        return True
    return not is_dead and now.size > GROWTH * seen.size
