"""One node that judges its own readings. It owns no clock, radio or file."""

import gc
import math
import struct
from typing import BinaryIO

from motejury_node.detector.kernel import labels, past, tuning
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.floats import LARGEST
from motejury_node.detector.kernel.series import NO_SUMMARY, Bench, Series
from motejury_node.detector.model import shipped_model
from motejury_node.detector.quantities import guess_quantity
from motejury_node.mote import packets, saving
from motejury_node.mote.neighbours import DAY_SECONDS, UNKNOWN, MoteSeries
from motejury_node.mote.packets import MAX_CHANNELS, MAX_NAME_BYTES, Packet, Point, Told


class Verdict:
    """As on a gateway, without the reason. `value` and `estimate` are None where there is none."""

    def __init__(
        self, time: int, channel: str, value: float | None, label: str, kind: str, score: float, estimate: float | None
    ) -> None:
        self.time, self.channel, self.value = time, channel, value
        self.label, self.kind, self.score, self.estimate = label, kind, score, estimate


def _in_32_bits(value: float) -> float:
    """Some ports reckon in 64 bits, where a value would otherwise differ from its own stored form."""
    return float(struct.unpack("f", struct.pack("f", max(-2.0 * LARGEST, min(2.0 * LARGEST, value))))[0])


class Mote:
    """`position` is (x, y) in metres. Only motes of one `group` compare. `saved` is a file that `save` wrote."""

    def __init__(
        self,
        name: str,
        position: Point | None = None,
        group: str = "",
        sensitivity: float = 0.5,
        saved: BinaryIO | None = None,
    ) -> None:
        if not 0 < len(name.encode()) <= MAX_NAME_BYTES or len(group.encode()) > MAX_NAME_BYTES:
            raise ValueError(f"a mote needs a name, and it and the group may have at most {MAX_NAME_BYTES} bytes")
        if not 0 <= sensitivity <= 1:
            raise ValueError(f"sensitivity must be from 0 to 1, not {sensitivity}")
        self.name, self.position, self.group = name, position, group
        self._sensitivity, self._model = sensitivity, shipped_model()
        gc.collect()
        self._bench = Bench(self._model)
        self._series: list[MoteSeries] = []
        self._siblings: list[Series] = []
        self._unsent: dict[int, Told] = {}
        if saved is not None:
            saving.load(saved, self._model.checksum, self._host)

    def observe(self, time: int, values: dict[str, float | None]) -> list[Verdict]:
        """Take the readings of one moment, in whole seconds. Returns the verdicts of three readings ago."""
        if not 0 <= time < 1 << 32:
            raise ValueError(f"the time {time} is not in whole seconds since 1970, or since the start")
        time = int(time)
        verdicts: list[Verdict] = []
        for channel in sorted(values):
            value = values[channel]
            if value is not None and math.isfinite(value):
                self._take(self._host(channel), time, _in_32_bits(value), verdicts)
        for series in self._series:
            is_known = series.state[at.GAPS] > tuning.SETTLING_READINGS
            if is_known and not series.is_silent and time - series.last > past.patience(series.state):
                self._flush(series, verdicts)
                series.is_silent = True
                verdicts.append(Verdict(time, series.name, None, "error", "silent", 1.0, None))
        return verdicts

    def finish(self) -> list[Verdict]:
        """The verdicts that are still waiting, at the end of a recording."""
        verdicts: list[Verdict] = []
        for series in self._series:
            self._flush(series, verdicts)
        return verdicts

    def take_packet(self) -> bytes | None:
        """What the neighbours should hear, if anything: each channel's latest summary since the last call."""
        if not self._unsent:
            return None
        summaries, self._unsent = list(self._unsent.values()), {}
        return packets.encode(Packet(self.name, self.group, self.position, summaries))

    def hear(self, message: bytes) -> None:
        """Take whatever the radio brought. What is foreign, damaged or from another group is passed over."""
        packet = packets.decode(bytes(message))
        if packet is None or packet.node == self.name or packet.group != self.group:
            return
        distance: float = UNKNOWN
        if self.position and packet.position:
            east, north = packet.position[0] - self.position[0], packet.position[1] - self.position[1]
            distance = math.sqrt(east * east + north * north)
        for key, time, state, value in packet.summaries:
            for series in self._series:
                if series.key == key:
                    series.hear(packet.node, distance, time, value, state & 15)

    def accept(self, channel: str | None = None) -> None:
        """Take the present level of one channel, or of all, for the right one."""
        for series in self._series:
            if channel in (None, series.name):
                series.accept_level()

    def save(self, file: BinaryIO) -> None:
        """Write all that has been learned, and the readings that await a verdict."""
        saving.save(file, self._series, self._model.checksum)

    def _host(self, channel: str) -> MoteSeries:
        for series in self._series:
            if series.name == channel:
                return series
        if len(self._series) >= MAX_CHANNELS:
            raise ValueError(f"{channel} is over the limit of {MAX_CHANNELS} channels")
        gc.collect()  # so that what stays is packed at the bottom of the heap
        traits = guess_quantity(channel).traits()
        traits.set_sensitivity(self._sensitivity)
        self._series.append(MoteSeries(channel, traits, self._model, self._siblings))
        return self._series[-1]

    def _take(self, series: MoteSeries, time: int, value: float, verdicts: list[Verdict]) -> None:
        day, second = divmod(time, DAY_SECONDS)
        series.take(float(day), float(second), value)
        series.last, series.is_silent = time, False
        if series.state[at.PENDING] > tuning.LOOK_AHEAD:
            verdicts.append(self._judge(series))
        flags = series.summarise()
        if flags != NO_SUMMARY:
            self._unsent[series.key] = series.key, time, flags, series.state[at.SENT_VALUE]

    def _flush(self, series: MoteSeries, verdicts: list[Verdict]) -> None:
        while series.state[at.PENDING]:
            verdicts.append(self._judge(series))

    def _judge(self, series: MoteSeries) -> Verdict:
        series.review()
        series.judge(self._bench)
        scene = self._bench.scene
        estimate = scene.value if scene.label != labels.ERROR else scene.estimate if series.state[at.JUDGED] else None
        time, label = int(scene.day) * DAY_SECONDS + int(scene.second), labels.LABEL_NAMES[scene.label]
        return Verdict(time, series.name, scene.value, label, labels.KIND_NAMES[scene.kind], scene.score, estimate)
