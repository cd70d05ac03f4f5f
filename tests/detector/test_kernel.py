"""What keeps the per-reading code fit for a mote, and its numbers in one place."""

import ast
import json
from array import array
from importlib.resources import files
from pathlib import Path

import pytest

from detector.network import feed
from detector.test_properties import whole, world
from motejury import Detector
from motejury_node.detector.kernel import tuning
from motejury_node.detector.model import unpack_model

KERNEL = Path(__file__).parents[2] / "node/motejury_node/detector/kernel"
PACKED = (files("motejury_node.detector") / "judge.bin").read_bytes()


def nodes_of(file):
    return ast.walk(ast.parse(file.read_text(encoding="utf-8")))


def test_the_kernel_imports_only_itself_type_names_and_what_micropython_has():
    imported = set()
    for node in (node for file in KERNEL.glob("*.py") for node in nodes_of(file)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {node.module} if isinstance(node, ast.ImportFrom) else {alias.name for alias in node.names}
    outside = {name for name in imported if not name.startswith("motejury_node.detector.kernel")}
    assert outside == {"binascii", "json", "math", "struct", "typing", "mypy_extensions", "librt.vecs"}


def test_the_hand_set_numbers_are_few_and_all_in_one_file():
    assert len([name for name in vars(tuning) if name.isupper()]) <= 60
    # The rest are counts, halves, hours in a day, per cent, and the limits of floating point.
    plain = {0, 0.5, 1, 2, 3, 7, 24, 100}
    for file in set(KERNEL.glob("*.py")) - {KERNEL / "tuning.py", KERNEL / "floats.py"}:
        numbers = {node.value for node in nodes_of(file) if isinstance(node, ast.Constant)}
        assert {number for number in numbers if isinstance(number, float)} <= plain, file.name


def test_a_judge_that_was_trained_on_other_figures_is_refused_by_name():
    head, _, weights = PACKED.partition(b"\n")
    other = json.loads(head)
    other["figures"][3] = "phase of the moon"
    with pytest.raises(ValueError, match="phase of the moon"):
        unpack_model(json.dumps(other).encode() + b"\n" + weights)


def test_the_judge_is_small():
    assert len(PACKED) < 20_000


def test_state_kept_in_32_bits_gives_the_same_labels():
    places, rows = world(1)
    rows = [(*row[:3], array("f", [row[3]])[0]) for row in rows]
    detector, verdicts = Detector(places), []
    for row in rows:
        verdicts += feed(detector, [row])
        series = detector._network.hosted[row[1]][row[2]]
        for values in (series.state, series.links, series.memory, series.beacon.summaries):
            for slot, value in enumerate(array("f", values)):
                values[slot] = value
    same = [ours.label == exact.label for ours, exact in zip(verdicts + detector.finish(), whole(1), strict=True)]
    assert sum(same) > 0.99 * len(same)
