"""A detector's memory as bytes: a gzip stream of records, written and read a series at a time.

A record is a line of JSON, and after it as many little-endian 64-bit floats as its `floats` says: the kernel's
arrays, in the order of `kernel/slots.py`.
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
from motejury_node.detector.network import Network
from motejury_node.errors import UserError

VERSION: Final = 2
_COUNTS: Final = ("readings", "summaries", "summary_bytes", "repeats", "late", "refused")
_FIELDS: Final = ("turn", "since_review", "last", "before_leap", "since_leap", "late_in_a_row", "is_silent", "serial")


def _fingerprint(network: Network) -> int:
    return zlib.crc32(repr(sorted(network.places.items())).encode())


def _write(file: io.BufferedIOBase, line: dict[str, Any], arrays: list[Floats]) -> None:
    floats = array("d")
    for values in arrays:
        floats.frombytes(bytes(memoryview(values)))
    if sys.byteorder == "big":
        floats.byteswap()
    file.write(json.dumps(line | {"floats": len(floats)}, separators=(",", ":")).encode() + b"\n" + floats.tobytes())


def _read(file: io.BufferedIOBase, count: int) -> list[float]:
    floats = array("d", file.read(8 * count))
    if sys.byteorder == "big":
        floats.byteswap()
    return floats.tolist()


def _fill(arrays: list[Floats], floats: list[float]) -> None:
    taken = 0
    for values in arrays:
        for slot in range(len(values)):
            values[slot] = floats[taken + slot]
        taken += len(values)


def save(network: Network, counts: object) -> bytes:
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file:
        head = {"version": VERSION, "counts": {name: getattr(counts, name) for name in _COUNTS}}
        head |= {"next_serial": network.next_serial, "places": _fingerprint(network), "judge": network.model.checksum}
        _write(file, head, [])
        for (key, _), roster in network.rosters.items():
            for beacon in roster.beacons.values():
                _write(file, {"beacon": beacon.node, "key": key}, [beacon.summaries])
        for series in network.all_series():
            line = {name: getattr(series, name) for name in _FIELDS}
            line |= {"series": series.node, "channel": series.channel.name}
            line["neighbours"] = [beacon.node for beacon in series.neighbours]
            line["reviewed"] = None if series.revision < 0 else series.revision == series.roster.revision
            _write(file, line, [series.ring, series.state, series.links, series.memory])
    return packed.getvalue()


def load(snapshot: bytes, network: Network, counts: object) -> None:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(snapshot)) as file:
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
    while text := file.readline():
        line = json.loads(text)
        floats = _read(file, line["floats"])
        if "series" in line:
            series = network.host_again(line["series"], line["channel"])
            _load_series(series, line, floats, same_places)
            if head["judge"] == network.model.checksum:  # another judge would misread this one's memory
                _fill([series.memory], floats[len(floats) - len(series.memory) :])
        elif beacon := network.beacon(line["beacon"], line["key"]):
            _fill([beacon.summaries], floats)


def _load_series(series: HostedSeries, line: dict[str, Any], floats: list[float], same_places: bool) -> None:
    for name in _FIELDS:
        setattr(series, name, line[name])
    series.meet_again(line["neighbours"])
    _fill([series.ring, series.state, series.links], floats)
    if line["reviewed"] is not None:
        # A roster's revision starts again on loading, and is at least 1.
        series.revision = series.roster.revision if line["reviewed"] and same_places else 0
