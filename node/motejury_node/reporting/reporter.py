"""Turns verdicts into what the sink needs: a report for each change, and digests of the readings between.

The output follows from the stream of verdicts alone, never from a clock or from how the stream is cut into
calls. That is why an agent that replays a file, however often it is restarted, sends what `scan` writes.
"""

import json
import math
from typing import Final

import msgspec

from motejury_node.detector.records import (
    ERROR,
    EVENT,
    LOCAL,
    NORMAL,
    RANGE,
    SILENT,
    SPIKE,
    SUSPECT,
    UNCHECKED,
    Verdict,
)
from motejury_node.errors import UserError
from motejury_node.limits import MAX_TEXT_LENGTH
from motejury_node.reporting.settings import ReportSettings
from motejury_node.reporting.track import RECENT, Track, bounded, rounded
from motejury_node.wire.messages import Digest, Report

SNAPSHOT_VERSION: Final = 2
LIMIT: Final = "limit"
DOUBTFUL: Final = (ERROR, SUSPECT)
MAX_WITNESSES: Final = 8
# A new kind within one error is reported once it has held this long, and each later one must hold longer.
FIRST_PATIENCE: Final = 4
PATIENCE_GROWTH: Final = 8
# A drift can last months, and must not use up the patience for a local change that comes on top of it.
SUSPECT_PATIENCE: Final = 32
# In readings. Each digest between two reports is a message of its own, which on a radio costs more than its bytes.
FIRST_EPISODE_DIGEST: Final = 32


