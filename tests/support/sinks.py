"""Sinks to test against, and reports to feed them."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack

import httpx

from motejury_node.wire.messages import Batch, NodeEntry, Report, Sample
from support.servers import wait_for

START = 1_772_582_400.0  # 2026-03-04T00:00:00Z
PERIOD = 60.0


def report(step, node, label, kind="", *, channel="temperature", value=None, witnesses=(), period=PERIOD):
    """A series that sat at 20 until now. Trouble takes it to 25, unless `value` says otherwise."""
    time = START + step * period
    value = (20.0 if label == "normal" else 25.0) if value is None else value
    estimate = 20.0 if label == "error" else value
    samples = (*(Sample(time - back * period, 20.0) for back in (4, 3, 2, 1)), Sample(time, value, estimate))
    witnesses = tuple((witness, 20.0) for witness in witnesses)
    return Report(time, node, channel, label, kind, value, estimate, 0.9, f"{label} here", samples, witnesses)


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
