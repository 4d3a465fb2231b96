"""What each tuned constant of the default search buys: power with it and without it, on the cases that it is for.

Each cell has a null distribution of its own, pooled from a few shuffles of every sample.
"""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from common import print_table

import hsic
from hsic.engine.planner import Job
from hsic.engine.search import weighted_maximum
from hsic.grams import neighbours as scores
from hsic.grams.neighbour_pair import statistic_of
from hsic.inputs.variables import as_variable
from hsic.kernels import adaptive, neighbours
from hsic.runtime.threads import own_threads


def line(rng, n=60):
    x = rng.normal(size=n)
    return x, 0.33 * x + rng.normal(size=n)


def spreads(rng, n=60):
    """A ring, on which one is far from its centre where the other is near."""
    angle = rng.uniform(0, 2 * np.pi, n)
    return np.array([np.cos(angle), np.sin(angle)]) + 0.3 * rng.normal(size=(2, n))


def checkerboard(rng, n=100):
    column = rng.integers(4, size=n)
    return column + rng.random(n), (2 * rng.integers(2, size=n) + column + (rng.random(n) > 0.85)) % 4 + rng.random(n)


def fine_wave(rng, n=100):
    x = rng.uniform(size=n)
    return x, np.sin(32 * np.pi * x) + 0.7 * rng.normal(size=n)


CASES = (line, spreads, checkerboard, fine_wave)
WITHOUT = {
    "the line's head start": lambda: patch.dict(adaptive._HEAD_STARTS, line=0),
    "the spreads' head start": lambda: patch.dict(adaptive._HEAD_STARTS, spread=0),
    "the narrow kernels' weight": lambda: patch.object(adaptive, "_NARROW", 1),
    "the spread's weight": lambda: patch.object(adaptive, "_SPECIALIST", 1),
    "the neighbours' reach": lambda: patch.object(neighbours, "_REACH", 1e9),
    "the neighbours' stretch": lambda: patch.object(scores, "_KNEE", 1e3),
}


@own_threads()
def power(case, runs=400):
    evidence, rng = [], np.random.default_rng(0)
    for _ in range(runs):
        x, y = map(as_variable, case(rng))
        statistic = statistic_of(x, y, hsic.Adaptive(), None, "unbiased", 0, Job(x.n, 24, test=True))
        evidence.append(weighted_maximum(statistic.shuffled(24, rng), statistic, statistic.live))
    evidence = np.array(evidence)
    return np.mean(evidence[:, 0] > np.quantile(evidence[:, 1:], 0.95))


def row(name, change):
    with change():
        return name, *(f"{power(case):.2f}" for case in CASES)


if __name__ == "__main__":
    changes = {"nothing": nullcontext} | WITHOUT
    print_table(["Without", *(case.__name__ for case in CASES)], (row(*each) for each in changes.items()))
