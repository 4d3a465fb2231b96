import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import binom, rankdata

import hsic
from hsic.engine import planner

FAST = hsic.Permutation(99)


def ishigami(n, seed=0):
    """Three inputs and a dummy."""
    x = np.random.default_rng(seed).uniform(-np.pi, np.pi, (n, 4))
    return x, np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def nearness(y):
    return np.exp(-np.maximum(5 - y, 0) / 0.7)


def gaussian(values, width):
    values = values.reshape(len(values), -1)
    return np.exp(-((values[:, None] - values) ** 2).sum(axis=2) / (2 * width**2))


# From OpenTURNS 1.28 on ishigami(200), as benchmarks/sensitivity.py calls it: HSIC, and then R2-HSIC.
OPENTURNS = {
    "global": (
        {"estimator": "biased"},
        [0.00753416056393, 0.00182762720247, 0.00242907709464, 0.0015225288269],
        [0.0908751778911, 0.0221714542774, 0.0284332619536, 0.018406556967],
    ),
    "global, U-statistic": (
        {},
        [0.00675963341444, 0.00091783301364, 0.00142772419476, 0.000589236980643],
        [0.0815645934918, 0.0111396189629, 0.0167099054617, 0.00712648254888],
    ),
    "target": (
        {"estimator": "biased", "target": nearness},
        [0.000308305035156, 5.77831523702e-05, 1.12815678542e-05, 3.1103423255e-05],
        [0.0578003392783, 0.0108955000146, 0.00205255221872, 0.00584459729765],
    ),
    "conditional": (
        {"estimator": "biased", "condition": nearness},
        [0.00831440811487, 0.00324787430919, 0.00441273287826, 0.00203020008847],
        [0.193782240713, 0.0628720682756, 0.085067793597, 0.0420662171653],
    ),
}


@pytest.mark.parametrize("kind", OPENTURNS)
def test_openturns_figures(kind):
    (x, y), (options, raw, indices) = ishigami(200), OPENTURNS[kind]
    result = hsic.sensitivity(x, y, kernel=[hsic.Gaussian(c.std(ddof=1)) for c in (*x.T, y)], null=FAST, **options)
    np.testing.assert_allclose(result.hsic, raw, rtol=1e-8)
    np.testing.assert_allclose(result.indices, indices, rtol=1e-8)


def test_the_recipe_for_kernr_gives_its_formula():
    x, y = ishigami(80)
    centring = np.eye(80) - 1 / 80

    def upper_median(column):
        distances = np.sort(pdist(column[:, None]))
        return distances[len(distances) // 2]

    *inputs, output = (centring @ gaussian(c, upper_median(c)) @ centring for c in (*x.T, y))
    expected = [np.vdot(k, output) / np.linalg.norm(k) / np.linalg.norm(output) for k in inputs]
    kernels = [hsic.Gaussian(upper_median(c)) for c in (*x.T, y)]
    result = hsic.sensitivity(x, y, kernel=kernels, estimator="biased", null=FAST)
    np.testing.assert_allclose(result.indices, expected, rtol=1e-8)


def test_anova_indices_of_two_outputs_against_dense_matrices():
    x, y = ishigami(150)
    outputs, labels = np.column_stack([y, 4 * x[:, 0]]), np.where(x[:, 1] > 1, "on", "off")
    table = {"a": x[:, 0], "b": x[:, 2], "label": labels}
    kernel = [hsic.Adaptive()] * 3 + [hsic.Gaussian(5)]
    result = hsic.sensitivity(table, outputs, kernel=kernel, null=FAST, rng=0)
    ranks = (rankdata(x[:, [0, 2]], axis=0).T - 0.5) / 150
    kernels = [4 / 3 + (u[:, None] ** 2 + u**2) / 2 - np.maximum.outer(u, u) for u in ranks]
    centring = np.eye(150) - 1 / 150
    kernels.append(1 + centring @ (labels[:, None] == labels) @ centring / 3)

    def measure(*parts):
        return hsic.statistic(np.prod(parts, axis=0), gaussian(outputs, 5), kernel=hsic.Precomputed())

    whole = measure(*kernels)
    np.testing.assert_allclose(result.first_order, [measure(k) / whole for k in kernels], atol=1e-4)
    others = [measure(*kernels[:j], *kernels[j + 1 :]) for j in range(3)]
    np.testing.assert_allclose(result.total, 1 - np.array(others) / whole, atol=1e-4)


def test_only_the_total_index_sees_a_pure_interaction(monkeypatch):
    monkeypatch.setattr(planner, "ANOVA_PAIRS", 3000 * 4 * 800)
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 4))
    result = hsic.sensitivity(x, np.sign(x[:, 0] * x[:, 1]) + x[:, 2] / 2, null=hsic.Spectral())
    assert result.total_intervals[0, 0] > max(result.first_order_intervals[0, 1], 0.05)
    assert result.total_intervals[3, 0] < 0 < result.total_intervals[3, 1]


