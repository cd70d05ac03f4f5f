import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
import pytest

from motejury import Detector
from motejury_node.detector.model import unpack_model
from motejury_simulator.scoring import Judged
from motejury_simulator.training.answers import FINDINGS, find_answers
from motejury_simulator.training.rounds import train
from motejury_simulator.worlds import Truth, make_layout, make_world, plant_fault, plant_local_change


def tame_world(channel="temperature"):
    return make_world("weather", make_layout("grid", 4), 500, 600.0, 1, [channel], wildness=0.1, gaps=False)


def answers_for(world, step):
    """The three findings, and whether each counts."""
    (row,) = find_answers(world, (np.array([0]), np.array([step]), np.array([0])), np.array([False]), np.zeros(1))
    return [bool(each) for each in row[:FINDINGS]], bool(row[FINDINGS])


def test_only_what_cannot_be_real_is_taught_as_an_error():
    for shape, channel, is_error in (
        ("offset", "temperature", True),
        ("drift", "temperature", False),
        ("drift", "pressure", True),
    ):
        world = tame_world(channel)
        plant_fault(world, shape, 0, 300, 100)
        assert answers_for(world, 390) == ([is_error, True, False], True)
    world = tame_world()
    plant_local_change(world, "fire", 0, 300)
    peak = int(np.argmax(world.values[0, :, 0]))
    assert answers_for(world, peak) == ([False, True, False], True)
    assert answers_for(world, 30) == ([False, False, False], False)


@pytest.mark.skipif(not find_spec("torch") and not os.environ.get("CI"), reason="PyTorch is not installed")
def test_training_is_seeded_and_gives_a_judge_that_the_kernel_runs(tmp_path):
    (tmp_path / "site").mkdir()
    background = tame_world()
    rows = [f"{time},{node},{value}" for time, node, _, value in zip(*next(background.chunks()), strict=True)]
    (tmp_path / "site/readings.csv").write_text("\n".join(["time,node,temperature", *rows]))
    # Apart, as PyTorch is told to change how its whole process rounds.
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as apart:
        packed, again = apart.map(partial(train, rounds=1, networks=2, updates=150), [[tmp_path / "site"]] * 2)
    assert packed == again

    world = tame_world()
    plant_fault(world, "noise", 0, 300, 100)
    detector, judged = Detector(world.places, model=unpack_model(packed)), Judged(world)
    judged.add(detector.replay(*next(world.chunks())) + detector.finish())
    is_faulty = world.truth == Truth.ERROR
    assert np.median(judged.score[is_faulty]) > np.quantile(judged.score[~is_faulty], 0.9)
