"""Batches, acks and directories as bytes: a version byte, then MessagePack in a raw DEFLATE stream."""

import zlib
from typing import TypeVar

import msgspec

from motejury_node.errors import UserError
from motejury_node.wire.messages import Ack, Batch, Directory

VERSION = 1
MAX_MESSAGE_BYTES = 4 << 20

Message = TypeVar("Message", Batch, Ack, Directory)


def encode(message: Batch | Ack | Directory) -> bytes:
    return bytes([VERSION]) + zlib.compress(msgspec.msgpack.encode(message), wbits=-15)


def decode(payload: bytes, shape: type[Message]) -> Message:
    """Raises UserError, naming the cause, unless the whole message is sound."""
    what = f"{shape.__name__.lower()} message"
    if not payload:
        raise UserError(f"{what} is empty")
    if payload[0] != VERSION:
        raise UserError(f"{what} has version {payload[0]}; this program reads version {VERSION}")
    inflater = zlib.decompressobj(wbits=-15)
    try:
        packed = inflater.decompress(payload[1:], MAX_MESSAGE_BYTES + 1)
        if len(packed) <= MAX_MESSAGE_BYTES:
            return msgspec.msgpack.decode(packed, type=shape)
    except (zlib.error, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"{what} is malformed: {error}") from None
    raise UserError(f"{what} unpacks to over the limit of {MAX_MESSAGE_BYTES} bytes")
