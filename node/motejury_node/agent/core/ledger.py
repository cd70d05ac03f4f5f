"""Keeps what the sink was last told in step with the detector, across restarts.

The outbox is written for every report and the learned state only now and then, so after a crash the sink
knows of reports that the restored detector has never made.
"""

from msgspec import Struct

from motejury_node.agent.core.bridges import Silence
from motejury_node.detector import Verdict
from motejury_node.wire.messages import Report

# Longer than the day for which battery devices may sleep.
ORPHAN_SECONDS = 25 * 3600
# A restored detector has this many verdicts pending, at most, on readings from before the restart.
_MOST_PENDING = 4

Series = tuple[str, str]


class Told(Struct, gc=False):
    time: float
    label: str
    kind: str
    past_limit: bool = False

    @property
    def is_open(self) -> bool:
        return self.label not in ("normal", "unchecked")


class Ledger:
    def __init__(self, told: dict[Series, Told]) -> None:
        self._told = told
        self._unheard: dict[Series, int] = {}
        self._stale: dict[Series, tuple[float, int]] = {}
        self._restarted_at = 0.0
        self._channels: dict[str, set[str]] = {}
        for node, channel in told:
            self._channels.setdefault(node, set()).add(channel)

    def restart(self, now: float) -> dict[Series, Told]:
        self._restarted_at = now
        self._unheard = {series: _MOST_PENDING for series in self._told if series[1]}
        return self._told

    def note(self, report: Report) -> None:
        self._told[report.node, report.channel] = Told(report.time, report.label, report.kind, report.past_limit)
        self._channels.setdefault(report.node, set()).add(report.channel)

    def adopt(self, report: Report, last_reading: float) -> None:
        """The sink's word. It may know of later times than the `last_reading` that was restored from a backup."""
        self.note(report)
        self._stale[report.node, report.channel] = last_reading, _MOST_PENDING

    def is_open(self, node: str, channel: str) -> bool:
        told = self._told.get((node, channel))
        return told is not None and told.is_open

    def newer_than_told(self, verdicts: list[Verdict]) -> list[Verdict]:
        """The verdicts that a restored detector had pending are older than the sink's last report."""
        if not self._unheard and not self._stale:
            return verdicts
        return [verdict for verdict in verdicts if self._is_newer(verdict)]

    def _is_newer(self, verdict: Verdict) -> bool:
        series = verdict.node, verdict.channel
        until, chances = self._stale.pop(series, (0.0, 0))
        if chances and verdict.time <= until and verdict.kind != "silent":
            self._stale[series] = until, chances - 1
            return False
        chances = self._unheard.pop(series, 0)
        if not chances or verdict.time > self._told[series].time or verdict.kind == "silent":
            return True
        self._unheard[series] = chances - 1
        return False

    def orphans(self, now: float) -> list[Verdict]:
        """Series that were open at the restart and are gone, which the restored detector may know nothing of."""
        if not self._unheard or now - self._restarted_at < ORPHAN_SECONDS:
            return []
        unheard, self._unheard = self._unheard, {}
        silence = Silence(now, 1.0, "not heard since the gateway restarted, over a day ago", now)
        return [silence.verdict(*series) for series in unheard if self._told[series].is_open]

    def close(self, node: str, now: float, reason: str) -> list[Report]:
        """The reports that end whatever is open on a node."""
        lasts = [(channel, self._told[node, channel]) for channel in self._channels.get(node, ())]
        return [
            Report(max(now, told.time + 0.001), node, channel, "normal", reason=reason)
            for channel, told in sorted(lasts, key=lambda last: last[0])
            if told.is_open
        ]
