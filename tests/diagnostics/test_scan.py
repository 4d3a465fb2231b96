import json
from itertools import permutations

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hsic
from hsic.cli import main

r = np.random.default_rng(0)
X, E, Z = r.normal(size=(3, 200))
Y = X + 0.5 * E
FEW = hsic.Permutation(99)


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
@pytest.mark.parametrize(("n", "grid"), [(30, False), (200, False), (200, True)])
def test_every_cell_is_the_slow_formula(n, grid, estimator):
    x, y = X[:n], np.c_[Y, Z][:n]
    scan = hsic.bandwidth_scan(x, y, grid=grid, multiples=[0.05, 1, 6], estimator=estimator, null=FEW, rng=0)
    assert scan.hsic.shape == ((3, 3) if grid else (3,))
    assert scan.median_y == pytest.approx(oracles.median_distance(y))
    for index in np.ndindex(scan.hsic.shape):
        k, m = oracles.gaussian(x, scan.bandwidths_x[index[0]]), oracles.gaussian(y, scan.bandwidths_y[index[-1]])
        assert scan.hsic[index] == pytest.approx(oracles.hsic(k, m, estimator), rel=1e-7)
        assert scan.cka[index] == pytest.approx(oracles.cka(k, m, estimator), rel=1e-7)


def test_scores_and_pvalues_are_those_of_all_pairings():
    x, y, multiples = X[:6], Y[:6], [0.3, 1, 5]
    scan = hsic.bandwidth_scan(x, y, multiples=multiples)
    grams = [[oracles.gaussian(v, m * oracles.median_distance(v)) for v in (x, y)] for m in multiples]
    values = np.array([[oracles.hsic(k, m[np.ix_(p, p)]) for k, m in grams] for p in permutations(range(6))])
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    np.testing.assert_allclose(scan.scores, scores[0], rtol=1e-8)
    assert scan.pvalue == np.mean(scores.max(axis=1) >= scores[0].max() - 1e-9)
    np.testing.assert_allclose(scan.pvalues, (scores.max(axis=1)[:, None] >= scores[0] - 1e-9).mean(axis=0))


@pytest.mark.parametrize("estimator", ["biased", "unbiased"])
@pytest.mark.parametrize("n", [60, 200])
def test_a_wide_kernel_tends_to_the_squared_cross_covariance(n, estimator):
    x, y = np.c_[X, Z][:n], Y[:n]
    scan = hsic.bandwidth_scan(x, y, multiples=[10, 1e3, 1e7], estimator=estimator, null=FEW)
    assert scan.linear.hsic == pytest.approx(oracles.hsic(x @ x.T, np.outer(y, y), estimator))
    errors = np.abs(scan.hsic * (scan.bandwidths_x * scan.bandwidths_y) ** 2 / scan.linear.hsic - 1)
    assert (errors < [0.1, 1e-5, 1e-10]).all()
    assert scan.scores[-1] == pytest.approx(scan.linear.score, rel=1e-9)


@pytest.mark.parametrize("n", [50, 200])
def test_a_narrow_kernel_tends_to_zero_and_is_no_evidence(n):
    options = {"multiples": [0.5, 1e-2, 1e-3, 1e-9], "null": FEW, "rng": 0}
    scan = hsic.bandwidth_scan(X[:n], Y[:n], **options)
    # HSIC is bounded by the mean similarity of two rows, which falls in step with the bandwidth.
    assert (np.abs(scan.hsic) < 0.2 * scan.multiples_x).all()
    biased = hsic.bandwidth_scan(X[:n], Y[:n], estimator="biased", **options)
    assert biased.hsic[-1] == pytest.approx((n - 1) / n**2)
    for each in (scan, biased):
        assert (each.collapsed[-1], each.scores[-1], each.pvalues[-1]) == (True, 0, 1)
        assert each.reject
        assert "no evidence" in each.notes[0]


def test_ties_keep_their_evidence_at_the_narrow_end():
    scan = hsic.bandwidth_scan(X.round(), Y.round(), multiples=[1e-9], null=FEW)
    assert scan.hsic[0] == pytest.approx(hsic.statistic(X.round(), Y.round(), hsic.Delta()))
    assert scan.reject


