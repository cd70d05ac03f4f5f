"""A running agent on a real Mosquitto."""

import json
import os
import re
import subprocess
import time

import jinja2
import pytest

from agent.rig import START, Listener, as_csv, command, network_rows, process, running_agent
from inputs.samples import NODE_OF, chirpstack, plain
from motejury_node.agent import Input
from motejury_node.agent.disk.state import StateFolder
from motejury_node.errors import UserError
from motejury_node.reporting import Limit
from motejury_node.wire import codec
from motejury_node.wire.messages import Directory, NodeEntry
from motejury_node.wire.topics import topic
from support.servers import Mosquitto, wait_for


@pytest.fixture
def sink(mosquitto):
    with Listener(mosquitto.port) as listener:
        yield listener


def send(listener, rows):
    readings = [{"time": time, "node": node, "temperature": value} for time, node, value in rows]
    listener.publish(topic("readings", "gw"), readings)


def failing(node="a", steps=range(6)):
    return [(START + step * 60, node, -9999) for step in steps]


def test_every_format_gives_verdicts_with_no_configuration(mosquitto, sink, tmp_path):
    with running_agent(mosquitto, tmp_path):
        for step in range(5):
            for sample in NODE_OF:
                sink.publish(*sample(time.time(), 7.5 + step))
        wait_for(lambda: {verdict["node"] for verdict in sink.verdicts} == set(NODE_OF.values()), "verdicts")
    first = next(verdict for verdict in sink.verdicts if verdict["node"] == "hall/north")
    assert first["topic"] == "motejury/v1/verdicts/gw/hall%2Fnorth/temperature"
    assert [first[key] for key in ("value", "estimate", "label", "flag")] == [7.5, 7.5, "unchecked", 2]
    assert {verdict["channel"] for verdict in sink.verdicts} == {"temperature"}


def test_delivery_and_clock_troubles_through_the_broker(mosquitto, sink, tmp_path):
    now = time.time()
    stamps = [now - 9, now - 8, now - 8, now - 7, now - 8.5, 31.0, now + 1e8, *(now + step for step in range(20, 26))]
    with running_agent(mosquitto, tmp_path):
        for stamp in stamps:
            sink.publish(*plain(stamp, 20 + stamp % 7))
        wait_for(lambda: sink.story() == [("plain", "error", "clock"), ("plain", "normal", "")], "the clock's reports")
    wait_for(lambda: sink.statuses[-1].state == "stopped", "the last status")
    counters = sink.statuses[-1].counters
    assert [counters[name] for name in ("readings", "repeats", "late", "restamped")] == [12, 1, 1, 2]


def test_a_bridge_that_says_it_is_offline_is_one_report(mosquitto, sink, tmp_path):
    with running_agent(mosquitto, tmp_path):
        for step in range(8):
            for node in "abc":
                sink.publish(f"zigbee2mqtt/{node}", {"temperature": step})
        sink.publish("zigbee2mqtt/bridge/state", {"state": "offline"})
        wait_for(sink.story, "a report")
        time.sleep(0.6)
    assert sink.story() == [("zigbee2mqtt@gw", "error", "bridge")]


def test_malformed_messages_are_named_and_cost_no_report(mosquitto, sink, tmp_path, caplog):
    topics = [topic("summaries", "other"), topic("acks", "gw"), topic("directory", "gw"), topic("readings", "gw")]
    with running_agent(mosquitto, tmp_path) as agent:
        for name in topics:
            sink.publish(name, b"\x01\xffjunk")
        send(sink, failing())
        wait_for(sink.story, "a report")
    assert agent.counters["bad_messages"] == 4
    assert all(f"skipped a message on {name}: " in caplog.text for name in topics)
    assert "Traceback" not in caplog.text


def test_it_judges_while_the_sinks_broker_is_away_and_reports_afterwards(mosquitto, tmp_path, caplog):
    far = Mosquitto(tmp_path)
    with Listener(mosquitto.port) as local, running_agent(far, tmp_path, wait=False, sensor_broker=mosquitto.url):
        wait_for(lambda: local.statuses, "the agent's status beside the sensors")
        send(local, failing())
        wait_for(lambda: local.verdicts, "a verdict")
        with far, Listener(far.port) as sink:
            wait_for(lambda: sink.story() == [("a", "error", "range")], "the report")
            assert not sink.verdicts
    assert caplog.text.count(f"cannot connect to the broker at {far.url}") == 1


def test_reports_wait_out_an_absent_sink_and_a_restart(mosquitto, sink, tmp_path):
    sink.acknowledges = False
    with running_agent(mosquitto, tmp_path):
        send(sink, failing())
        wait_for(lambda: topic("reports", "gw") in sink.others, "a batch")
    with running_agent(mosquitto, tmp_path) as agent:
        wait_for(lambda: agent.counters["resent_batches"], "a resend")
        sink.acknowledges = True
        wait_for(lambda: sink.story() == [("a", "error", "range")] and sink.digests, "the whole outbox")


