"""The agent on Mosquitto with 500 series: its message rate beside a bare aiomqtt loop, and its resident memory.
Then how long a save holds up judging at 5,000 series, and the memory at the default limit of series.

Needs Linux, Mosquitto, aiomqtt and River. `--readings N` shortens or lengthens the memory run.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import math
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import paho.mqtt.client as paho

from motejury_node.agent import Config
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.storage import Storage
from motejury_node.detector import detector
from motejury_node.inputs.records import Reading
from motejury_node.wire import codec
from motejury_node.wire.messages import Ack, Batch, Directory
from motejury_node.wire.topics import topic

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import Mosquitto

SERIES, WARM_UP_STEPS, STEPS_A_ROUND, ROUNDS = 500, 120, 20, 5
STEPS_AHEAD = 10
SAVED_SERIES, MOST_SERIES = 5000, Config(broker="").max_series
UNIT = Path(__file__).parents[1] / "deploy/motejury-node.service"
START = 1_600_000_000
RIVER = "import river.anomaly, sys; print(flush=True); sys.stdin.read()"
BARE_LOOP = """
import asyncio, json, socket, sys
import aiomqtt

async def main():
    options = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    async with aiomqtt.Client("127.0.0.1", int(sys.argv[1]), socket_options=options) as client:
        await client.subscribe("bare/readings")
        await client.publish("bare/online", retain=True, payload="yes")
        async for message in client.messages:
            reading = json.loads(message.payload)
            await client.publish(f"bare/out/{reading['node']}/temperature", json.dumps(reading))

asyncio.run(main())
"""


def steps(series=SERIES):
    """Each step is one reading from every node. About one reading in 500 is part of a fault."""
    noise = random.Random(1)
    wobbles = [noise.gauss(0, 0.05) for _ in range(9007 + series)]
    for step in range(10**9):
        level, faulty, at = 20 + 3 * math.sin(step / 229), step // 30 * 37 % series, noise.randrange(9000)
        values = [level + node % 7 + wobbles[at + node] + 5 * (node == faulty) for node in range(series)]
        stamp = START + step * 60
        yield [f'{{"time":{stamp},"node":"n{node}","temperature":{value:.2f}}}' for node, value in enumerate(values)]


class Driver:
    """Publishes readings, stands in for the sink, and counts what comes out for the last node."""

    def __init__(self, port):
        self.progress, self.online = threading.Semaphore(0), threading.Semaphore(0)
        self.port = port
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_message = self._hear
        self.client.connect("127.0.0.1", port)
        last = f"n{SERIES - 1}/temperature"
        filters = f"bare/out/{last}", f"{topic('verdicts', '+')}/{last}", "bare/online", topic("reports", "+")
        self.client.subscribe([(each.replace("%2B", "+"), 0) for each in (*filters, topic("status", "+"))])
        self.client.loop_start()

    def _hear(self, client, _, message):
        if "/reports/" in message.topic:
            ack = Ack((codec.decode(message.payload, Batch).token,))
            client.publish(message.topic.replace("reports", "acks"), codec.encode(ack))
        elif "/status/" in message.topic:
            self.status = json.loads(message.payload)
            self.online.release()
        else:
            (self.online if message.topic == "bare/online" else self.progress).release()

    def wait(self, semaphore, count=1):
        for _ in range(count):
            if not semaphore.acquire(timeout=120):
                sys.exit("no answer for two minutes")

    def feed(self, name, stream, count):
        """A step to a message, ten steps ahead at most: a broker that falls far behind is not sent every verdict."""
        for step in range(count):
            self.client.publish(name, f"[{','.join(next(stream))}]")
            self.wait(self.progress, step >= STEPS_AHEAD)

    def flood(self, name, messages, outputs):
        """Seconds until all are answered. mosquitto_pub publishes far faster than Python could."""
        lines = "\n".join(messages).encode()
        began = time.perf_counter()
        with subprocess.Popen(
            ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(self.port), "-t", name, "-l"], stdin=-1
        ) as pub:
            pub.stdin.write(lines + b"\n")
            pub.stdin.flush()
            self.wait(self.progress, outputs)
            return time.perf_counter() - began


def resident_mb(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def cpu_seconds(process):
    return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9


@contextlib.contextmanager
def started(*words, **options):
    with subprocess.Popen([sys.executable, *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def warm_agent(driver, broker, folder, name, settings, stream):
    (folder / f"{name}.toml").write_text(f"broker = '{broker.url}'\nname = '{name}'\nstate = '{name}'\n{settings}")
    with started("-m", "motejury", "node", "--config", folder / f"{name}.toml", stderr=subprocess.DEVNULL) as agent:
        driver.wait(driver.online)
        # A verdict comes three readings after its own.
        driver.feed(topic("readings", name), stream, WARM_UP_STEPS)
        driver.wait(driver.progress, STEPS_AHEAD - 3)
        yield agent
        agent.terminate()
        agent.wait()
        while driver.online.acquire(timeout=0.2):
            pass


def compare_rates(driver, broker, folder):
    stream = steps()
    with started("-c", BARE_LOOP, broker.port) as bare:
        driver.wait(driver.online)
        with warm_agent(driver, broker, folder, "rate", "", stream) as agent:
            contenders = {"bare/readings": bare, topic("readings", "rate"): agent}
            rates = {name: [] for name in contenders}
            for _ in range(ROUNDS):
                messages = [message for _ in range(STEPS_A_ROUND) for message in next(stream)]
                for name, process in contenders.items():
                    cpu = cpu_seconds(process)
                    seconds = driver.flood(name, messages, STEPS_A_ROUND)
                    rates[name].append((len(messages) / seconds, len(messages) / (cpu_seconds(process) - cpu)))
    print(f"One reading a message, one verdict published for each; median of {ROUNDS} rounds")
    for column, unit in enumerate(("a second", "a CPU second")):
        loop, ours = (statistics.median(each[column] for each in rounds) for rounds in rates.values())
        print(
            f"  messages {unit}: bare aiomqtt loop {loop:,.0f}, agent {ours:,.0f}, ratio {ours / loop:.2f} (goal: 1.00)"
        )


def compare_memory(driver, broker, folder, readings):
    subprocess.run([sys.executable, "-c", "import river.anomaly"], check=True)
    with started("-c", RIVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as river:
        river.stdout.readline()
        theirs = resident_mb(river)
    stream, count = steps(), max(readings // SERIES // 10, 1)
    # Saving every 10 seconds, where the default is 15 minutes, puts the cost of saving in the figures.
    with warm_agent(driver, broker, folder, "memory", "save_interval = 10", stream) as agent:
        sizes = []
        for _ in range(10):
            driver.feed(topic("readings", "memory"), stream, count)
            driver.wait(driver.progress, min(count, STEPS_AHEAD))
            sizes.append(resident_mb(agent))
        peak = resident_mb(agent, "VmHWM")
    print(f"Resident memory over {driver.status['counters']['readings']:,} readings, {SERIES} to a message")
    print("  MB after each tenth:", " ".join(f"{size:.1f}" for size in sizes))
    print(f"  agent at its peak {peak:.1f} MB, River {theirs:.1f} MB, ratio {peak / theirs:.2f} (goal: 0.50)")


def write_places(file, series):
    file.write_text("node,x,y\n" + "".join(f"n{node},{node % 100},{node // 100}\n" for node in range(series)))
    return file


async def longest_hold_up(storage):
    """The longest wait between two turns of the event loop, and the whole save's seconds."""
    saving = asyncio.create_task(storage.save_aside())
    turns = [time.perf_counter()]
    while not saving.done():
        await asyncio.sleep(0.001)
        turns.append(time.perf_counter())
    return max(later - earlier for earlier, later in itertools.pairwise(turns)), turns[-1] - turns[0]


