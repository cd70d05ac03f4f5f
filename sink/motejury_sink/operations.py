"""What operators change: nodes and incidents. Changes to nodes reach the gateways in the directory."""

import time
from collections.abc import Iterable, Mapping
from hashlib import blake2b

import msgspec

from motejury_node.errors import UserError
from motejury_node.wire.messages import Directory
from motejury_sink.incidents.standing import note_open_spans
from motejury_sink.incidents.status import forget_seen
from motejury_sink.store.database import Writer, to_json
from motejury_sink.store.gateways import note_outage_status
from motejury_sink.store.incidents import Comment, Incident, Status, save_incidents, spans_of
from motejury_sink.store.nodes import PLACE_FIELDS, POSITION_FIELDS, Node, NodeChanges, unsettle

EMPTY_DIRECTORY = "0"
MAX_COMMENTS = 1000


class ConflictError(UserError):
    """The request is sound, but does not fit how things stand."""


def change_node(writer: Writer, node: Node, fields: Mapping[str, object]) -> None:
    """Set fields, and note in the ledger what must follow."""
    changed = {field for field, value in fields.items() if getattr(node, field) != value}
    for field in changed:
        setattr(node, field, fields[field])
    if changed.intersection(PLACE_FIELDS):
        writer.ledger.placed = writer.next_revision()
    if changed and node.edited:
        writer.ledger.edited = writer.next_revision()
    if "retired" in changed:
        node.retired_at = time.time() if node.retired else None
        # A gateway forgets a retired node, and so cannot miss one that comes back dead.
        for name, channel in node.channels.items():
            channel.awaited = bool(name) and not node.retired
        unsettle(writer, [node.node])


def edit_nodes(writer: Writer, edits: Mapping[str, Mapping[str, object]]) -> int:
    """Returns how many nodes changed."""
    nodes = NodeChanges(writer)
    nodes.load(edits)
    for name, given in edits.items():
        node, fields = nodes[name], dict(given)
        # A node lies on a floor plan or on the globe, so giving it one kind of position takes the other away.
        for pair, other in ((("x", "y"), ("lat", "lon")), (("lat", "lon"), ("x", "y"))):
            if len({given.get(field, getattr(node, field)) is None for field in pair}) > 1:
                raise ConflictError(f"{name} needs both {pair[0]} and {pair[1]}, or neither")
            if given.get(pair[0]) is not None:
                fields = dict.fromkeys(other) | fields
        edited = {*node.edited, *fields, *(() if fields.keys().isdisjoint(POSITION_FIELDS) else POSITION_FIELDS)}
        change_node(writer, node, {"edited": tuple(sorted(edited))} | fields)
    writer.ledger.edited = writer.next_revision()
    return nodes.save()


def accept_levels(writer: Writer, series: Iterable[tuple[str, str]]) -> None:
    """The gateway learns the new level, and its next report closes the incident."""
    nodes = NodeChanges(writer)
    series = list(series)
    nodes.load(name for name, _ in series)
    for name, channel in series:
        # Later than the last, even if the clock was set back, as a gateway heeds no earlier one.
        nodes[name].accepted[channel] = max(time.time(), nodes[name].accepted.get(channel, 0.0) + 0.001)
    writer.ledger.edited = writer.next_revision()
    nodes.save()


def set_status(writer: Writer, incident: Incident, status: Status) -> None:
    incident.status = status
    save_incidents(writer, [incident])
    forget_seen(writer, [incident.id])
    note_outage_status(writer, incident)
    spans = spans_of(writer, [incident.id])
    nodes = NodeChanges(writer)
    nodes.load(span.node for span in spans)
    note_open_spans(nodes, spans, {incident.id: incident})
    nodes.save()


def add_comment(writer: Writer, incident: Incident, author: str | None, text: str) -> Comment:
    if incident.comment_count >= MAX_COMMENTS:
        raise ConflictError(f"the incident has reached the limit of {MAX_COMMENTS} comments")
    comment = Comment(writer.next_revision(), time.time(), author, text)
    writer.insert("comments", [(comment.id, incident.id, to_json(comment))])
    incident.comment_count += 1
    save_incidents(writer, [incident])
    return comment


def directory_of(nodes: Iterable[Node]) -> Directory:
    """Its revision follows from its content, so it means the same to every sink, and after a restore."""
    entries = tuple(node.entry for node in nodes if node.edited or node.accepted)
    revision = blake2b(msgspec.json.encode(entries), digest_size=8).hexdigest() if entries else EMPTY_DIRECTORY
    return Directory(revision, entries)
