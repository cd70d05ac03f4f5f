"""aiomqtt's client, made cheaper and tidier. All use of its and paho's inner parts is here."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Iterable
from typing import Any, Self

import aiomqtt

MAX_UNSENT_MESSAGES = 20_000
# The words of aiomqtt's own timeout.
NO_ANSWER = "Operation timed out"
_MESSAGES_A_WRITE = 200
_PUBLISH, _PING, _NO_COMMAND = 0x30, 0xC0, 0

log = logging.getLogger("motejury.mqtt")


class Client(aiomqtt.Client):
    """Adds publishing that does not cost a turn of the event loop for each message."""

    _unsent = 0

    def send(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> bool:
        """Publish without waiting. False if the connection is gone or too far behind."""
        return self._has_room(1) and not self._client.publish(topic, payload, qos, retain).rc

    def send_many(self, messages: list[tuple[bytes, bytes]]) -> bool:
        """Like `send` at QoS 0, for pairs of topic and payload, which go to the socket in one piece.

        paho spends several times as long on publishing a message as the detector does on judging a reading.
        """
        if not self._has_room(len(messages)) or self._disconnected.done():
            return False
        for at in range(0, len(messages), _MESSAGES_A_WRITE):
            packets = b"".join([_publish_packet(*message) for message in messages[at : at + _MESSAGES_A_WRITE]])
            self._client._packet_queue(_NO_COMMAND, packets, 0, 0)
        return True

    def _has_room(self, count: int) -> bool:
        if not self._client.want_write():
            self._unsent = 0
        elif self._unsent >= MAX_UNSENT_MESSAGES:
            return False
        self._unsent += count
        return True

    def ping(self) -> None:
        """Show the broker a sign of life. For another thread, and only while the event loop is blocked."""
        # An answer to paho's own ping cannot be read now, and must not count as missing.
        self._client._ping_t = 0
        self._client._send_simple_command(_PING)
        # `loop_write` would withdraw a request to watch the socket that the loop has yet to see, and leave it spinning.
        self._client._packet_write()

    async def drain(self) -> None:
        """Wait until all that was sent is on the socket, or the connection is gone."""
        while self._client.want_write() and not self._disconnected.done():
            await asyncio.sleep(0.001)

    async def listen(self, filters: Iterable[str], qos: int = 1) -> None:
        for topic_filter in filters:
            (granted,) = await self.subscribe(topic_filter, qos)
            if getattr(granted, "is_failure", False):
                log.warning("the broker refuses a subscription to %s: check its access rules", topic_filter)

    async def until_lost(self) -> None:
        """Raises MqttError when the connection ends. For clients that were given `on_message`."""
        async for _ in self.messages:
            pass

    async def __aenter__(self) -> Self:
        try:
            return await super().__aenter__()
        except BaseException:
            # aiomqtt leaves the socket open, and watched by the loop, when the broker never answers.
            self._client._sock_close()
            self._forget_failure()
            raise

    async def __aexit__(self, *failure: Any) -> None:
        # A failure to say goodbye must not replace the reason for leaving, such as a cancellation.
        with contextlib.suppress(aiomqtt.MqttError, OSError):
            await super().__aexit__(*failure)
        self._client._sock_close()
        self._forget_failure()

    def _forget_failure(self) -> None:
        """Keep asyncio from printing a traceback for a failure that nobody was waiting on."""
        for outcome in (self._connected, self._disconnected):
            if outcome.done() and not outcome.cancelled():
                outcome.exception()

    def _on_disconnect(self, *details: Any, **named: Any) -> None:
        # Otherwise aiomqtt waits out its timeout for an answer from a broker that has hung up.
        if not self._connected.done():
            self._connected.set_exception(aiomqtt.MqttError(NO_ANSWER))
        super()._on_disconnect(*details, **named)

    def _on_socket_open(self, client: Any, userdata: Any, sock: Any) -> None:
        # aiomqtt's own socket_options skip WebSocket connections.
        getattr(sock, "_socket", sock).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super()._on_socket_open(client, userdata, sock)


def _publish_packet(topic: bytes, payload: bytes) -> bytes:
    """MQTT 3.1.1, section 3.3: the type, the length in groups of seven bits, the topic, and the payload."""
    head, length = [_PUBLISH], 2 + len(topic) + len(payload)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes((*head, length, len(topic) >> 8, len(topic) & 255)) + topic + payload
