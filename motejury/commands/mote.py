"""`motejury mote`: the detector as a MicroPython package."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where to write motejury_mote and its package.json")


def run(arguments: argparse.Namespace) -> int:
    from motejury_node.mote.build import PACKAGE, write_package

    sizes = write_package(arguments.folder)
    print(f"Wrote {arguments.folder / PACKAGE}: {len(sizes)} files, {sum(sizes.values()) / 1000:.0f} kB")
    print(f"Install it on a board with: mpremote mip install {arguments.folder / 'package.json'}")
    return 0
