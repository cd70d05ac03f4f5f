"""Crashes, restarts and cut links, with a real sink on each of the two brokers."""

import contextlib
import itertools
import threading
import time
from types import SimpleNamespace

import pytest

from agent.rig import Core, Listener, process, running_agent
from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.disk.state import StateFolder
from motejury_node.inputs.records import BridgeState
from motejury_node.wire.topics import topic
from support.servers import Mosquitto, Proxy, wait_for
from support.sinks import every_item, serving

READINGS = topic("readings", "gw")


@pytest.fixture(params=["mosquitto", "embedded"])
def site(request, tmp_path):
    with contextlib.ExitStack() as stack:
        settings = {"broker": stack.enter_context(Mosquitto(tmp_path)).url} if request.param == "mosquitto" else {}
        sink, http = stack.enter_context(serving(db=tmp_path / "sink.db", **settings))
        wait_for(lambda: http.get("/healthz").is_success, "the sink")
        port = int(sink.broker_url.rpartition(":")[2])
        filters = topic("verdicts", "gw") + "/#", topic("status", "gw")
        bystander = stack.enter_context(Listener(port, acknowledges=False, filters=filters))
        yield SimpleNamespace(url=sink.broker_url, http=http, sink=sink.service, bystander=bystander)


def state_of(site):
    return next((each["state"] for each in every_item(site.http, "gateways")), None)


def blamed(site):
    return {(each["node"], each["kind"]) for each in every_item(site.http, "reports") if each["label"] == "error"}


def judged(site, node):
    return sum(each["node"] == node for each in site.bystander.verdicts)


@contextlib.contextmanager
def sensors(site, nodes, qos=0, period=0.2):
    """Those in the set report without time stamps."""
    is_over = threading.Event()

    def report():
        for step in itertools.count():
            for node in sorted(nodes):
                site.bystander.client.publish(READINGS, f'{{"node": "{node}", "level": {step % 7}}}', qos)
            if is_over.wait(period):
                return

    thread = threading.Thread(target=report)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def outages(site):
    return {each for each in blamed(site) if each[1] in ("silent", "bridge")}


def test_an_agent_that_crashes_is_offline_and_not_stopped(site, tmp_path, monkeypatch):
    with pytest.raises(ZeroDivisionError), running_agent(site, tmp_path):
        wait_for(lambda: state_of(site) == "online", "the agent")
        monkeypatch.setattr(Gateway, "tick", lambda *_, **__: 1 / 0)
        wait_for(lambda: state_of(site) != "online", "the crash")
    assert state_of(site) == "offline"
    assert "stopped" not in {status.state for status in site.bystander.statuses}


@pytest.mark.parametrize(("outlasts_keep_alive", "qos"), [(True, 0), (True, 1), (False, 0)])
def test_a_cut_link_blames_no_sensor_and_hides_no_dead_one(site, tmp_path, monkeypatch, outlasts_keep_alive, qos):
    monkeypatch.setattr("motejury_node.agent.core.bridges._LEAST_GRACE", 3.0)
    if outlasts_keep_alive:
        monkeypatch.setattr("motejury_node.mqtt.KEEP_ALIVE_SECONDS", 2)
    alive = {"sound", "dies"}
    with Proxy(site.url) as link, running_agent(link, tmp_path) as agent, sensors(site, alive, qos):
        wait_for(lambda: judged(site, "dies") > 15, "the sensors' pace to be learned")
        link.cut()
        alive.remove("dies")
        wait_for(lambda: len(agent._gateway.bridges.silences) == 2, "both to be missed")
        if outlasts_keep_alive:
            wait_for(lambda: state_of(site) == "offline" and not agent.ready.is_set(), "the outage", 30)
        link.mend()
        wait_for(lambda: ("dies", "silent") in outages(site), "the dead sensor")
        assert outages(site) == {("dies", "silent")}
        assert state_of(site) == "online"


def test_fast_sensors_are_not_blamed_when_a_slow_one_is_first_to_return():
    core = Core(now=(start := 1_700_000_000.0))
    for second in range(3000):
        if not 2402 <= second < 2460:
            for node in ("slow1", "slow2", "slow3") if second % 60 == 0 else ():
                core.read(start + second, node, 20 + second % 7)
        if not 2402 <= second < 2462:
            core.read(start + second + 0.5, "fast", 20 + second % 7)
        core.wait_until(start + second + 0.9)
    assert core.troubles("silent", "bridge") == []