@pytest.mark.parametrize("options", [{}, {"condition": nearness}])
def test_ishigami_inputs_are_found_and_a_dummy_is_not(options):
    pvalues = np.array([hsic.sensitivity(*ishigami(400, s), null=FAST, rng=s, **options).pvalues for s in range(40)])
    found = (pvalues <= 0.05).sum(axis=0)
    assert found[[0, 2] if options else [0, 1, 2]].min() >= 38
    assert found[3] <= binom.ppf(1 - 1e-3, 40, 0.05)


def test_target_and_condition_ask_different_questions():
    x = np.random.default_rng(0).uniform(size=(600, 2))
    y = np.where(x[:, 0] > 0.6, 2 + x[:, 1], 0)
    assert hsic.sensitivity(x, y, target=y > 1, alpha=0.01, rng=0).influential == ("0",)
    within = hsic.sensitivity(x, y, condition=lambda y: y > 1, alpha=0.01, rng=0)
    assert (within.influential, within.n, within.total) == (("1",), (y > 1).sum(), None)


def test_mixed_tables_units_and_missing_values():
    birds = pd.DataFrame(hsic.datasets.birds()).assign(fixed=1.0)
    inputs = birds.drop(columns="mass")
    with pytest.raises(ValueError, match="missing values"):
        hsic.sensitivity(inputs, birds.mass)
    result = hsic.sensitivity(inputs, birds.mass, nan_policy="omit", rng=0)
    assert (result.n, result.names, result.influential[0]) == (len(birds.dropna()), tuple(inputs), "wing")
    assert (result.indices[-1], result.pvalues[-1]) == (0, 1)
    assert any("are correlated" in note for note in result.notes)
    scaled = hsic.sensitivity(inputs.assign(wing=inputs.wing * 1e150), birds.mass / 1e9, nan_policy="omit", rng=0)
    np.testing.assert_allclose(scaled.indices, result.indices, atol=1e-9)
    assert str(result).startswith(f"{len(result.influential)} of 7 inputs matter to mass.")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["indices"] == result.indices.tolist()
    assert result.plot().get_yticklabels()[0].get_text() == "wing"


def test_outputs_that_are_labels_or_constant():
    x, y = ishigami(200)
    assert "1" in hsic.sensitivity(x, np.where(y > 4, "fails", "holds"), rng=0).influential
    constant = hsic.sensitivity(x, np.ones(200))
    assert (constant.pvalue, constant.indices.tolist(), constant.total) == (1, [0] * 4, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": np.ones(50), "condition": np.ones(50)}, "different questions"),
        ({"target": lambda y: y > 99}, "No run is in the region"),
        ({"target": lambda y: y < 99}, "Every run is in the region"),
        ({"condition": np.arange(50) < 3}, "At least 5 runs must meet the condition, and 3 do"),
        ({"condition": -np.ones(50)}, "weight of at least 0"),
        ({"condition": np.ones(49)}, "50 rows and condition has 49"),
        ({"kernel": [hsic.Gaussian()] * 3}, "one for each of the 5"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        hsic.sensitivity(*ishigami(50), **options)


def test_copied_runs_count_once_and_unrelated_walks_are_not_called_influential():
    x, y = ishigami(100)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(100), 5))
    assert hsic.sensitivity(x[rows], y[rows], condition=nearness, rng=0).n < 120
    *inputs, output = np.random.default_rng(0).normal(size=(3, 300)).cumsum(axis=1)
    assert hsic.sensitivity(np.transpose(inputs), output, rng=0).undecided
    walk, other = inputs
    for null in (None, hsic.Shift()):
        result = hsic.sensitivity({"other": other, "walk": walk}, walk + output / 9, null=null, rng=0)
        assert result.influential == ("walk",)


def test_a_grid_of_inputs_is_no_series():
    x = np.array(np.meshgrid(*[np.linspace(0, 1, 8)] * 3)).reshape(3, -1).T
    assert set(hsic.sensitivity(x, x[:, 0] + x[:, 1] ** 2, rng=0).influential) == {"0", "1"}
