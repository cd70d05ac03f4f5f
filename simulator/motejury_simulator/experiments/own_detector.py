"""A user's detector, named by import path. docs/experiments.md gives the protocol."""

import functools
import importlib
import inspect
import itertools
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from motejury_node.detector.records import SILENT, Place, Summary, Verdict
from motejury_node.errors import UserError
from motejury_simulator.scoring import LABELS
from motejury_simulator.worlds import KINDS


def is_import_path(name: str) -> bool:
    return ":" in name


def anchored(name: str) -> str:
    """The same detector, for a worker that runs in another folder."""
    module_name, _, class_name = name.rpartition(":")
    return f"{Path(module_name).absolute()}:{class_name}" if module_name.endswith(".py") else name


@functools.cache
def find_factory(path: str) -> Any:
    """The class that `package.module:Class` or `folder/file.py:Class` names."""
    module_name, _, class_name = path.rpartition(":")
    file = Path(module_name)
    is_file = file.suffix == ".py"
    folder = str(file.parent.resolve() if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = importlib.import_module(file.stem if is_file else module_name)
    except (ImportError, SyntaxError, ValueError, TypeError) as error:
        raise UserError(f"cannot import the detector {path}: {error}") from None
    if is_file and Path(module.__file__ or "").resolve() != file.resolve():
        raise UserError(f"cannot import {file}: another module is named {file.stem}, so rename the file")
    factory = getattr(module, class_name, None)
    if not inspect.isclass(factory) or not hasattr(factory, "observe"):
        raise UserError(f"{module_name} has no class {class_name} with a method observe(time, node, values)")
    try:
        inspect.signature(factory).bind({})
    except TypeError:
        raise UserError(f"{path} is made from the nodes' places alone: give it __init__(self, places)") from None
    except ValueError:  # a compiled class may not tell its signature
        pass
    return factory


def runs_on_motes(path: str) -> bool:
    return hasattr(find_factory(path), "take_summaries") and hasattr(find_factory(path), "hear")


class OwnDetector:
    """Fills in the methods that a user's class may leave out, and checks what it returns."""

    def __init__(self, path: str, places: Mapping[str, Place]) -> None:
        self._path = path
        self._own = find_factory(path)(places)

    def observe(self, time: float, node: str, values: Mapping[str, float | None]) -> list[Verdict]:
        return self._checked(self._own.observe(time, node, values))

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        rows = zip(times, nodes, channels, values, strict=True)
        for (time, node), measured in itertools.groupby(rows, key=lambda row: row[:2]):
            verdicts += self.advance(time) + self.observe(time, node, {row[2]: row[3] for row in measured})
        return verdicts

    def advance(self, now: float) -> list[Verdict]:
        return self._checked(self._own.advance(now)) if hasattr(self._own, "advance") else []

    def finish(self) -> list[Verdict]:
        return self._checked(self._own.finish()) if hasattr(self._own, "finish") else []

    def take_summaries(self) -> list[Summary]:
        return list(self._own.take_summaries()) if hasattr(self._own, "take_summaries") else []

    def hear(self, summary: Summary) -> None:
        self._own.hear(summary)

    def _checked(self, returned: Any) -> list[Verdict]:
        if returned and not isinstance(returned, Iterable):
            raise self._not_verdicts(returned)
        verdicts = list(returned or ())
        for verdict in verdicts:
            if not isinstance(verdict, Verdict):
                raise self._not_verdicts(verdict)
            if verdict.label not in LABELS or verdict.kind not in (*KINDS, SILENT):
                raise UserError(
                    f"{self._path} returned {verdict!r}; labels are {', '.join(LABELS)}, "
                    f"and kinds {', '.join(KINDS[1:])} or empty"
                )
        return verdicts

    def _not_verdicts(self, returned: object) -> UserError:
        return UserError(f"{self._path} returned {returned!r}; it should return a list of motejury.Verdict")
