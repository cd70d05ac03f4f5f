"""Each format and its traps, with every message passing through a real Mosquitto."""

import asyncio
import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from inputs.samples import chirpstack, iso, rtl_433, senml, things_stack, zigbee
from motejury_node.agent import Config, Input
from motejury_node.agent.counters import Counters
from motejury_node.agent.traffic.intake import Intake
from motejury_node.inputs.records import BridgeState, Gone, Position, Reading
from motejury_node.mqtt import Broker, connect

NOW = float(round(time.time()))


@pytest.fixture
def hear(mosquitto):
    """What the agent's intake makes of these messages, which arrive `gap` seconds apart."""

    async def through_broker(messages, retained, inputs, gap):
        intake = Intake(Config(broker="", inputs=inputs).live_inputs(), "gw", Counters())
        items, arrivals, done = [], iter(range(10**6)), asyncio.Event()

        def on_message(topic, payload, is_retained):
            if topic == "done":
                done.set()
            else:
                items.extend(intake.message(topic, payload, is_retained, NOW + gap * next(arrivals)))

        async with connect(Broker.from_url(mosquitto.url), on_message=on_message) as client:
            for topic, payload in retained:
                await client.publish(topic, as_payload(payload), qos=1, retain=True)
            await client.listen([*intake.filters, "done"], qos=0)
            for topic, payload in [*messages, ("done", "")]:
                await client.publish(topic, as_payload(payload), qos=1)
            await done.wait()
        return items

    return lambda *messages, retained=(), inputs=(), gap=0: asyncio.run(
        through_broker(messages, retained, list(inputs), gap)
    )


def as_payload(payload):
    return payload if isinstance(payload, str | bytes) else json.dumps(payload)


def values(items):
    return [(item.node, item.values) for item in items if isinstance(item, Reading)]


def test_plain_json_is_wide_long_or_many_and_only_finite_numbers_count(hear):
    items = hear(
        ("motejury/v1/readings/gw", '{"node": "007", "a": 1, "b": true, "c": null, "d": NaN, "e": "2.5", "f": nan}'),
        ("motejury/v1/readings/other", {"node": "not ours", "a": 1}),
        ("motejury/v1/readings", {"Timestamp": NOW * 1000, "device_id": 7, "channel": "CO2", "value": 410}),
        ("motejury/v1/readings", [{"node": "x", "a": 1, "battery": 80}, {"node": "y", "a": 2, "time": iso(NOW)}]),
    )
    assert values(items) == [("007", {"a": 1, "e": 2.5}), ("7", {"CO2": 410}), ("x", {"a": 1}), ("y", {"a": 2})]
    assert [item.time for item in items] == [None, NOW, None, NOW]


def test_a_retained_message_is_a_sample_only_with_a_sound_stamp(hear, caplog):
    stamps = {"none": None, "sound": NOW - 60, "unset": 12, "future": NOW + 86400}
    retained = [(f"r/{name}", {"node": name, "time": stamp, "a": 1}) for name, stamp in stamps.items()]
    assert values(hear(("r/cleared", ""), retained=retained, inputs=[Input(topic="r/+")])) == [("sound", {"a": 1})]
    assert not caplog.text


def test_zigbee2mqtt_reads_states_and_nothing_else(hear, caplog):
    exposes = [{"features": [{"property": "brightness", "access": 7}]}, {"property": "temperature", "access": 1}]
    device = {"ieee_address": "0x1", "friendly_name": "hall/north", "definition": {"exposes": exposes}}
    items = hear(
        zigbee(NOW, 18.4, brightness=200, update={"installed_version": 5}),
        *(zigbee(NOW, 1, name) for name in ("a/set", "a/get/temperature", "a/availability", "bridge/info", "upstairs")),
        ("zigbee2mqtt/hall/north/temperature", "18.4"),
        zigbee(None, 19, "epoch", last_seen=int(NOW * 1000)),
        zigbee(None, 19, "local", last_seen=datetime.fromtimestamp(NOW, ZoneInfo("Asia/Tokyo")).isoformat()),
        retained=[
            ("zigbee2mqtt/bridge/devices", [device]),
            ("zigbee2mqtt/bridge/groups", [{"friendly_name": "upstairs"}]),
        ],
    )
    assert values(items) == [
        (node, {"temperature": v}) for node, v in (("hall/north", 18.4), ("epoch", 19), ("local", 19))
    ]
    assert {item.time for item in items} == {NOW}
    assert not caplog.text


