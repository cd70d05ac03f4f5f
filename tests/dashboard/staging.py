"""A sink on loopback, and reports that stage a small network in it."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

from motejury_node.wire.messages import Batch, Digest, NodeEntry, Report, Sample
from motejury_sink.server import running
from motejury_sink.settings import Settings

TAG = '<img src=x onerror="document.title=1">/a?b#%'
LINK = '<a href="/docs">%{x}</a>'
FAULT_REASON = "6.0 above what 2 neighbours imply; <i>none</i> of them moved"
EVENT_NODES = ["n13", "n14", "n18", "n19"]
PERIOD = 60
STEPS = 60
START = round(time.time()) - STEPS * PERIOD


@contextmanager
def sink_in_thread(db, **settings):
    started = Future()

    async def serve():
        stop = asyncio.Event()
        async with running(Settings(db=str(db), **{"port": 0, "broker_port": 0, **settings})) as sink:
            started.set_result((sink, asyncio.get_running_loop(), stop))
            await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    sink, loop, stop = started.result(timeout=60)
    try:
        yield sink
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def at(step):
    return START + step * PERIOD


def reading(node, step, value, estimate=None):
    return Digest(node, "temperature", at(step), at(step), 1, value, value, value, estimate or value)


def report(node, step, label, kind="", value=26.0, reason="", witnesses=()):
    before = [Sample(at(earlier), 20.0) for earlier in range(step - 4, step)]
    samples = (*before, Sample(at(step), value, 20.0 if label == "error" else None))
    return Report(at(step), node, "temperature", label, kind, value, 20.0, 0.9, reason, samples, witnesses)


def send(sink, **parts):
    sink.service.ingest("gw1", Batch("token", **{name: tuple(part) for name, part in parts.items()}))


def stage_network(sink):
    """Four rows of five nodes: an offset at TAG, a sensor that has fallen silent, and an event in one corner."""
    names = [TAG, LINK, *(f"n{index:02}" for index in range(2, 20))]

    def value(node, step):
        return 26.0 if (node == TAG and step >= 30) or (node in EVENT_NODES and step >= 50) else 20.0

    send(sink, digests=[Digest(name, "temperature", at(-100), at(-1), 100, 20, 20, 20, 20) for name in names])
    send(
        sink,
        nodes=[NodeEntry(name, x=index % 5 * 10, y=index // 5 * 10) for index, name in enumerate(names)],
        digests=[
            reading(name, step, value(name, step), 20.0 if name == TAG else None)
            for name in names
            for step in range(20 if name == "n15" else STEPS)
        ],
        reports=[
            report(TAG, 30, "error", "offset", reason=FAULT_REASON, witnesses=((LINK, 20.1), ("n05", 19.9))),
            Report(at(24), "n15", "temperature", "error", "silent", reason="no reading for 5 minutes"),
            *(report(node, 50, "event", reason="6.0 above usual; 3 neighbours saw it too") for node in EVENT_NODES),
        ],
    )
