"""Writes a sample of everything that users store, for `test_samples.py` to open in every later release.

When a format changes, add a folder and leave the older ones as they are. From `tests/`:

    python -m stored.write_sample stored/v2
"""

import json
import sqlite3
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec
from fastapi.testclient import TestClient

from agent.rig import Listener, network_rows, running_agent
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.outbox import Outbox
from motejury_node.wire import codec
from motejury_node.wire.messages import Batch, Digest, Directory, NodeEntry, Status
from motejury_node.wire.topics import topic
from motejury_sink.alerts.alerter import Alerter
from motejury_sink.api.app import create_app
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from support.servers import Mosquitto, wait_for
from support.sinks import START, batch, episode, report, row_of_nodes

LEARNED_STEPS = 80


def readings(first, last, nodes):
    """The same healthy network every time, so that a test can carry on where the sample stopped."""
    rows = network_rows(nodes, last)[first * nodes :]
    return [{"time": when, "node": f"s{node}", "values": {"temperature": value}} for when, node, value in rows]


def publish(listener, posts):
    listener.publish("motejury/v1/readings", [{"time": p["time"], "node": p["node"]} | p["values"] for p in posts])


class Pager:
    """An alert target that keeps the ids that it is given."""

    key = name = "pager"

    def __init__(self):
        self.delivered = []

    def deliver(self, alert):
        self.delivered.append(alert.id)


@contextmanager
def opened_sink(database):
    """Without the background jobs, which would find every sensor long silent."""
    with (
        closing(Sink(Settings(db=database))) as sink,
        TestClient(create_app(sink), base_url="http://127.0.0.1/api/v1/") as client,
    ):
        client.event_hooks = {"response": [lambda response: response.is_error and response.raise_for_status()]}
        yield sink, client


def fill_sink(sink, client):
    alerter = Alerter(sink, Pager())
    digests = [Digest("n0", "temperature", START + at, START + at + 3540, 60, 19.5, 20, 21, 20) for at in (0, 3600)]
    apart = episode(100, 130, "n1", "event") + episode(101, 130, "n3", "event")
    fault = [report(150, "n0", "error", "offset", witnesses=["n1"]), report(170, "n0", "error", "stuck")]
    sink.ingest("barn", batch(apart + fault, digests, row_of_nodes(4)))
    sink.ingest("barn", batch(episode(200, 210, "n1", "event", channel="humidity")))
    sink.ingest("barn", batch(episode(240, 250, "n1", "event", channel="humidity")))
    merged = client.get("incidents").json()["items"][0]["id"]
    sink.ingest("barn", batch(episode(205, 245, "n2", "event", channel="humidity")))
    ids = [each["id"] for each in client.get("incidents").json()["items"]]
    assert merged not in ids
    client.patch(f"incidents/{ids[1]}", json={"status": "acknowledged"})
    client.post(f"incidents/{ids[1]}/comments", json={"text": "It's wet; probe ordered.", "author": "night shift"})
    sink.store([], [("barn", Status("stopped", START + 18000, counters={"readings": 1200}))])
    client.patch("nodes/n3", json={"name": "Küche", "muted": True})
    client.post("nodes/n0/accept", json={"channel": "temperature"})

    # A snapshot of the posted series, and a journal after it.
    with patch("motejury_sink.ingest.posted.VALUES_A_SNAPSHOT", 50):
        client.post("readings", json=readings(0, LEARNED_STEPS - 2, 1))
    client.post("readings", json=readings(LEARNED_STEPS - 2, LEARNED_STEPS, 1))

    alerter.plan()
    time.sleep(2.5)
    alerter.plan()
    paths = ["incidents", "reports", "nodes", "gateways", "maintenance"]
    paths += [f"incidents/{each}" for each in [*ids, merged]]
    paths += [f"reports/{fault[0].id}", f"series?node=n0&channel=temperature&since={START}&until={START + 86400}"]
    return {path: client.get(path).json() for path in paths}


def write_sink(folder, scratch):
    with opened_sink(scratch / "sink.db") as (sink, client):
        answers = fill_sink(sink, client)
    with closing(sqlite3.connect(scratch / "sink.db")) as database:
        (folder / "sink.sql").write_text("\n".join(database.iterdump()) + "\n", encoding="utf-8")
        alerts = [json.loads(body)["id"] for (body,) in database.execute("SELECT body FROM alerts ORDER BY revision")]
    return {"answers": answers, "alerts": alerts}


def write_agent(folder, scratch):
    state = folder / "state"
    state.mkdir()
    (state / "name").write_text("barn-0a1b2c\n")
    directory = Directory("7", (NodeEntry("sn1", name="Küche", muted=True), NodeEntry("old", retired=True)))
    failing = [post | {"node": "broken", "values": {"temperature": -9999}} for post in readings(70, LEARNED_STEPS, 1)]
    posts = sorted(readings(0, LEARNED_STEPS, 3) + failing, key=lambda post: post["time"])
    with (
        Mosquitto(scratch) as broker,
        Listener(broker.port, acknowledges=False) as listener,
        running_agent(broker, folder, name=None),
    ):
        listener.publish(topic("directory", "barn-0a1b2c"), codec.encode(directory))
        publish(listener, posts)
        wait_for(lambda: len(listener.verdicts) >= len(posts) - 4 * 3, "the verdicts")
    for name in ("lock", "connected"):
        (state / name).unlink(missing_ok=True)
    with closing(Outbox(state / "outbox.sqlite", 10**6, Counters())) as outbox:
        batches = [codec.decode(parcel.payload, Batch) for parcel in outbox.waiting(100, ())]
    return {
        "reports": {each.id: msgspec.structs.asdict(each) for batch in batches for each in batch.reports},
        "digests": [msgspec.structs.asdict(each) for batch in batches for each in batch.digests],
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    with TemporaryDirectory() as scratch:
        contents = write_sink(folder, Path(scratch)) | write_agent(folder, Path(scratch))
    (folder / "contents.json").write_bytes(msgspec.json.encode(contents) + b"\n")
