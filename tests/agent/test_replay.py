"""Recordings through agents give what `scan` gives, whatever is killed on the way."""

import csv
import json
import os
import random
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest

from agent.rig import Listener, as_csv, command, network_rows, process, running_agent
from motejury.cli import main
from motejury_node.reporting import report_json
from motejury_node.wire.topics import topic
from support.servers import wait_for
from support.sinks import SinkProcess, every_item

# MOTEJURY_KILLS=40 makes the long version of the crash test.
KILLS = int(os.environ.get("MOTEJURY_KILLS", 6))


def scanned(folder, rows):
    """Writes readings.csv and scan's verdicts, and returns scan's reports by id."""
    (folder / "readings.csv").write_text(as_csv(rows))
    outputs = ["--reports", str(folder / "reports.jsonl"), "--out", str(folder / "scan.csv")]
    assert main(["scan", str(folder / "readings.csv"), *outputs]) == 0
    reports = {report["id"]: report for report in map(json.loads, (folder / "reports.jsonl").read_text().splitlines())}
    assert len(reports) > 5
    return reports


def lines_of(path):
    return sorted(path.read_text().splitlines())


@pytest.mark.parametrize(("source", "period"), [("readings.csv", 60), ("-", 60), ("-", 3600)])
def test_one_agent_gives_the_reports_and_verdicts_of_scan(mosquitto, tmp_path, source, period):
    rows = [row for index, row in enumerate(network_rows(period=period)) if not (row[1] == "n1" and 600 < index < 800)]
    expected = scanned(tmp_path, rows)
    words = "node", "--broker", mosquitto.url, "--state", "state", "--input", source, "--out", "agent.csv"
    with Listener(mosquitto.port) as sink:
        subprocess.run(command(*words), cwd=tmp_path, input=as_csv(rows), text=True, check=True)
    assert {key: json.loads(json.dumps(report_json(report))) for key, report in sink.reports.items()} == expected
    assert ("n1", "error", "silent") in sink.story()
    assert lines_of(tmp_path / "agent.csv") == lines_of(tmp_path / "scan.csv")
    assert sum(digest.count for digest in sink.digests) == len(rows)


def test_a_finished_recording_is_not_judged_again_but_rows_added_to_it_are(mosquitto, tmp_path):
    rows, file, out = network_rows(steps=30), tmp_path / "readings.csv", tmp_path / "agent.csv"
    words = [
        "node",
        "--broker",
        mosquitto.url,
        "--state",
        str(tmp_path / "state"),
        "--input",
        str(file),
        "--out",
        str(out),
    ]
    with Listener(mosquitto.port):
        for part, total in ((rows[:60], 60), (rows[:60], 60), (rows[:120], 120), (rows[120:], 180)):
            file.write_text(as_csv(part))
            assert main(words) == 0
            assert len(lines_of(out)) == 1 + total


def test_a_recording_waits_out_a_long_outage_of_the_sink_and_drops_nothing(mosquitto, tmp_path):
    expected = scanned(tmp_path, network_rows(steps=1500))
    settings = {"input": tmp_path / "readings.csv", "every_reading": True, "max_outbox_mb": 0.1}
    with Listener(mosquitto.port, acknowledges=False) as sink, running_agent(mosquitto, tmp_path, **settings) as agent:
        wait_for(lambda: agent.counters["input_pauses"], "the outbox to fill")
        sink.acknowledges = True
        wait_for(lambda: sink.statuses[-1].state == "stopped", "the end of the recording")
    assert set(sink.reports) == set(expected)
    assert len(sink.digests) == 1500 * 6


def test_three_agents_fed_in_step_judge_as_scan_does(mosquitto, tmp_path):
    rows = network_rows(steps=280)
    scanned(tmp_path, rows)
    with Listener(mosquitto.port) as sink, ExitStack() as agents:
        for name in "012":
            agents.enter_context(running_agent(mosquitto, tmp_path / name, name=name, out=tmp_path / f"{name}.csv"))
        for step in range(280):
            for name in range(3):
                part = rows[step * 6 + name : step * 6 + 6 : 3]
                sink.publish(
                    topic("readings", str(name)), [{"time": t, "node": n, "temperature": v} for t, n, v in part]
                )
            while len(sink.verdicts) < (step - 2) * 6:
                time.sleep(0.002)

    def labels(*files):
        rows = [row for file in files for row in csv.DictReader(file.read_text().splitlines())]
        return {(row["time"], row["node"]): row["label"] for row in rows}

    expected, found = labels(tmp_path / "scan.csv"), labels(*tmp_path.glob("[012].csv"))
    assert sum(expected[key] == label for key, label in found.items()) >= 0.98 * len(expected) - 18
    assert "error" in found.values()
    # Each gateway hosts two nodes, so further witnesses can only have come over the broker.
    assert max(len(report.witnesses) for report in sink.reports.values()) > 1


