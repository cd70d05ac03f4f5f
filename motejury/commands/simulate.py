"""`motejury simulate`: a scenario's readings, to files or live to a broker."""

import argparse
from pathlib import Path

from motejury_node.errors import UserError


def add_scenario_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scenario",
        nargs="?",
        default="grid",
        help="a name (see simulate --list), a TOML file, a case folder or a readings file (default: grid)",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting, such as radio.loss=0.2"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="use this seed in place of the scenario's")
    parser.add_argument("--timezone", metavar="ZONE", help="of a recording's times that have no offset (default: UTC)")
    parser.add_argument("--date-order", metavar="ORDER", help="day-first, month-first or year-first, for a recording")


def overrides_of(arguments: argparse.Namespace) -> dict[str, object]:
    from motejury_simulator.scenarios.loading import parse_setting

    overrides = {key: values[0] if len(values) == 1 else values for key, values in map(parse_setting, arguments.set)}
    options = {
        "seed": arguments.seed,
        "recording.timezone": arguments.timezone,
        "recording.date_order": arguments.date_order,
    }
    return overrides | {key: value for key, value in options.items() if value is not None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenario_arguments(parser)
    parser.add_argument("--list", action="store_true", help="list the named scenarios")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write the readings, nodes and truth here")
    live = parser.add_argument_group("playing live")
    live.add_argument("--broker", metavar="URL", help="publish to this broker, such as mqtt://localhost:1883")
    live.add_argument("--speed", type=float, default=1.0, metavar="X", help="times real time, or inf (default: 1)")
    live.add_argument(
        "--format",
        default="plain",
        metavar="NAME",
        help="plain (default), zigbee2mqtt, tasmota, esphome, rtl_433, chirpstack, things_stack, senml, json or number",
    )
    live.add_argument("--history", type=int, default=0, metavar="N", help="send the first N steps at once, back-dated")
    live.add_argument("--forever", action="store_true", help="go on past the end, with new faults and events")
    live.add_argument("--gateways", type=int, default=1, metavar="N", help="split the nodes between agents gw1 to gwN")
    live.add_argument("--keep-times", action="store_true", help="stamp readings with the scenario's times, not now")


def run(arguments: argparse.Namespace) -> int:
    import asyncio
    import logging

    from motejury_simulator.scenarios import build_recording, load_scenario, named_scenarios
    from motejury_simulator.traffic.files import write_case

    if arguments.list:
        for name in named_scenarios():
            print(f"{name:10} {load_scenario(name).description}")
        return 0
    scenario = load_scenario(arguments.scenario, overrides_of(arguments))
    if not arguments.out and not arguments.broker:
        raise UserError("say where the readings go: --out FOLDER, --broker URL, or both")
    if arguments.out:
        recording = build_recording(scenario)
        values = write_case(recording, arguments.out, inputs=scenario.files)
        print(
            f"Wrote {values:,} values from {len(recording.nodes):,} nodes, "
            f"with {len(recording.episodes):,} faults and events, to {arguments.out}"
        )
    if arguments.broker:
        from motejury_simulator.traffic.live import play

        logging.basicConfig(level=logging.INFO, format="motejury: %(message)s")
        playing = play(
            scenario,
            arguments.broker,
            speed=arguments.speed,
            payload_format=arguments.format,
            history=arguments.history,
            forever=arguments.forever,
            gateways=arguments.gateways,
            keep_times=arguments.keep_times,
        )
        print(f"Sent {asyncio.run(playing):,} messages")
    return 0
