"""What the sink holds of each gateway, told in answer to its status so that it can make good any difference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from motejury_node.wire.messages import Batch, Holdings, Report, Status, is_open, standing_mark
from motejury_sink.incidents.spans import report_order
from motejury_sink.store.database import Reader, Writer
from motejury_sink.store.gateways import all_gateways
from motejury_sink.store.nodes import Node
from motejury_sink.store.reports import Stored

MAX_RUNS = 64
# With the longest names, this many still fit one message. The rest follow as these are closed.
MAX_STANDING = 2000

Runs = list[tuple[int, int]]


def note_serials(writer: Writer, batches: Iterable[tuple[str, Batch]]) -> None:
    """In the transaction that stores the batches, so that any backup knows exactly which it has."""
    arrived: defaultdict[str, Runs] = defaultdict(list)
    for gateway, batch in batches:
        if batch.serial is not None:
            arrived[gateway].append((batch.serial, batch.serial))
    for gateway, runs in arrived.items():
        writer.save_note(f"serials/{gateway}", joined(_serials(writer, gateway) + runs))


def joined(runs: Runs) -> Runs:
    """Each start of a gateway leaves a gap. Past the limit the oldest are closed."""
    merged: Runs = []
    for first, last in sorted(runs):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    if len(merged) > MAX_RUNS:
        merged[: 1 - MAX_RUNS] = [(merged[0][0], merged[-MAX_RUNS][1])]
    return merged


def holdings_of(reader: Reader, nodes: Iterable[Node], statuses: Mapping[str, Status]) -> dict[str, Holdings]:
    troubled: defaultdict[str | None, list[tuple[str, str, str, str]]] = defaultdict(list)
    for node in nodes:
        if node.gateway in statuses and not node.retired:
            series = ((node.node, name, each.label, each.kind) for name, each in node.channels.items())
            troubled[node.gateway] += [each for each in series if is_open(each[2])]
    answers = {}
    for gateway, status in statuses.items():
        is_agreed = standing_mark(troubled[gateway]) == status.standing
        standing = None if is_agreed else tuple(_standing(reader, gateway, troubled[gateway][:MAX_STANDING]))
        answers[gateway] = Holdings(tuple(_serials(reader, gateway)), standing)
    return answers


def _serials(reader: Reader, gateway: str) -> Runs:
    return reader.note(Runs, f"serials/{gateway}") or []


def _standing(reader: Reader, gateway: str, series: list[tuple[str, str, str, str]]) -> Iterator[Report]:
    """What another gateway has opened is for that one to close, while it is there."""
    others = {each.gateway for each in all_gateways(reader) if each.state == "online"} - {gateway}
    sql = "SELECT body FROM reports WHERE node = ? AND channel = ? ORDER BY time DESC LIMIT 4"
    for node, channel, _, _ in series:
        found = reader.records(Stored[Report], sql, node, channel)
        latest = max(found, key=lambda stored: report_order(stored.report), default=None)
        if latest and latest.gateway not in others and is_open((report := latest.report).label):
            yield Report(report.time, node, channel, report.label, report.kind, past_limit=report.past_limit)
