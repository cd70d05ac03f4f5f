"""Storing what gateways send."""

from collections.abc import Sequence

from motejury_node.detector.kernel.tuning import LEARNING_READINGS
from motejury_node.wire.messages import Batch, Digest
from motejury_sink.ingest.holdings import note_serials
from motejury_sink.operations import change_node
from motejury_sink.store.database import Writer
from motejury_sink.store.nodes import PLACE_FIELDS, POSITION_FIELDS, Node, NodeChanges
from motejury_sink.store.reports import add_reports
from motejury_sink.store.series import add_digests


def store_batches(writer: Writer, batches: Sequence[tuple[str, Batch]]) -> int:
    """Each with its gateway's name. Storing a batch again changes nothing. Returns how many reports were new."""
    nodes = NodeChanges(writer)
    nodes.load(each.node for _, batch in batches for part in (batch.digests, batch.nodes) for each in part)
    for gateway, batch in batches:
        for entry in batch.nodes:
            node = nodes[entry.node]
            fields = {field: getattr(entry, field) for field in PLACE_FIELDS}
            if all(fields[field] is None for field in POSITION_FIELDS):
                fields = {field: value for field, value in fields.items() if value is not None}
            if entry.name:
                fields["name"] = entry.name
            change_node(writer, node, {field: value for field, value in fields.items() if field not in node.edited})
        for digest in batch.digests:
            _note_digest(nodes[digest.node], digest, gateway)
    add_digests(writer, (digest for _, batch in batches for digest in batch.digests))
    nodes.save()
    note_serials(writer, batches)
    return add_reports(writer, ((gateway, report) for gateway, batch in batches for report in batch.reports))


def _note_digest(node: Node, digest: Digest, gateway: str) -> None:
    node.see(digest.channel, digest.start, digest.end, digest.mean, digest.estimate, gateway)
    channel = node.channels[digest.channel]
    if channel.digested is None or digest.start > channel.digested:
        channel.digested = digest.end
        channel.readings += digest.count
    # A series makes no report when it has learned enough to be judged.
    if channel.reported is None and channel.readings > LEARNING_READINGS:
        channel.label = "normal"