@pytest.mark.parametrize("n", [25, 130])
def test_the_level_holds_over_the_search(n):
    runs, options = 300, {"multiples": [1e-3, 0.03, 0.3, 1, 100], "null": hsic.Permutation(39)}
    samples = (np.random.default_rng(seed).normal(size=(2, n)) for seed in range(runs))
    rejections = sum(hsic.bandwidth_scan(*xy, rng=seed, **options).reject for seed, xy in enumerate(samples))
    assert oracles.fewest_rejections(runs) <= rejections <= oracles.most_rejections(runs)


@given(st.integers(0, 1000), st.integers(4, 40), st.booleans())
def test_the_parts_of_a_scan_agree(seed, n, grid):
    x, y = hsic.datasets.parabola(n, noise=0.5, rng=seed)
    scan = hsic.bandwidth_scan(x.round(1), y, grid=grid, null=FEW, rng=seed)
    assert scan.pvalue == scan.pvalues.min() == scan.pvalues[scan.best]
    assert (np.diff(scan.pvalues[~scan.collapsed][scan.scores[~scan.collapsed].argsort()]) <= 0).all()
    threshold = np.inf if scan.threshold is None else scan.threshold
    assert ((scan.pvalues <= 0.05) == ((scan.scores > threshold) & ~scan.collapsed)).all()
    json.dumps(scan.to_dict(), allow_nan=False)


@pytest.mark.parametrize("change", [lambda x: x * 1e-200, lambda x: x * 1e200, lambda x: x + 1e9])
def test_units_and_offsets_change_nothing(change):
    plain, changed = (hsic.bandwidth_scan(x, Y[:80], null=FEW, rng=1) for x in (X[:80], change(X[:80])))
    np.testing.assert_allclose(changed.scores, plain.scores, atol=1e-3)
    assert changed.pvalue == plain.pvalue
    assert changed.linear.score == pytest.approx(plain.linear.score, rel=1e-5)


@pytest.mark.parametrize("null", [FEW, hsic.Shift(), hsic.Spectral(), hsic.Gamma()])
@pytest.mark.parametrize("grid", [False, True])
def test_every_null_finds_dependence_and_none_in_a_constant(null, grid):
    options = {"multiples": [1e-9, 0.5, 2], "grid": grid, "null": null, "rng": 0}
    scan = hsic.bandwidth_scan(X, Y, **options)
    assert scan.pvalue <= 0.01
    assert scan.linear.pvalue <= 0.01
    assert (scan.pvalues[0] == 1).all()
    constant = hsic.bandwidth_scan(np.full(200, 0.3), Y, **options)
    assert (constant.pvalue, constant.linear.pvalue, constant.hsic.any()) == (1, 1, False)
    assert "constant" in str(constant)


def test_strata_remove_a_shared_group_effect():
    groups = np.arange(200) % 4
    x, y = X + 3 * groups, Z + 3 * groups
    assert hsic.bandwidth_scan(x, y, null=FEW, rng=0).reject
    within = hsic.bandwidth_scan(x, y, grid=False, null=hsic.Permutation(99, strata=groups), rng=0)
    assert not within.reject
    assert abs(within.linear.score) < 3
    assert within.scores[-1] == pytest.approx(within.linear.score, abs=0.5)


def test_an_approximation_is_marked():
    scan = hsic.bandwidth_scan(X, Y, multiples=[0.5, 1], approximation=hsic.Nystrom(10), null=FEW, rng=0)
    assert not scan.exact.any()
    assert scan.reject
    assert "approximated" in str(scan)


def test_many_rows():
    scan = hsic.bandwidth_scan(*hsic.datasets.checkerboard(9000, rng=0), multiples=[0.2, 1000], null=FEW, rng=0)
    assert scan.pvalues[0] == 0.01
    assert scan.scores[1] == pytest.approx(scan.linear.score, abs=1e-3)


