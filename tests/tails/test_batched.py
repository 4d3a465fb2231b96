"""The screen's analytic tail against simulated permutation tails. Each case needs one of the fitted constants."""

import importlib
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("constant", "case", "most"),
    [
        ("_BOUND", ("normal", "normal", 23), 100),
        ("_SMOOTH", ("normal", "normal", 60), 8),
        ("_SEPARATION", ("85% zeros", "85% zeros", 60), 25),
        ("_MARGIN", ("categories", "categories", 60), 4),
    ],
)
def test_the_tail_is_close_and_is_not_without_each_constant(constant, case, most, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    fit = importlib.import_module("fit_tail")
    cases = {case: fit.simulated(*case)}

    def close(**changes):
        ratios = np.exp(fit.log_ratios(cases, **changes))
        return ratios.min() > 0.5 and ratios.max() < most

    assert close()
    assert not close(**{constant: fit.OFF[constant]})
