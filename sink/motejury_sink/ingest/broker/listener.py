"""The broker's connections: logins, keep-alives, and the answer to each packet."""

import asyncio
import hmac
import secrets
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import cast

from motejury_node.mqtt import Broker
from motejury_node.wire.codec import MAX_MESSAGE_BYTES
from motejury_sink.ingest.broker.exchange import Exchange
from motejury_sink.ingest.broker.packets import (
    Fields,
    Hello,
    Message,
    PacketType,
    body_span,
    packet,
    read_hello,
    read_message,
)
from motejury_sink.ingest.broker.sessions import Session
from motejury_sink.jobs import Complaints

MAX_PACKET_BYTES = MAX_MESSAGE_BYTES + (64 << 10)
MAX_CONNECT_BYTES = 128 << 10
CONNECT_SECONDS = 10
_OTHER_VERSION, _BAD_IDENTIFIER, _NOT_AUTHORIZED, _FILTER_REFUSED = 1, 2, 5, 0x80


class _Caller(asyncio.Protocol):
    def __init__(
        self, exchange: Exchange, logins: Mapping[str, str], complaints: Complaints, everyone: "set[_Caller]"
    ) -> None:
        self._exchange, self._logins, self._complaints, self._everyone = exchange, logins, complaints, everyone
        self._loop = asyncio.get_running_loop()
        self._buffer = bytearray()
        self._session: Session | None = None
        self.will: Message | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)
        self._heard_at = self._loop.time()
        self._watch = self._loop.call_later(CONNECT_SECONDS, self.hang_up)

    def connection_lost(self, _: Exception | None) -> None:
        self.hang_up()

    def pause_writing(self) -> None:
        if self._session:
            self._session.is_blocked = True

    def resume_writing(self) -> None:
        if self._session:
            self._session.is_blocked = False
            self._session.send()

    def hang_up(self) -> None:
        self._transport.abort()
        self._watch.cancel()
        self._everyone.discard(self)
        session, will, self._session, self.will = self._session, self.will, None, None
        if session:
            self._exchange.leave(session)
        if will:
            self._exchange.publish(will)

    def data_received(self, data: bytes) -> None:
        # A large packet may take a slow link longer than the keep-alive, so any byte counts.
        self._heard_at = self._loop.time()
        buffer = self._buffer
        buffer += data
        try:
            while self in self._everyone and (span := body_span(buffer)):
                start, end = span
                limit = MAX_PACKET_BYTES if self._session else MAX_CONNECT_BYTES
                if end - start > limit:
                    raise ValueError(f"a packet of {end - start} bytes is over the limit of {limit}")
                if len(buffer) < end:
                    return
                head, fields = buffer[0], Fields(bytes(buffer[start:end]))
                del buffer[:end]
                self._take(PacketType(head >> 4), head & 15, fields)
        except ValueError as error:
            self._complaints.make("packet", f"the broker closed a connection: {error}")
            self.hang_up()

    def _take(self, kind: PacketType, flags: int, fields: Fields) -> None:
        session = self._session
        if session is None and kind == PacketType.CONNECT:
            self._greet(read_hello(fields))
        elif session is None:
            raise ValueError("it does not start with MQTT's CONNECT")
        elif kind == PacketType.PUBLISH:
            self._publish(session, *read_message(flags, fields))
        elif kind == PacketType.PUBACK:
            session.acknowledge(fields.number())
        elif kind == PacketType.PUBREL:
            session.unreleased.discard(identifier := fields.number())
            self._answer(PacketType.PUBCOMP, identifier.to_bytes(2))
        elif kind == PacketType.SUBSCRIBE:
            self._subscribe(session, fields)
        elif kind == PacketType.UNSUBSCRIBE:
            identifier = fields.number()
            while fields:
                self._exchange.unsubscribe(session, fields.text())
            self._answer(PacketType.UNSUBACK, identifier.to_bytes(2))
        elif kind == PacketType.PINGREQ:
            self._answer(PacketType.PINGRESP)
        elif kind == PacketType.DISCONNECT:
            self.will = None
            self.hang_up()
        else:
            raise ValueError(f"it sent {kind.name} out of turn")

    def _answer(self, kind: PacketType, *parts: bytes) -> None:
        if self._transport.get_write_buffer_size() > 2 * MAX_PACKET_BYTES:
            raise ValueError("it does not read its answers")
        if not self._transport.is_closing():
            self._transport.write(packet(kind, *parts))

    def _greet(self, hello: Hello | None) -> None:
        refusal = self._refusal(hello) if hello else _OTHER_VERSION
        if refusal or not hello:
            self._answer(PacketType.CONNACK, bytes((0, refusal)))
            self.hang_up()
            return
        # With the login in the key, nobody can end or read another's session.
        key = hello.username, hello.identifier or secrets.token_hex(16)
        if (former := self._exchange.session_of(key)) and former.transport:
            next(each for each in self._everyone if each._session is former).hang_up()
        self._session, is_resumed = self._exchange.enter(key, hello.is_lasting)
        self.will = hello.will
        self._answer(PacketType.CONNACK, bytes((is_resumed, 0)))
        self._session.attach(self._transport)
        self._watch.cancel()
        if hello.keep_alive:
            self._hang_up_if_quiet(1.5 * hello.keep_alive)

    def _refusal(self, hello: Hello) -> int:
        expected = self._logins.get(hello.username, secrets.token_hex(16))
        if self._logins and not hmac.compare_digest(hello.password, expected.encode()):
            self._complaints.make("login", f"the broker refused the login of {hello.username[:100]!r}")
            return _NOT_AUTHORIZED
        return _BAD_IDENTIFIER if hello.is_lasting and not hello.identifier else 0

    def _hang_up_if_quiet(self, seconds: float) -> None:
        if self._loop.time() >= self._heard_at + seconds:
            self.hang_up()
        else:
            self._watch = self._loop.call_at(self._heard_at + seconds, self._hang_up_if_quiet, seconds)

    def _publish(self, session: Session, message: Message, identifier: int) -> None:
        if message.qos < 2 or identifier not in session.unreleased:
            self._exchange.publish(message)
        if message.qos == 2:
            session.unreleased.add(identifier)
        if message.qos:
            self._answer(PacketType.PUBACK if message.qos == 1 else PacketType.PUBREC, identifier.to_bytes(2))

    def _subscribe(self, session: Session, fields: Fields) -> None:
        identifier, codes, granted = fields.number(), bytearray(), {}
        while fields:
            topic_filter, qos = fields.text(), min(fields.number(1), 1)
            if self._exchange.subscribe(session, topic_filter, qos):
                granted[topic_filter] = qos
            codes.append(granted.get(topic_filter, _FILTER_REFUSED))
        self._answer(PacketType.SUBACK, identifier.to_bytes(2), bytes(codes))
        for topic_filter, qos in granted.items():
            self._exchange.send_retained(session, topic_filter, qos)


@asynccontextmanager
async def embedded_broker(listener: socket.socket, passwords: Mapping[str, str]) -> AsyncIterator[Broker]:
    """Serves on a bound socket, and yields the sink's own way in. With no passwords, anyone may connect."""
    own = f"sink-{secrets.token_hex(8)}", secrets.token_hex(16)
    logins = {**passwords, own[0]: own[1]} if passwords else {}
    complaints = Complaints()
    exchange = Exchange(complaints)
    everyone: set[_Caller] = set()
    server = await asyncio.get_running_loop().create_server(
        lambda: _Caller(exchange, logins, complaints, everyone), sock=listener, backlog=1024
    )
    host, port = listener.getsockname()[:2]
    try:
        yield Broker("mqtt", {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, "", *own)
    finally:
        server.close()
        for caller in list(everyone):
            caller.will = None
            caller.hang_up()
        # A transport closes its socket on the loop's next turn.
        await asyncio.sleep(0)
