"""What runs on the motes, reading by reading: either a detector each, or plain forwarding to the sink."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Final, Protocol

from motejury_node.detector.records import NORMAL, UNCHECKED, Summary, Verdict
from motejury_node.reporting.reporter import Reporter
from motejury_node.reporting.settings import ReportSettings
from motejury_node.wire.codec import encode
from motejury_node.wire.messages import Ack, Batch
from motejury_node.wire.summaries import decode_summaries, encode_summaries
from motejury_simulator.radio.links import Station
from motejury_simulator.radio.routing import Mesh

FAINTEST_SCORE: Final = 0.001


class MoteDetector(Protocol):
    def observe(self, time: float, node: str, values: Mapping[str, float | None]) -> list[Verdict]: ...
    def advance(self, now: float) -> list[Verdict]: ...
    def finish(self) -> list[Verdict]: ...
    def take_summaries(self) -> list[Summary]: ...
    def hear(self, summary: Summary) -> None: ...


def notable(verdicts: list[Verdict]) -> list[Verdict]:
    """Most verdicts say nothing, and leaving them out makes scoring several times faster."""
    return [v for v in verdicts if v.score >= FAINTEST_SCORE or not (v.label == NORMAL or v.label == UNCHECKED)]


class Traffic:
    """Payloads as the motes made them, before framing, relaying and resending."""

    def __init__(self) -> None:
        self.summaries = 0
        self.reports = 0
        self.payload_bytes = 0
        self.messages = 0  # for the sink
        self.delivered = 0
        self.reports_delivered = 0
        self.report_seconds = 0.0  # summed over delivered reports, from the reading to the sink


class _Parcel:
    def __init__(self, size: int, report_times: list[float]) -> None:
        self.size = size
        self.report_times = report_times
        self.has_arrived = False


class _Broadcast:
    def __init__(self, arrival: float, hearers: list[Station], summaries: list[Summary]) -> None:
        self.arrival = arrival
        self.hearers = hearers
        self.summaries = summaries


class _Mote:
    def __init__(self, station: Station, detector: MoteDetector, settings: ReportSettings) -> None:
        self.station = station
        self.detector = detector
        self.reporter = Reporter(settings)
        self.outbox: list[_Parcel] = []
        self.woke_at = -math.inf


class JudgingMotes:
    """Each mote judges its own readings, broadcasts summaries, and sends reports and digests until acknowledged."""

    def __init__(
        self,
        mesh: Mesh,
        nodes: list[str],
        detectors: list[MoteDetector],
        settings: ReportSettings,
        period: float,
        delay: float,
    ) -> None:
        self.traffic = Traffic()
        self._mesh = mesh
        self._motes = [_Mote(station, detectors[station.number], settings) for station in mesh.stations]
        self._by_name = {node: self._motes[number] for number, node in enumerate(nodes)}
        self._period = period
        self._delay = delay
        self._in_the_air: deque[_Broadcast] = deque()
        self._next_arrival = math.inf
        self._next_round = -math.inf
        self._now = -math.inf
        self._ack_size = len(encode(Ack((_token(0),))))
        self._verdicts: list[Verdict] = []

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> list[Verdict]:
        """The notable verdicts that these readings, in time order, made final."""
        at, count = 0, len(times)
        while at < count:
            now, node = times[at], nodes[at]
            measured = {channels[at]: values[at]}
            at += 1
            while at < count and times[at] == now and nodes[at] == node:
                measured[channels[at]] = values[at]
                at += 1
            self._advance(now)
            mote = self._by_name[node]
            mote.woke_at = now
            self._handle(mote, mote.detector.advance(now))
            self._handle(mote, mote.detector.observe(now, node, measured))
            self._broadcast(mote)
        return self._take_verdicts()

    def finish(self) -> list[Verdict]:
        for mote in self._motes:
            if mote.station.is_alive:
                self._handle(mote, mote.detector.finish())
                mote.reporter.finish()
                self._post(mote)
        return self._take_verdicts()

    def _take_verdicts(self) -> list[Verdict]:
        verdicts, self._verdicts = self._verdicts, []
        return verdicts

    def _advance(self, now: float) -> None:
        self._now = now
        while self._next_arrival <= now:
            broadcast = self._in_the_air.popleft()
            self._next_arrival = self._in_the_air[0].arrival if self._in_the_air else math.inf
            for station in broadcast.hearers:
                for summary in broadcast.summaries:
                    self._motes[station.number].detector.hear(summary)
        if now >= self._next_round:
            self._next_round = now + self._period
            self._mesh.advance(now)
            for mote in self._motes:
                if mote.woke_at < now - 2 * self._period and mote.station.is_alive:
                    self._handle(mote, mote.detector.advance(now))
                    self._broadcast(mote)
                if mote.outbox:
                    self._send_outbox(mote)

    def _broadcast(self, mote: _Mote) -> None:
        summaries = mote.detector.take_summaries()
        if not summaries:
            return
        message = encode_summaries(summaries)
        self.traffic.summaries += len(summaries)
        self.traffic.payload_bytes += len(message)
        hearers = self._mesh.broadcast(mote.station, len(message))
        self._in_the_air.append(_Broadcast(self._now + self._delay, hearers, decode_summaries(message)))
        self._next_arrival = min(self._next_arrival, self._now + self._delay)

    def _handle(self, mote: _Mote, verdicts: list[Verdict]) -> None:
        if verdicts:
            self._verdicts += notable(verdicts)
            mote.reporter.add(verdicts)
            self._post(mote)

    def _post(self, mote: _Mote) -> None:
        reports, digests = mote.reporter.take_reports(), mote.reporter.take_digests()
        if reports or digests:
            size = len(encode(Batch(_token(self.traffic.messages), tuple(reports), tuple(digests))))
            self.traffic.messages += 1
            self.traffic.reports += len(reports)
            self.traffic.payload_bytes += size
            mote.outbox.append(_Parcel(size, [report.time for report in reports]))
            self._send_outbox(mote)

    def _send_outbox(self, mote: _Mote) -> None:
        """In order, stopping at the first that is not acknowledged; the next round tries again."""
        traffic, station = self.traffic, mote.station
        while mote.outbox and self._mesh.send_to_sink(station, mote.outbox[0].size):
            parcel = mote.outbox[0]
            if not parcel.has_arrived:
                parcel.has_arrived = True
                traffic.delivered += 1
                for time in parcel.report_times:
                    traffic.reports_delivered += 1
                    traffic.report_seconds += self._now + station.hops * self._delay - time
            if not self._mesh.send_from_sink(station, self._ack_size):
                return
            del mote.outbox[0]


class ForwardingMotes:
    """Central collection: each reading goes to the sink at once, in the compact form of a summary."""

    def __init__(self, mesh: Mesh, nodes: list[str]) -> None:
        self.traffic = Traffic()
        self._mesh = mesh
        self._stations = {node: mesh.stations[number] for number, node in enumerate(nodes)}

    def forward(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> list[int]:
        """The positions of the readings that never reach the sink."""
        lost: list[int] = []
        at, count = 0, len(times)
        while at < count:
            first, now, node = at, times[at], nodes[at]
            measured: list[Summary] = []
            while at < count and times[at] == now and nodes[at] == node:
                measured.append(Summary(now, node, 0, values[at], 0))
                at += 1
            size = len(encode_summaries(measured))
            self._mesh.advance(now)
            self.traffic.messages += 1
            self.traffic.payload_bytes += size
            if self._mesh.send_to_sink(self._stations[node], size):
                self.traffic.delivered += 1
            else:
                lost.extend(range(first, at))
        return lost


def _token(number: int) -> str:
    return format(number & 0xFFFFFF, "06x")
