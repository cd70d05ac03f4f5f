"""MQTT 3.1.1's packets as bytes (OASIS standard, sections 2 and 3). A malformed one raises ValueError."""

import re
from enum import IntEnum

from msgspec import Struct

_TOPIC = re.compile(r"[^+#\0]+")
_PROTOCOLS = (("MQTT", 4), ("MQIsdp", 3))


class PacketType(IntEnum):
    CONNECT = 1
    CONNACK = 2
    PUBLISH = 3
    PUBACK = 4
    PUBREC = 5
    PUBREL = 6
    PUBCOMP = 7
    SUBSCRIBE = 8
    SUBACK = 9
    UNSUBSCRIBE = 10
    UNSUBACK = 11
    PINGREQ = 12
    PINGRESP = 13
    DISCONNECT = 14


class Message(Struct, frozen=True, gc=False):
    topic: str
    payload: bytes
    qos: int
    retain: bool

    @property
    def size(self) -> int:
        """What it costs in memory, roughly."""
        return len(self.topic) + len(self.payload) + 200


class Hello(Struct):
    identifier: str
    is_lasting: bool
    keep_alive: int
    will: Message | None
    username: str
    password: bytes


class Fields:
    """Reads a packet's body from front to back."""

    def __init__(self, body: bytes) -> None:
        self._body, self._at = body, 0

    def __bool__(self) -> bool:
        return self._at < len(self._body)

    def number(self, size: int = 2) -> int:
        return int.from_bytes(self._take(size))

    def binary(self) -> bytes:
        return self._take(self.number())

    def text(self) -> str:
        return self.binary().decode()

    def topic(self) -> str:
        if not _TOPIC.fullmatch(name := self.text()):
            raise ValueError("a topic is empty or holds a wildcard")
        return name

    def rest(self) -> bytes:
        return self._take(len(self._body) - self._at)

    def _take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._body):
            raise ValueError("a packet is cut short")
        return self._body[self._at - size : self._at]


def body_span(buffer: bytearray) -> tuple[int, int] | None:
    """Where the first packet's body starts and ends. None until its length has come."""
    length = 0
    for place, byte in enumerate(buffer[1:5]):
        length |= (byte & 127) << 7 * place
        if byte < 128:
            return place + 2, place + 2 + length
    if len(buffer) >= 5:
        raise ValueError("a packet's length is malformed")
    return None


def read_hello(fields: Fields) -> Hello | None:
    """None for another version of MQTT."""
    if (fields.text(), fields.number(1)) not in _PROTOCOLS:
        return None
    flags, keep_alive, identifier = fields.number(1), fields.number(), fields.text()
    will = Message(fields.topic(), fields.binary(), flags >> 3 & 3, bool(flags & 32)) if flags & 4 else None
    username = fields.text() if flags & 128 else ""
    return Hello(identifier, not flags & 2, keep_alive, will, username, fields.binary() if flags & 64 else b"")


def read_message(flags: int, fields: Fields) -> tuple[Message, int]:
    """With its packet identifier."""
    topic, qos = fields.topic(), flags >> 1 & 3
    if qos == 3:
        raise ValueError("there is no QoS 3")
    identifier = fields.number() if qos else 0
    return Message(topic, fields.rest(), qos, bool(flags & 1)), identifier


def packet(kind: PacketType, *parts: bytes, flags: int = 0) -> bytes:
    head, length = [kind << 4 | flags], sum(map(len, parts))
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return b"".join((bytes((*head, length)), *parts))


def message_packet(message: Message, identifier: int = 0, is_repeat: bool = False) -> bytes:
    topic = message.topic.encode()
    parts = len(topic).to_bytes(2), topic, identifier.to_bytes(2) if message.qos else b"", message.payload
    return packet(PacketType.PUBLISH, *parts, flags=is_repeat << 3 | message.qos << 1 | message.retain)
