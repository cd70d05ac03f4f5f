"""The sink's durable ingest against a plain loop, and its queries against an empty route, as the data grows tenfold.

Needs Mosquitto, 1.2 GB of disk and about five minutes. `python benchmarks/sink.py 200000` stops at fewer reports.
"""

import asyncio
import http.client
import json
import multiprocessing
import random
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from statistics import median, quantiles

import aiomqtt
from pydantic import BaseModel

from motejury_node.reporting import report_json
from motejury_node.wire import codec
from motejury_node.wire.messages import Digest, NodeEntry, Report, Sample
from motejury_sink.server import tuned_interpreter
from motejury_sink.service import Sink
from motejury_sink.settings import Settings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import Mosquitto, free_port, is_listening, wait_for
from support.sinks import START, Gateway, SinkProcess, batch

WIDE, DEEP = 100, 50
CHANNELS = ("temperature", "humidity")
PERIOD = 60.0
PLAIN_REPORTS, SINK_REPORTS, ROUNDS = 4000, 40_000, 3
# As the agent sends them.
REPORTS_A_BATCH, BATCHES_IN_FLIGHT = 200, 8
LIVE_REPORTS_A_SECOND = 500
REQUESTS = 100


def name(x, y):
    return f"n{x % WIDE:02}-{y % DEEP:02}"


PLACES = [NodeEntry(name(x, y), x=10.0 * x, y=10.0 * y) for x in range(WIDE) for y in range(DEEP)]


def reports():
    """An endless stream in time order: spikes, lasting faults, doubts, and events of nine nodes."""
    rng = random.Random(1)
    witnesses = {
        (x, y): tuple((name(x + dx, y + dy), 20.1) for dx, dy in ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1)))
        for x in range(WIDE)
        for y in range(DEEP)
    }
    mix = [("error", "spike", 1)] * 20 + [("error", "offset", 90), ("error", "stuck", 200), ("suspect", "", 5)] * 3
    mix.append(("event", "", 30))
    endings = {}
    for step in count():
        now = START + step * PERIOD
        before = tuple(Sample(now - back * PERIOD, round(rng.gauss(20, 0.1), 2)) for back in range(7, 0, -1))
        for node, channel in endings.pop(step, ()):
            yield Report(now, node, channel, "normal", "", 20.0, 20.0, 0.01, "", (*before, Sample(now, 20.0)))
        for label, kind, length in rng.choices(mix, k=5):
            x, y, channel = rng.randrange(WIDE - 2), rng.randrange(DEEP - 2), rng.choice(CHANNELS)
            side = 3 if label == "event" else 1
            for place in ((x + dx, y + dy) for dx in range(side) for dy in range(side)):
                value = round(rng.uniform(23, 30), 2)
                reason = f"{value - 20:.1f} above what 5 neighbours imply; none of them moved"
                evidence = (*before, Sample(now, value, 20.1)), witnesses[place]
                yield Report(now, name(*place), channel, label, kind, value, 20.1, 0.97, reason, *evidence)
                endings.setdefault(step + length, []).append((name(*place), channel))


class PlainSample(BaseModel):
    time: str
    value: float
    estimate: float | None


class PlainWitness(BaseModel):
    node: str
    value: float


class PlainReport(BaseModel):
    id: str
    time: str
    node: str
    channel: str
    label: str
    kind: str
    value: float | None
    estimate: float | None
    score: float
    reason: str
    samples: list[PlainSample]
    witnesses: list[PlainWitness]


async def plain_rate(broker, path):
    """Its messages wait at the broker beforehand, so it shares the machine with no sender. It keeps one index."""
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE reports (id TEXT PRIMARY KEY, time, node, channel, label, body)"
    )
    options = {"port": broker.port, "identifier": path.stem, "clean_session": False}
    async with aiomqtt.Client("127.0.0.1", **options) as client:
        await client.subscribe(path.stem, 1)
    with Gateway(broker.url) as sender:
        for report in islice(reports(), PLAIN_REPORTS):
            sent = sender.mqtt.publish(path.stem, json.dumps(report_json(report)), 1)
        sent.wait_for_publish()
    async with aiomqtt.Client("127.0.0.1", **options) as client:
        began = time.perf_counter()
        for _ in range(PLAIN_REPORTS):
            message = await anext(client.messages)
            each = PlainReport.model_validate_json(message.payload)
            row = each.id, each.time, each.node, each.channel, each.label, message.payload
            database.execute("INSERT OR IGNORE INTO reports VALUES (?, ?, ?, ?, ?, ?)", row)
            database.commit()
        return PLAIN_REPORTS / (time.perf_counter() - began)


def sink_rates(broker, path):
    """Reports a second until all are acknowledged, and until all are also grouped into incidents."""
    stream = reports()
    total = SINK_REPORTS // REPORTS_A_BATCH
    payloads = [codec.encode(batch(islice(stream, REPORTS_A_BATCH), token=str(number))) for number in range(total)]
    with SinkProcess(path.parent, "--db", path, "--broker", broker.url) as sink, Gateway(broker.url) as gateway:
        sink.ready()
        gateway.deliver(batch(nodes=PLACES))
        gateway.acknowledged.clear()
        began = time.perf_counter()
        sent = 0
        while len(gateway.acknowledged) < total:
            while sent < min(total, len(gateway.acknowledged) + BATCHES_IN_FLIGHT):
                gateway.publish("reports", payloads[sent])
                sent += 1
            time.sleep(0.002)
        stored = time.perf_counter() - began
        wait_for(lambda: sink.client.get("/healthz").json()["grouping_backlog"] == 0, "grouping")
        return SINK_REPORTS / stored, SINK_REPORTS / (time.perf_counter() - began)


