"""The detector's public face."""

import math
from collections.abc import Iterable, Mapping
from typing import Final

from motejury_node.detector import snapshot
from motejury_node.detector.alarms import Alarms
from motejury_node.detector.hosted import HostedSeries
from motejury_node.detector.kernel.floats import DAY, LARGEST
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.kernel.series import Bench
from motejury_node.detector.model import Lessons, shipped_model
from motejury_node.detector.network import Network
from motejury_node.detector.records import Place, Summary, Verdict
from motejury_node.detector.settings import Settings
from motejury_node.errors import UserError

MAX_WAITING_SUMMARIES: Final = 100_000


class Counts:
    def __init__(self) -> None:
        self.readings = 0
        self.summaries = 0
        self.summary_bytes = 0
        self.repeats = 0
        self.late = 0
        self.refused = 0  # readings of series past the limit


class Detector:
    """Judges the readings of any number of nodes. It owns no clock, socket or file.

    The nodes that it hosts hear each other's summaries. To join several detectors, pass what
    `take_summaries` gives to the others' `hear`.
    """

    def __init__(
        self, places: Mapping[str, Place] | None = None, settings: Settings | None = None, model: Model | None = None
    ) -> None:
        self.counts = Counts()
        self._lessons: Lessons | None = None
        self._network = Network(places or {}, settings or Settings(), model or shipped_model())
        self._bench = Bench(self._network.model)
        self._alarms = Alarms()
        self._outage_ended = -math.inf
        self._summaries: list[Summary] = []

    def observe(self, time: float, node: str, values: Mapping[str, float | None]) -> list[Verdict]:
        """Take one node's readings at a Unix time. Returns the verdicts that became final: those of three readings ago.

        None, NaN and infinity are not readings, and nor is a repeat of the same time and value.
        """
        verdicts: list[Verdict] = []
        channels = values if isinstance(values, dict) else dict(values)
        for channel, value in channels.items():
            if value is not None:
                self._take(time, node, channel, float(value), verdicts)
        return verdicts

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> list[Verdict]:
        """Take many readings in time order, advancing the clock with them."""
        if not len(times) == len(nodes) == len(channels) == len(values):
            raise UserError("times, nodes, channels and values must have the same length")
        verdicts: list[Verdict] = []
        for row in range(len(times)):
            time = times[row]
            if time > self._alarms.earliest:
                verdicts += self.advance(time)
            self._take(time, nodes[row], channels[row], values[row], verdicts)
        return verdicts

    def advance(self, now: float) -> list[Verdict]:
        """Tell the time. Series that have gone quiet get their last verdicts, and later one of kind `silent`."""
        verdicts: list[Verdict] = []
        if now > self._alarms.earliest:
            for series in self._alarms.take_due(now):
                self._flush(series, verdicts)
                series.fall_silent(now, verdicts)
                self._set_alarm(series, now)
        return verdicts

    def finish(self) -> list[Verdict]:
        """The verdicts that are still waiting, at the end of a recording."""
        verdicts: list[Verdict] = []
        for series in self._network.all_series():
            self._flush(series, verdicts)
        return verdicts

    def take_summaries(self) -> list[Summary]:
        """What other gateways should hear, since the last call."""
        summaries, self._summaries = self._summaries, []
        return summaries

    def hear(self, summary: Summary) -> None:
        """Take another gateway's summary. A series hosted here never vouches for itself."""
        beacon = self._network.beacon(summary.node, summary.channel_key)
        if beacon is not None and not beacon.hosted and abs(summary.value) <= LARGEST:
            day = float(int(summary.time / DAY))
            beacon.add(day, summary.time - day * DAY, summary.value, summary.state)

    def place(self, node: str, place: Place | None) -> None:
        self._network.move(node, place)

    def retire(self, node: str) -> None:
        """Forget the node. If it is heard again, it starts afresh."""
        self._network.forget(node)

    def accept(self, node: str, channel: str | None = None) -> bool:
        """Take the present level of one channel, or of all, for the right one. False if there is no such series."""
        hosted = self._network.hosted.get(node, {})
        chosen = [series for name, series in hosted.items() if channel is None or channel == name]
        for series in chosen:
            series.accept_level()
        return bool(chosen)

    def rewind(self, now: float, seconds: float) -> None:
        """The clock was set back by so many seconds. Series that it left in the future go back with it."""
        for series in self._network.all_series():
            if series.last > now:
                series.rewind(seconds)
                self._set_alarm(series, series.last)

    def note_outage(self, until: float) -> None:
        """Nothing could be heard just before this time, so a pause that spans it says nothing of a sensor's pace."""
        self._outage_ended = until

    def room(self) -> int:
        """For how many more series."""
        return self._network.settings.max_series - self._network.series_count

    def unknown(self, node: str, channels: Iterable[str]) -> list[str]:
        """The channels that would each start a series."""
        hosted = self._network.hosted.get(node, {})
        return [channel for channel in channels if channel not in hosted]

    def times_heard(self, node: str) -> int:
        return max([series.times_heard() for series in self._network.hosted.get(node, {}).values()], default=0)

    def series(self) -> list[tuple[str, str]]:
        return [(series.node, series.channel.name) for series in self._network.all_series()]

    def neighbours(self, node: str, channel: str) -> list[str]:
        series = self._network.hosted.get(node, {}).get(channel)
        return [] if series is None else [beacon.node for beacon in series.next_neighbours()]

    def snapshot(self, packed: bool = True) -> bytes:
        """All that has been learned, and the readings that await a verdict. Packing takes most of the time."""
        return snapshot.save(self._network, self.counts, packed)

    @staticmethod
    def restore(
        saved: bytes, places: Mapping[str, Place] | None = None, settings: Settings | None = None
    ) -> "Detector":
        """A detector that goes on exactly as the one that made the snapshot would have."""
        detector = Detector(places, settings)
        snapshot.load(saved, detector._network, detector.counts)
        for series in detector._network.all_series():
            detector._set_alarm(series, series.last)
        return detector

    def start_lessons(self) -> Lessons:
        """For training: from now on, what the judge is shown is collected."""
        lessons = self._lessons = Lessons()
        self._bench.judge.is_overseen = False
        return lessons

    def _take(self, time: float, node: str, channel: str, value: float, verdicts: list[Verdict]) -> None:
        if not abs(value) < math.inf:
            return
        if not abs(time) < 1e12:
            raise UserError(f"the time of {node}'s reading is {time}, which is not in Unix seconds")
        counts = self.counts
        hosted = self._network.hosted.get(node)
        series = None if hosted is None else hosted.get(channel)
        if series is None:
            series = self._network.host(node, channel)
            if series is None:
                counts.refused += 1
                return
        elif time <= series.last:
            if series.holds(time, value):
                counts.repeats += 1
                return
            if time < series.last and not series.admits(time):
                counts.readings += 1
                counts.late += 1
                verdicts.append(series.judge_late(time, value))
                return
        counts.readings += 1
        follows_outage = series.last < self._outage_ended <= time
        if series.receive_after_outage(time, value) if follows_outage else series.receive(time, value):
            verdicts.append(self._judge(series))
        summary = series.summary()
        self._set_alarm(series, time)
        if summary is not None:
            counts.summaries += 1
            counts.summary_bytes += summary.encoded_size()
            if len(self._summaries) >= MAX_WAITING_SUMMARIES:
                del self._summaries[: MAX_WAITING_SUMMARIES // 2]
            self._summaries.append(summary)

    def _judge(self, series: HostedSeries) -> Verdict:
        verdict = series.next_verdict(self._bench)
        if self._lessons is not None and self._bench.scene.was_weighed:
            self._lessons.add(verdict, self._bench)
        return verdict

    def _flush(self, series: HostedSeries, verdicts: list[Verdict]) -> None:
        """Judge what is waiting, without the readings that would have followed."""
        while series.is_waiting():
            verdicts.append(self._judge(series))

    def _set_alarm(self, series: HostedSeries, now: float) -> None:
        due = series.due()
        if due < series.alarm:
            self._alarms.set(series, due, now)
