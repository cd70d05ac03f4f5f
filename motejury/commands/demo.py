"""`motejury demo`: the whole system on this machine, with a simulated network."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, metavar="N", help="the dashboard's port (default: 8000, or a free one if that is taken)"
    )


def run(arguments: argparse.Namespace) -> int:
    from motejury.demo import run_demo

    run_demo(arguments.port)
    return 0
