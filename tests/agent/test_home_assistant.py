"""What Home Assistant shows, by rendering the agent's discovery templates on what a real Mosquitto hands over."""

import json
import time
from types import SimpleNamespace

import jinja2

from agent.rig import Listener, running_agent
from inputs.samples import rtl_433
from motejury_node.wire import codec
from motejury_node.wire.messages import Directory, NodeEntry
from motejury_node.wire.topics import topic
from support.servers import wait_for


def entities(listener):
    configs = [json.loads(body) for name, body in list(listener.others.items()) if name.endswith("config") and body]
    return {each["name"]: each for config in configs for each in config["components"].values()}


def states(listener):
    shown = {}
    for name, entity in entities(listener).items():
        for verdict in [each for each in listener.verdicts if each["topic"] == entity["state_topic"]]:
            this = SimpleNamespace(state=shown.get(name), attributes={})
            shown[name] = jinja2.Template(entity["value_template"]).render(value_json=verdict, this=this) or this.state
            assert json.loads(
                jinja2.Template(entity.get("json_attributes_template", "1")).render(value_json=verdict, this=this)
            )
    return shown


def after_a_reload(mosquitto, expected):
    """Home Assistant starts from nothing but its subscriptions."""

    def is_shown():
        with Listener(mosquitto.port, acknowledges=False) as fresh:
            fresh.publish("motejury/sync", "1")
            wait_for(lambda: "motejury/sync" in fresh.others, "what is retained")
            return states(fresh).items() >= expected.items()

    return wait_for(is_shown, expected, seconds=10)


def send(listener, node, steps, **values):
    now = time.time()
    listener.publish(topic("readings", "gw"), [{"time": now + step, "node": node} | values for step in steps])


def test_an_error_outlasts_a_reload_a_restart_and_a_broker_that_forgets(mosquitto, tmp_path):
    broken = {"temperature problem": "ON", "temperature verdict": "error"}
    with running_agent(mosquitto, tmp_path, home_assistant=True), Listener(mosquitto.port) as sink:
        send(sink, "a", range(-240, 0, 60), temperature=-9999)
        assert after_a_reload(mosquitto, broken)
        send(sink, "a", [-200], temperature=20)
        wait_for(lambda: any(verdict["late"] for verdict in sink.verdicts), "a late verdict")
        assert states(sink).items() >= broken.items()
        assert after_a_reload(mosquitto, broken)
    mosquitto.kill()
    mosquitto.start()
    with running_agent(mosquitto, tmp_path, home_assistant=True), Listener(mosquitto.port) as sink:
        send(sink, "a", range(-240, 0, 60), humidity=50)
        assert after_a_reload(mosquitto, broken | {"humidity problem": "OFF"})
        sink.publish(topic("directory", "gw"), codec.encode(Directory("1", (NodeEntry("a", muted=True),))))
        assert after_a_reload(mosquitto, broken | {"temperature problem": "OFF"})
        sink.publish(topic("directory", "gw"), codec.encode(Directory("2", (NodeEntry("a", retired=True),))))
        wait_for(lambda: sum("retired" in verdict["reason"] for verdict in sink.verdicts) == 2, "the last verdicts")
        assert not entities(sink)


def test_a_sensor_that_fell_silent_is_still_a_problem_after_a_reload(mosquitto, tmp_path):
    with running_agent(mosquitto, tmp_path, home_assistant=True), Listener(mosquitto.port) as sink:
        rows = [
            {"time": 1_700_000_000 + step * 60, "node": node, channel: step % 3}
            for step in range(60)
            for node, channel in (("a", "x"), ("b", "y"))
            if node == "b" or step < 20
        ]
        sink.publish(topic("readings", "gw"), rows)
        assert after_a_reload(mosquitto, {"x problem": "ON", "x estimate": "None", "y problem": "OFF"})


def test_an_estimate_has_the_unit_that_is_set_or_told_or_usual_and_keeps_it_through_a_restart(mosquitto, tmp_path):
    def units(listener):
        estimates = {name: each for name, each in entities(listener).items() if name.endswith("estimate")}
        return {name.split()[0]: (e.get("unit_of_measurement"), e.get("device_class")) for name, e in estimates.items()}

    expected = {
        "temperature": ("°C", "temperature"),
        "wind_avg": ("m/s", None),
        "humidity": ("%", None),
        "depth": ("cm", None),
        "other": (None, None),
    }
    for steps in (range(4), ()):
        with (
            Listener(mosquitto.port) as sink,
            running_agent(mosquitto, tmp_path, home_assistant=True, units={"depth": "cm"}),
        ):
            for step in steps:
                more = {"wind_avg_km_h": 3, "humidity": 50, "depth": 1, "other": 1}
                sink.publish(*rtl_433(time.time() - 60 + step * 10, 7, **more))
            wait_for(lambda: len(units(sink)) == len(expected), "discovery", seconds=10)
            assert units(sink) == expected
        mosquitto.kill()
        mosquitto.start()