def time_saves(folder):
    config = Config(broker="", state=folder / "saves", nodes=write_places(folder / "saves.csv", SAVED_SERIES))
    with Storage(config, Counters()) as storage:
        for messages in itertools.islice(steps(SAVED_SERIES), WARM_UP_STEPS):
            rows = map(json.loads, messages)
            readings = [Reading(row["node"], row["time"], {"temperature": row["temperature"]}, "mqtt") for row in rows]
            storage.gateway.take(readings, time.time())
            storage.drain()
        storage.outbox.commit()
        held, whole = zip(*(asyncio.run(longest_hold_up(storage)) for _ in range(ROUNDS)), strict=True)
    size = (config.state / "learned.bin").stat().st_size / 1e6
    print(f"A save of {SAVED_SERIES:,} series takes {statistics.median(whole):.2f} s and {size:.0f} MB")
    print(f"  it holds up judging for {statistics.median(held):.3f} s, at worst {max(held):.3f} s (goal: 0.200)")


def memory_at_the_limit(driver, broker, folder):
    """With everything that takes memory for each series, through saves, a kill and the recovery from it."""
    nodes, stream = write_places(folder / "full.csv", MOST_SERIES), steps(MOST_SERIES)
    words = "-m", "motejury", "node", "--config", folder / "full.toml"
    settings = f"name = 'full'\nstate = 'full'\nnodes = '{nodes.name}'\nhome_assistant = true"
    (folder / "full.toml").write_text(f"broker = '{broker.url}'\n{settings}")
    peaks, total = [], 0
    # The second run is too short to save, so the third has a journal to catch up with.
    for count in (WARM_UP_STEPS, 10, 1):
        total += count
        with started(*words, stderr=subprocess.DEVNULL) as agent:
            driver.wait(driver.online)
            for messages in itertools.islice(stream, count):
                driver.client.publish(topic("readings", "full"), f"[{','.join(messages)}]", qos=1)
            # The agent answers a directory with its status.
            while driver.status["counters"]["readings"] < total * MOST_SERIES:
                driver.client.publish(topic("directory", "full"), codec.encode(Directory("1")))
                driver.wait(driver.online)
                time.sleep(1)
            peaks.append(resident_mb(agent, "VmHWM"))
        while driver.online.acquire(timeout=1):
            pass
    limit = re.search(r"MemoryMax=(\d+)M", UNIT.read_text())[1]
    print(f"Peak memory at {MOST_SERIES:,} series, with Home Assistant (shipped limit: {limit} MB)")
    print(f"  running {peaks[0]:.0f} MB, recovering from a kill {max(peaks[1:]):.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=5_000_000)
    readings = parser.parse_args().readings
    print("The detector is", "plain Python" if detector.__file__.endswith(".py") else "compiled")
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(Path(name), "allow_anonymous true\nmax_queued_messages 0") as broker,
    ):
        # An installed program loads cached bytecode, and compiling it anew would add to each side's memory.
        os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": name}
        driver = Driver(broker.port)
        compare_rates(driver, broker, Path(name))
        compare_memory(driver, broker, Path(name), readings)
        time_saves(Path(name))
        memory_at_the_limit(driver, broker, Path(name))


if __name__ == "__main__":
    main()
