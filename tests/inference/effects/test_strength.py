"""Strength reads like a correlation, whatever the shape, the type or the route."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import hsic
from hsic.engine import planner
from hsic.inference.effects import relation
from hsic.inference.effects.correlation import strengths
from hsic.inference.effects.estimate import without_overfit
from hsic.inference.effects.keeping import copied
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inputs.variables import as_variable

RNG = np.random.default_rng(16)
U, (X, E, Z) = RNG.uniform(size=2000), RNG.normal(size=(3, 2000))
QUICK = {"null": hsic.Permutation(99), "rng": 0}


def strength(x, y):
    return copied([as_variable(x, "x"), as_variable(y, "y")]).strength


def many(draw, count):
    pairs = (draw(np.random.default_rng(seed)) for seed in range(count))
    return strengths([Crossed.of(*(Levelled.of(as_variable(each).blocks[0]) for each in pair)) for pair in pairs])


def normal(r, n):
    return lambda rng: (x := rng.normal(size=n), r * x + np.sqrt(1 - r**2) * rng.normal(size=n))


@pytest.mark.parametrize("r", [0, 0.3, -0.6, 0.9])
def test_normal_data_give_their_correlation_and_the_interval_covers_it(r):
    found, low, high = many(normal(r, 2000), 150)
    assert found.mean() == pytest.approx(abs(r), abs=0.01 if r else 0.03)
    assert stats.binom.ppf(1e-4, 150, 0.94) <= np.sum((low <= abs(r)) & (abs(r) <= high))
    assert np.mean(high - low) < 0.1


@pytest.mark.parametrize("y", [U > 0.9, U > 0.5, (U - 0.5) ** 2, np.sin(8 * np.pi * U), np.sin(16 * np.pi * U)])
def test_a_noiseless_function_is_near_one(y):
    assert strength(U, y)[0] > 0.95


def test_a_circle_is_near_one_and_each_measure_says_what_it_is():
    x, y = np.cos(2 * np.pi * U[:300]), np.sin(2 * np.pi * U[:300])
    assert "strength   1.00" in str(hsic.independence_test(x, y, **QUICK))
    assert "linear kernel" in str(hsic.cka_test(x, y, n_resamples=99, rng=0))


def test_equal_noise_gives_equal_strength():
    curves = [U, (U - 0.5) ** 2, 1.0 * (U > 0.5), np.sin(4 * np.pi * U), np.sin(16 * np.pi * U)]
    assert [strength(U, 0.6 * stats.zscore(curve) + 0.8 * E)[0] for curve in curves] == pytest.approx(
        [0.6] * 5, abs=0.05
    )


@given(st.integers(0, 10**6), st.integers(4, 300), st.integers(0, 3))
def test_only_ranks_matter_and_the_interval_holds_the_value(seed, n, decimals):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n).round(decimals)
    y, order = (x**2 + rng.normal(size=n)).round(3), rng.permutation(n)
    found, low, high = strength(x, y)
    assert 0 <= low <= found <= high <= 1
    assert strength(y[order] ** 3, np.exp(x[order])) == pytest.approx((found, low, high), abs=1e-6)


def test_reversing_a_column_changes_next_to_nothing():
    y = np.sin(8 * np.pi * U) + 2 * E
    assert strength(-U, y) == pytest.approx(strength(U, y), abs=0.005)


def test_labels_give_the_first_correlation_of_correspondence_analysis():
    x = RNG.integers(3, size=50_000)
    y = np.where(RNG.random(50_000) < 0.4, x, RNG.integers(4, size=50_000))
    shares = pd.crosstab(x, y, normalize=True).to_numpy()
    expected = np.linalg.svd(shares / np.sqrt(np.outer(shares.sum(axis=1), shares.sum(axis=0))))[1][1]
    assert strength(x.astype(str), y.astype(str))[0] == pytest.approx(expected, abs=1e-3)


def test_the_correction_inverts_the_limit_of_a_sample_correlation():
    rho, c1, c2 = 0.5, 0.1, 0.05
    limit = np.sqrt((rho**2 * (1 - c1) + c1) * (rho**2 * (1 - c2) + c2)) / rho
    assert without_overfit(np.array([limit, 0.3]), c1, c2) == pytest.approx([rho, 0])


@pytest.mark.parametrize(("n", "most"), [(200, 0.12), (2000, 0.05)])
def test_unrelated_labels_and_columns_average_near_zero(n, most):
    assert many(lambda rng: rng.integers(30, size=(2, n)).astype(str), 30)[0].mean() < most
    assert many(lambda rng: (rng.zipf(1.5, (2, n)) % 30).astype(str), 30)[0].mean() < most
    wide = [strength(*np.random.default_rng(seed).normal(size=(2, n, 10)))[0] for seed in range(8)]
    assert np.mean(wide) < most


def test_several_columns():
    x = RNG.normal(size=(2000, 10))
    assert strength(x, 0.6 * x.sum(axis=1) / np.sqrt(10) + 0.8 * E)[0] == pytest.approx(0.6, abs=0.05)
    assert strength(x, np.sign(x[:, 3] * x[:, 7]))[0] > 0.9
    assert strength(np.c_[X, np.ones(2000)], X + E) == strength(X, X + E)
    assert hsic.joint_test(X[:500], E[:500], X[:500] * E[:500], **QUICK).strength > 0.95


def test_one_label_of_a_thousand():
    labels = RNG.integers(1000, size=8000)
    assert strength(labels.astype(str), labels == 7)[0] > 0.95


@pytest.mark.parametrize("z", [Z[:1000], np.digitize(Z[:1000], [-1, 0, 1]).astype(str)], ids=["number", "labels"])
def test_it_is_measured_with_z_held_fixed(z):
    shift = 3 * z.astype(float)
    x, noise = X[:1000] + shift, 0.8 * E[:1000] - shift
    result = hsic.conditional_test(x, 0.6 * X[:1000] + noise, z, **QUICK)
    assert result.strength == pytest.approx(0.6, abs=0.06)
    assert result.shape == "y rises with x, with z held fixed."
    assert hsic.conditional_test(x, noise, z, **QUICK).strength < 0.1


def test_strata_whose_directions_differ_do_not_cancel():
    sign = np.where(U > 0.5, 1, -1)
    result = hsic.independence_test(X, 0.6 * sign * X + 0.8 * E, null=hsic.Permutation(99, strata=sign), rng=0)
    assert result.strength == pytest.approx(0.6, abs=0.05)
    assert result.relation.shape.reverses


def test_repeated_rows_in_clusters_do_not_narrow_the_interval():
    x, y, cluster = (np.repeat(each[:150], 4) for each in (X, X + E, np.arange(150)))
    clustered = hsic.independence_test(x, y, null=hsic.Permutation(99, clusters=cluster), rng=0)
    assert np.ptp(clustered.strength_interval) == pytest.approx(np.ptp(strength(x[::4], y[::4])[1:]), rel=0.3)


def test_the_wanderings_of_two_walks_are_not_called_a_curve():
    def shape(seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 250)).cumsum(axis=1)
        return hsic.independence_test(x, 0.4 * x + noise, rng=0).shape

    assert sum(any(word in shape(seed) for word in ("waves", "peak", "dip")) for seed in range(10)) <= 1


def test_a_time_series_gets_a_wider_interval_and_an_undecided_one_starts_at_zero():
    x, noise = signal.lfilter([1], [1, -0.9], [X[:1000], E[:1000]])
    found, plain = hsic.independence_test(x, x + noise, rng=0), strength(x, x + noise)
    assert found.strength == plain[0]
    assert np.ptp(found.strength_interval) > 2 * np.ptp(plain[1:])
    walks = np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1) + 0.3 * np.arange(400)
    tested, screened = hsic.independence_test(*walks, rng=0), hsic.screen(walks.T, rng=0)
    assert tested.undecided
    assert tested.strength_interval[0] == screened.pairs["strength_interval"][0, 0] == 0
    assert screened.pairs["shape"][0] != "No pattern stands out from chance."


def test_it_waits_to_be_asked_and_outlives_changes_to_the_data(monkeypatch):
    x, y = X.copy(), X + E
    expected = strength(x, y)
    with monkeypatch.context() as patch:
        patch.setattr(relation, "strengths", None)
        patch.setattr(Levelled, "of", None)
        result, screened = hsic.independence_test(x, y, **QUICK), hsic.screen({"x": x, "y": y})
    x[:] = E
    for each in (result, pickle.loads(pickle.dumps(result))):
        assert (each.strength, *each.strength_interval) == expected
    for each in (screened, pickle.loads(pickle.dumps(screened))):
        assert (each.pairs["strength"][0], *each.pairs["strength_interval"][0]) == pytest.approx(expected)


def test_a_screen_too_large_to_copy_gives_the_same(monkeypatch):
    table = {"u": U, "wave": np.where(X > 2, np.nan, np.sin(20 * U) + E), "label": np.where(U + Z > 1, "a", "b")}
    whole = hsic.screen(table, null=hsic.Spectral()).to_frame()
    monkeypatch.setattr(planner, "COPIED_CELLS", 10)
    pd.testing.assert_frame_equal(hsic.screen(table, null=hsic.Spectral()).to_frame(), whole)


def test_a_large_screens_short_cut_gives_the_strengths_of_unrelated_pairs(monkeypatch):
    values = np.random.default_rng(0).normal(size=(8, 500))
    values[0, :100], values[1] = np.nan, values[1] > 1
    table = {**dict(enumerate(values)), "label": (3 * U[:500]).astype(int).astype(str), "square": values[2] ** 2}
    slow = hsic.screen(table, null=hsic.Spectral()).pairs
    expected = np.c_[slow["strength"], slow["strength_interval"]]
    monkeypatch.setattr(planner, "CURVED_PAIRS", 10)
    quick = hsic.screen(table, null=hsic.Spectral()).pairs
    assert np.c_[quick["strength"], quick["strength_interval"]] == pytest.approx(expected, abs=0.015)


def test_it_is_the_same_in_parts(monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    for name in ("BINNED_ROWS", "TABLE_ROWS", "FEATURE_ROWS"):
        monkeypatch.setattr(planner, name, 1500)
    frame = pd.DataFrame(
        {"u": U, "z": Z, "y": np.sin(16 * np.pi * U), "site": np.array(["a", "b", "c"])[(3 * U).astype(int)]}
    )
    parts = dd.from_pandas(frame, npartitions=3)
    for x, y in (("u", "y"), ("site", "u"), (["u", "z"], "y")):
        whole, split = (hsic.independence_test(each[x], each[y], null=hsic.Spectral()) for each in (frame, parts))
        assert split.strength == pytest.approx(whole.strength, abs=0.01)
        assert split.strength > 0.9
        assert split.shape == whole.shape
        assert split.picture().x.labels == whole.picture().x.labels
    whole, split = (hsic.screen(each).to_frame() for each in (frame, parts))
    pd.testing.assert_frame_equal(split[["strength", "shape"]], whole[["strength", "shape"]])


@pytest.mark.parametrize(
    "x", [np.full(50, 0.3), np.arange(50).astype(str), X[:50] * 1e200, X[:50] * 1e-200, X[:50] + 1e9]
)
def test_odd_columns_print_and_have_a_picture(x):
    result = hsic.independence_test(x, X[:50], **QUICK)
    assert result.strength == (pytest.approx(1, abs=0.01) if result.reject else 0)
    assert result.picture().n <= 50
    assert result.shape in ("y rises with x.", "No pattern stands out from chance.")
