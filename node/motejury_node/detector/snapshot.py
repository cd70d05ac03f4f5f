"""A detector's memory as bytes, which may be packed with gzip.

One line of JSON lists the beacons and the series. Their arrays follow in that order, as little-endian 64-bit floats
laid out as in `kernel/slots.py`, so that a snapshot is little more than a copy.
"""

import gzip
import io
import json
import sys
import zlib
from array import array
from typing import Any, Final

from motejury_node.detector import first_snapshots
from motejury_node.detector.hosted import HostedSeries
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.network import Network
from motejury_node.errors import UserError

VERSION: Final = 2
_COUNTS: Final = ("readings", "summaries", "summary_bytes", "repeats", "late", "refused")
_GZIP: Final = b"\x1f\x8b"


def _fingerprint(network: Network) -> int:
    return zlib.crc32(repr(sorted(network.places.items())).encode())


def _read(file: io.BufferedIOBase, count: int) -> list[float]:
    floats = array("d", file.read(8 * count))
    if sys.byteorder == "big":
        floats.byteswap()
    return floats.tolist()


def _fill(values: Floats, floats: list[float]) -> None:
    for slot in range(len(values)):
        values[slot] = floats[slot]


def _describe(series: HostedSeries) -> list[object]:
    return [
        series.node,
        series.channel.name,
        [beacon.node for beacon in series.neighbours],
        None if series.revision < 0 else series.revision == series.roster.revision,
        series.turn,
        series.since_review,
        series.last,
        series.before_leap,
        series.since_leap,
        series.late_in_a_row,
        series.is_silent,
        series.serial,
    ]


def save(network: Network, counts: object, packed: bool) -> bytes:
    beacons: list[tuple[str, int]] = []
    arrays: list[memoryview] = []
    for (key, _), roster in network.rosters.items():
        for beacon in roster.beacons.values():
            beacons.append((beacon.node, key))
            arrays.append(memoryview(beacon.summaries))
    hosted = network.all_series()
    for series in hosted:
        arrays += [memoryview(series.ring), memoryview(series.state), memoryview(series.links)]
        arrays.append(memoryview(series.memory))
    if sys.byteorder == "big":
        floats = array("d", b"".join(arrays))
        floats.byteswap()
        arrays = [memoryview(floats.tobytes())]
    head = {
        "version": VERSION,
        "counts": {name: getattr(counts, name) for name in _COUNTS},
        "next_serial": network.next_serial,
        "places": _fingerprint(network),
        "judge": network.model.checksum,
        "memory_size": network.model.memory_size,
        "beacons": beacons,
        "series": [_describe(series) for series in hosted],
    }
    line = json.dumps(head, separators=(",", ":"), check_circular=False).encode() + b"\n"
    plain = b"".join([memoryview(line), *arrays])
    return gzip.compress(plain, compresslevel=1, mtime=0) if packed else plain


def _opened(snapshot: bytes) -> io.BufferedIOBase:
    return gzip.GzipFile(fileobj=io.BytesIO(snapshot)) if snapshot.startswith(_GZIP) else io.BytesIO(snapshot)


def load(snapshot: bytes, network: Network, counts: object) -> None:
    try:
        with _opened(snapshot) as file:
            head = json.loads(file.readline())
            if head["version"] > VERSION:
                raise UserError(
                    f"the detector's state has version {head['version']}; this program reads up to {VERSION}"
                )
            for name in _COUNTS:
                setattr(counts, name, head["counts"][name])
            if head["version"] == 1:
                first_snapshots.load(file, network)
            else:
                _load(file, network, head)
            network.next_serial = head["next_serial"]
    except UserError:
        raise
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise UserError(f"the detector's state is damaged: {error}") from None


def _load(file: io.BufferedIOBase, network: Network, head: dict[str, Any]) -> None:
    same_places = head["places"] == _fingerprint(network)
    size = len(Beacon("").summaries)
    for node, key in head["beacons"]:
        floats = _read(file, size)
        if beacon := network.beacon(node, key):
            _fill(beacon.summaries, floats)
    for node, channel, neighbours, is_reviewed, *fields in head["series"]:
        series = network.host_again(node, channel)
        series.turn, series.since_review, series.last, series.before_leap = fields[:4]
        series.since_leap, series.late_in_a_row, series.is_silent, series.serial = fields[4:]
        series.meet_again(neighbours)
        _fill(series.ring, _read(file, len(series.ring)))
        _fill(series.state, _read(file, len(series.state)))
        _fill(series.links, _read(file, len(series.links)))
        memory = _read(file, head["memory_size"])
        if head["judge"] == network.model.checksum:  # another judge would misread this one's memory
            _fill(series.memory, memory)
        if is_reviewed is not None:
            # A roster's revision starts again on loading, and is at least 1.
            series.revision = series.roster.revision if is_reviewed and same_places else 0
    # Only reading to its end makes gzip check its sum.
    if file.read(1):
        raise ValueError("it goes on after the last series")
