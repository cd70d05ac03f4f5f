"""The command line. Only the chosen command is imported, so help is instant and the agent stays small."""

import argparse
import importlib
import os
import sys

from motejury_node.errors import UserError

COMMANDS = {
    "demo": "run a broker, a sink, agents and a simulated network, and print the dashboard's address",
    "scan": "judge every reading of a recording",
    "node": "run the gateway agent",
    "mote": "write the detector as a MicroPython package",
    "sink": "gather reports, and serve the REST API and the dashboard",
    "simulate": "generate a network's traffic, with faults and events",
    "experiment": "compare detectors over settings and seeds",
    "outliers": "run a batch outlier method on any table",
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"motejury {version('motejury')}")
        parser.exit()


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="motejury", description="Sensors that check each other: tells a broken sensor from a real event."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=f"{job[0].upper()}{job[1:]}.")
        if words[0] == name:
            module = importlib.import_module(f"motejury.commands.{name}")
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser.parse_args(words)


def main(words: list[str] | None = None) -> int:
    try:
        arguments = _parse((sys.argv[1:] if words is None else words) or ["--help"])
        return int(arguments.run(arguments))
    except BrokenPipeError:
        # The reader has gone, as with `| head`; without this the final flush would complain too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"motejury: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
