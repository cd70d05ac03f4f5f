import asyncio
import itertools
import time
from typing import get_args

import numpy as np
import pytest

from motejury.cli import main
from motejury_node.errors import UserError
from motejury_node.inputs.sources import FormatName, Input, Source
from motejury_node.mqtt import Broker, connect
from motejury_simulator.scenarios import build_recording, load_scenario
from motejury_simulator.traffic.live import play
from motejury_simulator.traffic.payloads import FORMATS, UNSTAMPED_FORMATS

QUIET = {"layout.nodes": 4, "world.steps": 12, "world.gaps": False, "faults.rate": 0, "events.count": 0}
MAPPED = {"json": Input("json", "sensors/+", time="time"), "number": Input("number", "sensors/+/+")}


def listen(broker, scenario, *, stop_after=None, **options):
    """Each message that playing publishes, as (topic, payload, arrival)."""
    messages = []

    async def both():
        async with connect(
            Broker.from_url(broker.url), on_message=lambda topic, body, _: messages.append((topic, body, time.time()))
        ) as client:
            await client.listen(["#"])
            playing = asyncio.create_task(play(scenario, broker.url, **options))
            wanted = stop_after or await playing
            while len(messages) < wanted:
                await asyncio.sleep(0.01)
            playing.cancel()

    asyncio.run(asyncio.wait_for(both(), 60))
    return messages


def as_the_agent_reads(messages, name="plain"):
    source = Source(MAPPED.get(name) or Input(name), "gw1")
    readings = [item for topic, body, arrival in messages for item in source.parse(topic, body, False, arrival)]
    return [(r.time, r.node, channel, value) for r in readings for channel, value in r.values.items()]


def changes(rows):
    by_series = sorted(rows, key=lambda row: row[1:3])
    return [next(run) for _, run in itertools.groupby(by_series, key=lambda row: row[1:])]


def test_every_format_that_the_agent_reads_can_be_played():
    assert set(FORMATS) == set(get_args(FormatName))


@pytest.mark.parametrize("name", FORMATS)
def test_the_agent_reads_back_what_was_simulated(mosquitto, name):
    channels = ["temperature", "humidity", "pressure", "wind_speed"]
    scenario = load_scenario("weather", QUIET | {"world.channels": channels})
    is_stamped = name not in UNSTAMPED_FORMATS
    read = as_the_agent_reads(listen(mosquitto, scenario, payload_format=name, speed=1e6, keep_times=is_stamped), name)
    (chunk,) = build_recording(scenario).chunks()
    simulated = list(zip(*chunk, strict=True))
    if name == "zigbee2mqtt":  # the agent takes a repeated value for the bridge's cache
        read, simulated = changes(read), changes(simulated)
    names = [(node.removesuffix("/BME280"), channel.replace("wind_avg", "wind_speed")) for _, node, channel, _ in read]
    assert names == [row[1:3] for row in simulated]
    assert [row[3] for row in read] == pytest.approx([row[3] for row in simulated], abs=1e-6)
    if is_stamped:
        assert [row[0] for row in read] == pytest.approx([row[0] for row in simulated], abs=0.0015)


def test_history_is_back_dated_and_the_rest_is_paced_and_never_ahead(mosquitto):
    began = time.time()
    messages = listen(mosquitto, load_scenario("grid", QUIET), speed=600, history=7)
    stamps = [row[0] for row in as_the_agent_reads(messages) if row[1] == "n1"]
    assert np.diff(stamps) == pytest.approx([0.1] * 11, abs=0.03)
    assert stamps[7] >= began - 0.03
    assert stamps[0] < messages[0][2] - 0.55
    assert all(row[0] <= message[2] + 0.002 for message in messages for row in as_the_agent_reads([message]))


def test_gateways_each_get_their_own_side_of_the_network(mosquitto):
    messages = listen(mosquitto, load_scenario("grid", QUIET), speed=float("inf"), gateways=2)
    hosted = {(message[0], row[1]) for message in messages for row in as_the_agent_reads([message])}
    west, east = "motejury/v1/readings/gw1", "motejury/v1/readings/gw2"
    assert hosted == {(west, "n1"), (west, "n3"), (east, "n2"), (east, "n4")}


def test_playing_for_ever_goes_on_without_a_jump(mosquitto):
    messages = listen(mosquitto, load_scenario("grid", QUIET), speed=float("inf"), forever=True, stop_after=60)
    times, _, _, values = zip(*(row for row in as_the_agent_reads(messages) if row[1] == "n1"), strict=True)
    assert np.diff(times) == pytest.approx([60] * (len(times) - 1), abs=15)
    assert values[12:24] == values[11::-1]


def test_playing_waits_for_a_broker_that_is_down(mosquitto, caplog):
    async def start_late():
        playing = asyncio.create_task(
            play(load_scenario("grid", QUIET), mosquitto.url, speed=1e4, payload_format="json")
        )
        while "cannot connect" not in caplog.text:
            await asyncio.sleep(0.01)
        mosquitto.start()
        return await playing

    mosquitto.kill()
    assert asyncio.run(asyncio.wait_for(start_late(), 60)) == 48


def test_the_command_plays_and_counts(mosquitto, capsys):
    settings = [f"--set={key}={str(value).lower()}" for key, value in QUIET.items()]
    assert main(["simulate", *settings, "--broker", mosquitto.url, "--speed", "inf", "--format", "senml"]) == 0
    assert capsys.readouterr().out == "Sent 48 messages\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"speed": 0}, "above 0"),
        ({"speed": float("nan")}, "above 0"),
        ({"payload_format": "xml"}, "choose from plain"),
        ({"payload_format": "tasmota", "gateways": 2}, "only the plain format"),
        ({"payload_format": "esphome", "history": 5}, "carry no time"),
        ({"speed": 1e6}, "closer than a millisecond"),
    ],
)
def test_options_that_cannot_work_are_refused(mosquitto, options, message):
    with pytest.raises(UserError, match=message):
        asyncio.run(play(load_scenario("grid", QUIET), mosquitto.url, **options))