def test_zigbee2mqtt_cache_is_not_taken_for_new_readings(hear):
    assert len(hear(zigbee(NOW, 18.4), zigbee(NOW, 18.4), gap=600)) == 1
    burst = hear(zigbee(None, 18, humidity=60), zigbee(None, 19, humidity=60), zigbee(None, 19, humidity=61), gap=0.1)
    assert [item.values for item in burst[1:]] == [{"temperature": 19}, {"humidity": 61}]
    for restart in (("homeassistant/status", "online"), ("zigbee2mqtt/bridge/state", {"state": "online"})):
        assert len(values(hear(zigbee(None, 18), restart, zigbee(None, 18), gap=30))) == 1


def test_zigbee2mqtt_value_that_stays_the_same_still_counts_now_and_then(hear):
    assert len(hear(zigbee(None, 18), zigbee(None, 18), gap=600)) == 2
    items = hear(*(zigbee(None, step, humidity=min(step, 3)) for step in range(10)), gap=60)
    assert ["humidity" in item.values for item in items] == [True] * 4 + [False, True] * 3


def test_zigbee2mqtt_tells_of_its_own_state_and_of_renamed_devices(hear):
    lists = [("zigbee2mqtt/bridge/devices", [{"ieee_address": "0x1", "friendly_name": name}]) for name in ("0x1", "a")]
    states = [("zigbee2mqtt/bridge/state", state) for state in ("offline", {"state": "online"})]
    assert hear(*lists, *states) == [Gone("0x1"), BridgeState("zigbee2mqtt", False), BridgeState("zigbee2mqtt", True)]


def test_tasmota_keys_probes_on_their_id_and_converts_units(hear):
    def message(stamp, probe):
        sensors = {probe: {"Id": "AB", "Temperature": 50}, "BME280": {"Pressure": 750, "Humidity": None}}
        housekeeping = {"ESP32": {"Temperature": 120}, "Switch1": "ON", "TempUnit": "F", "PressureUnit": "mmHg"}
        return "tele/shed/SENSOR", {"Time": stamp} | sensors | housekeeping

    first = message(iso(NOW), "DS18B20")
    items = hear(first, first, message(iso(NOW + 300), "DS18B20-2"), ("tele/shed/LWT", "Offline"))
    assert values(items) == [("shed/AB", {"temperature": 10}), ("shed/BME280", {"pressure": 999.918})] * 2
    assert items[-1] == BridgeState("shed", False)


def test_tasmota_local_time_is_trusted_only_with_a_zone(hear):
    local = datetime.fromtimestamp(NOW, ZoneInfo("Europe/Paris")).replace(tzinfo=None).isoformat()
    stamps = [{"Time": local}, {"Time": local, "Epoch": NOW}, {"Time": "1970-01-01T00:00:09"}]
    messages = [("tele/a/SENSOR", stamp | {"AM2301": {"Temperature": 5}}) for stamp in stamps]
    assert [item.time for item in hear(*messages)] == [None, NOW, 9]
    assert hear(messages[0], inputs=[Input("tasmota", timezone="Europe/Paris")])[0].time == NOW


