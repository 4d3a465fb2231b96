"""`residual_test` with trees and forests, what its constants buy, and the manual's recipe for causal direction.

    python benchmarks/residuals.py [models] [constants] [direction] [--runs 100]

The last needs the Tübingen pairs (Mooij et al. 2016) in ../shared/data/tuebingen.
"""

import argparse
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import print_table
from confounding import PUBLIC
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

import hsic
from hsic.inference import resampled_errors, residual

MODELS = {
    "tree, 20 rows a leaf": DecisionTreeRegressor(min_samples_leaf=20),
    "tree of depth 3": DecisionTreeRegressor(max_depth=3),
    "tree of depth 6": DecisionTreeRegressor(max_depth=6),
    "forest of 5 trees, 5 rows a leaf": RandomForestRegressor(5, min_samples_leaf=5, random_state=0),
}
ERRORS = {
    "uniform": lambda rng, n: rng.random(n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "Poisson": lambda rng, n: rng.poisson(3, n),
    "yes or no": lambda rng, n: 1.0 * (rng.random(n) < 0.3),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
}


def model_rows(runs):
    """150 rows, of a line and of a wave in turn. For the power, the spread grows with x."""

    def rejects(model, seed, growth):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=150)
        y = (np.sin(2 * x) if seed % 2 else x) + rng.normal(size=150) * np.exp(growth * x) / 2
        return hsic.residual_test(x, y, model, n_resamples=19, rng=rng).reject

    for name, model in MODELS.items():
        shares = (
            np.mean([rejects(model, seed, g) for seed in range(count)]) for g, count in ((0, runs), (0.5, runs // 8))
        )
        yield name, *(f"{share:.3f}" for share in shares)


def constant_rows(runs):
    """The level of least squares at 200 rows, as it is and with each safeguard taken out."""

    def level(errors):
        draws = np.random.default_rng(0).spawn(runs)
        found = [hsic.residual_test(rng.normal(size=200), errors(rng, 200), n_resamples=39, rng=rng) for rng in draws]
        return f"{np.mean([each.reject for each in found]):.3f}"

    yield "none", *map(level, ERRORS.values())
    for name, module, constant, value in [
        ("weights", residual, "_BLURS", 0),
        ("sharpening", resampled_errors, "_STEP", 0),
    ]:
        with patch.object(module, constant, value):
            yield name, *map(level, ERRORS.values())


def misfit(cause, effect):
    """How much the noise still depends on `cause`, once curves for the mean and the spread are taken out."""
    splines = SplineTransformer(n_knots=6, knots="quantile").fit_transform(cause[:, None])

    def curve(values):
        return RidgeCV(alphas=np.logspace(-3, 3, 7)).fit(splines, values).predict(splines)

    residuals = effect - curve(effect)
    spread = np.maximum(curve(np.abs(residuals)), np.abs(residuals).mean() / 5)
    return hsic.independence_test(cause, residuals / spread, null=hsic.Permutation(99), rng=0).statistic


def direction_rows():
    index, right = pd.read_csv(PUBLIC / "tuebingen" / "index.csv"), []
    for file, truth in zip(index.file, index.truth, strict=True):
        x, y = pd.read_csv(PUBLIC / "tuebingen" / file)[["x", "y"]].to_numpy(float).T
        right.append((misfit(x, y) < misfit(y, x)) == (truth == "x->y"))
    yield len(right), sum(right), f"{np.average(right, weights=index.weight):.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["models", "constants", "direction"])
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    if "models" in options.tables:
        print_table(["model", "level", "power"], model_rows(options.runs))
    if "constants" in options.tables:
        print_table(["taken out", *ERRORS], constant_rows(options.runs))
    if "direction" in options.tables:
        print_table(["pairs", "right", "weighted share"], direction_rows())
