"""The joint test against other tools' values, slow formulas and rates."""

import json
from itertools import combinations, permutations

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hsic
from hsic.cli import main
from hsic.engine.schemes import Shuffles
from hsic.inference.joint import dense
from hsic.inference.joint.shuffles import OrthogonalArray
from hsic.inference.joint.tensor import FeatureProducts
from hsic.inputs.variables import as_variable

QUICK = hsic.Permutation(99)
A, B, C = np.random.default_rng(0).normal(size=(3, 150))
both = pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)


def dhsic(grams):
    grams = np.array(grams)
    return grams.prod(axis=0).mean() + grams.mean(axis=(1, 2)).prod() - 2 * grams.mean(axis=2).prod(axis=0).mean()


def run(*variables, **options):
    return hsic.joint_test(*variables, **{"rng": 0, **options})


@given(st.integers(3, 6), st.integers(4, 50), st.integers(0, 99))
def test_every_shuffle_has_the_statistic_of_its_rows(d, n, seed):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(d, n, 2))
    shuffles = OrthogonalArray.of(Shuffles(n), 12, d, rng)
    cells = [[data[j][shuffles.orders[j][shuffles.picks(j)[cell]]] for j in range(d)] for cell in range(13)]
    assert np.array_equal(cells[0], data)
    grams = [dense.Uncentred.of(hsic.Gaussian(1), as_variable(x)) for x in data]
    assert dense.shuffled(grams, shuffles) == pytest.approx([dhsic([oracles.gaussian(x, 1) for x in c]) for c in cells])
    tensor = FeatureProducts.of(list(data), [np.ones(2)] * d, 64)
    found = tensor.sums(shuffles, tensor.outer([np.ones(2)] * d)[None])[:, 0]
    assert found == pytest.approx([dhsic([x @ x.T for x in c]) for c in cells])
    for j, k in combinations(range(d), 2):
        assert len(set(zip(shuffles.picks(j), shuffles.picks(k), strict=True))) == 13


def test_the_unbiased_statistic_averages_to_zero_over_all_pairings():
    grams = [oracles.gaussian(v[:4]) for v in (A, B, C)]
    orders = [np.ix_(order, order) for order in permutations(range(4))]
    mean = np.mean([dhsic([grams[0], grams[1][i], grams[2][j]]) for i in orders for j in orders])
    assert run(A[:4], B[:4], C[:4], kernel=hsic.Gaussian()).statistic == pytest.approx(dhsic(grams) - mean)


@pytest.mark.parametrize("null", [QUICK, hsic.Gamma()], ids=repr)
@pytest.mark.parametrize("third", [hsic.Gaussian(), hsic.Delta(), hsic.Polynomial(), hsic.Linear()], ids=repr)
def test_low_rank_agrees_with_dense(null, third):
    options = {"kernel": (hsic.Gaussian(), hsic.Gaussian(), third), "null": null, "estimator": "biased"}
    exact, low = (run(A, B + A / 5, np.round(C), approximation=a, **options) for a in (None, hsic.Exact("cholesky")))
    assert (exact.ranks[0], low.approximation[0].name) == (None, "cholesky")
    assert (low.statistic, low.cka, low.pvalue) == pytest.approx((exact.statistic, exact.cka, exact.pvalue), rel=0.01)


@pytest.mark.parametrize(
    "kernel", [hsic.Laplace(2), hsic.Polynomial(3, 2), hsic.Linear(), hsic.Distance(), hsic.Delta()], ids=repr
)
def test_each_kernel_enters_uncentred(kernel):
    variables = [v - v.mean() for v in np.round([A, B + A, 3 * C])]
    expected = dhsic([kernel(v) for v in variables])
    assert run(*variables, kernel=kernel, estimator="biased", null=QUICK).statistic == pytest.approx(expected)


@pytest.mark.parametrize("approximation", [hsic.Nystrom(20), hsic.Binned(), hsic.RandomFeatures(400)], ids=repr)
def test_approximations_are_close(approximation):
    options = {"kernel": hsic.Gaussian(), "null": hsic.Gamma(), "estimator": "biased"}
    exact = run(A, A + B, C, **options).statistic
    assert run(A, A + B, C, approximation=approximation, **options).statistic == pytest.approx(exact, rel=0.1)


@both
def test_two_variables_give_the_independence_test(kernel):
    assert run(A, B, kernel=kernel).to_dict() == hsic.independence_test(A, B, kernel=kernel, rng=0).to_dict()