def test_limits_digests_and_every_reading(mosquitto, sink, tmp_path):
    values = [3, 2, 1, -1, -2, -9999, -3, -4, -5, -6, -7]
    with running_agent(mosquitto, tmp_path, limits={"temperature": Limit(low=0)}, every_reading=True):
        send(sink, [(START + step * 60, "a", value) for step, value in enumerate(values)])
        wait_for(lambda: len(sink.digests) >= 8, "the readings")
    assert next(report.value for report in sink.reports.values() if report.kind == "limit") == -1
    assert -9999 not in [report.value for report in sink.reports.values() if report.kind == "limit"]
    assert [digest.mean for digest in sorted(sink.digests, key=lambda digest: digest.start)][:8] == values[:8]


def test_the_operators_directory_is_applied_kept_and_confirmed(mosquitto, sink, tmp_path):
    (tmp_path / "nodes.csv").write_text("node,x,y\nn0,0,0\nn1,1,0\nn2,2,0\nn3,3,0\nelsewhere,9,9\n")
    entries = NodeEntry("n0", group="cellar"), NodeEntry("n1", muted=True), NodeEntry("n3", retired=True)
    rows = network_rows(nodes=4, steps=40)
    with running_agent(mosquitto, tmp_path, nodes=tmp_path / "nodes.csv"):
        send(sink, rows[:80])
        wait_for(lambda: set(sink.nodes) == {"n0", "n1", "n2", "n3"}, "the places")
        sink.publish(topic("directory", "gw"), codec.encode(Directory("7", entries)))
        wait_for(lambda: sink.statuses[-1].directory_revision == "7", "the confirmation")
    sink.verdicts.clear()
    with running_agent(mosquitto, tmp_path, nodes=tmp_path / "nodes.csv") as agent:
        send(sink, rows[80:])
        wait_for(lambda: len(sink.verdicts) >= 55, "verdicts")
    assert sink.statuses[-1].directory_revision == "7"
    assert {(v["node"], v["muted"]) for v in sink.verdicts} == {("n0", False), ("n1", True), ("n2", False)}
    assert [agent._gateway.detector.neighbours(node, "temperature") for node in ("n0", "n1")] == [[], ["n2"]]


@pytest.mark.parametrize("way", ["sink", "command"])
def test_the_operator_accepts_a_new_level(mosquitto, sink, tmp_path, way):
    rows = [
        (t, node, value + 15 * (node == "n0" and t > START + 120 * 60)) for t, node, value in network_rows(steps=150)
    ]
    with running_agent(mosquitto, tmp_path):
        send(sink, rows[: 135 * 6])
        wait_for(lambda: sink.story("n0") and sink.story("n0")[-1][1] == "error", "the error")
        if way == "sink":
            entry = NodeEntry("n0", accepted={"temperature": START})
            sink.publish(topic("directory", "gw"), codec.encode(Directory("1", (entry,))))
        else:
            subprocess.run(command("node", "accept", "n0", "--state", tmp_path / "state"), check=True)
            wait_for(lambda: not list(tmp_path.glob("state/accept-*")), "the request to be taken")
        send(sink, rows[135 * 6 :])
        wait_for(lambda: sink.story("n0")[-1][1] == "normal", "the error to end")


def test_accepting_names_an_unknown_series_and_waits_for_an_agent_that_is_away(
    mosquitto, tmp_path, monkeypatch, caplog
):
    folder = StateFolder(tmp_path / "state")
    with running_agent(mosquitto, tmp_path), pytest.raises(UserError, match="no series shed temperature"):
        folder.request_acceptance("shed", "temperature")
    assert not list(folder.path.glob("accept-*"))
    monkeypatch.setattr("motejury_node.agent.disk.state._ANSWER_SECONDS", 0)
    assert not folder.request_acceptance("barn", None)
    with running_agent(mosquitto, tmp_path):
        wait_for(lambda: "there is no series barn" in caplog.text, "the outcome in the log")


def test_learning_from_history_spares_the_wait_and_reports_none_of_it(mosquitto, sink, tmp_path):
    rows = network_rows(steps=140, period=3600)
    (tmp_path / "history.csv").write_text(as_csv([*failing("n0", [-1]), *rows[: 130 * 6]]))
    with running_agent(mosquitto, tmp_path, learn_from=tmp_path / "history.csv"):
        send(sink, rows[130 * 6 :])
        wait_for(lambda: len(sink.verdicts) >= 36, "verdicts")
    assert not {verdict["label"] for verdict in sink.verdicts} & {"unchecked", "error"}
    assert min(verdict["time"] for verdict in sink.verdicts) == "2023-11-20T08:13:20Z"
    (tmp_path / "history.csv").unlink()
    with running_agent(mosquitto, tmp_path, learn_from=tmp_path / "history.csv") as agent:
        assert agent.ready.is_set()


