"""More rows, more labels or another path must not lose a dependence that the smaller case finds."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hsic
from hsic.engine import planner
from hsic.engine.block import block_rows
from hsic.inputs.levels import Bins
from hsic.inputs.variables import as_sample

QUICK = hsic.Permutation(99)


def rare_values(n, share, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return x, (rng.random(n) < share) * (1.0 + (x > 0))


def interaction(n, columns, seed, flipped=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, columns))
    return x, np.sign(x[:, 3] * x[:, 7]) * np.where(rng.random(n) < flipped, -1, 1)


@given(st.lists(st.sampled_from([1, 3, 40, 5000, 20_000]), min_size=2, max_size=6), st.integers(20, 56))
def test_each_of_a_few_values_has_its_own_bin_however_rare(counts, bins):
    column = np.repeat(np.arange(len(counts), dtype=float), counts)
    cuts = Bins.of(column, bins)
    assert len(cuts) <= bins + 4
    assert len(set(cuts.codes(np.arange(len(counts))))) == len(counts)


def test_rare_values_are_found_in_bins():
    x, y = rare_values(planner.BINNED_ROWS, 5e-4)
    result = hsic.independence_test(x, y, null=QUICK, rng=0)
    assert (result.approximation[1].name, result.pvalue) == ("binned", 0.01)
    assert hsic.screen({"x": x, "y": y}).pairs["pvalue"][0] < 1e-6


def test_rare_values_are_found_in_parts(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr("hsic.engine.planner.TABLE_ROWS", 1000)
    x, y = rare_values(planner.BINNED_ROWS, 5e-4)
    in_parts = hsic.independence_test(*(array.from_array(each, 50_000) for each in (x, y)), null=QUICK, rng=0)
    assert in_parts.statistic == pytest.approx(hsic.independence_test(x, y, null=QUICK, rng=0).statistic)


@pytest.fixture
def _small_thresholds(monkeypatch):
    for name in ("DENSE_SEARCH_ROWS", "DENSE_TEST_ROWS", "JOINT_SHUFFLED_ROWS"):
        monkeypatch.setattr(planner, name, 400)
    monkeypatch.setattr(planner.Job, "width", 64)


@pytest.mark.usefixtures("_small_thresholds")
@pytest.mark.parametrize(
    "null",
    [
        QUICK,
        hsic.Spectral(),
        hsic.Shift(),
        *(hsic.Permutation(99, **{r: np.arange(404) // 4}) for r in ("strata", "clusters")),
    ],
    ids=["shuffles", "spectral", "shifts", "strata", "clusters"],
)
def test_an_interaction_is_kept_past_the_dense_size(null, monkeypatch):
    def found():
        return sum(hsic.independence_test(*interaction(404, 14, seed), null=null, rng=0).reject for seed in range(6))

    assert found() == 6
    monkeypatch.setattr(planner, "BLOCK_MARGIN", 0)
    assert found() <= 4


@pytest.mark.usefixtures("_small_thresholds")
@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_the_level_holds_with_a_block(kernel, monkeypatch):
    for name in ("DENSE_SEARCH_ROWS", "DENSE_TEST_ROWS"):
        monkeypatch.setattr(planner, name, 60)
    samples = (interaction(90, 14, seed, flipped=0.5) for seed in range(200))
    results = [hsic.independence_test(x, y, kernel=kernel, null=QUICK, rng=0) for x, y in samples]
    assert "block of 60 rows" in results[0].notes[-1]
    assert 1 <= sum(result.reject for result in results) <= oracles.most_rejections(200)


@pytest.mark.usefixtures("_small_thresholds")
def test_an_interaction_is_kept_in_parts(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(planner, "FEATURE_ROWS", 500)
    x, y = interaction(600, 16, 0)
    result = hsic.independence_test(array.from_array(x, (200, 16)), array.from_array(y, 200), rng=0)
    assert result.null.startswith("spectral")
    assert result.pvalue < 1e-3


@pytest.mark.parametrize("labels", [200, 1000])
def test_one_label_among_many_is_found_by_every_test(labels):
    rng = np.random.default_rng(labels)
    x, z = rng.permutation(np.arange(8 * labels) % labels).astype(str), rng.normal(size=8 * labels)
    y = x == "77"
    assert hsic.joint_test(x, y, z, null=QUICK, rng=0).reject
    assert hsic.conditional_test(x, y, z > 0, null=QUICK, rng=0).reject
    assert hsic.screen({"x": x, "y": y}, rng=0).n_dependent == 1


def test_the_block_does_not_depend_on_order_or_units():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 3))
    order = np.random.default_rng(1).permutation(100)
    again = block_rows(as_sample({"x": y[order] * 1000, "y": x[order]}), 30)
    assert set(order[again]) == set(block_rows(as_sample({"x": x, "y": y}), 30))
