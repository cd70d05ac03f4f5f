"""Two small sums of decision trees: the odds that the sensor is wrong, and the odds of an event."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, Final

_SURE_AFTER_TREES: Final = 12


class Fork:
    """A question about one figure or, where `figure` is negative, a leaf worth `value`."""

    def __init__(self, figure: int, value: float) -> None:
        self.figure = figure
        self.value = value
        self.low: Fork | None = None
        self.high: Fork | None = None


def _grow(tree: Any) -> Fork:
    """A tree is a number, or [figure, threshold, tree at or below it, tree above it]."""
    if not isinstance(tree, list):
        return Fork(-1, float(tree))
    fork = Fork(tree[0], float(tree[1]))
    fork.low, fork.high = _grow(tree[2]), _grow(tree[3])
    return fork


class Forest:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.trees = [_grow(tree) for tree in stored["trees"]]
        self.sure_no = float(stored["sure_no"])
        self.sure_yes = float(stored["sure_yes"])

    def log_odds(self, evidence: list[float]) -> float:
        total = 0.0
        asked = 0
        for tree in self.trees:
            fork = tree
            while True:
                following = fork.high if fork.figure >= 0 and evidence[fork.figure] > fork.value else fork.low
                if following is None:
                    break
                fork = following
            total += fork.value
            asked += 1
            # Later trees only settle close calls.
            if asked >= _SURE_AFTER_TREES and not self.sure_no < total < self.sure_yes:
                break
        return total


class Judge:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.fault = Forest(stored["fault"])
        self.event = Forest(stored["event"])
        # Training sets this to a list, and gets each case that is judged: node, channel, time and evidence.
        self.cases: list[tuple[str, str, float, list[float]]] | None = None


@cache
def trained_judge() -> Judge:
    return Judge(json.loads(files("motejury_node.detector").joinpath("judge.json").read_bytes()))
