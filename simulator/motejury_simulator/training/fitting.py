"""Fits the two forests with LightGBM, and writes them in the form that the detector reads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.judge import SURE
from motejury_simulator.training.examples import Examples
from motejury_simulator.worlds import Truth

_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 40,
    "num_threads": 1,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 20.0,
    "lambda_l2": 50.0,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}

_STAGE_TREES = 5
_CUT_SHORT = 0.004  # the share of close calls that a stage may take for sure ones

UNTRAINED: dict[str, Any] = {name: [{"trees": [-9.0], "least": 0, "most": 0}] for name in ("fault", "event")}


def _plain(tree: dict[str, Any]) -> Any:
    if "leaf_value" in tree:
        return round(tree["leaf_value"], 3)
    # Nudged off round numbers: ratios of coarse readings land exactly on those, and rounding would pick the side.
    threshold = float(f"{tree['threshold']:.4g}")
    threshold = float(f"{threshold + 3e-5 * abs(threshold) + 1e-6:.7g}")
    return [tree["split_feature"], threshold, _plain(tree["left_child"]), _plain(tree["right_child"])]


def _forest(examples: Examples, rows: NDArray[np.bool_], wanted: Truth, trees: int, seed: int) -> list[dict[str, Any]]:
    evidence = examples.evidence[rows]
    data = lightgbm.Dataset(evidence, examples.truth[rows] == wanted, weight=examples.weight[rows])
    booster = lightgbm.train(_SETTINGS | {"seed": seed}, data, trees)
    plain = [_plain(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]

    sample = evidence[:: max(1, len(evidence) // 50_000)]
    starts = range(0, len(plain), _STAGE_TREES)
    parts = [booster.predict(sample, start, _STAGE_TREES, raw_score=True, num_threads=1) for start in starts]
    sums = np.cumsum(parts, axis=0)
    not_surely_no, not_surely_yes = sums[-1] > 1 - SURE, sums[-1] < SURE - 1
    return [
        {
            "trees": plain[start : start + _STAGE_TREES],
            "least": round(float(np.quantile(so_far[not_surely_no], _CUT_SHORT)), 2) if not_surely_no.any() else 0,
            "most": round(float(np.quantile(so_far[not_surely_yes], 1 - _CUT_SHORT / 4)), 2),
        }
        for start, so_far in zip(starts, sums, strict=True)
    ]


def fit(examples: Examples, trees: int, seed: int) -> dict[str, Any]:
    # One thread each, so that the result does not depend on the machine.
    with ThreadPoolExecutor() as pool:
        fault = pool.submit(_forest, examples, np.ones(len(examples.truth), bool), Truth.ERROR, trees, seed)
        not_fringe = examples.truth != Truth.FRINGE
        event = pool.submit(_forest, examples, not_fringe, Truth.EVENT, trees // 3, seed)
        return {"fault": fault.result(), "event": event.result()}
