import numpy as np

from motejury_node.detector.judge import Judge
from motejury_simulator.training.examples import collect
from motejury_simulator.training.fitting import UNTRAINED, fit
from motejury_simulator.worlds import Truth


def test_a_fitted_judge_is_seeded_and_tells_the_faults_that_it_was_shown():
    examples, _ = collect(UNTRAINED, 0)
    model = fit(examples, 15, seed=0)
    assert model == fit(examples, 15, seed=0)
    judge = Judge(model)
    odds = np.array([judge.fault.log_odds(row) for row in examples.evidence.tolist()])
    faulty = examples.truth == Truth.ERROR
    assert np.median(odds[faulty]) > np.quantile(odds[~faulty], 0.9)
