"""Tells the gateway the time, and whether it can hear its sensors."""

import asyncio
import contextlib
import time

from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.traffic.connections import Connection
from motejury_node.mqtt_client import NoConnectionError

TICK_SECONDS = 0.25
# After a slow disk or a stalled link, readings are waiting to be read, and their sensors are not silent.
_STALL_SECONDS = 2.0
_SENSOR_BROKER, _SENSOR_BROKER_PATIENCE = "sensor-broker", 30.0


class Watch:
    """`sensors` is None where no reading comes by MQTT. `is_apart` if their broker is not the sink's."""

    def __init__(self, gateway: Gateway, sensors: Connection | None, is_apart: bool) -> None:
        self._gateway, self._sensors, self._is_apart = gateway, sensors, is_apart
        gateway.bridges.may_blame = sensors is None

    async def keep_time(self) -> None:
        now, sensors, bridges = time.monotonic(), self._sensors, self._gateway.bridges
        while True:
            await asyncio.sleep(TICK_SECONDS)
            before, now, wall = now, time.monotonic(), time.time()
            if sensors and self._is_apart and sensors.is_subscribed:
                bridges.says(_SENSOR_BROKER, True, wall)
            elif sensors and self._is_apart and now - sensors.lost_at > _SENSOR_BROKER_PATIENCE:
                bridges.is_down(_SENSOR_BROKER, wall, f"the sensors' broker at {sensors.broker} cannot be reached")
            can_hear = sensors is None or sensors.is_subscribed
            self._gateway.tick(wall, is_listening=can_hear and now - before <= _STALL_SECONDS)

    async def confirm_silences(self) -> None:
        """A cut link looks connected for up to two keep-alives, so nobody is blamed until the broker has answered."""
        sensors, bridges, was_slow = self._sensors, self._gateway.bridges, False
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if not (sensors and sensors.client and sensors.is_subscribed and bridges.has_suspects):
                continue
            with contextlib.suppress(NoConnectionError):
                asked_at = time.monotonic()
                await sensors.client.catch_up()
                is_slow = time.monotonic() - asked_at > _STALL_SECONDS
                bridges.may_blame = True
                # A link that is always slow must not excuse a dead sensor for ever.
                self._gateway.tick(time.time(), is_listening=was_slow or not is_slow)
                bridges.may_blame = bridges.has_suspects = False
                was_slow = is_slow
