"""The conditional test: its parts against slow formulas, its level and power as rates, and its inputs."""

import json

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hsic
from hsic.cli import main
from hsic.inference.conditional import products
from hsic.inference.conditional.products import Sides, Term, wild_bootstrap
from hsic.inference.conditional.regression.metric import learn_metric, leave_one_out

QUICK = hsic.Permutation(99)


def draw(seed, n=200, d=1):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, d))
    return z, z.sum(axis=1) / d**0.5, *rng.normal(size=(2, n))


Z, S, E, F = draw(0, d=2)
X, Y = S + E, S**2 + F + 0.2 * E


def run(x=X, y=Y, z=Z, **options):
    return hsic.conditional_test(x, y, z, **{"rng": 0, **options})


def test_leave_one_out_errors_are_those_of_refitting():
    rng = np.random.default_rng(0)
    basis, targets = rng.normal(size=(30, 6)), rng.normal(size=(30, 2))
    basis, targets = basis - basis.mean(axis=0), targets - targets.mean(axis=0)
    spectrum, vectors = np.linalg.eigh(basis.T @ basis)
    errors = leave_one_out(basis @ vectors, spectrum, vectors.T @ basis.T @ targets, targets, np.array([0.5, 9]), 30)
    design = np.column_stack([np.ones(30), basis])
    for found, ridge in zip(errors, [0.5, 9], strict=True):
        for i in range(30):
            a, b = np.delete(design, i, axis=0), np.delete(targets, i, axis=0)
            fit = np.linalg.solve(a.T @ a + np.diag([0] + [ridge] * 6), a.T @ b)
            assert found[i] == pytest.approx(targets[i] - design[i] @ fit)


@pytest.mark.parametrize("frequency", [1, 3])
def test_the_metric_finds_the_direction_of_a_trend(frequency):
    z, s, e, _ = draw(2, 500, 5)
    longest = learn_metric(z, (np.sin(frequency * s) + e / 3)[:, None])[:, -1]
    assert abs(longest.sum()) / np.linalg.norm(longest) / 5**0.5 > 0.98


@pytest.mark.parametrize("n", [60, 1300])
def test_the_moments_of_a_sum_are_those_under_random_signs(n):
    rng = np.random.default_rng(3)
    left, right, weights = rng.normal(size=(n, 2)), rng.exponential(size=(n, 3)), rng.random((1, 6))
    term = Term.of(left, right, Sides(np.arange(2), np.arange(3)), weights, np.zeros(1, int), np.ones(1), np.zeros(n))
    each = np.einsum("ia,ib->iab", left, right).reshape(n, 6)
    gram = (each * weights) @ each.T
    deviation = np.sqrt(2 * (np.sum(gram**2) - np.sum(gram.diagonal() ** 2)))
    assert term.scores(term.totals)[0] == pytest.approx((gram.sum() - gram.trace()) / deviation)
    assert term.shares.sum(axis=0) == pytest.approx(each.sum(axis=0))
    values = wild_bootstrap([term], 20_000, rng)
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.12)


@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_given_categories_the_statistic_is_hsic_centred_within_them(estimator):
    groups = np.arange(200) % 3
    same = groups[:, None] == groups
    centring = np.eye(200) - same / same.sum(axis=1)
    k, m = (centring @ oracles.gaussian(v) @ centring for v in (X, Y))
    result = run(z=groups, kernel=hsic.Gaussian(), estimator=estimator, approximation=hsic.Exact())
    assert result.statistic == pytest.approx(oracles.hsic(k, m, estimator), rel=1e-8)
    assert result.null == "permutation within strata"


@pytest.mark.parametrize(
    ("d", "runs", "design"),
    [
        (1, 50, lambda s, e, f: (np.sin(3 * s) + e / 2, np.sin(3 * s) + f / 2)),
        (1, 50, lambda s, e, f: (np.exp(s / 2) * e, np.exp(s / 2) * f)),
        (5, 35, lambda s, e, f: (np.tanh(s) + e / 2, s**2 / 2 + s + f / 2)),
    ],
    ids=["sinusoidal", "variance", "five columns"],
)
def test_level(d, runs, design):
    samples = (draw(seed, 300, d) for seed in range(runs))
    oracles.assert_level(run(*design(s, e, f), z, null=QUICK, rng=i).pvalue for i, (z, s, e, f) in enumerate(samples))


def test_shuffles_within_strata_are_exact():
    groups, rejections = np.arange(24) % 6, 0
    for seed in range(300):
        _, _, e, f = draw(seed, 24)
        rejections += run(groups * (3 + e), np.exp(groups * f), groups.astype(str), null=QUICK, rng=seed).reject
    assert oracles.fewest_rejections(300) <= rejections <= oracles.most_rejections(300)


@pytest.mark.parametrize("null", [QUICK, hsic.Spectral()], ids=repr)
@pytest.mark.parametrize(
    "noise",
    [
        lambda s, e, f: f + e / 2,
        lambda s, e, f: f + e**2 / 2,
        lambda s, e, f: f * np.exp(e / 2),
        lambda s, e, f: f + e * s,
    ],
    ids=["linear", "quadratic", "spread", "changing sign"],
)
def test_power(noise, null):
    samples = (draw(seed) for seed in range(5))
    assert sum(run(s + e, np.sin(s) + noise(s, e, f), z, null=null).reject for z, s, e, f in samples) >= 4


