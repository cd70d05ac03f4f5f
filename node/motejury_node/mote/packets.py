"""What a mote broadcasts. docs/mote.md has the format."""

import binascii
import struct
from typing import Final

from motejury_node.detector.kernel.floats import LARGEST

MARK: Final = b"MJ\x01"  # and the version
MAX_NAME_BYTES: Final = 40  # of a node or a group
MAX_CHANNELS: Final = 12  # with the longest names, their summaries still fit ESP-NOW's 250 bytes
_SUMMARY: Final = ">HIBf"
_SUMMARY_BYTES: Final = 11

Point = tuple[float, float]
Told = tuple[int, int, int, float]  # a channel's key, the time, the state bits and the value


class Packet:
    def __init__(self, node: str, group: str, position: Point | None, summaries: list[Told]) -> None:
        self.node, self.group, self.position, self.summaries = node, group, position, summaries


def _sealed(body: bytes) -> bytes:
    return body + struct.pack(">I", binascii.crc32(body))


def encode(packet: Packet) -> bytes:
    parts = [MARK]
    for field in (
        packet.node.encode(),
        packet.group.encode(),
        struct.pack(">ff", *packet.position) if packet.position else b"",
    ):
        parts.append(bytes([len(field)]) + field)
    for summary in packet.summaries:
        parts.append(struct.pack(_SUMMARY, *summary))
    return _sealed(b"".join(parts))


def decode(message: bytes) -> Packet | None:
    """None for anything but a whole packet of this version. The air is full of others' traffic."""
    if not message.startswith(MARK) or _sealed(message[:-4]) != message:
        return None
    fields, at, end = [], len(MARK), len(message) - 4
    for _ in range(3):
        if at >= end or message[at] > MAX_NAME_BYTES:
            return None
        fields.append(message[at + 1 : at + 1 + message[at]])
        at += 1 + message[at]
    node, group, place = fields
    if not node or len(place) not in (0, 8) or at > end or (end - at) % _SUMMARY_BYTES:
        return None
    summaries = [struct.unpack_from(_SUMMARY, message, first) for first in range(at, end, _SUMMARY_BYTES)]
    position = struct.unpack(">ff", place) if place else None
    if not all(abs(number) <= LARGEST for number in [summary[3] for summary in summaries] + list(position or ())):
        return None
    try:
        return Packet(node.decode(), group.decode(), position, summaries)
    except UnicodeError:
        return None
