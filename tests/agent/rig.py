"""An agent on a real broker, and a stand-in for the sink that records what it is sent."""

import asyncio
import contextlib
import json
import math
import random
import subprocess
import sys
import threading

import msgspec
import paho.mqtt.client as paho

from motejury_node.agent import Agent, Config
from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.core.ledger import Ledger, Told
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters
from motejury_node.inputs.records import Reading
from motejury_node.wire import codec
from motejury_node.wire.messages import Ack, Batch, Directory, Status
from motejury_node.wire.topics import gateway_of, topic
from support.servers import wait_for

START = 1_700_000_000.0


class Listener:
    """Hears everything on a broker. While `acknowledges`, it answers batches as the sink does."""

    def __init__(self, port, acknowledges=True, filters=("motejury/#", "homeassistant/#")):
        self.acknowledges = acknowledges
        self.reports, self.digests, self.nodes, self.statuses, self.verdicts, self.others = {}, set(), {}, [], [], {}
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe([(each, 0) for each in filters])
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._hear
        self.client.reconnect_delay_set(0.05, 0.1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def _hear(self, client, _, message):
        name, payload = message.topic, message.payload
        if "/reports/" in name and self.acknowledges:
            batch = codec.decode(payload, Batch)
            self.reports = self.reports | {report.id: report for report in batch.reports}
            self.digests = self.digests | set(batch.digests)
            self.nodes |= {entry.node: entry for entry in batch.nodes}
            client.publish(topic("acks", gateway_of(name)), codec.encode(Ack((batch.token,))), qos=1)
        elif "/status/" in name:
            self.statuses.append(msgspec.json.decode(payload, type=Status))
        elif "/verdicts/" in name:
            self.verdicts.append(json.loads(payload) | {"topic": name})
        else:
            self.others[name] = payload

    def publish(self, name, payload, retain=False):
        payload = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self.client.publish(name, payload, qos=1, retain=retain).wait_for_publish(30)

    def story(self, node=None):
        """Each report's node, label and kind, in time order."""
        reports = sorted(self.reports.values(), key=lambda report: report.time)
        return [(report.node, report.label, report.kind) for report in reports if node in (None, report.node)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


@contextlib.contextmanager
def running_agent(mosquitto, folder, wait=True, **settings):
    """In a thread of this process, which starts far sooner than a process of its own."""
    agent = Agent(Config(**{"broker": mosquitto.url, "state": folder / "state", "name": "gw"} | settings))
    loop = asyncio.new_event_loop()
    task = loop.create_task(agent.run())
    thread = threading.Thread(target=lambda: loop.run_until_complete(asyncio.wait([task])))
    thread.start()
    try:
        wait_for(lambda: agent.ready.is_set() or task.done() or not wait, "the agent to connect")
        yield agent
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()
        if not task.cancelled():
            task.result()


def command(*words):
    return [sys.executable, "-m", "motejury", *map(str, words)]


@contextlib.contextmanager
def process(*words, **options):
    started = subprocess.Popen(command(*words), **options)
    with started:
        try:
            yield started
        finally:
            started.kill()


def network_rows(nodes=6, steps=400, period=60.0, seed=1):
    """A shared daily cycle. From step 150 on, one node after another has a failure code or an offset."""
    noise = random.Random(seed)
    rows = []
    for step in range(steps):
        for node in range(nodes):
            value = 20 + node / 3 + 2 * math.sin(step / 40) + noise.gauss(0, 0.05)
            if step >= 150 and step // 50 % nodes == node and step % 50 < 20:
                value = -9999 if step // 50 % 2 else value + 8
            rows.append((START + step * period, f"n{node}", round(value, 2)))
    return rows


def as_csv(rows, header="time,node,temperature\n"):
    return header + "".join(f"{time:.0f},{node},{value}\n" for time, node, value in rows)


class Core:
    """A gateway with no I/O, whose wall clock is whatever the test says."""

    def __init__(self, name="gw", learned=None, told=None, now=None, **settings):
        self.counters = Counters()
        learned = learned or Learned()
        registry = Registry([], Directory(""), learned.located)
        config = Config(broker="", **settings)
        self.gateway = Gateway(config, name, learned, registry, Ledger(told or {}), self.counters)
        self.reports, self.digests, self.verdicts = [], [], []
        self.now = now
        if now is not None:
            self.gateway.resume_live(now)

    def read(self, wall, node, value, stamp=None, bridge="mqtt"):
        self.wait_until(wall)
        self.gateway.take([Reading(node, stamp, {"temperature": value}, bridge)], wall)
        return self.drain()

    def wait_until(self, wall, is_listening=True):
        self.now = wall if self.now is None else self.now
        while self.now < wall:
            self.now = min(self.now + 20, wall)
            self.gateway.tick(self.now, is_listening)
        self.drain()

    def drain(self):
        out = self.gateway.drain()
        self.reports += out.reports
        self.digests += out.digests
        self.verdicts += out.verdicts
        return out

    def finish(self):
        self.gateway.finish()
        self.drain()

    def saved(self):
        return msgspec.msgpack.decode(msgspec.msgpack.encode(self.gateway.learned()), type=Learned)

    def told(self):
        return {(r.node, r.channel): Told(r.time, r.label, r.kind, r.past_limit) for r in self.reports}

    def troubles(self, *kinds):
        return [(report.node, report.kind) for report in self.reports if report.kind in kinds]