def test_the_widest_kernels_get_more_of_the_level_which_helps_with_a_line(monkeypatch):
    def evidence():
        samples, groups = (draw(seed) for seed in range(20)), np.arange(200) % 2
        return sum(run(e, f + e / 4, groups, null=hsic.Spectral()).log_pvalue for _, _, e, f in samples)

    weighted = evidence()
    monkeypatch.setattr(products, "_WIDEST_WEIGHT", 1.0)
    assert weighted < 1.03 * evidence()


def test_a_collider_makes_independent_causes_dependent():
    assert run(E, F, E + F + S / 2).at_floor


@pytest.mark.parametrize("null", [QUICK, hsic.Spectral()], ids=repr)
def test_dependence_that_cancels_over_strata_is_found(null):
    a, b = E > 0, F > 0
    result = run(a.astype(str), (a ^ b).astype(str), b.astype(str), null=null)
    assert result.reject
    assert "changes with z" in str(result)
    assert "HSIC" not in str(result)


def test_analytic_nulls_agree_with_the_wild_bootstrap():
    for kernel, nulls in [(hsic.Adaptive(), [hsic.Spectral()]), (hsic.Gaussian(), [hsic.Spectral(), hsic.Gamma()])]:
        signs = run(kernel=kernel, null=hsic.Permutation(9999))
        assert np.mean(signs.null_distribution >= signs.statistic) == pytest.approx(signs.pvalue, abs=1e-3)
        for null in nulls:
            assert 0.5 < run(kernel=kernel, null=null).pvalue / signs.pvalue < 2


@settings(max_examples=3)
@given(st.integers(-200, 200), st.integers(0, 1000))
def test_units_offsets_and_order_do_not_matter(power, seed):
    order = np.random.default_rng(seed).permutation(200)
    moved = run(Y[order] * 10.0**power, X[order] + 1e6, Z[order] * [10.0**-power, 3] + [0, 1e4])
    assert moved.statistic == pytest.approx(run().statistic, rel=0.01)


def test_mixed_frames_and_missing_values():
    site = np.random.default_rng(0).permutation(np.array(list("abc"))[np.arange(200) % 3])
    effect = 2 * (site == "a")
    frame = pd.DataFrame({"x": X + effect, "y": S + F + effect, "u": Z[:, 0], "v": Z[:, 1], "site": site})
    frame.loc[7, "u"] = np.nan
    with pytest.raises(ValueError, match=r"z \(column 'u'\).*row 7"):
        run(frame.x, frame.y, frame[["u", "v"]])
    assert run(frame.x, frame.y, frame[["u", "v"]], nan_policy="omit").at_floor
    result = run(frame.x, frame.y, frame[["u", "v", "site"]], nan_policy="omit")
    assert (result.reject, result.n_dropped) == (False, 1)
    assert str(result).startswith("No evidence that x and y, given u, v, site, are dependent.")
    assert json.loads(json.dumps(result.to_dict()))["n"] == 199
    assert run(frame[["x", "site"]], frame[["y", "v"]], Z).reject


@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_constants_and_functions_of_z(kernel):
    assert run(x=np.full(200, 0.3), kernel=kernel).pvalue == 1
    plain = hsic.independence_test(X, Y, kernel=kernel, rng=0)
    assert run(z=np.ones(200), kernel=kernel).statistic == plain.statistic
    assert run(z=np.column_stack([Z, np.ones(200)]), kernel=kernel).statistic == run(kernel=kernel).statistic
    groups = np.arange(200) % 7
    result = run(x=groups * 0.1, z=groups, kernel=kernel)
    assert (result.pvalue, result.statistic) == (1, 0)
    assert "x is a function of z" in result.notes[0]


def test_a_column_of_z_is_independent_of_everything_given_z():
    assert run(x=Z[:, 0]).pvalue == 1


def test_an_outlier_hides_nothing():
    x, z = X.copy(), Z.copy()
    x[3], z[5, 0] = 1e6, -1e6
    assert run(x, Y + E, z).at_floor


def test_many_rows():
    z, s, e, f = draw(5, 12_000, 2)
    assert not run(np.sin(2 * s) + e / 2, np.sin(2 * s) + f / 2, z).reject
    assert run(np.sin(2 * s) + e / 2, np.sin(2 * s) + f / 2 + e / 40, z).reject


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": hsic.Shift()}, "cannot hold z fixed"),
        ({"null": hsic.Gamma()}, "Name a kernel"),
        ({"null": hsic.Permutation(clusters=np.arange(200) // 2)}, "categorical z"),
        ({"z": np.arange(200).astype(str)}, "No two rows"),
        ({"z": Z[:199]}, "200 rows and z has 199"),
        ({"x": X[:12], "y": Y[:12], "z": Z[:12]}, "at least 20 rows"),
        ({"z": np.random.default_rng(0).normal(size=(200, 501))}, "limit is 500"),
        ({"estimator": "plain"}, "estimator"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


def test_command(tmp_path, capsys):
    pd.DataFrame({"a": X, "b": Y, "u": Z[:, 0], "v": Z[:, 1]}).to_csv(tmp_path / "data.csv", index=False)
    command = ["test", str(tmp_path / "data.csv"), "-x", "a", "-y", "b", "--given", "u"]
    assert not main([*command, "--given", "v", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["pvalue"], result["names"]) == (run().pvalue, ["a", "b", "u, v"])
    assert main([*command, "--joint", "v"])
    assert "Leave one of them out" in capsys.readouterr().err
