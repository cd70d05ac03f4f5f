"""A mote's memory in a file, for deep sleep and restarts. It goes piece by piece, as there is no room for a copy.

Each series is lines of JSON and then its arrays as 32-bit floats. The CRC-32 of all that ends the file.
"""

import binascii
import json
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, Final

from motejury_node.detector.kernel.arrays import Floats
from motejury_node.mote.neighbours import MoteSeries

VERSION: Final = 1


def _arrays(series: MoteSeries) -> list[Floats]:
    return [series.ring, series.state, series.links, series.distances] + [each.summaries for each in series.beacons]


def _line(*fields: object) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _pieces(all_series: list[MoteSeries], judge: int) -> Iterator[bytes]:
    yield _line(VERSION, judge, len(all_series))
    for each in all_series:
        yield _line(each.name, each.last, each.is_silent, each.since_review, len(each.neighbours), len(each.memory))
        for slot, beacon in enumerate(each.beacons):
            yield _line(beacon.node, each.leads[slot], each.odd_leads[slot])
        for values in _arrays(each) + [each.memory]:  # noqa: RUF005
            for value in values:
                yield struct.pack("<f", value)


def save(file: BinaryIO, all_series: list[MoteSeries], judge: int) -> None:
    checksum = 0
    for piece in _pieces(all_series, judge):
        file.write(piece)
        checksum = binascii.crc32(piece, checksum)
    file.write(struct.pack(">I", checksum))


def _is_whole(file: BinaryIO) -> bool:
    checksum, tail = 0, file.read(4)
    while piece := file.read(64):
        piece = tail + piece
        checksum, tail = binascii.crc32(piece[:-4], checksum), piece[-4:]
    file.seek(0)
    return checksum != 0 and tail == struct.pack(">I", checksum)


def load(file: BinaryIO, judge: int, host: Callable[[str], MoteSeries]) -> None:
    if not _is_whole(file):
        raise ValueError("the saved state is damaged")
    version, its_judge, count = json.loads(file.readline())
    if version > VERSION:
        raise ValueError(f"the saved state has version {version}; this program reads up to {VERSION}")
    for _ in range(count):
        name, last, is_silent, since_review, chosen, memory_size = json.loads(file.readline())
        series = host(name)
        series.last, series.is_silent, series.since_review = last, is_silent, since_review
        for slot, beacon in enumerate(series.beacons):
            beacon.node, series.leads[slot], series.odd_leads[slot] = json.loads(file.readline())
        series.neighbours = series.beacons[:chosen]
        for values in _arrays(series):
            _fill(values, file)
        if its_judge == judge:
            _fill(series.memory, file)
        else:  # another judge would misread its memory
            file.read(4 * memory_size)


def _fill(values: Floats, file: BinaryIO) -> None:
    for slot in range(len(values)):
        values[slot] = struct.unpack("<f", file.read(4))[0]
