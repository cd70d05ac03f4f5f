"""Finished runs on disk, so that an interrupted experiment goes on where it stopped."""

import contextlib
import functools
import inspect
from hashlib import blake2b
from pathlib import Path

import msgspec

import motejury_node
import motejury_simulator
import motejury_sink.outliers
from motejury_simulator.experiments.own_detector import find_factory, is_import_path
from motejury_simulator.experiments.runs import Outcome
from motejury_simulator.scenarios import Scenario

_LINE = msgspec.json.Decoder(tuple[str, Outcome])


def run_key(scenario: Scenario, detector: str) -> str:
    """Changes with anything that could change the outcome: settings, input files, and code."""
    files = scenario.files + ([Path(inspect.getfile(find_factory(detector)))] if is_import_path(detector) else [])
    stamps = [
        (file.stat().st_size, file.stat().st_mtime_ns) for path in files for file in [path, *sorted(path.glob("*"))]
    ]
    settings = scenario.model_dump_json(exclude_unset=True, exclude={"description"})
    return blake2b(repr((settings, detector, stamps, _code_digest())).encode(), digest_size=16).hexdigest()


@functools.cache
def _code_digest() -> str:
    digest = blake2b()
    for package in (motejury_node, motejury_simulator, motejury_sink.outliers):
        for file in sorted(Path(package.__path__[0]).rglob("*")):
            if file.suffix in (".py", ".json"):
                digest.update(file.read_bytes())
    return digest.hexdigest()


class Journal:
    """One JSON line for each run. A line that cannot be read, as after a power cut, is simply run again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.outcomes: dict[str, Outcome] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                key, outcome = _LINE.decode(line)
                self.outcomes[key] = outcome

    def add(self, key: str, outcome: Outcome) -> None:
        self.outcomes[key] = outcome
        with self._path.open("ab") as file:
            # Starting with the line break sets this run apart from one that was cut short.
            file.write(b"\n" * (file.tell() > 0) + msgspec.json.encode((key, outcome)))