class Reporter:
    def __init__(self, settings: ReportSettings | None = None) -> None:
        settings = settings or ReportSettings()
        self._limits = settings.limits
        self._interval = float(settings.digest_interval or 0.0)
        self._every_reading = settings.every_reading
        self._tracks: dict[str, dict[str, Track]] = {}
        self._reports: list[Report] = []
        self._digests: list[Digest] = []

    def add(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            if verdict.late:
                continue
            track = self._track(verdict.node, verdict.channel)
            if verdict.label == NORMAL and track.label == NORMAL and not track.has_limit:
                track.remember(verdict)
                self._digest(track, verdict)
            elif verdict.kind == SILENT:
                self._fall_silent(track, verdict)
            else:
                self._follow(track, verdict)

    def finish(self) -> None:
        """Close every open digest, at the end of a recording."""
        for channels in self._tracks.values():
            for track in channels.values():
                self._close_digest(track)

    def take_reports(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports

    def take_digests(self) -> list[Digest]:
        digests, self._digests = self._digests, []
        return digests

    def retire(self, node: str) -> None:
        for track in self._tracks.pop(node, {}).values():
            self._close_digest(track)

    def rewind(self, now: float, seconds: float) -> None:
        """As `Detector.rewind`."""
        for channels in self._tracks.values():
            for track in channels.values():
                track.rewind(now, seconds)

    def assume(self, node: str, channel: str, label: str, kind: str, past_limit: bool = False) -> None:
        """Take this as the series' last report, as when the outbox is newer than the restored snapshot."""
        track = self._track(node, channel)
        track.label = label
        track.kind = kind
        track.past_limit = past_limit or kind == LIMIT
        track.patience = max(track.patience, FIRST_PATIENCE)

    def snapshot(self) -> bytes:
        """Everything but the reports and digests that wait to be taken."""
        tracks = [[t.node, t.channel, t.state()] for channels in self._tracks.values() for t in channels.values()]
        return msgspec.msgpack.encode({"version": SNAPSHOT_VERSION, "tracks": tracks})

    @staticmethod
    def restore(snapshot: bytes, settings: ReportSettings | None = None) -> "Reporter":
        reporter = Reporter(settings)
        try:
            # The first version was JSON, whose numbers are slow to write.
            state = json.loads(snapshot) if snapshot.startswith(b"{") else msgspec.msgpack.decode(snapshot)
            version = state["version"]
            if version in (1, SNAPSHOT_VERSION):
                for node, channel, stored in state["tracks"]:
                    track = reporter._track(node, channel)
                    track.load(stored)
                    if version == 1:  # whose errors ended a passed limit at the sink
                        track.past_limit = track.kind == LIMIT
                return reporter
        except (ValueError, TypeError, LookupError, msgspec.DecodeError) as error:
            raise UserError(f"the reporter's saved state is damaged: {error}") from None
        raise UserError(
            f"the reporter's saved state has version {version}; this program reads up to {SNAPSHOT_VERSION}"
        )

    def _track(self, node: str, channel: str) -> Track:
        channels = self._tracks.get(node)
        if channels is None:
            channels = self._tracks[node] = {}
        track = channels.get(channel)
        if track is None:
            track = channels[channel] = Track(node, channel, self._limits.get(channel))
        return track

    def _fall_silent(self, track: Track, verdict: Verdict) -> None:
        if track.kind != SILENT:
            self._close_digest(track)
            self._report(track, verdict, ERROR, SILENT, verdict.reason)
            track.age = 0

    def _follow(self, track: Track, verdict: Verdict) -> None:
        track.remember(verdict)
        label, kind = verdict.label, verdict.kind
        was_past_limit, is_possible = track.past_limit, kind != RANGE
        if is_possible:
            track.check_limit(verdict.value)
        if track.past_limit and label not in DOUBTFUL:
            label, kind = EVENT, LIMIT
        if self._is_news(track, label, kind) or track.past_limit != was_past_limit:
            # A doubted reading past its limit gets both reports. The verdict's comes last, so that it stands.
            if track.past_limit and is_possible:
                self._report(track, verdict, EVENT, LIMIT, _limit_reason(track, verdict))
            if kind != LIMIT:
                self._report(track, verdict, label, kind, verdict.reason)
        self._trace_course(track, verdict)

    def _is_news(self, track: Track, label: str, kind: str) -> bool:
        if label != track.label or track.kind == SILENT:
            track.patience = FIRST_PATIENCE
            track.other_kind_run = 0
            return not (label == UNCHECKED and track.label == NORMAL)
        if kind == track.kind:
            track.other_kind_run = 0
            return False
        if label not in DOUBTFUL:
            return True
        track.other_kind_run = track.other_kind_run + 1 if kind == track.other_kind else 1
        track.other_kind = kind
        if track.other_kind_run < (FIRST_PATIENCE if kind == LOCAL else track.patience):
            return False
        track.patience = SUSPECT_PATIENCE if label == SUSPECT else track.patience * PATIENCE_GROWTH
        return True

    def _report(self, track: Track, verdict: Verdict, label: str, kind: str, reason: str) -> None:
        track.label = label
        track.kind = kind
        # Neighbours that speak against a reading are no witnesses to its limit.
        heard = () if kind == LIMIT and verdict.label in DOUBTFUL else verdict.witnesses
        witnesses = [(node, rounded(value)) for node, value in heard if math.isfinite(value)]
        self._reports.append(
            Report(
                verdict.time,
                track.node,
                track.channel,
                label,  # type: ignore[arg-type]
                kind,  # type: ignore[arg-type]
                bounded(verdict.value) if math.isfinite(verdict.value) else None,
                rounded(verdict.estimate) if math.isfinite(verdict.estimate) else None,
                round(verdict.score, 3),
                reason[:MAX_TEXT_LENGTH],
                track.take_samples(),
                tuple(witnesses[:MAX_WITNESSES]),
                track.past_limit and kind != LIMIT,
            )
        )

    def _trace_course(self, track: Track, verdict: Verdict) -> None:
        """Digest the reading. An event, suspect or lasting error gets digests of its own, and the first is short."""
        is_episode = track.past_limit or (track.label not in (NORMAL, UNCHECKED) and track.kind != SPIKE)
        if is_episode != (track.age > 0):
            self._close_digest(track)
            track.baseline = track.recent[track.oldest].value
        self._digest(track, verdict)
        track.age = track.age + 1 if is_episode else 0
        if is_episode:
            if track.peak is None or abs(verdict.value - track.baseline) > abs(track.peak.value - track.baseline):
                track.peak = verdict
            if track.age == FIRST_EPISODE_DIGEST:
                self._close_digest(track)

    def _digest(self, track: Track, verdict: Verdict) -> None:
        value = verdict.value
        if track.count == 0 or verdict.time >= track.due or verdict.time < track.end:
            self._close_digest(track)
            self._open_digest(track, verdict)
        elif value < track.least:
            track.least = value
        elif value > track.greatest:
            track.greatest = value
        track.count += 1
        track.end = verdict.time
        track.total += value
        if verdict.estimate != value and not math.isnan(verdict.estimate):
            track.correction += verdict.estimate - value
        # A new sensor shows at the sink at once, and again when its pace is known.
        if track.due == math.inf and (self._every_reading or len(track.recent) in (1, RECENT)):
            self._close_digest(track)

    def _open_digest(self, track: Track, verdict: Verdict) -> None:
        track.start = verdict.time
        track.least = track.greatest = verdict.value
        track.total = track.correction = 0.0
        if self._every_reading or len(track.recent) < (2 if self._interval else RECENT):
            track.due = math.inf
        else:
            interval = self._interval or track.usual_interval()
            track.due = (math.floor(verdict.time / interval) + 1) * interval

    def _close_digest(self, track: Track) -> None:
        if track.count:
            self._digests.append(track.take_digest())


def _limit_reason(track: Track, verdict: Verdict) -> str:
    value = verdict.value
    is_low = value - track.low < track.high - value
    side = ("below" if is_low else "above") if track.inside_run == 0 else "still near"
    reason = f"{value:g} is {side} the limit of {track.low if is_low else track.high:g}"
    if verdict.label not in DOUBTFUL:
        return reason
    doubt = f"{verdict.label}, {verdict.kind}" if verdict.kind else verdict.label
    return f"{reason}, but the sensor is in doubt ({doubt}): {verdict.reason}"