@both
@pytest.mark.parametrize("n", [300, 4000])
def test_pairwise_independent_variables_that_depend_jointly_are_found(kernel, n):
    a, b, c = np.random.default_rng(1).normal(size=(3, n))
    c = np.sign(a * b) * np.abs(c)
    assert not any(hsic.independence_test(*pair, alpha=0.01, rng=0).reject for pair in combinations((a, b, c), 2))
    assert run(a, b, c, kernel=kernel, null=QUICK).at_floor


def test_parity_of_categories_is_found_and_named():
    bits = np.random.default_rng(2).integers(2, size=(3, 100))
    result = run(*bits.astype(str), (bits.sum(axis=0) % 2).astype(str))
    assert result.at_floor
    assert "together" in result.notes[0]


@pytest.mark.parametrize("pair", list(combinations(range(4), 2)))
def test_one_dependent_pair_reaches_the_floor(pair):
    data = np.random.default_rng(3).normal(size=(4, 100))
    data[pair[1]] += 2 * data[pair[0]] ** 2
    result = run(*data)
    assert result.pvalue == 0.001
    assert f"variable {pair[0] + 1} and variable {pair[1] + 1}" in result.notes[0]


@both
def test_level_for_vectors_whose_own_columns_are_dependent(kernel):
    rejections = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        data = rng.normal(size=(3, 20, 1)) + rng.normal(size=(3, 20, 2)) / 10
        rejections += run(*data, kernel=kernel, null=hsic.Permutation(19), alpha=0.2, rng=seed).reject
    assert oracles.fewest_rejections(200, 0.2) <= rejections <= oracles.most_rejections(200, 0.2)


def test_strata_and_shifts_keep_what_they_should():
    groups = np.arange(150) % 3
    confounded = [v + 2 * groups for v in (A, B, C)]
    assert run(*confounded, null=hsic.Permutation()).at_floor
    assert not run(*confounded, null=hsic.Permutation(strata=groups)).reject
    smooth = [np.convolve(v, np.ones(15), "same") for v in (A, B, C)]
    assert run(*smooth).undecided
    assert not run(*smooth, null=hsic.Shift()).reject


@both
def test_units_order_and_constants(kernel):
    result, order = run(A, B, C, kernel=kernel), A.argsort()
    moved = run(A[order] * 1e200, B[order] + 1e6, np.ones(150), C[order] * 1e-200, kernel=kernel)
    assert moved.statistic == pytest.approx(result.statistic, rel=1e-4)
    assert "variable 3 is constant" in moved.notes[0]
    assert run(np.ones(150), A, np.ones(150), kernel=kernel).pvalue == 1
    # The search keeps only the leading products of features.
    assert run(A, A, A, kernel=kernel, estimator="biased").cka > (0.95 if result.searched else 1 - 1e-9)


@both
def test_shuffles_that_all_tie(kernel):
    first = np.r_[0.7, np.full(19, 0.1)]
    halves = np.repeat([0.1, 0.7], 10)
    assert run(first, halves, np.tile([0.1, 0.7], 10), kernel=kernel).pvalue == 1


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ((np.c_[A, B],), {}, "at least two variables"),
        ((A,) * 31, {}, "at most 30"),
        ((A, B, C[1:]), {}, "variable 3 has 149"),
        ((A, B, np.r_[np.nan, C[1:]]), {}, "variable 3 has missing"),
        ((A, B, C), {"kernel": (hsic.Gaussian(),) * 2}, "each of the 3"),
        ((A, B, C), {"null": hsic.Gamma()}, "Name a kernel"),
        ((A, B, C), {"null": hsic.Gamma("lingam"), "kernel": hsic.Gaussian()}, "for two variables"),
        ((A, B, C), {"kernel": hsic.Gaussian(1e6)}, "look alike"),
        ((A[:8], B[:8], C[:8]), {"null": hsic.Gamma(), "kernel": hsic.Gaussian()}, "at least 10 rows"),
    ],
)
def test_bad_input(variables, options, message):
    with pytest.raises(ValueError, match=message):
        run(*variables, **options)


def test_command(tmp_path, capsys):
    pd.DataFrame({"a": A, "b": B, "{c}": C}).to_csv(tmp_path / "data.csv", index=False)
    command = ["test", str(tmp_path / "data.csv"), "-x", "a", "-y", "b", "--joint", "{c}"]
    assert not main([*command, "--json", "--bandwidth", "2"])
    assert json.loads(capsys.readouterr().out)["pvalue"] == run(A, B, C, kernel=hsic.Gaussian(2)).pvalue
    assert not main(command)
    assert "a, b and {c}, or some of them, are dependent" in capsys.readouterr().out
