"""Sinks to test against, and reports to feed them."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from paho.mqtt import client as paho

from motejury_node.wire import codec
from motejury_node.wire.messages import Ack, Batch, Directory, NodeEntry, Report, Sample
from motejury_node.wire.topics import topic
from motejury_sink.server import running
from motejury_sink.settings import Settings
from support.servers import wait_for

START = 1_772_582_400.0  # 2026-03-04T00:00:00Z
PERIOD = 60.0
WEBHOOK_SECRET = "whsec_" + "dGVzdCBrZXku" * 3


def report(step, node, label, kind="", *, channel="temperature", value=None, witnesses=(), period=PERIOD):
    """A series that sat at 20 until now. Trouble takes it to 25, unless `value` says otherwise."""
    moment = START + step * period
    value = (20.0 if label == "normal" else 25.0) if value is None else value
    estimate = 20.0 if label == "error" else value
    samples = (*(Sample(moment - back * period, 20.0) for back in (4, 3, 2, 1)), Sample(moment, value, estimate))
    witnesses = tuple((witness, 20.0) for witness in witnesses)
    return Report(moment, node, channel, label, kind, value, estimate, 0.9, f"{label} here", samples, witnesses)


def episode(first, last, node, label, kind="", **details):
    closing = {name: value for name, value in details.items() if name in ("channel", "period")}
    return [report(first, node, label, kind, **details), report(last, node, "normal", **closing)]


def row_of_nodes(count, spacing=10.0):
    return [NodeEntry(f"n{number}", x=number * spacing, y=0.0) for number in range(count)]


def batch(reports=(), digests=(), nodes=(), token="token"):
    return Batch(token, tuple(reports), tuple(digests), tuple(nodes))


def every_item(client, path, **query):
    items, cursor = [], {}
    while True:
        page = client.get(f"/api/v1/{path}", params=query | cursor).raise_for_status().json()
        items += page["items"]
        if not page["next"]:
            return items
        cursor = {"cursor": page["next"]}


@contextmanager
def serving(**settings):
    """A whole sink in a thread of this process. Yields it with an HTTP client."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    context = running(Settings(port=0, **({} if "broker" in settings else {"broker_port": 0}) | settings))

    def finish(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result(60)

    with ExitStack() as stack:
        for step in (loop.close, thread.join, lambda: loop.call_soon_threadsafe(loop.stop)):
            stack.callback(step)
        sink = finish(context.__aenter__())
        stack.callback(lambda: finish(context.__aexit__(None, None, None)))
        yield sink, stack.enter_context(httpx.Client(base_url=sink.url, timeout=60, trust_env=False))


class Gateway:
    """Speaks the wire format, with none of the agent's code."""

    def __init__(self, url, name="barn", login=None, will=None):
        self.name = name
        self.acknowledged = set()
        self.directories = []
        self.connections = []
        self.mqtt = paho.Client(paho.CallbackAPIVersion.VERSION2, name)
        self.mqtt.reconnect_delay_set(0.2, 0.2)
        self.mqtt.on_connect, self.mqtt.on_message = self._connected, self._hear
        if login:
            self.mqtt.username_pw_set(*login)
        if will:
            self.mqtt.will_set(topic("status", name), json.dumps(will), 1, True)
        self.mqtt.connect("127.0.0.1", int(url.rpartition(":")[2]))

    def _connected(self, mqtt, _, __, code, ___):
        mqtt.subscribe([(topic("acks", self.name), 1), (topic("directory", self.name), 1)])
        self.connections.append(str(code))

    def _hear(self, _, __, message):
        if message.topic == topic("acks", self.name):
            self.acknowledged.update(codec.decode(message.payload, Ack).tokens)
        else:
            self.directories.append(codec.decode(message.payload, Directory))

    def publish(self, stream, payload):
        self.mqtt.publish(topic(stream, self.name), payload, 1, retain=stream == "status")

    def deliver(self, *batches):
        """Resends each until it is acknowledged."""
        for _ in range(100):
            waiting = [each for each in batches if each.token not in self.acknowledged]
            for each in waiting:
                self.publish("reports", codec.encode(each))
            for _ in range(60):
                if all(each.token in self.acknowledged for each in waiting):
                    return
                time.sleep(0.01)
        raise AssertionError("the sink never acknowledged")

    def __enter__(self):
        self.mqtt.loop_start()
        wait_for(lambda: self.connections, "the broker's answer")
        return self

    def __exit__(self, *_):
        self.mqtt.disconnect()
        self.mqtt.loop_stop()


class Receiver(ThreadingHTTPServer):
    """Keeps each post's headers and body, and answers with `status`."""

    def __init__(self, status=204):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler):  # noqa: N805
                body, status = handler.rfile.read(int(handler.headers["content-length"])), self.status
                self.posts.append((handler.headers, body))
                handler.send_response(status)
                handler.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.posts, self.status = [], status
        self.url = f"http://127.0.0.1:{self.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class SinkProcess(ExitStack):
    """`motejury sink` on a free port. Starting does not wait, so that several can start at once."""

    def __init__(self, folder, *options, **environment):
        super().__init__()
        self._log = folder / f"sink-{id(self)}.log"
        command = [sys.executable, "-m", "motejury", "sink", "--port", "0", *map(str, options)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=os.environ | environment)
        self.callback(self.kill)

    @property
    def log(self):
        return self._log.read_text()

    def started(self):
        wait_for(lambda: "Dashboard:" in self.log or self.process.poll() is not None, "the sink")
        assert self.process.poll() is None, self.log
        self.url = re.search(r"Dashboard: (\S+)/", self.log)[1]
        self.client = self.enter_context(httpx.Client(base_url=self.url, timeout=60, trust_env=False))
        return self

    def ready(self):
        self.started()
        wait_for(lambda: self.client.get("/healthz").is_success, "the sink to subscribe")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
