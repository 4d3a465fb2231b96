"""Each weight and head start of the default search decides a case that it is there for."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("constant", "case"),
    [
        ("the line's head start", "line"),
        ("the spreads' head start", "spreads"),
        ("the narrow kernels' weight", "checkerboard"),
        ("the spread's weight", "checkerboard"),
        ("the neighbours' reach", "fine_wave"),
        ("the neighbours' stretch", "fine_wave"),
    ],
)
def test_power_falls_without(constant, case, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    weights = importlib.import_module("weights")
    # Both runs see the same samples and shuffles, so their difference has little noise.
    with weights.WITHOUT[constant]():
        without = weights.power(getattr(weights, case), 150)
    assert weights.power(getattr(weights, case), 150) > without + 0.03
