"""Summaries as bytes: a version byte, then each summary as its node's name and 11 bytes."""

import math
import struct
from typing import Final

from motejury_node.detector.records import Summary
from motejury_node.errors import UserError

VERSION: Final = 1
MAX_SUMMARIES_BYTES: Final = 1 << 20
_BODY: Final = struct.Struct(">HIBf")
_BODY_BYTES: Final = 11
_TICKS_PER_SECOND: Final = 16
_LAST_TICK: Final = (1 << 36) - 1
_LARGEST_FLOAT32: Final = 3.4e38


def encode_summaries(summaries: list[Summary]) -> bytes:
    parts = [bytes([VERSION])]
    for summary in summaries:
        name = summary.node.encode()
        ticks = min(max(int(summary.time * _TICKS_PER_SECOND), 0), _LAST_TICK)
        value = min(max(summary.value, -_LARGEST_FLOAT32), _LARGEST_FLOAT32)
        parts.append(bytes([len(name)]) + name)
        parts.append(_BODY.pack(summary.channel_key, ticks >> 4, (ticks & 15) << 4 | summary.state, value))
    return b"".join(parts)


def decode_summaries(message: bytes) -> list[Summary]:
    """Raises UserError, naming the cause, unless the whole message is sound."""
    if len(message) > MAX_SUMMARIES_BYTES:
        raise UserError(f"summary message of {len(message)} bytes is over the limit of {MAX_SUMMARIES_BYTES}")
    if not message:
        raise UserError("summary message is empty")
    if message[0] != VERSION:
        raise UserError(f"summary message has version {message[0]}; this program reads version {VERSION}")
    summaries: list[Summary] = []
    at = 1
    while at < len(message):
        body = at + 1 + message[at]
        if body + _BODY_BYTES > len(message):
            raise UserError(f"summary message is cut short after {len(summaries)} values")
        try:
            node = message[at + 1 : body].decode()
        except UnicodeDecodeError:
            raise UserError(f"summary message has a node name that is not UTF-8, at byte {at + 1}") from None
        channel_key, seconds, packed, value = _BODY.unpack_from(message, body)
        if not node or not math.isfinite(value):
            raise UserError(f"summary message has an empty node name or a value that is not finite, at byte {at}")
        summaries.append(Summary(seconds + (packed >> 4) / _TICKS_PER_SECOND, node, channel_key, value, packed & 15))
        at = body + _BODY_BYTES
    return summaries