def test_home_assistant_discovers_each_series(mosquitto, sink, tmp_path):
    node = "{{ odd }} +/#"
    with running_agent(mosquitto, tmp_path, home_assistant=True):
        send(sink, failing(node))
        wait_for(lambda: sink.verdicts, "a verdict")
        with Listener(mosquitto.port, acknowledges=False) as later:
            (name,) = wait_for(lambda: [name for name in later.others if name.endswith("config")], "what is retained")
            config = json.loads(later.others[name])
        sink.publish(topic("directory", "gw"), codec.encode(Directory("1", (NodeEntry(node, retired=True),))))
        wait_for(lambda: sink.others[name] == b"", "the device's removal")
    assert re.fullmatch(r"homeassistant/device/gw/[\w-]+/config", name)
    assert config["device"]["identifiers"] and config["origin"]["name"]
    verdict = sink.verdicts[0]
    assert {each["state_topic"] for each in config["components"].values()} == {verdict["topic"]}
    states = [
        jinja2.Template(each["value_template"]).render(value_json=verdict) for each in config["components"].values()
    ]
    assert states[1:] == ["error", "ON"]
    assert len({each["unique_id"] for each in config["components"].values()}) == 3


def test_chirpstack_devices_of_one_name_stay_apart_whichever_speaks_first_after_a_restart(mosquitto, sink, tmp_path):
    for order in (("a1", "b2"), ("b2", "a1")):
        sink.verdicts.clear()
        with running_agent(mosquitto, tmp_path):
            for step in range(8):
                for eui in order:
                    device = {"devEui": eui, "deviceName": "probe"}
                    sink.publish(*chirpstack(time.time(), int(eui[1]) + step / 10, deviceInfo=device))
            wait_for(lambda: len(sink.verdicts) >= 10, "verdicts")
        assert {(each["node"], int(each["value"])) for each in sink.verdicts if each["value"]} == {
            ("probe", 1),
            ("probe/b2", 2),
        }


def test_a_growing_file_is_followed_through_restarts_and_rotation(mosquitto, sink, tmp_path):
    log, rows = tmp_path / "log.csv", network_rows(nodes=1, steps=40)
    text = as_csv(rows[:30])

    def judged(count):
        wait_for(lambda: len(sink.verdicts) >= count, "verdicts")

    log.write_text(text[: text.index(f"{rows[10][0]:.0f}") + 16])
    with running_agent(mosquitto, tmp_path, inputs=[Input(file=log)]):
        judged(7)
    log.write_text(text)
    with running_agent(mosquitto, tmp_path, inputs=[Input(file=log)]):
        judged(27)
        log.rename(tmp_path / "log.1")
        log.write_text(as_csv(rows[30:35]))
        judged(32)
        log.write_text(as_csv(rows[35:]))
        judged(37)
    assert [verdict["value"] for verdict in sink.verdicts] == [value for _, _, value in rows[:37]]


def test_a_serial_port_is_read_and_its_loss_is_one_report(mosquitto, sink, tmp_path):
    device, port = os.openpty()
    with running_agent(mosquitto, tmp_path, inputs=[Input(serial=os.ttyname(port))]):

        def write():
            os.write(device, b'{"node": "uno", "temperature": 7.5}\r\n')
            return sink.verdicts

        assert wait_for(write, "a verdict")[0]["value"] == 7.5
        os.close(device)
        os.close(port)
        assert [kind for _, _, kind in wait_for(sink.story, "a report")] == ["bridge"]


def test_agents_share_no_state_folder_and_no_default_name(mosquitto, sink, tmp_path, caplog):
    with running_agent(mosquitto, tmp_path / "a", name=None), running_agent(mosquitto, tmp_path / "b", name=None):
        with pytest.raises(UserError, match="another agent is using"), running_agent(mosquitto, tmp_path / "a"):
            pass
        assert (tmp_path / "a/state/connected").exists()
    assert not (tmp_path / "a/state/connected").exists()
    assert (tmp_path / "a/state/name").read_text() != (tmp_path / "b/state/name").read_text()
    assert "lost the broker" not in caplog.text


def test_the_status_tells_a_crash_from_an_orderly_stop(mosquitto, sink, tmp_path):
    for stop, state, code in (("kill", "offline", -9), ("terminate", "stopped", 0)):
        with process("node", "--broker", mosquitto.url, "--state", tmp_path) as agent:
            wait_for(lambda: sink.statuses and sink.statuses[-1].state == "online", "the agent")
            getattr(agent, stop)()
            assert agent.wait() == code
            wait_for(lambda state=state: sink.statuses[-1].state == state, state)
    assert all(status.time for status in sink.statuses)


def test_check_shows_what_it_hears_and_changes_nothing(mosquitto, sink, tmp_path):
    words = "node", "check", "--broker", mosquitto.url, "--state", tmp_path / "state", "--name", "gw", "--seconds", 1.5
    with process(*words, stdout=subprocess.PIPE, text=True) as check:
        assert any(line.startswith("Listening") for line in check.stdout)
        send(sink, network_rows(nodes=3, steps=1))
        shown = check.stdout.read()
        assert check.wait() == 0
    assert "Heard 3 series of 3 nodes" in shown
    assert re.search(r"n0 +temperature +20\.\d+ +n[12], n[12]", shown)
    assert not sink.statuses
    assert not (tmp_path / "state").exists()
