"""A scan's result as a page of plain text."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from motejury.scanning.result import ScanEpisode, ScanIncident, ScanResult
from motejury.scanning.tally import LABELS
from motejury_node.detector.kernel.tuning import LEARNING_READINGS
from motejury_node.detector.records import DRIFT, ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED
from motejury_node.reporting.reporter import LIMIT
from motejury_node.tables import iso_time
from motejury_node.tables.sources import some

MOST_CHANNELS = 30
MOST_FINDINGS = 8
LARGE_SWINGS = 3.0


def summarise(result: ScanResult) -> str:
    nodes, channels = (len(set(names)) for names in zip(*result.labels, strict=True))
    span = f"{_moment(result.start)} to {_moment(result.end)} UTC"
    values = _count(result.stats["readings"], "value")
    findings = [
        _faults(result),
        _silences(result),
        _events(result),
        _local_changes(result),
        _drifts(result),
        _limits(result),
    ]
    sections = [
        [f"{values} from {_count(nodes, 'node')} and {_count(channels, 'channel')}, {span}"],
        _labels(result),
        *(findings if any(findings) else [[_nothing_found(result)]]),
        ["Notes", *(f"  - {note}" for note in result.notes)] if result.notes else [],
    ]
    return "\n\n".join("\n".join(map(_printable, lines)) for lines in sections if lines)


def _labels(result: ScanResult) -> list[str]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for (_, channel), counts in result.labels.items():
        totals[channel].update(counts)
    rows = [[channel, *(f"{totals[channel][label]:,}" for label in LABELS)] for channel in sorted(totals)]
    return _table([["channel", *LABELS], *rows], MOST_CHANNELS + 1, right_aligned=True)


def _faults(result: ScanResult) -> list[str]:
    faults = _by_series([e for e in result.episodes if e.label == ERROR and e.kind != SILENT])
    rows = []
    for series in sorted(faults, key=lambda series: (-result.labels[series][ERROR], series)):
        counts = result.labels[series]
        longest = max(faults[series], key=lambda episode: _duration(episode, result))
        share = f"{counts[ERROR]:,} of {sum(counts.values()):,} values in {_count(len(faults[series]), 'fault')}"
        rows.append([" ".join(series), share, f"{longest.kind} {_span(longest)}: {longest.reason}"])
    return _section("Sensors with errors, and the longest fault of each", rows)


def _silences(result: ScanResult) -> list[str]:
    by_node: dict[str, list[ScanEpisode]] = defaultdict(list)
    for episode in result.episodes:
        if episode.kind == SILENT:
            by_node[episode.node].append(episode)
    longest = [max(episodes, key=lambda episode: _duration(episode, result)) for episodes in by_node.values()]
    longest.sort(key=lambda episode: -_duration(episode, result))
    rows = []
    for episode in longest:
        middle = episode.start + _duration(episode, result) / 2
        silent = {e.channel for e in by_node[episode.node] if 0 <= middle - e.start <= _duration(e, result)}
        rows.append([f"{episode.node} {some(sorted(silent), 4)}", _span(episode)])
    return _section("Nodes that fell silent, and the longest silence of each", rows)


def _events(result: ScanResult) -> list[str]:
    events = [incident for incident in result.incidents if incident.label == EVENT and incident.kind != LIMIT]
    rows = [
        [some(event.channels, 3), _span(event), f"{_count(len(event.nodes), 'node')}: {some(event.nodes, 5)}"]
        for event in sorted(events, key=lambda event: -len(event.nodes))
    ]
    return _section("Events, the widest first", rows)


def _local_changes(result: ScanResult) -> list[str]:
    """A line for each series, so that one restless sensor does not crowd out the rest."""
    changes = [episode for episode in result.episodes if episode.size >= LARGE_SWINGS]
    changes.sort(key=lambda episode: -episode.size)
    rows = [
        [" ".join(series), _count(len(episodes), "time"), f"{_span(episodes[0])}: {episodes[0].reason}"]
        for series, episodes in _by_series(changes).items()
    ]
    return _section("Large changes on one node that could be real, and the largest of each", rows)


def _drifts(result: ScanResult) -> list[str]:
    drifts = _by_series([episode for episode in result.episodes if episode.label == SUSPECT and episode.kind == DRIFT])
    rows = [
        [" ".join(series), f"{_span(drifts[series][0], drifts[series][-1])}: {drifts[series][-1].reason}"]
        for series in sorted(drifts, key=lambda series: -sum(_duration(e, result) for e in drifts[series]))
    ]
    return _section("Sensors that may be drifting from their neighbours, the longest first", rows)


def _limits(result: ScanResult) -> list[str]:
    breaches = _by_series([episode for episode in result.episodes if episode.kind == LIMIT])
    rows = [
        [
            " ".join(series),
            _count(len(episodes), "time"),
            f"first at {_moment(episodes[0].start)}: {episodes[0].reason}",
        ]
        for series, episodes in breaches.items()
    ]
    return _section("Past a limit", rows)


def _nothing_found(result: ScanResult) -> str:
    if suspects := sum(counts[SUSPECT] for counts in result.labels.values()):
        return f"No errors and no events, but {_count(suspects, 'suspect value')}: --out gives the reasons."
    if any(counts[NORMAL] for counts in result.labels.values()):
        return "No errors and no events."
    return f"Too short to judge: a series stays {UNCHECKED} for its first {LEARNING_READINGS} readings."


def _by_series(episodes: list[ScanEpisode]) -> dict[tuple[str, str], list[ScanEpisode]]:
    groups = defaultdict(list)
    for episode in episodes:
        groups[episode.node, episode.channel].append(episode)
    return groups


def _section(title: str, rows: Sequence[Sequence[str]]) -> list[str]:
    return [title, *(f"  {line}" for line in _table(rows, MOST_FINDINGS))] if rows else []


def _table(rows: Sequence[Sequence[str]], most: int, right_aligned: bool = False) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows[:most], strict=True)]
    lines = [
        "  ".join(cell.rjust(widths[c]) if c and right_aligned else cell.ljust(widths[c]) for c, cell in enumerate(row))
        for row in rows[:most]
    ]
    return [line.rstrip() for line in lines] + ([f"and {len(rows) - most:,} more"] if len(rows) > most else [])


def _duration(episode: ScanEpisode, result: ScanResult) -> float:
    return (result.end if episode.end is None else episode.end) - episode.start


def _span(first: ScanEpisode | ScanIncident, last: ScanEpisode | None = None) -> str:
    start, end = _moment(first.start), (last or first).end
    return f"from {start} " + ("on" if end is None else f"to {_moment(end).removeprefix(start[:11])}")


def _moment(time: float) -> str:
    return iso_time(time)[:16].replace("T", " ")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _printable(line: str) -> str:
    """A name from a file must not be able to drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
