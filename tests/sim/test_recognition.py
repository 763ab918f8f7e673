from statistics import NormalDist

import numpy as np
import pytest

from irispole_sim.evaluate.recognition import Trials


def test_the_equal_error_rate_of_two_gaussians():
    subjects = np.arange(300) // 10
    distances = np.random.default_rng(0).normal(3 * (subjects[:, None] != subjects), 1)
    trials = Trials.of(distances, subjects.astype(str), ["L"] * 300)
    low, high = trials.interval()
    assert trials.equal_error_rate() == pytest.approx(NormalDist().cdf(-1.5), abs=0.006)
    assert 0.05 < low < trials.equal_error_rate() < high < 0.085


def test_the_two_eyes_of_one_person_are_no_trial():
    assert Trials.of(np.ones((4, 4)), list("aaab"), list("LLRL")).genuine.tolist() == [False] * 3 + [True]
    assert Trials.of(np.ones((2, 2)), list("ab"), list("LL")) is None
