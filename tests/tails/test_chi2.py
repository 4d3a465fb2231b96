"""The weighted chi-squared tail against closed forms, SciPy, reference records and its own symmetries."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

from hsic.tails.chi2 import weighted_chi2_logsf, weighted_chi2_sf

seeded = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("weights", "df", "q", "expected"),
    [
        ([0.6, 0.3, 0.1], 1, [0.1, 0.7, 2], [0.945786153933, 0.506438233470, 0.123959074162]),
        ([0.6, 0.3, 0.1], 2, [0.2, 2, 6], [0.993547117994, 0.399794996782, 0.0161029729032]),
        ([0.6, 0.3, 0.1], [2, 4, 6], [1, 3, 8], [0.966640377926, 0.419554624612, 0.00871536377045]),
        ([0.6, 0.3, 0.1], 1, [15, 60, 275], [9.10014160164e-07, 2.37513335878e-23, 1.71894581760e-101]),
        ([0.6, 0.3, -0.4, -0.1], 1, [-5, 0, 60], [0.999780191118, 0.650195382718, 1.54920234887e-23]),
    ],
)
def test_against_fifty_digit_integrals(weights, df, q, expected):
    """The first three are Imhof's (1961) examples. The values are contour integrals by mpmath 1.4.1."""
    assert_allclose(weighted_chi2_sf(q, weights, df), expected, rtol=1e-9)


@pytest.mark.parametrize("df", [0.01, 0.3, 1, 2, 7.5, 100, 1e4])
def test_one_term_in_both_tails(df):
    q = np.append(stats.chi2.isf([1e-300, 1e-100, 1e-10, 0.01, 0.5, 0.9, 1 - 1e-12], df), [df, 1e-6, 1e-200])
    assert_allclose(weighted_chi2_sf(q, [1], df), stats.chi2.sf(q, df), rtol=1e-9)
    assert_allclose(weighted_chi2_sf(-q, [-1], df), stats.chi2.cdf(q, df), rtol=1e-9, atol=1e-305)


def test_huge_df():
    q = 1e9 + np.sqrt(2e9) * np.array([-3, -1, 0, 1, 3, 10, 35])
    assert_allclose(weighted_chi2_sf(q, [1], 1e9), stats.chi2.sf(q, 1e9), rtol=1e-8)


def test_logarithm_beyond_underflow_and_near_one():
    q = np.array([1e-20, 1, 2e3, 2e6, 1e30, 1e300])
    assert_allclose(weighted_chi2_logsf(q, [1], 2), -q / 2, rtol=1e-10)
    q = np.array([2e3, 2e6])
    assert_allclose(weighted_chi2_logsf(q, [1]), np.log(2) + special.log_ndtr(-np.sqrt(q)), rtol=0, atol=1e-8)


def test_sum_of_exponentials_of_both_signs():
    weights, q = np.array([1, 0.4, 0.1, -0.3, -2]), np.array([0, 1e-9, 0.5, 5, 50, 1300])
    expected = sum(np.prod(w / (w - weights[weights != w])) * np.exp(-q / (2 * w)) for w in weights[:3])
    assert_allclose(weighted_chi2_sf(q, weights, 2), expected, rtol=1e-9)


@pytest.mark.parametrize("df", [(0.01, 0.01), (0.01, 3), (1, 1), (5, 0.2), (40, 300)])
@pytest.mark.parametrize("ratio", [1e-120, 1e-3, 1, 30])
def test_mixed_signs_at_zero_follow_the_beta_law(df, ratio):
    expected = stats.beta.sf(ratio / (1 + ratio), df[0] / 2, df[1] / 2)
    assert_allclose(weighted_chi2_sf(0, [1, -ratio], df), expected, rtol=1e-9)


