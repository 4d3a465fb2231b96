"""A statistic can declare that its own p-value is not to be trusted."""

import json

import numpy as np
import pytest

import hsic
from hsic.engine.statistic import Doubt
from hsic.inference.independence import hsic_of
from hsic.inference.result import result_of
from hsic.inference.run import run_test
from hsic.inputs.variables import as_sample


def doubted(doubt, noise):
    def build(*arguments):
        statistic = hsic_of(hsic.Adaptive(), None, "unbiased")(*arguments)
        statistic.doubt = lambda pvalue: doubt
        return statistic

    x, e = np.random.default_rng(0).normal(size=(2, 100))
    return result_of(run_test(as_sample({"x": x, "y": x + noise * e}), build, None, 0), 0.05)


def test_a_doubt_makes_a_rejection_undecided():
    result = doubted(Doubt("The fit is poor."), 0.1)
    assert (result.undecided, result.reject, result.pvalue, result.shuffle_pvalue) == (True, False, 1, 0.001)
    assert str(result).startswith("Cannot tell whether x and y are dependent. The fit is poor.\n")
    assert json.loads(json.dumps(result.to_dict()))["doubt"]["reason"] == "The fit is poor."


@pytest.mark.parametrize(("noise", "reject"), [(0.1, True), (1e6, False)])
def test_a_doubt_that_agrees_leaves_the_verdict(noise, reject):
    result = doubted(Doubt("The fit is poor.", 0.02), noise)
    assert (result.undecided, result.reject, result.pvalue) == (False, reject, max(0.02, result.shuffle_pvalue))