def test_a_sleeping_device_is_not_overdue_for_wakes_that_the_gateway_could_not_hear():
    core = Core(now=(start := 1_700_000_000.0))

    def wake(time):
        core.wait_until(time)
        core.gateway.take([BridgeState("esp", True)], time)
        core.read(time + 1, "esp", 20 + time % 7, bridge="esp")
        core.gateway.take([BridgeState("esp", False)], time + 2)

    for turn in range(20):
        wake(start + 300 * turn)
    core.wait_until(start + 300 * 26 + 50, is_listening=False)
    wake(start + 300 * 27)
    core.wait_until(start + 300 * 27 + 100)
    assert core.troubles("silent", "bridge") == []


@pytest.mark.parametrize("backlog", [30, 1000])
def test_a_backlog_without_time_stamps_is_not_taken_for_the_sensors_pace(backlog):
    core = Core(now=(start := 1_700_000_000.0))
    for step in range(300):
        core.read(start + 60 * step, "a", 20 + step % 7)
    back = start + 60 * (300 + backlog)
    core.wait_until(back, is_listening=False)
    for step in range(backlog):
        core.read(back + step / 5000, "a", 20 + step % 7)
    for step in range(1, 300):
        core.read(back + 60 * step, "a", 20 + step % 7)
    assert core.troubles("silent", "bridge") == []


def digested(site):
    with site.sink.database.read() as reader:
        return reader.value("SELECT sum(readings) FROM digests")


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_restart_costs_no_reading_and_no_open_digest(site, tmp_path, stop):
    now = time.time()
    # One digest is open from the third reading to the last few, which come after a turn of the hour.
    times = [now // 3600 * 3600 - 3600 + 30 * step for step in range(124)]
    words = "node", "--broker", site.url, "--state", tmp_path / "state", "--name", "gw", "--digest-interval", 3600

    def send(steps):
        for step in steps:
            value = -9999 if step == 70 else 20 + step % 7 / 10
            site.bystander.publish(READINGS, {"time": times[step] - 3600, "node": "a", "temperature": value})

    with process(*words) as agent:
        wait_for(lambda: state_of(site) == "online", "the agent")
        send(range(50))
        wait_for(lambda: judged(site, "a") == 47, "verdicts")
        getattr(agent, stop)()
        agent.wait()
    wait_for(lambda: state_of(site) != "online", "the agent's end")
    send(range(50, 124))
    with running_agent(site, tmp_path, digest_interval=3600):
        wait_for(lambda: digested(site) == 120, "the hour's digests", 20)
    with site.sink.database.read() as reader:
        assert reader.rows("SELECT time FROM reports WHERE kind = 'range'") == [(times[70] - 3600,)]
    assert judged(site, "a") == 121


def test_a_backlog_is_read_with_the_units_that_its_device_has_announced(site, tmp_path):
    state = "attic/sensor/temperature/state"
    site.bystander.publish("homeassistant/sensor/attic/t/config", {"stat_t": state, "unit_of_meas": "°F"}, retain=True)
    with running_agent(site, tmp_path):
        pass
    for value in (32, 41, 50, 59, 68):
        site.bystander.publish(state, str(value))
    with running_agent(site, tmp_path):
        wait_for(lambda: len(site.bystander.verdicts) >= 2, "verdicts")
    assert [each["value"] for each in site.bystander.verdicts[:2]] == [0, 5]


def test_a_burst_far_past_mosquittos_queue_is_read_whole(site, tmp_path, monkeypatch):
    is_sent, take = threading.Event(), Gateway.take
    monkeypatch.setattr(Gateway, "take", lambda *given: is_sent.wait(20) and take(*given))
    with running_agent(site, tmp_path, publish_verdicts=False) as agent:
        for step in range(2500):
            site.bystander.publish(READINGS, {"node": "a", "x": step % 7})
        is_sent.set()
        wait_for(lambda: agent.counters["messages"] == 2500, "every message", 20)


def test_judging_goes_on_while_a_save_waits_for_the_disk(site, tmp_path, monkeypatch):
    is_saving, may_end, save = threading.Event(), threading.Event(), StateFolder.save

    def slow_save(*given):
        is_saving.set()
        may_end.wait(60)
        save(*given)

    monkeypatch.setattr(StateFolder, "save", slow_save)
    with running_agent(site, tmp_path, save_interval=0.1):
        site.bystander.publish(READINGS, {"node": "before", "x": 1})
        assert is_saving.wait(30)
        for _ in range(6):
            site.bystander.publish(READINGS, {"node": "during", "temperature": -9999})
        wait_for(lambda: ("during", "range") in blamed(site), "a report during the save", 30)
        may_end.set()
