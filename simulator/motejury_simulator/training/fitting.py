"""Fits the two forests with LightGBM, and writes them in the form that the detector reads."""

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from motejury_simulator.training.examples import Examples
from motejury_simulator.worlds import Truth

_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.2,
    "min_data_in_leaf": 200,
    "min_sum_hessian_in_leaf": 20.0,
    "lambda_l2": 50.0,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}

UNTRAINED: dict[str, Any] = {name: {"trees": [-9.0], "sure_no": -9.0, "sure_yes": 9.0} for name in ("fault", "event")}


def _plain(tree: dict[str, Any]) -> Any:
    if "leaf_value" in tree:
        return round(tree["leaf_value"], 3)
    # Nudged off round numbers: ratios of coarse readings land exactly on those, and rounding would pick the side.
    threshold = float(f"{tree['threshold']:.4g}")
    threshold = float(f"{threshold + 3e-5 * abs(threshold) + 1e-6:.7g}")
    return [tree["split_feature"], threshold, _plain(tree["left_child"]), _plain(tree["right_child"])]


def _forest(
    examples: Examples, rows: NDArray[np.bool_], wanted: Truth, trees: int, leaves: int, seed: int
) -> dict[str, Any]:
    data = lightgbm.Dataset(examples.evidence[rows], examples.truth[rows] == wanted, weight=examples.weight[rows])
    booster = lightgbm.train(_SETTINGS | {"num_leaves": leaves, "seed": seed}, data, trees)
    stored = [_plain(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    return {"trees": stored, "sure_no": -4.0, "sure_yes": 4.0}


def fit(examples: Examples, trees: int, seed: int) -> dict[str, Any]:
    everything = np.ones(len(examples.truth), bool)
    return {
        "fault": _forest(examples, everything, Truth.ERROR, trees, 48, seed),
        "event": _forest(examples, examples.truth != Truth.FRINGE, Truth.EVENT, trees // 3, 32, seed),
    }
