"""The agent's connections: to the sink's broker and, if it is another, to the sensors'."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal

import aiomqtt
from msgspec import json

from motejury_node.mqtt import Broker, Client, MessageHandler, stay_connected
from motejury_node.wire.messages import Status

_GOODBYE_SECONDS = 2.0
_PING_SECONDS = 5.0


class Link:
    """Stays connected and subscribed, and keeps the gateway's status on the broker. `status_topic` may be empty."""

    def __init__(
        self,
        broker: Broker,
        identifier: str,
        subscriptions: dict[str, int],
        status_topic: str,
        describe: Callable[[Literal["online", "stopped"]], Status],
        on_message: MessageHandler,
        on_change: Callable[[], None],
    ) -> None:
        self.broker = broker
        self.client: Client | None = None
        self.has_tried = asyncio.Event()
        self.lost_at = time.monotonic()
        self._identifier, self._subscriptions, self._status_topic = identifier, subscriptions, status_topic
        self._describe, self._on_message, self._on_change = describe, on_message, on_change

    async def run(self) -> None:
        await stay_connected(
            self.broker,
            self._session,
            identifier=self._identifier,
            will=self._will if self._status_topic else None,
            on_message=self._on_message,
            on_lost=self.has_tried.set,
        )

    def publish_status(self) -> None:
        if self.client and self._status_topic:
            self.client.send(self._status_topic, json.encode(self._describe("online")), qos=1, retain=True)

    async def say_goodbye(self) -> None:
        if self.client and self._status_topic:
            status = json.encode(self._describe("stopped"))
            with contextlib.suppress(aiomqtt.MqttError):
                await self.client.publish(self._status_topic, status, qos=1, retain=True, timeout=_GOODBYE_SECONDS)

    def _will(self) -> aiomqtt.Will:
        # Its time is that of the connection, which lets the sink tell one outage from the next.
        return aiomqtt.Will(self._status_topic, json.encode(Status("offline", time.time())), qos=1, retain=True)

    async def _session(self, client: Client) -> None:
        for topic_filter, qos in self._subscriptions.items():
            await client.listen([topic_filter], qos)
        self.client = client
        try:
            self.publish_status()
            self._on_change()
            self.has_tried.set()
            await client.until_lost()
        finally:
            self.client = None
            self.lost_at = time.monotonic()
            self._on_change()


@contextlib.contextmanager
def kept_alive(links: list[Link]) -> Iterator[None]:
    """Around work that blocks the event loop. A broker drops a quiet client, and the readings that wait for it."""
    is_over = threading.Event()

    def ping() -> None:
        while not is_over.wait(_PING_SECONDS):
            for link in links:
                if link.client:
                    link.client.ping()

    pinger = threading.Thread(target=ping)
    pinger.start()
    try:
        yield
    finally:
        is_over.set()
        pinger.join()
