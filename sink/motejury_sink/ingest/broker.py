"""The embedded MQTT broker: amqtt, behind a listener that checks passwords and sizes.

amqtt ends the session of a client with the same id before it checks a password, and has no size limit.
"""

import asyncio
import hmac
import logging
import secrets
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

from amqtt.adapters import BufferReader, ReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker as Amqtt
from amqtt.errors import AMQTTError, MQTTError, NoDataError
from amqtt.mqtt.connack import NOT_AUTHORIZED, ConnackPacket
from amqtt.mqtt.connect import ConnectPacket

from motejury_node.mqtt import Broker
from motejury_node.wire.codec import MAX_MESSAGE_BYTES
from motejury_sink.jobs import Complaints

MAX_PACKET_BYTES = MAX_MESSAGE_BYTES + (64 << 10)
MAX_CONNECT_BYTES = 128 << 10
CONNECT_SECONDS = 10
_CONFIG = {
    "listeners": {"default": {"type": "external"}},
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}


class _Packets(ReaderAdapter):  # type: ignore[misc]
    """Reads a whole packet at a time, and ends the connection at one that is too large."""

    def __init__(self, stream: asyncio.StreamReader, complaints: Complaints) -> None:
        self._stream = stream
        self._complaints = complaints
        self._packet = b""
        self._position = 0

    async def load(self, limit: int) -> bytes:
        header = await self._stream.readexactly(2)
        while header[-1] & 0x80 and len(header) < 5:
            header += await self._stream.readexactly(1)
        length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(header[1:]))
        if length > limit:
            self._complaints.make("size", f"the broker refused a packet of {length} bytes, over its limit of {limit}")
            raise ConnectionResetError
        self._packet, self._position = header + await self._stream.readexactly(length), 0
        return self._packet

    async def read(self, n: int = -1) -> bytes:
        if n and self._position >= len(self._packet):
            await self.load(MAX_PACKET_BYTES)
        first = self._position
        self._position = len(self._packet) if n < 0 else first + n
        return self._packet[first : self._position]

    def feed_eof(self) -> None:
        self._stream.feed_eof()


@asynccontextmanager
async def embedded_broker(listener: socket.socket, passwords: Mapping[str, str]) -> AsyncIterator[Broker]:
    """Serves on a bound socket, and yields the sink's own way in. With no passwords, anyone may connect."""
    own = f"sink-{secrets.token_hex(8)}", secrets.token_hex(16)
    logins = {**passwords, own[0]: own[1]}
    complaints = Complaints()
    connections: dict[asyncio.Task[None] | None, asyncio.StreamWriter] = {}
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    broker = Amqtt(_CONFIG)

    async def serve(stream: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections[asyncio.current_task()] = writer
        packets = _Packets(stream, complaints)
        try:
            with suppress(OSError, EOFError, ValueError, AMQTTError, MQTTError, NoDataError):
                writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                async with asyncio.timeout(CONNECT_SECONDS):
                    hello = await ConnectPacket.from_stream(BufferReader(await packets.load(MAX_CONNECT_BYTES)))
                expected = logins.get(hello.username, secrets.token_hex(16))
                if not passwords or hmac.compare_digest((hello.password or "").encode(), expected.encode()):
                    await broker.external_connected(packets, StreamWriterAdapter(writer), "default")
                else:
                    complaints.make("login", f"the broker refused the login of {(hello.username or '')[:100]!r}")
                    writer.write(ConnackPacket.build(0, NOT_AUTHORIZED).to_bytes())
        finally:
            writer.close()
            del connections[asyncio.current_task()]

    await broker.start()
    server = await asyncio.start_server(serve, sock=listener)
    host, port = listener.getsockname()[:2]
    try:
        yield Broker("mqtt", {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, "", *own)
    finally:
        server.close()
        for writer in connections.values():
            writer.transport.abort()
        if tasks := [task for task in connections if task]:
            await asyncio.wait(tasks, timeout=2)
        await broker.shutdown()
