"""The scan itself: read, judge, write."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import msgspec

from motejury.scanning.checks import (
    check_settings,
    notes_on_channels,
    notes_on_clashes,
    notes_on_places,
    notes_on_times,
)
from motejury.scanning.findings import Findings
from motejury.scanning.result import ScanResult
from motejury.scanning.tally import Tally
from motejury_node.detector import Detector, Place, Settings, Verdict
from motejury_node.garbage import seldom_collecting_garbage
from motejury_node.pipeline.judging import Pipeline
from motejury_node.reporting import VERDICT_HEADER, Reporter, ReportSettings, report_json, verdict_rows
from motejury_node.tables import ReadOptions, check_outputs, open_output, read_node_table
from motejury_node.tables.readings import Readings, read_readings
from motejury_node.tables.sources import PathLike, list_files
from motejury_node.wire.codec import encode
from motejury_node.wire.messages import Batch, Report

Progress = Callable[[str, int, int], None]

# Few enough that a chunk's verdicts are still in the processor's cache when they are written.
CHUNK_VALUES = 4096
REPORTS_PER_BATCH = 100


def scan(
    readings: PathLike | Iterable[PathLike],
    nodes: PathLike | Mapping[str, Place] | None = None,
    *,
    out: PathLike | None = None,
    stats: PathLike | None = None,
    reports: PathLike | None = None,
    report: PathLike | None = None,
    settings: Settings | None = None,
    report_settings: ReportSettings | None = None,
    options: ReadOptions | None = None,
    on_verdicts: Callable[[list[Verdict]], None] | None = None,
    progress: Progress | None = None,
) -> ScanResult:
    """Judge every value of a recording, as `motejury scan` does. Raises UserError for bad input.

    `on_verdicts` gets the verdicts as they become final. `progress` gets a stage's name, and how much of how
    much is done. Files are replaced only once the scan has succeeded.
    """
    paths = [readings] if isinstance(readings, str | os.PathLike) else list(readings)
    nodes_file = nodes if isinstance(nodes, str | os.PathLike) else None
    check_outputs([out, stats, reports, report], [*list_files(paths)[0], nodes_file])
    settings, report_settings = settings or Settings(), report_settings or ReportSettings()
    tell = progress or (lambda *_: None)

    places, notes = _load_places(nodes, options)
    with seldom_collecting_garbage(), ExitStack() as stack:
        recording = read_readings(
            paths, options, places, lambda done, total: tell("Reading", done, total), with_places=not places
        )
        check_settings(recording, settings, report_settings)
        notes += [*recording.notes, *notes_on_places(recording, places), *notes_on_times(recording)]
        notes += [*notes_on_clashes(recording), *notes_on_channels(recording)]
        places = places or recording.places

        out_file, stats_file, reports_file = (
            stack.enter_context(open_output(path)) if path else None for path in (out, stats, reports)
        )
        run = _Run(Detector(places, settings), Reporter(report_settings), out_file, reports_file)
        listeners = [on_verdicts] if on_verdicts else []
        if report:
            from motejury.scanning.page.recording import RecordingReport

            title = ", ".join(Path(path).name for path in paths[:3])
            page = stack.enter_context(RecordingReport(Path(report), title, places or None))
            listeners.append(page.add)
        for verdicts in run.judge(recording, tell):
            for listener in listeners:
                listener(verdicts)
        figures = run.stats()
        if stats_file:
            stats_file.write(json.dumps(figures, indent=2).encode() + b"\n")
        episodes, incidents = run.findings.finish(places, run.tally)
        if report:
            page.finish(figures, incidents)

    if repeats := run.detector.counts.repeats:
        notes.append(f"counted once: values that repeat the same time and value ({repeats:,} of them)")
    start, end = float(recording.times[0]), float(recording.times[-1])
    return ScanResult(start, end, figures, run.tally.labels(), episodes, notes, incidents)


class _Run:
    def __init__(
        self, detector: Detector, reporter: Reporter, out: IO[bytes] | None, reports: IO[bytes] | None
    ) -> None:
        self.detector = detector
        self.tally = Tally()
        self.findings = Findings()
        self._pipeline = Pipeline(detector, reporter)
        self._out = out
        self._reports = reports
        self._report_count = 0
        self._report_bytes = 0
        self._unsized: list[Report] = []

    def judge(self, recording: Readings, progress: Progress) -> Iterator[list[Verdict]]:
        if self._out:
            self._out.write(VERDICT_HEADER)
        for chunk in recording.chunks(size=CHUNK_VALUES):
            self._pipeline.replay(chunk.times, chunk.nodes, chunk.channels, chunk.values)
            yield self._record()
            progress("Judging", chunk.position, len(recording))
        self._pipeline.finish()
        yield self._record()
        self._size_reports(1)

    def stats(self) -> dict[str, int]:
        counts = self.detector.counts
        return {
            "readings": counts.readings,
            "summaries": counts.summaries,
            "summary_bytes": counts.summary_bytes,
            "reports": self._report_count,
            "report_bytes": self._report_bytes,
        }

    def _record(self) -> list[Verdict]:
        made = self._pipeline.drain()
        verdicts, reports = made.verdicts, made.reports
        self.tally.add_verdicts(verdicts)
        self.findings.add(reports)
        self._unsized += reports
        self._size_reports(REPORTS_PER_BATCH)
        if self._out:
            self._out.write(verdict_rows(verdicts))
        if self._reports:
            self._reports.write(msgspec.json.Encoder().encode_lines(map(report_json, reports)))
        return verdicts

    def _size_reports(self, fewest: int) -> None:
        while len(self._unsized) >= fewest:
            batch = tuple(self._unsized[:REPORTS_PER_BATCH])
            del self._unsized[:REPORTS_PER_BATCH]
            self._report_count += len(batch)
            self._report_bytes += len(encode(Batch("scan", batch)))


def _load_places(
    nodes: PathLike | Mapping[str, Place] | None, options: ReadOptions | None
) -> tuple[dict[str, Place], list[str]]:
    if not isinstance(nodes, str | os.PathLike):
        return dict(nodes or {}), []
    table = read_node_table(nodes, encoding=options.encoding if options else None)
    return table.places, [f"{nodes}: {note}" for note in table.notes]
