"""Two small sums of decision trees: the odds that the sensor is wrong, and the odds of an event."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, Final

# Log odds past which the exact figure is not worth the time.
SURE: Final = 3.5


class Fork:
    """A question about one figure or, where `figure` is negative, a leaf worth `value`."""

    def __init__(self, figure: int, value: float) -> None:
        self.figure = figure
        self.value = value
        self.low: Fork = self
        self.high: Fork = self


def _grow(tree: Any) -> Fork:
    """A tree is a number, or [figure, threshold, tree at or below it, tree above it]."""
    if not isinstance(tree, list):
        return Fork(-1, float(tree))
    fork = Fork(tree[0], float(tree[1]))
    fork.low, fork.high = _grow(tree[2]), _grow(tree[3])
    return fork


class Stage:
    """A few trees. If the sum so far then lies outside `least` and `most`, the later trees would change nothing."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.trees = [_grow(tree) for tree in stored["trees"]]
        self.least = float(stored["least"])
        self.most = float(stored["most"])


class Forest:
    def __init__(self, stored: list[dict[str, Any]]) -> None:
        self.stages = [Stage(stage) for stage in stored]

    def log_odds(self, evidence: list[float]) -> float:
        total = 0.0
        for stage in self.stages:
            for fork in stage.trees:
                while fork.figure >= 0:
                    fork = fork.high if evidence[fork.figure] > fork.value else fork.low
                total += fork.value
            if total < stage.least:
                return min(total, -SURE)
            if total > stage.most:
                return max(total, SURE)
        return total


class Judge:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.fault = Forest(stored["fault"])
        self.event = Forest(stored["event"])
        # Training sets this to a list, and gets each case that is judged: node, channel, time, odds, evidence.
        self.cases: list[tuple[str, str, float, float, list[float]]] | None = None


@cache
def trained_judge() -> Judge:
    return Judge(json.loads(files("motejury_node.detector").joinpath("judge.json").read_bytes()))
