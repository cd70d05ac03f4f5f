"""A detector's memory as bytes: JSON Lines in a gzip stream, written and read a series at a time.

Fields are stored by name. One that a snapshot lacks keeps its starting value, and one that the code no longer
has is passed over, so adding or dropping a field needs no new version.
"""

import gzip
import io
import json
import zlib
from typing import Any, Final

from motejury_node.detector.link import Link
from motejury_node.detector.network import Network
from motejury_node.errors import UserError

VERSION: Final = 1
# References to shared objects, and what is worked out again on loading.
_NOT_STORED: Final = frozenset(
    {"channel", "beacon", "roster", "siblings", "links", "alarm", "hosted", "before", "after", "newest"}
)


def _dump(thing: Any) -> Any:
    if isinstance(thing, (float, int, str)):
        return thing
    if isinstance(thing, list):
        return [_dump(item) for item in thing]
    return {name: _dump(value) for name, value in thing.__getstate__().items() if name not in _NOT_STORED}


def _fill(thing: Any, stored: dict[str, Any]) -> None:
    for name, present in thing.__getstate__().items():
        if name not in stored:
            continue
        if isinstance(present, (float, int, str)):
            setattr(thing, name, type(present)(stored[name]))
        elif isinstance(present, list):
            for item, stored_item in zip(present, stored[name], strict=True):
                _fill(item, stored_item)
        else:
            _fill(present, stored[name])


def _fingerprint(network: Network) -> int:
    return zlib.crc32(repr(sorted(network.places.items())).encode())


def save(network: Network, counts: object) -> bytes:
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file:

        def write(line: dict[str, Any]) -> None:
            file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")

        places = _fingerprint(network)
        write({"version": VERSION, "counts": _dump(counts), "next_serial": network.next_serial, "places": places})
        for (key, _), roster in network.rosters.items():
            for beacon in roster.beacons.values():
                write({"beacon": _dump(beacon), "key": key})
        for series in network.all_series():
            panel = series.panel
            links = {link.beacon.node: _dump(link) for link in panel.links}
            reviewed = panel.revision == panel.roster.revision
            write({"series": _dump(series), "channel": series.channel.name, "links": links, "reviewed": reviewed})
    return packed.getvalue()


def load(snapshot: bytes, network: Network, counts: object) -> None:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(snapshot)) as file:
            head = json.loads(file.readline())
            if head["version"] > VERSION:
                raise UserError(
                    f"the detector's state has version {head['version']}; this program reads up to {VERSION}"
                )
            _fill(counts, head["counts"])
            same_places = head["places"] == _fingerprint(network)
            for text in file:
                line = json.loads(text)
                if "series" in line:
                    _load_series(line, network, same_places)
                elif beacon := network.beacon(line["beacon"]["node"], line["key"]):
                    _fill(beacon, line["beacon"])
                    beacon.relink()
            network.next_serial = head["next_serial"]
    except UserError:
        raise
    except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
        raise UserError(f"the detector's state is damaged: {error}") from None


def _load_series(line: dict[str, Any], network: Network, same_places: bool) -> None:
    series = network.host(line["series"]["node"], line["channel"])
    if series is None:
        raise UserError(f"the detector's state holds more series than max_series ({network.settings.max_series})")
    _fill(series, line["series"])
    series.state.window.relink()
    panel = series.panel
    for node, stored in line["links"].items():
        if beacon := panel.roster.beacons.get(node):
            panel.links.append(Link(beacon))
            _fill(panel.links[-1], stored)
    if panel.revision >= 0:
        # A roster's revision starts again on loading, and is at least 1.
        panel.revision = panel.roster.revision if line["reviewed"] and same_places else 0
