"""What the broker keeps for one client: its subscriptions, and the messages that it has yet to take."""

import asyncio
from collections import deque

from motejury_sink.ingest.broker.packets import Message, message_packet

MAX_IN_FLIGHT = 10_000


class Session:
    def __init__(self, key: tuple[str, str], is_lasting: bool) -> None:
        self.key, self.is_lasting = key, is_lasting
        self.filters: set[str] = set()
        self.transport: asyncio.Transport | None = None
        self.is_blocked = False
        self.held_bytes = 0
        # Identifiers of what the client has published at QoS 2 and not yet released, so that a repeat is known.
        self.unreleased: set[int] = set()
        self._waiting: deque[Message] = deque()
        self._in_flight: dict[int, Message] = {}
        self._to_repeat: deque[int] = deque()
        self._last_identifier = 0

    def attach(self, transport: asyncio.Transport) -> None:
        self.transport, self.is_blocked = transport, False
        self._to_repeat = deque(self._in_flight)
        self.send()

    def add(self, message: Message) -> None:
        self._waiting.append(message)
        self.held_bytes += message.size
        self.send()

    def acknowledge(self, identifier: int) -> None:
        if message := self._in_flight.pop(identifier, None):
            self.held_bytes -= message.size
            self.send()

    def send(self) -> None:
        """As much as the socket takes."""
        while self.transport and not self.is_blocked and not self.transport.is_closing():
            if self._to_repeat:
                identifier = self._to_repeat.popleft()
                if identifier in self._in_flight:
                    self.transport.write(message_packet(self._in_flight[identifier], identifier, is_repeat=True))
            elif self._waiting and len(self._in_flight) < MAX_IN_FLIGHT:
                self.transport.write(self._next_packet())
            else:
                return

    def _next_packet(self) -> bytes:
        message = self._waiting.popleft()
        if not message.qos:
            self.held_bytes -= message.size
            return message_packet(message)
        while (identifier := self._last_identifier % 0xFFFF + 1) in self._in_flight:
            self._last_identifier = identifier
        self._last_identifier = identifier
        self._in_flight[identifier] = message
        return message_packet(message, identifier)
