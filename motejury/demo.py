"""The demo: the embedded broker, a sink, agents and a simulated network, in one process so that none is left behind."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from motejury_node.agent import Agent, Config
from motejury_node.errors import UserError
from motejury_simulator.scenarios import build_recording, load_scenario
from motejury_simulator.traffic.files import write_nodes
from motejury_simulator.traffic.live import play
from motejury_sink.server import running
from motejury_sink.settings import Settings

GATEWAYS = ("gw1", "gw2", "gw3")
# The agents get these steps at once. They learn from them, and meet the first fault and event at their end.
HISTORY_STEPS = 110
KEEP_DAYS = 0.25


def run_demo(port: int | None) -> None:
    """Runs until a signal ends it."""
    # Passwords and certificates meant for a real broker must not reach the demo's.
    for name in [name for name in os.environ if name.startswith("MOTEJURY_")]:
        del os.environ[name]
    logging.basicConfig(format="motejury: %(message)s")
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_run(_usual_or_free_port() if port is None else port))
    except* (UserError, OSError) as failures:
        raise UserError(str(failures.exceptions[0])) from None


def _usual_or_free_port() -> int:
    try:
        with socket.create_server((Settings.host, Settings.port)):
            return Settings.port
    except OSError:
        return 0


async def _run(port: int) -> None:
    _cancel_on_signals()
    with TemporaryDirectory(prefix="motejury-demo-") as temporary:
        folder = Path(temporary)
        # Never the usual MQTT port: a real agent would find this sink, and lose its reports to it.
        async with running(Settings(db=folder / "sink.db", port=port, broker_port=0, keep_days=KEEP_DAYS)) as sink:
            print(f"Dashboard: {sink.url}/")
            print(f"Incidents: {sink.url}/api/v1/incidents")
            print("A faulty sensor and an event show within seconds. Ctrl-C stops the demo.", flush=True)
            await _run_network(sink.broker_url, folder)


def _cancel_on_signals() -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def cancel_once() -> None:
        # Under make, one Ctrl-C can arrive twice, and a second cancellation would cut the clean-up short.
        if not task.cancelling():
            task.cancel()

    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(cancel_once))


async def _run_network(broker: str, folder: Path) -> None:
    scenario = load_scenario("demo")
    recording = build_recording(scenario)
    nodes = folder / "nodes.csv"
    write_nodes(recording.places, nodes)
    agents = [
        Agent(
            Config(
                broker=broker, state=folder / name, name=name, nodes=nodes, every_reading=True, publish_verdicts=False
            )
        )
        for name in GATEWAYS
    ]
    async with asyncio.TaskGroup() as tasks:
        for agent in agents:
            tasks.create_task(agent.run())
        for agent in agents:
            await agent.ready.wait()
        await play(
            scenario, broker, speed=recording.period, history=HISTORY_STEPS, forever=True, gateways=len(GATEWAYS)
        )
