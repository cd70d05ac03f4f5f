"""Playing a scenario to an MQTT broker."""

import asyncio
import copy
import itertools
import math
import time
from collections.abc import Iterator

import numpy as np

from motejury_node.errors import UserError
from motejury_node.mqtt import Broker, Client, stay_connected
from motejury_simulator.scenarios.building import build_background, plant_trouble
from motejury_simulator.scenarios.schema import Scenario
from motejury_simulator.traffic.payloads import FORMATS, UNSTAMPED_FORMATS, Encoder, Message, Uplink
from motejury_simulator.worlds import Recording

_TICK_SECONDS = 0.05
_MOST_UPLINKS_AT_ONCE = 1000
_CLOSEST_STAMPS = 0.001


async def play(
    scenario: Scenario,
    broker_url: str,
    *,
    speed: float = 1.0,
    payload_format: str = "plain",
    history: int = 0,
    forever: bool = False,
    gateways: int = 1,
    keep_times: bool = False,
) -> int:
    """Publish the scenario at `speed` times real time, and return the number of messages.

    Readings are stamped with the time at which they are due, unless `keep_times` is set or `speed` is infinite.
    The first `history` steps are due before the start, so they go out at once. With several `gateways`, the
    nodes are split from west to east between agents named gw1, gw2 and so on.
    """
    keep_times = keep_times or math.isinf(speed)
    _check_options(speed, payload_format, history, gateways, keep_times)
    broker = Broker.from_url(broker_url)
    background = build_background(scenario)
    if not keep_times and payload_format not in UNSTAMPED_FORMATS and background.period / speed < _CLOSEST_STAMPS:
        raise UserError("at this speed readings would be stamped closer than a millisecond apart: add --keep-times")
    encoder = Encoder(payload_format, _split_between_gateways(background, gateways))
    live_from = float(background.times.min()) + history * background.period
    batches = _batches(_laps(scenario, background, forever), background.period, live_from, _TICK_SECONDS * speed)
    unconfirmed: list[Message] = []
    began = 0.0
    sent = 0

    def due(scenario_time: float) -> float:
        return began + (scenario_time - live_from) / speed

    async def publish_unconfirmed(client: Client) -> None:
        nonlocal sent
        async with asyncio.TaskGroup() as publishing:
            for topic, payload in unconfirmed:
                publishing.create_task(client.publish(topic, payload, qos=1))
        sent += len(unconfirmed)
        unconfirmed.clear()

    async def session(client: Client) -> None:
        nonlocal began
        began = began or time.time()
        await publish_unconfirmed(client)
        for uplinks in batches:
            wait = due(uplinks[-1].time) - time.time()
            if not keep_times:
                uplinks = [uplink._replace(time=round(due(uplink.time), 3)) for uplink in uplinks]
            unconfirmed.extend(encoder.messages(uplinks))
            await asyncio.sleep(wait)
            await publish_unconfirmed(client)

    await stay_connected(broker, session)
    return sent


def _check_options(speed: float, payload_format: str, history: int, gateways: int, keep_times: bool) -> None:
    if not speed > 0 or history < 0 or gateways < 1:
        raise UserError("the speed and the number of gateways must be above 0, and the history not below")
    if payload_format not in FORMATS:
        raise UserError(f"there is no format {payload_format!r}; choose from {', '.join(FORMATS)}")
    if gateways > 1 and payload_format != "plain":
        raise UserError(
            f"{payload_format} topics name no gateway, so only the plain format can be split between several"
        )
    if payload_format in UNSTAMPED_FORMATS and (history or keep_times):
        raise UserError(f"{payload_format} messages carry no time: use a finite speed, with no history or kept times")


def _split_between_gateways(recording: Recording, gateways: int) -> dict[str, str]:
    def easting(node: str) -> float:
        place = recording.places.get(node)
        return (place.x or place.lon or 0.0) if place else 0.0

    nodes = sorted(recording.nodes, key=easting) if gateways > 1 else []
    return {node: f"gw{1 + at * gateways // len(nodes)}" for at, node in enumerate(nodes)}


def _laps(scenario: Scenario, background: Recording, forever: bool) -> Iterator[Recording]:
    """Every other lap runs the world backwards, so that no value jumps where two laps meet."""
    span = float(np.ptp(background.times, axis=0).max()) + background.period
    for lap in itertools.count() if forever else [0]:
        recording = copy.deepcopy(background) if forever else background
        recording.times += lap * span
        if lap % 2:
            for grid in (recording.values, recording.clean, recording.truth, recording.kind):
                grid[:] = grid[:, ::-1]
        plant_trouble(recording, scenario, lap)
        yield recording


def _batches(laps: Iterator[Recording], period: float, live_from: float, tick: float) -> Iterator[list[Uplink]]:
    """Readings in time order, in batches of one tick. History goes a period at a time, which keeps gateways in step."""
    batch: list[Uplink] = []
    for recording in laps:
        for chunk in recording.chunks():
            for at, node, channel, value in zip(*chunk, strict=True):
                if not batch or (at, node) != batch[-1][:2]:
                    seconds = period if at < live_from else min(tick, period)
                    if batch and (at - batch[0].time >= seconds or len(batch) == _MOST_UPLINKS_AT_ONCE):
                        yield batch
                        batch = []
                    batch.append(Uplink(at, node, {}))
                batch[-1].values[channel] = value
    if batch:
        yield batch
