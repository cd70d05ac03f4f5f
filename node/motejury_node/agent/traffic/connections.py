"""The agent's connections: to the sink's broker and, if it is another, to the sensors'."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Literal

from msgspec import json

from motejury_node.mqtt import Broker, Client, MessageHandler, Will, connect, stay_connected
from motejury_node.mqtt_client import NoConnectionError
from motejury_node.wire.messages import Status

_GOODBYE_SECONDS = 2.0
# Retained topics that say how to read a device: ESPHome's discovery, and Zigbee2MQTT's lists.
_DESCRIPTIONS = ("/config", "/bridge/devices", "/bridge/groups")


class Connection:
    """Stays connected and subscribed, and keeps the gateway's status on the broker. `status_topic` may be empty.

    The broker keeps what comes on the `lasting` filters while the agent is away.
    """

    def __init__(
        self,
        broker: Broker,
        identifier: str,
        subscriptions: dict[str, int],
        lasting: list[str],
        status_topic: str,
        describe: Callable[[Literal["online", "stopped"]], Status],
        on_message: MessageHandler,
        on_change: Callable[[], None],
    ) -> None:
        self.broker = broker
        self.client: Client | None = None
        self.has_tried = asyncio.Event()
        self.lost_at = time.monotonic()
        self._identifier, self._status_topic, self._lasting = identifier, status_topic, lasting
        self._subscriptions = subscriptions | dict.fromkeys(lasting, 1)
        self._describe, self._on_message, self._on_change = describe, on_message, on_change
        self._knows_devices = not lasting
        self.is_subscribed = False

    async def run(self) -> None:
        await stay_connected(
            self.broker,
            self._session,
            identifier=self._identifier,
            will=self._will if self._status_topic else None,
            on_message=self._on_message,
            on_lost=self.has_tried.set,
            is_lasting=bool(self._lasting),
            prepare=self._read_descriptions,
        )

    def publish_status(self) -> None:
        if self.client and self._status_topic:
            self.client.send(self._status_topic, json.encode(self._describe("online")), qos=1, retain=True)

    async def say_goodbye(self) -> None:
        if self.client and self._status_topic:
            status = json.encode(self._describe("stopped"))
            with contextlib.suppress(NoConnectionError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self.client.publish(self._status_topic, status, qos=1, retain=True)

    def drop(self) -> None:
        """Leave it to the will to say what has happened."""
        if self.client:
            self.client.drop()

    def _will(self) -> Will:
        # Its time is that of the connection, which lets the sink tell one outage from the next.
        return Will(self._status_topic, json.encode(Status("offline", time.time())))

    async def _read_descriptions(self) -> None:
        """A lasting session hands over its backlog before anything retained, so these are fetched beforehand."""

        def hear(topic: str, payload: bytes, retained: bool) -> None:
            if retained and topic.endswith(_DESCRIPTIONS):
                self._on_message(topic, payload, retained)

        if not self._knows_devices:
            async with connect(self.broker, on_message=hear) as client:
                await client.listen([each for each in self._lasting if each.endswith((*_DESCRIPTIONS, "#"))], qos=0)
                await client.catch_up()
            self._knows_devices = True

    async def _session(self, client: Client) -> None:
        # A backlog may come at once, and its verdicts need a way out.
        self.client = client
        try:
            self._on_change()
            for topic_filter, qos in self._subscriptions.items():
                await client.listen([topic_filter], qos)
            self.is_subscribed = True
            self.publish_status()
            self._on_change()
            self.has_tried.set()
            await client.until_lost()
        finally:
            self.client, self.is_subscribed = None, False
            self.lost_at = time.monotonic()
            self._on_change()