@pytest.mark.parametrize("weight", [1, -1])
@pytest.mark.parametrize("df", [30, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("offset", [-8, -2, 2, 30])
def test_a_nearly_constant_term_shifts_the_tail(weight, df, offset):
    small, q = 20 / df, 20 + offset

    def conditional(z):
        return stats.norm.pdf(z) * tail((q - small * stats.chi2.isf(special.ndtr(-z), df)) * weight)

    def tail(x):
        return special.chdtrc(3, np.maximum(x, 0)) if weight > 0 else special.chdtr(3, np.maximum(x, 0))

    z = np.linspace(-8, 12, 4001)
    expected = integrate.simpson(conditional(z), x=z)
    assert_allclose(weighted_chi2_sf(q, [weight, small], [3, df]), expected, rtol=1e-5, atol=1e-25)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_many_weights_at_any_scale(scale):
    q = np.array([19_000, 20_000, 25_000])
    assert_allclose(weighted_chi2_sf(q * scale, np.full(20_000, scale)), stats.chi2.sf(q, 20_000), rtol=1e-9)


def test_scales_whose_ratio_is_not_a_float():
    assert_allclose(weighted_chi2_logsf(0, [1e-200, -1e200], 2), -400 * np.log(10), rtol=1e-12)
    assert_allclose(weighted_chi2_logsf(-2e-200, [-1e200], 2), -400 * np.log(10), rtol=1e-12)
    assert weighted_chi2_logsf(1e200, [1e-200]) == -np.inf


def test_outside_the_support():
    q = [-np.inf, -1, 0, 1, np.inf]
    assert_array_equal(weighted_chi2_sf(q, [2, 0, 1])[[0, 1, 2, 4]], [1, 1, 1, 0])
    assert_array_equal(weighted_chi2_sf(q, [-2, 0, -1])[[0, 2, 3, 4]], [1, 0, 0, 0])
    assert_array_equal(weighted_chi2_logsf(q, [2, -1])[[0, 4]], [0, -np.inf])
    assert_array_equal(weighted_chi2_sf(q, [0, 0]), [1, 1, 0, 0, 0])


@pytest.mark.parametrize("function", [weighted_chi2_sf, weighted_chi2_logsf])
def test_shapes(function):
    q = np.linspace(-3, 9, 24).reshape(2, 3, 4)
    assert type(function(1, [1, -1])) is float
    assert function(np.empty((0, 2)), [1]).shape == (0, 2)
    assert_allclose(function(q, [1, -1]), np.vectorize(lambda value: function(value, [1, -1]))(q), rtol=1e-12)


def test_memory_does_not_grow_with_q_times_weights():
    q, weights = np.linspace(0, 30, 2000), 1 / np.arange(1, 501)
    tracemalloc.start()
    weighted_chi2_sf(q, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * q.size * weights.size


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.nan, [1]), ValueError, "q contains NaN"),
        ((1, [1, np.nan]), ValueError, "weights contains NaN"),
        ((1, [1], np.nan), ValueError, "df contains NaN"),
        ((1, [np.inf]), ValueError, "finite"),
        ((1, []), ValueError, "at least one weight"),
        ((1, [[1, 2]]), ValueError, "one-dimensional"),
        ((1, [1, 2], [1, 2, 3]), ValueError, "one per weight"),
        ((1, [1], 0), ValueError, "df must"),
        ((1, [1], np.inf), ValueError, "df must"),
        ((1, [1j]), TypeError, "real numbers"),
        (("1", [1]), TypeError, "real numbers"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        weighted_chi2_sf(*arguments)


@st.composite
def sums(draw):
    """Weights, degrees of freedom, and rising values of q around the mean."""
    term = st.tuples(st.sampled_from([1, -1]), st.floats(-6, 0), st.floats(-2, 7))
    signs, weights, df = np.array(draw(st.lists(term, min_size=1, max_size=6))).T
    weights, df = signs * 10**weights, 10**df
    return weights, df, weights @ df + np.sqrt(2 * weights**2 @ df) * np.array([-20, -3, -0.5, 0, 0.5, 3, 20])


@seeded
@given(sums())
def test_tails_fall_and_complement_each_other(case):
    weights, df, q = case
    upper = weighted_chi2_sf(q, weights, df)
    assert np.all((upper >= 0) & (upper <= 1))
    assert np.all(np.diff(upper) <= 1e-12)
    assert_allclose(upper + weighted_chi2_sf(-q, -weights, df), 1, rtol=1e-9)


@seeded
@given(sums(), st.integers(-600, 600))
def test_splitting_and_rescaling_terms_changes_nothing(case, power):
    weights, df, q = case
    split = weighted_chi2_logsf(q * 2.0**power, np.tile(weights, 2) * 2.0**power, np.append(df / 4, 3 * df / 4))
    assert_allclose(split, weighted_chi2_logsf(q, weights, df), rtol=1e-8, atol=1e-300)
