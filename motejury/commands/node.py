"""`motejury node`: run the gateway agent, check its settings, or accept a sensor's new level."""

import contextlib
import dataclasses
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motejury_node.errors import UserError
from motejury_node.tables import ReadOptions, add_readings_options

if TYPE_CHECKING:
    from motejury_node.agent import Config

_FROM_ENVIRONMENT = ("broker", "sensor_broker", "state", "name", "nodes", "home_assistant")
_FLAGS = (*_FROM_ENVIRONMENT, "input", "learn_from", "out", "sensitivity", "digest_interval", "every_reading")
_PATHS = ("state", "nodes", "input", "learn_from", "out")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [check | accept NODE [CHANNEL]] --broker URL --state DIR [options]"
    parser.epilog = (
        "A flag wins over the environment (MOTEJURY_CONFIG, MOTEJURY_BROKER, MOTEJURY_SENSOR_BROKER, MOTEJURY_STATE, "
        "MOTEJURY_NAME, MOTEJURY_NODES, MOTEJURY_HOME_ASSISTANT), and that over the file. A login goes in "
        "MOTEJURY_BROKER_USERNAME and MOTEJURY_BROKER_PASSWORD or MOTEJURY_BROKER_PASSWORD_FILE."
    )
    add = parser.add_argument
    add(
        "action",
        nargs="*",
        metavar="check | accept NODE [CHANNEL]",
        help="show what would be heard, and who neighbours whom; or tell the agent that a sensor's new level is right",
    )
    add("--config", metavar="FILE", help="settings in TOML")
    add("--broker", metavar="URL", help="the sink's broker: mqtt://host:port, or mqtts, ws or wss")
    add("--sensor-broker", metavar="URL", help="the sensors' broker, if it is another")
    add("--state", metavar="DIR", help="for the outbox and what is learned; one folder for each agent")
    add("--name", help="of this gateway (default: the host's name and a random suffix)")
    add("--nodes", metavar="FILE", help="where the nodes are: node,x,y or node,lat,lon; optional elevation and group")
    add("--input", metavar="FILE", help="replay a recording, or - for lines on standard input, instead of MQTT")
    add("--learn-from", metavar="FILE", help="warm up from a recording, once, without reporting it")
    add("--out", metavar="FILE", help="also append every verdict to this CSV file")
    add("--sensitivity", type=float, metavar="0..1", help="higher finds fainter faults (default: 0.5)")
    add("--digest-interval", type=float, metavar="SECONDS", help="between digests (default: about 60 readings)")
    add("--every-reading", action="store_const", const=True, help="send the sink every reading")
    add("--home-assistant", action="store_const", const=True, help="announce the verdicts to Home Assistant")
    add("--seconds", type=float, default=20, help="how long `check` listens (default: 20)")
    add_readings_options(parser)


def run(arguments: Namespace) -> int:
    import asyncio
    import logging

    logging.basicConfig(format="motejury: %(message)s")
    logging.getLogger("motejury").setLevel(logging.INFO)
    match arguments.action:
        case []:
            return asyncio.run(_serve(_config(arguments)))
        case ["check"]:
            from motejury_node.agent.check import Check

            asyncio.run(Check(_config(arguments), lambda line: print(line, flush=True)).run(arguments.seconds))
        case ["accept", node, *channel] if len(channel) <= 1:
            from motejury_node.agent.disk.state import StateFolder

            # The request goes through the state folder, so no broker is needed.
            arguments.broker = "mqtt://unused"
            if StateFolder(_config(arguments).state).request_acceptance(node, channel[0] if channel else None):
                print(f"The agent has accepted the new level of {node}.")
            else:
                print("No agent has answered yet. It will find the request when it runs, and log the outcome.")
        case _:
            raise UserError(
                f"cannot read {' '.join(arguments.action)!r}: give check, accept NODE [CHANNEL], or neither"
            )
    return 0


def _config(arguments: Namespace) -> "Config":
    from motejury_node.agent import load_config

    given: dict[str, Any] = {key: os.environ.get(f"MOTEJURY_{key.upper()}") or None for key in _FROM_ENVIRONMENT}
    given |= {key: getattr(arguments, key) for key in _FLAGS if getattr(arguments, key) is not None}
    overrides = {key: Path(value) if key in _PATHS else value for key, value in given.items() if value is not None}
    options = dataclasses.asdict(ReadOptions.from_arguments(arguments))
    overrides["table"] = {name: value for name, value in options.items() if value}
    file = arguments.config or os.environ.get("MOTEJURY_CONFIG")
    return load_config(Path(file) if file else None, overrides)


async def _serve(config: "Config") -> int:
    import asyncio
    import signal

    from motejury_node.agent import Agent

    agent = asyncio.create_task(Agent(config).run())
    stopped_by: list[int] = []

    def stop(number: int) -> None:
        if not stopped_by:
            stopped_by.append(number)
            agent.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    with contextlib.suppress(asyncio.CancelledError):
        await agent
    # For a recording, 0 promises that the sink has everything.
    return 128 + stopped_by[0] if agent.cancelled() and stopped_by and config.recording else 0
