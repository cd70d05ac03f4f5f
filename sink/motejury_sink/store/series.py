"""Each series' readings, as far as the sink has them: digests, and the samples that came with reports."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from motejury_node.errors import UserError
from motejury_node.wire.messages import Digest, Report
from motejury_sink.incidents.spans import report_order
from motejury_sink.store.database import Database, Reader, Writer, to_json
from motejury_sink.store.reports import series_reports
from motejury_sink.store.search import FOREVER, Conditions

# A chart of more digests than this draws on a sample of them.
MAX_CHARTED = 20_000


class Point(NamedTuple):
    time: float
    value: float
    estimate: float
    least: float
    greatest: float
    label: str


def add_digests(writer: Writer, digests: Iterable[Digest]) -> None:
    """A gateway that resumes may send a digest again with more readings in it: the fuller one stays."""
    fullest = {(each.node, each.channel, each.start): each for each in sorted(digests, key=lambda each: each.count)}
    writer.insert(
        "digests",
        [(*key, digest.count, to_json(digest)) for key, digest in fullest.items()],
        "ON CONFLICT (node, channel, start) DO UPDATE SET readings = excluded.readings, body = excluded.body"
        " WHERE excluded.readings > digests.readings",
    )


def stored_digests(
    database: Database,
    nodes: Sequence[str] | None = None,
    channels: Sequence[str] | None = None,
    since: float | None = None,
    until: float | None = None,
    limit: int = 100_000,
) -> list[Digest]:
    """In time order. Raises UserError if more than `limit` match."""
    where = Conditions()
    where.add("node = ANY(?)", None if nodes is None else list(nodes))
    where.add("channel = ANY(?)", None if channels is None else list(channels))
    where.add("start >= ?", since)
    where.add("start <= ?", until)
    with database.read() as reader:
        found = reader.records(Digest, f"SELECT body FROM digests WHERE {where} LIMIT ?", *where.parameters, limit + 1)
    if len(found) > limit:
        raise UserError(f"more than {limit} stored readings match: choose fewer nodes or channels, or a shorter time")
    return sorted(found, key=lambda digest: (digest.start, digest.node, digest.channel))


def series_digests(reader: Reader, node: str, channel: str, since: float, until: float, limit: int) -> list[Digest]:
    """The newest that start in the interval, in time order."""
    sql = (
        "SELECT body FROM digests WHERE node = ? AND channel = ? AND start BETWEEN ? AND ? ORDER BY start DESC LIMIT ?"
    )
    return sorted(reader.records(Digest, sql, node, channel, since, until, limit), key=lambda digest: digest.start)


def series_points(
    reader: Reader, node: str, channel: str, since: float | None, until: float | None, most: int
) -> list[Point]:
    """At most `most` points. Without `since`, the newest; with it, the whole interval, thinned."""
    until = FOREVER if until is None else until
    limit = most if since is None else MAX_CHARTED
    earliest = -FOREVER if since is None else since
    digests = series_digests(reader, node, channel, earliest, until, limit)
    if since is not None:
        if len(digests) == limit:
            digests = _sampled_digests(reader, node, channel, since, until)
        digests = series_digests(reader, node, channel, -FOREVER, since - 1e-6, 1) + digests
    # A report's samples come before it, so the first report after the interval may hold some.
    following = reader.value(
        "SELECT min(time) FROM reports WHERE node = ? AND channel = ? AND time > ?", node, channel, until
    )
    reports = series_reports(reader, node, channel, earliest, until if following is None else following, limit=limit)
    if since is not None:
        reports += series_reports(reader, node, channel, -FOREVER, since - 1e-6, limit=1)
    points = [point for point in _merge(digests, sorted(reports, key=report_order)) if earliest <= point.time <= until]
    return points[-most:] if since is None else _thin(points, most)


def _sampled_digests(reader: Reader, node: str, channel: str, since: float, until: float) -> list[Digest]:
    series = "FROM digests WHERE node = ? AND channel = ? AND start BETWEEN ? AND ?"
    stride = reader.value(f"SELECT count(*) {series}", node, channel, since, until) // MAX_CHARTED + 1
    numbered = f"SELECT body, row_number() OVER (ORDER BY start) AS position {series}"
    sql = f"SELECT body FROM ({numbered}) AS numbered WHERE position % ? = 0"
    return sorted(reader.records(Digest, sql, node, channel, since, until, stride), key=lambda digest: digest.start)


def _merge(digests: list[Digest], reports: list[Report]) -> list[Point]:
    """Samples are exact, so a digest's mean is left out where it would fall among them."""
    changes = [report.time for report in reports]

    def label_at(time: float) -> str:
        index = bisect_right(changes, time) - 1
        # A reading beside a report of silence was not itself at fault.
        return "normal" if index < 0 or reports[index].kind == "silent" else reports[index].label

    points = {}
    for report in reversed(reports):
        for sample in report.samples:
            estimate = sample.value if sample.estimate is None else sample.estimate
            points[sample.time] = Point(
                sample.time, sample.value, estimate, sample.value, sample.value, label_at(sample.time)
            )
    sampled = sorted(points)
    for digest in digests:
        middle = (digest.start + digest.end) / 2
        step = (digest.end - digest.start) / max(digest.count - 1, 1)
        if bisect_left(sampled, middle - step) == bisect_right(sampled, middle + step):
            label = label_at(digest.start) if label_at(digest.start) == label_at(middle) else "normal"
            points[middle] = Point(middle, digest.mean, digest.estimate, digest.least, digest.greatest, label)
    return [points[time] for time in sorted(points)]


def _thin(points: list[Point], most: int) -> list[Point]:
    """Each stretch keeps its worst point, and the range of them all."""
    stride = -(-len(points) // most)
    if stride <= 1:
        return points
    thinned = []
    for first in range(0, len(points), stride):
        stretch = points[first : first + stride]
        kept = max(stretch, key=lambda point: (point.label != "normal", abs(point.value - point.estimate)))
        least, greatest = min(point.least for point in stretch), max(point.greatest for point in stretch)
        thinned.append(kept._replace(least=least, greatest=greatest))
    return thinned