@pytest.mark.timeout(240 + 60 * KILLS)
def test_killing_agent_broker_and_sink_at_random_changes_nothing(mosquitto, tmp_path):
    expected = scanned(tmp_path, network_rows(steps=400 * KILLS))
    (tmp_path / "node.toml").write_text(
        "save_interval = 0.1\nout = 'agent.csv'\ninput = 'readings.csv'\nstate = 'state'"
    )
    out, dice = tmp_path / "agent.csv", random.Random(KILLS)
    size = (tmp_path / "scan.csv").stat().st_size
    with ExitStack() as running:

        def start_sink():
            return running.enter_context(SinkProcess(tmp_path, "--broker", mosquitto.url, "--db", "sink.db"))

        def start_agent():
            return running.enter_context(process("node", "--config", tmp_path / "node.toml", "--broker", mosquitto.url))

        sink, agent = start_sink().ready(), start_agent()
        victims = dice.sample(["agent", "agent", "broker", "agent", "sink", "agent"] * KILLS, 6 * KILLS)[:KILLS]
        victims[:3] = "broker", "agent", "sink"
        for victim, share in zip(victims, sorted(dice.uniform(0, 0.7) for _ in victims), strict=True):
            while agent.poll() is None and not (out.exists() and out.stat().st_size >= share * size):
                time.sleep(0.001)
            time.sleep(dice.uniform(0, 0.02))
            # Pausing the agent keeps its replay from ending while the others start again.
            agent.send_signal(signal.SIGSTOP)
            assert agent.poll() is None, "the replay ended before the kills did"
            if victim == "agent":
                agent.kill()
                agent.wait()
                agent = start_agent()
            elif victim == "broker":
                mosquitto.kill()
                mosquitto.start()
            else:
                sink.kill()
                sink = start_sink() if dice.random() < 0.3 else start_sink().ready()
            agent.send_signal(signal.SIGCONT)
        assert agent.wait() == 0
        stored = every_item(sink.ready().client, "reports", limit=10_000)
    fields = "id", "time", "node", "channel", "label", "value", "estimate", "score", "reason"
    assert sorted([r[field] for field in fields] for r in stored) == sorted(
        [r[f] for f in fields] for r in expected.values()
    )
    assert lines_of(out) == lines_of(tmp_path / "scan.csv")


def test_a_crash_with_live_input_loses_no_report_and_leaves_no_incident_open(mosquitto, tmp_path):
    words = "node", "--broker", mosquitto.url, "--state", tmp_path / "state", "--name", "gw"
    with Listener(mosquitto.port, acknowledges=False) as sensors:

        def send(values):
            wait_for(lambda: sensors.statuses and sensors.statuses[-1].state == "online", "the agent")
            now = time.time()
            readings = [{"time": now + step / 100, "node": "a", "temperature": v} for step, v in enumerate(values)]
            sensors.publish(topic("readings", "gw"), readings)

        with process(*words):
            send([-9999] * 4)
            wait_for(lambda: topic("reports", "gw") in sensors.others, "the report to reach the outbox")
        with SinkProcess(tmp_path, "--broker", mosquitto.url) as sink:
            client = sink.ready().client
            with process(*words):
                send([20.1, 20.3, 20.2, 20.4])
                wait_for(lambda: len(every_item(client, "reports")) > 1, "the reports")
                wait_for(lambda: not any(each["open"] for each in every_item(client, "incidents")), "all to close", 20)
                assert [report["label"] for report in every_item(client, "reports")] == ["unchecked", "error"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--input", "absent.csv"], "absent.csv"),
        (["--input", "wrong.csv"], "time"),
        (["--nodes", "wrong.csv"], "no column named node"),
        (["--learn-from", "absent.csv"], "absent.csv"),
        (["--out", "wrong.csv"], "not a file of verdicts"),
        (["--state", "wrong.csv"], "cannot use wrong.csv as the state folder"),
        (["--config", "absent.toml"], "cannot read the configuration absent.toml"),
        (["--broker", "http://me:hunter2@localhost"], "should read mqtt://host:port"),
        (["--name", "a/b"], "letters, digits"),
        (["chek"], "give check"),
    ],
)
def test_a_mistake_is_one_clear_line(mosquitto, tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wrong.csv").write_text("colour,size\nred,big\n")
    assert main(["node", "--broker", mosquitto.url, "--state", "state", *options]) == 1
    said = capsys.readouterr().err
    assert cause in said
    assert "hunter2" not in said