def test_tasmota_arrays_zigbee_bridges_and_reordered_topics(hear):
    energy = {"ENERGY": {"TotalStartTime": "2026-01-01T00:00:00", "Period": 3, "Power": [10, 20]}}
    bridged = {"ZbReceived": {"0x12": {"Device": "0x12", "Name": "attic", "Humidity": 50, "LinkQuality": 9}}}
    messages = ("home/plug/tele/SENSOR", energy), ("home/hub/tele/SENSOR", bridged)
    items = hear(*messages, inputs=[Input("tasmota", topic="home/+/tele/SENSOR")])
    assert values(items) == [("home/plug/ENERGY", {"power_1": 10, "power_2": 20}), ("attic", {"humidity": 50})]


def test_esphome_skips_retained_resent_and_failed_states(hear, caplog):
    topic = "porch/sensor/temperature/state"
    states = [(topic, state) for state in ("18.4", "nan", "None", "18.4")]
    others = [("porch/debug", "log"), ("porch/sensor/wifi_signal/state", "-60"), ("porch/sensor/uptime/state", "5")]
    items = hear(*states, *others, ("porch/status", "online"), (topic, "18.4"), retained=[(topic, "3")], gap=1)
    assert values(items) == [("porch", {"temperature": 18.4})] * 2
    assert items[-1] == BridgeState("porch", True)
    assert not caplog.text


def test_esphome_discovery_gives_units_and_names_what_is_measured(hear):
    configs = {"probe": {"unit_of_meas": "°F", "dev_cla": "temperature"}, "loop": {"ent_cat": "diagnostic"}}
    retained = [
        (f"homeassistant/sensor/pond/{name}/config", config | {"stat_t": f"pond/sensor/{name}/state"})
        for name, config in configs.items()
    ]
    items = hear(*((f"pond/sensor/{name}/state", "50") for name in (*configs, "air_humidity")), retained=retained)
    assert values(items) == [("pond/probe", {"temperature": 10}), ("pond/air", {"humidity": 50})]


def test_rtl_433_drops_repeats_and_noise_and_reads_units(hear):
    topic, unchecked = rtl_433(NOW, 1, model="Noise")
    del unchecked["mic"]
    items = hear(
        rtl_433(NOW, 6.3),
        rtl_433(NOW + 1, 6.3, rssi=-9),
        rtl_433(NOW + 60, 6.3),
        ("rtl_433/pi/devices/Acme-TH2/2/173/temperature_C", "6.3"),
        rtl_433(NOW, 30, type="TPMS", model="Car"),
        (topic, unchecked),
        (topic, {"time": iso(NOW)[:19], "model": "W", "mic": "CRC", "temperature_F": 50, "wind_avg_km_h": 36}),
        ("rtl_433/pi/availability", "offline"),
    )
    assert values(items) == [("Acme-TH2/2/173", {"temperature": 6.3})] * 2 + [
        ("W", {"temperature": 10, "wind_avg": 10})
    ]
    assert [item.time for item in items[:3]] == [NOW, NOW + 60, None]
    assert items[-1] == BridgeState("rtl_433/pi", False)


def test_rtl_433_keeps_a_name_through_a_battery_swap_and_leaves_out_the_neighbours(hear):
    inputs = [Input("rtl_433", rename={"Acme-TH2/2/*": "shed"}, only=["Acme-TH2/3/*"])]
    messages = rtl_433(NOW, 1), rtl_433(NOW, 2, id=9), rtl_433(NOW, 3, channel=3), rtl_433(NOW, 4, channel=1)
    assert [item.node for item in hear(*messages, inputs=inputs)] == ["shed", "shed", "Acme-TH2/3/173"]


def test_chirpstack_counts_an_uplink_once_and_names_what_it_cannot_read(hear, caplog):
    topic, _ = first = chirpstack(NOW, 7)
    items = hear(
        first,
        first,
        chirpstack(NOW + 1, 0, object={"soil": {"moisture": 30}}),
        chirpstack(NOW + 2, 0, object=None),
        (topic, b"\x0a\x24" + b"0" * 36),
        (topic.replace("/up", "/status"), {"batteryLevel": 50}),
    )
    assert items == [
        Reading("field-3", NOW, {"temperature": 7}, "chirpstack"),
        Reading("field-3", NOW + 1, {"soil_moisture": 30}, "chirpstack"),
    ]
    assert "needs a codec" in caplog.text
    assert "Protobuf" in caplog.text