def compare_ingest(broker, folder):
    rounds = [
        (
            asyncio.run(plain_rate(broker, folder / f"plain{number}.db")),
            *sink_rates(broker, folder / f"sink{number}.db"),
        )
        for number in range(ROUNDS)
    ]
    plain, stored, grouped = map(median, zip(*rounds, strict=True))
    print(f"Reports a second through Mosquitto (median of {ROUNDS} rounds)")
    print(f"  plain loop, a commit for each  {plain:8,.0f}")
    print(f"  sink, on disk and acknowledged {stored:8,.0f}  {stored / plain:5.1f}×")
    print(f"  sink, also grouped             {grouped:8,.0f}  {grouped / plain:5.1f}×", flush=True)


def serve_empty_route(port):
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.get("/")
    def empty():
        return None

    uvicorn.run(app, port=port, log_level="error")


@tuned_interpreter()
def fill(path, stream, total):
    """Straight into the database, with a digest for every fifth report."""
    sink = Sink(Settings(db=path))
    sink.ingest("barn", batch(nodes=PLACES))
    for _ in range(total // 10_000):
        some = list(islice(stream, 10_000))
        digests = [
            Digest(each.node, each.channel, each.time - 3600, each.time - 600, 51, 19, 20, 21, 20) for each in some[::5]
        ]
        sink.ingest("barn", batch(some, digests))
    sink.close()
    return some[-1].time


def queries(client, now):
    event = client.get("/api/v1/incidents?label=event&open=false&limit=1").json()["items"][0]
    node, channel = event["peak"]["node"], event["peak"]["channel"]
    shared = {
        "": "",
        "of a node": f"node={node}&limit=10",
        "of a channel": "channel=humidity",
        "by label": "label=event",
        "by kind": "kind=stuck",
        "of the last hour": f"since={now - 3600}",
        "of an early day": f"since={START + 86400}&until={START + 2 * 86400}",
        "in a quarter of the area": "bbox=0,0,500,250",
        "in a room": "bbox=0,0,25,25&limit=20",
    }
    return {
        "overview": "overview",
        "nodes": "nodes",
        "nodes in error": "nodes?state=error",
        "nodes by search": "nodes?search=n42",
        "maintenance": "maintenance",
        "gateways": "gateways",
        "a node": f"nodes/{node}",
        "a series": f"series?node={node}&channel={channel}&since={now - 86400}",
        **{
            f"{kind} {what}".strip(): f"{kind}?{query}"
            for kind in ("reports", "incidents")
            for what, query in shared.items()
        },
        "incidents open": "incidents?open=true",
        "incidents acknowledged": "incidents?status=acknowledged",
        "an incident": f"incidents/{event['id']}",
        "an incident's reports": f"reports?incident={event['id']}",
        "an incident's readings": f"incidents/{event['id']}/readings",
    }


def seconds_to_get(connection, path):
    began = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    assert response.status == 200, path
    return time.perf_counter() - began


def feed(gateway, stream, stop):
    for number in count():
        gateway.publish("reports", codec.encode(batch(islice(stream, LIVE_REPORTS_A_SECOND // 10), token=str(number))))
        if stop.wait(0.1):
            return wait_for(lambda: len(gateway.acknowledged) > number, "the last acknowledgement")  # noqa: B023
    return None


def latencies(broker, path, stream, now, empty_port):
    """Each query's p95, taking turns with the empty route so that both meet the same load."""
    with SinkProcess(path.parent, "--db", path, "--broker", broker.url) as sink, Gateway(broker.url) as gateway:
        paths = queries(sink.ready().client, now)
        stop = threading.Event()
        feeder = threading.Thread(target=feed, args=(gateway, stream, stop))
        feeder.start()
        ours = http.client.HTTPConnection(sink.url.removeprefix("http://"))
        empty = http.client.HTTPConnection("127.0.0.1", empty_port)
        times = {what: [] for what in ("empty route", *paths)}
        try:
            for _ in range(REQUESTS):
                for what, query in paths.items():
                    times["empty route"].append(seconds_to_get(empty, "/"))
                    times[what].append(seconds_to_get(ours, f"/api/v1/{query}"))
        finally:
            stop.set()
            feeder.join()
    return {what: quantiles(seconds, n=20)[-1] for what, seconds in times.items()}


def compare_queries(broker, folder, total):
    port = free_port()
    empty = multiprocessing.Process(target=serve_empty_route, args=[port], daemon=True)
    empty.start()
    wait_for(lambda: is_listening(port), "the empty route")
    stream, path = reports(), folder / "large.db"
    small, large = (
        latencies(broker, path, stream, fill(path, stream, more), port) for more in (total // 10, total - total // 10)
    )
    empty.terminate()
    print(f"\np95 in ms, with {len(PLACES):,} nodes and {LIVE_REPORTS_A_SECOND} reports a second coming in")
    print(f"  {'reports stored':36}{total // 10:>9,}{total:>11,}  × empty route   growth")
    for what in large:
        ratios = f"{large[what] / large['empty route']:15.1f}{large[what] / small[what]:9.2f}"
        print(f"  {what:36}{small[what] * 1000:9.2f}{large[what] * 1000:11.2f}{ratios}")


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(Mosquitto(folder, "allow_anonymous true\nmax_queued_messages 0"))
        compare_ingest(broker, folder)
        compare_queries(broker, folder, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)


if __name__ == "__main__":
    main()