def test_missing_values_series_and_copies_are_noted():
    x = np.r_[np.nan, X[1:]]
    with pytest.raises(ValueError, match="row 0"):
        hsic.bandwidth_scan(x, Y)
    assert hsic.bandwidth_scan(x, Y, multiples=[1], nan_policy="omit").n_dropped == 1
    assert "Cannot tell" in str(hsic.bandwidth_scan(X.cumsum(), Z.cumsum(), multiples=[1]))
    assert "counted once" in str(hsic.bandwidth_scan(np.tile(X, 2), np.tile(Z, 2), multiples=[1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"multiples": []}, "at least one"),
        ({"multiples": 5}, "list"),
        ({"multiples": [1, 0]}, "above 0"),
        ({"multiples": [1], "bandwidths": [1]}, "not both"),
        ({"bandwidths": ([1, 2], [1])}, "grid=True"),
        ({"multiples": np.arange(1, 100), "grid": True}, "limit"),
        ({"estimator": "other"}, "estimator"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        hsic.bandwidth_scan(X, Y, **options)


@pytest.mark.parametrize(("n", "periods", "noise"), [(300, 7, 1.0), (100, 16, 0.3), (600, 70, 0.7)])
def test_the_default_finds_the_waves_that_the_test_finds(n, periods, noise):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=n)
        y = np.sin(2 * np.pi * periods * x) + noise * rng.normal(size=n)
        scan = hsic.bandwidth_scan(x, y, null=FEW, rng=seed)
        assert scan.pvalue == hsic.independence_test(x, y, null=FEW, rng=seed).pvalue == 0.01
        assert scan.best_bandwidths[0] < 1 / periods < scan.best_bandwidths[1]


def test_a_scan_says_when_the_default_test_sees_more():
    scan = hsic.bandwidth_scan(np.c_[X, 1e4 * Z], Y, null=FEW, rng=0)
    assert not scan.reject
    assert "default test does find" in str(scan)


def test_bandwidths_move_in_step_when_asked_or_given():
    assert hsic.bandwidth_scan(X, np.c_[Y, Z], null=FEW).scores.shape == (10, 9)
    assert hsic.bandwidth_scan(X[:50], Y[:50], grid=False, null=FEW).scores.shape == (25,)
    assert hsic.bandwidth_scan(X, Y, multiples=[1, 2], null=FEW).scores.shape == (2,)


def test_categories_are_refused_by_name():
    with pytest.raises(TypeError, match="kind holds categories"):
        hsic.bandwidth_scan({"kind": ["a", "b"] * 100}, Y)


def test_the_command(tmp_path, capsys):
    pd.DataFrame({"a": X, "b": Y}).to_csv(tmp_path / "t.csv", index=False)
    command = ["scan", str(tmp_path / "t.csv"), "-x", "a", "-y", "b"]
    assert main([*command, "--json"]) == 0
    printed, expected = json.loads(capsys.readouterr().out), hsic.bandwidth_scan(X, Y, rng=0)
    assert printed["pvalues"] == expected.pvalues.tolist()
    assert main([*command, "--in-step", "--json"]) == 0
    assert np.shape(json.loads(capsys.readouterr().out)["scores"]) == (25,)
    own = ["--bandwidths-x", "0.5,1", "--bandwidths-y", "1,2,3"]
    assert main([*command, *own, "--grid", "--plot", str(tmp_path / "s.png")]) == 0
    assert "a and b are dependent" in capsys.readouterr().out
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "--multiples", "wide"]) == 1
    assert "--multiples takes numbers" in capsys.readouterr().err


def test_a_grid_of_kept_factors_has_each_pairs_own_value(monkeypatch):
    monkeypatch.setattr("hsic.engine.planner.SCAN_CELLS", 0)
    x, y = hsic.datasets.parabola(400, rng=0)
    scan = hsic.bandwidth_scan(x, y, bandwidths=([0.3, 1], [0.5, 2, 5]), grid=True, null=FEW, rng=0)
    for (i, j), value in np.ndenumerate(scan.hsic):
        grams = oracles.gaussian(x, scan.bandwidths_x[i]), oracles.gaussian(y, scan.bandwidths_y[j])
        assert value == pytest.approx(oracles.hsic(*grams), rel=1e-7)
