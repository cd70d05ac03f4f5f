"""What runs on the motes, reading by reading: either a detector each, or plain forwarding to the sink."""

import math
from collections.abc import Callable
from typing import Final

from motejury_node.detector.records import NORMAL, UNCHECKED, Summary, Verdict
from motejury_node.pipeline.judging import Pipeline
from motejury_node.wire.codec import encode
from motejury_node.wire.messages import Ack, Batch, Digest, Report
from motejury_node.wire.summaries import decode_summaries, encode_summaries
from motejury_simulator.radio.links import Station
from motejury_simulator.radio.routing import Mesh

FAINTEST_SCORE: Final = 0.001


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
    def __init__(self, arrival: float, summaries: list[Summary]) -> None:
        self.arrival = arrival
        self.summaries = summaries


class _Mote:
    def __init__(self, station: Station) -> None:
        self.station = station
        self.pipeline: Pipeline | None = None
        self.inbox: list[_Broadcast] = []
        self.outbox: list[_Parcel] = []
        self.read_all_at = -math.inf


class JudgingMotes:
    """Each mote judges its own readings, broadcasts summaries, and sends reports and digests until acknowledged.

    In a large network the time goes on cache misses. So a mote's detector is touched only when it wakes, and
    is made when it first wakes, which lays the detectors out in memory in the order that they are used.
    """

    def __init__(
        self,
        mesh: Mesh,
        nodes: list[str],
        channels: int,
        make_pipeline: Callable[[Station], Pipeline],
        period: float,
        delay: float,
    ) -> None:
        self.traffic = Traffic()
        self._mesh = mesh
        self._motes = [_Mote(station) for station in mesh.stations]
        self._by_name = {node: self._motes[number] for number, node in enumerate(nodes)}
        self._channels = channels
        self._make_pipeline = make_pipeline
        self._period = period
        self._delay = delay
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
            self._now = now
            if now >= self._next_round:
                self._make_round()
            mote = self._by_name[node]
            if len(measured) == self._channels:
                mote.read_all_at = now
            pipeline = self._wake(mote)
            pipeline.observe(now, node, measured)
            self._pass_on(mote, pipeline)
        return self._take_verdicts()

    def finish(self) -> list[Verdict]:
        for mote in self._by_name.values():
            if mote.station.is_alive:
                pipeline = self._wake(mote)
                pipeline.finish()
                self._pass_on(mote, pipeline)
        return self._take_verdicts()

    def _take_verdicts(self) -> list[Verdict]:
        verdicts, self._verdicts = self._verdicts, []
        return verdicts

    def _make_round(self) -> None:
        """Once a period: deaths, the clocks of motes that have missed readings, and resending."""
        self._next_round = self._now + self._period
        self._mesh.advance(self._now)
        for mote in self._motes:
            if mote.read_all_at < self._now - 2 * self._period and mote.pipeline is not None and mote.station.is_alive:
                pipeline = self._wake(mote)
                pipeline.advance(self._now)
                self._pass_on(mote, pipeline)
            if mote.outbox:
                self._send_outbox(mote)

    def _wake(self, mote: _Mote) -> Pipeline:
        """Its pipeline, whose detector has now heard all that has arrived."""
        pipeline = mote.pipeline
        if pipeline is None:
            pipeline = mote.pipeline = self._make_pipeline(mote.station)
        heard = 0
        for broadcast in mote.inbox:
            if broadcast.arrival > self._now:
                break
            heard += 1
            for summary in broadcast.summaries:
                pipeline.detector.hear(summary)
        if heard:
            del mote.inbox[:heard]
        return pipeline

    def _pass_on(self, mote: _Mote, pipeline: Pipeline) -> None:
        made = pipeline.drain()
        self._verdicts += notable(made.verdicts)
        self._post(mote, made.reports, made.digests)
        summaries = made.summaries
        if summaries:
            message = encode_summaries(summaries)
            self.traffic.summaries += len(summaries)
            self.traffic.payload_bytes += len(message)
            broadcast = _Broadcast(self._now + self._delay, decode_summaries(message))
            for station in self._mesh.broadcast(mote.station, len(message)):
                self._motes[station.number].inbox.append(broadcast)

    def _post(self, mote: _Mote, reports: list[Report], digests: list[Digest]) -> None:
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
