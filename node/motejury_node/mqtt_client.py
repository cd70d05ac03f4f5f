"""One connection to a broker: paho, driven by the event loop through its public hooks for that."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable, Iterable
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

MAX_UNSENT_MESSAGES = 20_000
ANSWER_SECONDS = 10.0
_LEAVE_SECONDS = 2.0
_UPKEEP_SECONDS = 0.25
_NEVER_SUBSCRIBED = "motejury/v1/none"

MessageHandler = Callable[[str, bytes, bool], None]

log = logging.getLogger("motejury.mqtt")


class NoConnectionError(Exception):
    """The connection could not be made, or has ended."""


class HungUpError(NoConnectionError):
    """The broker has closed the connection, or does not answer its pings."""


class Client:
    """Each message is handled as it is read, which leaves any backlog with the broker, and is then acknowledged."""

    def __init__(self, mqtt: paho.Client, on_message: MessageHandler | None) -> None:
        self._mqtt, self._on_message = mqtt, on_message
        self._loop = asyncio.get_running_loop()
        # A second handle on the socket, under any TLS or WebSocket, which paho cannot close behind the loop's back.
        self._wire: socket.socket | None = None
        self._is_open = False
        self._upkeep: asyncio.TimerHandle | None = None
        # By packet identifier, of which the answer to connecting has none.
        self._awaited: dict[int | None, asyncio.Future[Any]] = {}
        self._ended = asyncio.Event()
        self._unsent = 0

    async def open(self, dial: Callable[[], object]) -> None:
        """`dial` calls paho's `connect`, which blocks."""
        dialling = self._loop.run_in_executor(None, dial)
        try:
            await asyncio.shield(dialling)
        except asyncio.CancelledError:
            dialling.add_done_callback(lambda _: dialling.exception() or self._mqtt.disconnect())
            raise
        except (OSError, paho.WebsocketConnectionError) as error:
            raise NoConnectionError(str(error)) from None
        self._attach()
        outcome: ReasonCode = await self._answer_to(None)
        if outcome.is_failure:
            raise NoConnectionError(str(outcome))

    def send(self, topic: str, payload: bytes, qos: int = 0, retain: bool = False) -> bool:
        """Publish without waiting. False if the connection is gone or too far behind."""
        if not self._mqtt.want_write():
            self._unsent = 0
        if not self._is_open or self._unsent >= MAX_UNSENT_MESSAGES:
            return False
        self._unsent += 1
        return not self._mqtt.publish(topic, payload, qos, retain).rc

    async def publish(self, topic: str, payload: bytes | str, qos: int = 0, retain: bool = False) -> None:
        """Waits for the broker's acknowledgement, or at QoS 0 for the socket."""
        self._mqtt.on_publish = self._answered
        await self._answer_to(self._mqtt.publish(topic, payload, qos, retain).mid)

    async def drain(self) -> None:
        """Wait until all that was sent is on the socket, or the connection is gone."""
        while self._is_open and self._mqtt.want_write():
            await asyncio.sleep(0.001)

    async def listen(self, filters: Iterable[str], qos: int = 1) -> None:
        for topic_filter in filters:
            # The answer may wait behind a long backlog, and a dead connection fails its pings.
            granted = await self._answer_to(self._mqtt.subscribe(topic_filter, qos)[1], seconds=None)
            if any(each.is_failure for each in granted):
                log.warning("the broker refuses a subscription to %s: check its access rules", topic_filter)

    async def catch_up(self) -> None:
        """Wait until all that the broker has sent so far is handled. paho has no ping to call, so this stands in."""
        await self._answer_to(self._mqtt.unsubscribe(_NEVER_SUBSCRIBED)[1], seconds=None)

    async def until_lost(self) -> None:
        await self._ended.wait()
        raise HungUpError

    async def leave(self) -> None:
        """Disconnect in good order, so that the broker discards the will."""
        try:
            if self._wire and self._is_open:
                self._is_open = False
                self._loop.remove_reader(self._wire)
                self._mqtt.disconnect()
                # Closing with data unread would reset the connection, and the broker could miss the last packets.
                with contextlib.suppress(OSError):
                    async with asyncio.timeout(_LEAVE_SECONDS):
                        while await self._loop.sock_recv(self._wire, 1 << 16):
                            pass
        finally:
            self.drop()

    def drop(self) -> None:
        """Close without a word, so that the broker publishes the will."""
        self._is_open = False
        self._ended.set()
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_exception(HungUpError())
        if wire := self._wire:
            self._wire = None
            self._mqtt.on_socket_register_write = self._mqtt.on_socket_unregister_write = None
            self._loop.remove_reader(wire)
            self._loop.remove_writer(wire)
            wire.close()
            if own := self._mqtt.socket():
                own.close()
        if self._upkeep:
            self._upkeep.cancel()

    def _attach(self) -> None:
        mqtt, loop, own = self._mqtt, self._loop, self._mqtt.socket()
        if own is None:
            raise HungUpError
        wire = self._wire = socket.socket(fileno=socket.dup(own.fileno()))
        self._is_open = True
        wire.setblocking(False)
        with contextlib.suppress(OSError):
            wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        mqtt.on_connect = lambda _, __, ___, outcome, ____: self._answered(mqtt, None, None, outcome)
        mqtt.on_subscribe = mqtt.on_unsubscribe = self._answered
        mqtt.on_message = self._hear
        mqtt.on_socket_register_write = lambda *_: loop.add_writer(wire, self._step, mqtt.loop_write)
        mqtt.on_socket_unregister_write = self._stop_writing
        loop.add_reader(wire, self._read)
        if mqtt.want_write():
            loop.add_writer(wire, self._step, mqtt.loop_write)
        self._upkeep = loop.call_later(_UPKEEP_SECONDS, self._keep_alive)

    def _stop_writing(self, *_: object) -> None:
        if self._wire:
            self._loop.remove_writer(self._wire)

    def _step(self, step: Callable[[], MQTTErrorCode]) -> None:
        try:
            has_failed = bool(step())
        except (OSError, ValueError):
            has_failed = True
        # While leaving, the broker has the last word.
        if self._is_open and (has_failed or self._mqtt.socket() is None):
            self.drop()

    def _read(self) -> None:
        self._step(self._mqtt.loop_read)
        # TLS may hold bytes that it has already taken from the socket.
        while self._is_open and getattr(self._mqtt.socket(), "pending", int)():
            self._step(self._mqtt.loop_read)

    def _keep_alive(self) -> None:
        if self._is_open:
            self._upkeep = self._loop.call_later(_UPKEEP_SECONDS, self._keep_alive)
            self._step(self._mqtt.loop_misc)

    def _hear(self, _: paho.Client, __: object, message: paho.MQTTMessage) -> None:
        try:
            if self._on_message:
                self._on_message(message.topic, bytes(message.payload), message.retain)
        except Exception:
            # Left unacknowledged, it would come again on every connection.
            log.exception("a message on %r could not be handled", message.topic[:200])

    def _answered(self, _: paho.Client, __: object, packet: int | None, answer: object, *___: object) -> None:
        if (awaited := self._awaited.get(packet)) and not awaited.done():
            awaited.set_result(answer)

    async def _answer_to(self, packet: int | None, seconds: float | None = ANSWER_SECONDS) -> Any:
        if not self._is_open:
            raise HungUpError
        answer = self._awaited[packet] = self._loop.create_future()
        try:
            async with asyncio.timeout(seconds):
                return await answer
        except TimeoutError:
            raise NoConnectionError from None
        finally:
            self._awaited.pop(packet, None)
            if not self._awaited:
                # Calling it takes paho longer than publishing does.
                self._mqtt.on_publish = None
