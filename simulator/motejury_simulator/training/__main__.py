"""The command that trains the judge."""

import argparse
from pathlib import Path

from motejury_simulator.training.rounds import train


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m motejury_simulator.training", description="Train the judge.")
    parser.add_argument("recordings", nargs="?", type=Path, help="a folder with a folder for each sound recording")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="NAME", help="recordings kept for validation")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    folders = sorted(each for each in arguments.recordings.glob("*") if each.is_dir()) if arguments.recordings else []
    if arguments.recordings and not folders:
        parser.error(f"{arguments.recordings} holds no folder of readings")
    if unknown := set(arguments.leave_out) - {folder.name for folder in folders}:
        parser.error(f"there is no recording named {', '.join(sorted(unknown))}")
    folders = [folder for folder in folders if folder.name not in arguments.leave_out]
    arguments.out.write_bytes(train(folders, arguments.rounds, arguments.seed))


if __name__ == "__main__":
    main()
