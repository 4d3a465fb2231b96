"""What analysts adjust for: sites, bands and rules; a user's regressor; and the test's check of its own fit."""

import numpy as np
import oracles
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hsic
from hsic.inference.conditional.misfit import Checks, misfit_of
from hsic.inference.conditional.products import Sides, Term

RNG = np.random.default_rng(0)
Z, (E, F) = RNG.normal(size=(600, 2)), RNG.normal(size=(2, 600))
ROUGH = np.sign(np.sin(9 * np.hypot(*Z.T)))


def test_counts_at_sites_hold_the_level_and_show_a_link():
    rng = np.random.default_rng(1)
    site, z, noise = rng.integers(20, size=600), rng.normal(size=600), rng.normal(size=(8, 600))
    noise[1] = 0.95 * noise[1] + 0.3 * noise[0]
    counts = stats.poisson.ppf(stats.norm.cdf(noise), np.exp(1 + rng.normal(size=20)[site] + 0.7 * z))
    table = {"site": site.astype(str), "z": z} | {f"count {j}": each for j, each in enumerate(counts)}
    pairs = hsic.screen(table, given=["site", "z"], rng=0).pairs
    assert (pairs["x"][0], pairs["y"][0], pairs["reject"][0]) == ("count 0", "count 1", True)
    assert np.count_nonzero(pairs["pvalue"][1:] <= 0.05) <= oracles.most_rejections(27)


def test_bands_of_a_number_are_functions_of_it():
    age = 18 + 72 * stats.norm.cdf(E)
    result = hsic.conditional_test(age >= 65, np.digitize(age, [40, 65]), age, rng=0)
    assert result.pvalue == 1
    assert "x is a function of z" in result.notes[0]


def test_a_rare_outcome_is_not_learned_by_heart():
    result = hsic.conditional_test(E > 2.1, E + F / 2, Z, rng=0)
    assert result.reject
    assert not result.notes


def test_variables_that_do_not_follow_z_keep_their_link():
    assert all(hsic.conditional_test(x, x + F, Z[:, 0], rng=0).at_floor for x in (E, E[::-1], 1.0 * (E > 0)))


def test_thousands_of_labels():
    rng = np.random.default_rng(2)
    site, (z, e, f) = np.arange(3000) // 3, rng.normal(size=(3, 3000))
    shared, held = 3 * rng.normal(size=1000)[site] + z, {"site": site.astype(str), "z": z}
    assert hsic.conditional_test(shared + e, shared + f, held, rng=0).pvalue > 0.01
    assert hsic.conditional_test(shared + e, shared + f + e / 5, held, rng=0).reject


@pytest.mark.parametrize("kernel", [hsic.Gaussian(), hsic.Linear(), hsic.Polynomial()], ids=repr)
def test_named_kernels_get_the_same_learners(kernel):
    step = 3.0 * (Z[:, 0] > 0.3)
    assert hsic.conditional_test(step + E / 2, step + F / 2, Z, kernel=kernel, rng=0).pvalue > 0.01
    assert hsic.conditional_test(step + E / 2, step + (F + E) / 2, Z, kernel=kernel, rng=0).reject


def test_evidence_that_the_fit_could_have_missed_is_undecided():
    result = hsic.conditional_test(ROUGH + E / 4, ROUGH + F / 4, Z, regressor=DummyRegressor(), rng=0)
    assert (result.undecided, result.reject) == (True, False)
    assert result.shuffle_pvalue <= 0.05 < result.pvalue
    assert str(result).startswith("Cannot tell")
    assert "neighbouring rows" in str(result)


def test_evidence_that_shrinks_with_a_richer_fit_is_discounted_and_a_link_is_not():
    x, y = (E + F)[:, None], (F + Z[:, 0])[:, None]
    one, missed = np.zeros(1, int), Z[:, 1:] / 3
    term = Term.of(x, y, Sides(one, one), np.ones((1, 1)), one, np.ones(1), np.zeros(600))

    def misfit(x_refinement, y_refinement):
        return misfit_of(Checks(x, x_refinement, 0 * x, 0.5), Checks(y, y_refinement, 0 * y, 0.5), term, 0)

    assert misfit(x / 4, y / 4) is None
    assert misfit(missed, missed).share > 0.3
    assert "shrinks" in misfit(missed, missed).reason("z")


def test_a_regressor_that_knows_the_trend_settles_it():
    rings = FunctionTransformer(lambda z: np.sign(np.sin(9 * np.hypot(*z.T)))[:, None])
    model = make_pipeline(rings, LinearRegression())
    unrelated = hsic.conditional_test(ROUGH + E / 4, ROUGH + F / 4, Z, regressor=model, rng=0)
    assert not unrelated.reject
    assert not unrelated.undecided
    assert hsic.conditional_test(ROUGH + E / 4, ROUGH + (F + E / 4) / 4, Z, regressor=model, rng=0).reject
    assert not hasattr(model[-1], "coef_")
    with pytest.raises(TypeError, match="regressor must be a regressor"):
        hsic.conditional_test(E, F, Z, regressor=LinearRegression)


@pytest.mark.parametrize("empty", [None, [], {}, Z[:, :0]], ids=["None", "list", "mapping", "array"])
def test_an_empty_z_is_the_plain_test(empty):
    assert hsic.conditional_test(E, F, empty, rng=0).pvalue == hsic.independence_test(E, F, rng=0).pvalue


@pytest.mark.parametrize(
    "outcome", [lambda s, e: s + e > 0, lambda s, e: np.where(s + e > 0, "a", "b"), lambda s, e: np.exp(s) * e]
)
def test_what_x_and_y_share_through_z_has_no_strength(outcome):
    assert hsic.conditional_test(outcome(Z[:, 0], E), outcome(Z[:, 0], F), Z, rng=0).strength < 0.15
    assert hsic.conditional_test(outcome(Z[:, 0], E), outcome(Z[:, 0], E + F / 3), Z, rng=0).strength > 0.2