def test_things_stack_prefers_the_inner_time_and_standard_names(hear, caplog):
    topic, message = first = things_stack(NOW, 7)
    standard = [{"air": {"temperature": 8, "relativeHumidity": 70}, "soil": {"moisture": 30}}]
    items = hear(
        first,
        first,
        (topic + "/normalized", message),
        (topic, things_stack(NOW + 1, 0)[1] | {"simulated": True}),
        things_stack(NOW + 2, 0, normalized_payload=standard, locations={"user": {"latitude": 52, "longitude": 9}}),
        things_stack(NOW + 3, 0, decoded_payload=None),
    )
    assert items == [
        Reading("field-4", NOW, {"temperature": 7}, "things-stack"),
        Position("field-4", 52, 9, None),
        Reading("field-4", NOW + 2, {"soil_moisture": 30, "temperature": 8, "humidity": 70}, "things-stack"),
    ]
    assert "needs a payload formatter" in caplog.text


def test_senml_resolves_base_fields_relative_times_and_units(hear):
    pack = [
        {"bn": "shed:", "bt": NOW, "bu": "Cel", "bv": 7, "n": "temp", "v": 0.5, "unknown": 1},
        {"n": "temp", "t": -60, "v": 0},
        {"bv": 0, "n": "humidity", "u": "%", "v": 0.75},
        {"n": "level", "u": "%EL", "v": 90},
        {"n": "door", "vb": True},
        {"n": "energy", "u": "J", "bs": 100, "s": 5},
        {"bn": "urn:dev:ow:10e2", "bt": 0, "t": -5, "u": "K", "v": 283.15},
    ]
    assert [(item.time - NOW, item.node, item.values) for item in hear(("senml/a", pack))] == [
        (-60, "shed", {"temp": 7}),
        (-5, "urn:dev:ow:10e2", {"temperature": 10}),
        (0, "shed", {"temp": 7.5, "humidity": 75, "energy": 105}),
    ]


def test_senml_refuses_what_the_standard_says_to_refuse(hear, caplog):
    packs = [[{"n": "a", "v": 1, "must_": 1}], [{"n": "a", "v": 1, "bver": 11}], [{"n": "a b", "v": 1}]]
    items = hear(*(("senml/a", pack) for pack in packs), senml(NOW, 1), retained=[("senml/b", [{"n": "a", "v": 1}])])
    assert values(items) == [("barn", {"temperature": 1})]
    assert all(cause in caplog.text for cause in ("must be understood", "version", "not a valid SenML name"))


def test_mappings_read_any_json_or_bare_number(hear):
    inputs = [
        Input("json", topic="a/+/env", node="{1}-{meta.id}", time="meta.ts", channels={"temperature": "probes.1.t"}),
        Input("json", topic="b/+", ignore=["debug*"]),
        Input("number", topic="c/+/+"),
        Input("number", topic="d/#", channel="level"),
    ]
    items = hear(
        ("a/barn/env", {"meta": {"id": 4, "ts": NOW}, "probes": [{"t": 1}, {"t": "2.5"}]}),
        ("b/silo", {"co2": 400, "debug_x": 1, "rssi": -1}),
        ("c/pond/ph", "7.1"),
        ("c/pond/rssi", "-70"),
        ("d/tank/2", " 55\n"),
        inputs=inputs,
    )
    assert values(items) == [
        ("barn-4", {"temperature": 2.5}),
        ("silo", {"co2": 400}),
        ("pond", {"ph": 7.1}),
        ("d/tank/2", {"level": 55}),
    ]
    assert items[0].time == NOW


def test_an_input_on_every_topic_does_not_read_the_agents_own_output(hear):
    messages = ("motejury/v1/verdicts/gw/a/x", {"value": 1}), ("a", {"x": 1})
    assert values(hear(*messages, inputs=[Input("json", topic="#")])) == [("a", {"x": 1})]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ({"temperature": 1}, "`node` is missing"),
        ({"node": "a", "time": "soon", "x": 1}, "cannot read 'soon' as a time"),
        ({"node": "é" * 101, "x": 1}, "limit of 200 bytes"),
        ({"node": "a"} | {f"c{number}": 1 for number in range(257)}, "limit of 256 channels"),
        ('{"node": "a", "x": ' + "[" * 10 + "1" + "]" * 10 + "}", "deeper than the limit of 8"),
        (" " * (2**20 + 1), "limit of 1048576 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_message_is_named_and_the_next_is_handled(hear, caplog, payload, cause):
    items = hear(("motejury/v1/readings", payload), ("motejury/v1/readings", {"node": "next", "x": 1}))
    assert values(items) == [("next", {"x": 1})]
    assert "motejury/v1/readings" in caplog.text
    assert cause in caplog.text
    assert "(bad_messages: 1)" in caplog.text


def test_zigbee2mqtt_takes_a_change_within_the_same_whole_second(hear):
    states = (18, 60), (19, 60), (19, 61), (19, 61)
    items = hear(*(zigbee(NOW, temperature, humidity=humidity) for temperature, humidity in states))
    assert [item.values for item in items[1:]] == [{"temperature": 19}, {"humidity": 61}]


def test_zigbee2mqtt_reads_attributes_on_their_own_topics(hear, caplog):
    def state(temperature, humidity, node="hall/north"):
        others = {"battery": 87, "voltage": 2900, "occupancy": "false", "color-x": 0.3, "last_seen": iso(NOW)}
        attributes = {"temperature": temperature, "humidity": humidity} | others
        return [(f"zigbee2mqtt/{node}/{name}", str(value)) for name, value in attributes.items()]

    groups = [("zigbee2mqtt/bridge/groups", [{"friendly_name": "upstairs"}])]
    items = hear(*state(18, 60), *state(19, 60), *state(1, 2, "upstairs"), retained=groups, gap=0.01)
    assert values(items) == [
        ("hall/north", each) for each in ({"temperature": 18}, {"humidity": 60}, {"temperature": 19})
    ]
    assert not caplog.text


def test_every_device_format_gives_one_name_and_unit_for_a_quantity(hear):
    described = {
        "a": ("kPa", "atmospheric_pressure", 101.3),
        "b": ("Pa", "pressure", 101300),
        "c": ("ppm", "carbon_dioxide", 400),
        "absolute_humidity": ("g/m³", "", 9),
        "cellar_abs_humidity": ("g/m³", "", 9),
        "color_temperature": ("K", "", 4000),
    }
    retained = [
        (f"homeassistant/sensor/e/{name}/config", {"stat_t": f"e/sensor/{name}/state", "unit_of_meas": u, "dev_cla": c})
        for name, (u, c, _) in described.items()
    ]
    exposes = [{"property": "pressure", "unit": "kPa"}, {"property": "temperature", "unit": "°F"}]
    retained += [("zigbee2mqtt/bridge/devices", [{"friendly_name": "z", "definition": {"exposes": exposes}}])]
    items = hear(
        *((f"e/sensor/{name}/state", str(value)) for name, (_, _, value) in described.items()),
        zigbee(NOW, 50, "z", pressure=101.3, pm25=4),
        ("tele/t/SENSOR", {"S": {"CarbonDioxide": 400, "aHumidity": 9, "PM2.5": 4, "HeatIndex": 50}, "TempUnit": "F"}),
        rtl_433(NOW, 10, pressure_Pa=101300),
        rtl_433(NOW, 10, id=1, pressure_psi=10),
        retained=retained,
    )
    assert values(items) == [
        ("e/a", {"pressure": 1013}),
        ("e/b", {"pressure": 1013}),
        ("e/c", {"co2": 400}),
        ("e", {"absolute_humidity": 9}),
        ("e/cellar_abs", {"absolute_humidity": 9}),
        ("e", {"color_temperature": 4000}),
        ("z", {"temperature": 10, "pressure": 1013, "pm2_5": 4}),
        ("t/S", {"co2": 400, "absolute_humidity": 9, "pm2_5": 4, "heat_index": 10}),
        ("Acme-TH2/2/173", {"temperature": 10, "pressure": 1013}),
        ("Acme-TH2/2/1", {"temperature": 10, "pressure": 689.4757}),
    ]


def test_rtl_433_counts_a_value_once_in_a_burst_of_differing_messages(hear):
    burst = [rtl_433(NOW + at / 2, 6.3, **more) for at, more in enumerate([{"humidity": 80}, {"rain_mm": 3}] * 3)]
    items = hear(*burst, rtl_433(NOW + 30, 6.3, humidity=80))
    first = {"temperature": 6.3, "humidity": 80}
    assert [item.values for item in items] == [first, {"rain": 3}, first]


def test_lorawan_list_entries_go_by_what_they_say_they_are(hear, caplog):
    def sensecap(*pairs, **more):
        return [{"measurementId": each, "measurementValue": value} | more for each, value in pairs]

    flat = sensecap((4099.0, 800), (4097, 7), (4097, 8), (4999, 1), (3000, 90), type="report_telemetry")
    nested = [
        [{"Battery(%)": 84}],
        sensecap(("4097", "-2.5"), ("4101", 101300)),
        sensecap(("4197", 9), type="Longitude"),
    ]
    decoded = [
        {"err": 0, "valid": True, "payload": "0106", "messages": [{"type": "upload_battery", "battery": 9}, *flat]},
        {"data": {"messages": nested}},
        {"sensors": [{"name": "Temperature", "value": 50, "unit": "°F"}, {"type": "ph", "channel": 2, "value": 7}]},
        {"probes": [{"channel": 3, "t": 1}], "levels": [5, 6], "payload": {"ph": 7}},
    ]
    items = hear(*(chirpstack(NOW + at, 0, object=each) for at, each in enumerate(decoded)))
    assert [item.values for item in items] == [
        {"illuminance": 800, "temperature": 7, "temperature_2": 8, "measurement_4999": 1},
        {"temperature": -2.5, "pressure": 1013},
        {"temperature": 10, "ph_2": 7},
        {"probes_3_t": 1, "levels_1": 5, "levels_2": 6, "payload_ph": 7},
    ]
    assert not caplog.text


@pytest.mark.parametrize(("sample", "field"), [(chirpstack, "object"), (things_stack, "decoded_payload")])
def test_lorawan_history_has_its_own_times(hear, caplog, sample, field):
    history = [{"timestamp": at, "temperature": value} for at, value in ((NOW - 600, 6), (NOW - 1200, 5), (99, 4))]
    items = hear(sample(NOW, 0, **{field: {"temperature": 7, "history": history}}))
    assert [(item.time - NOW, item.values) for item in items if isinstance(item, Reading)] == [
        (-1200, {"temperature": 5}),
        (-600, {"temperature": 6}),
        (0, {"temperature": 7}),
    ]
    assert "set the device's clock" in caplog.text


def test_things_stack_devices_of_one_id_stay_apart(hear):
    def uplink(at, application):
        topic, message = things_stack(NOW + at, 1)
        ids = {"device_id": "probe", "application_ids": {"application_id": application}}
        return topic, message | {"end_device_ids": ids}

    items = hear(uplink(0, "farm"), uplink(1, "barn"), uplink(2, "farm"))
    assert [item.node for item in items] == ["probe", "probe/barn", "probe"]
