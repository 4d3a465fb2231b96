"""The regression on z: its algebra against slow formulas, and each learner on a trend that needs it."""

import numpy as np
import pytest

from hsic.inference.conditional.columns import Groups, columns_of
from hsic.inference.conditional.regression import Regression
from hsic.inference.conditional.regression.basis import Basis
from hsic.inference.conditional.regression.labels import RandomSlopes
from hsic.inference.conditional.regression.ridge import Ridge
from hsic.inference.conditional.regression.rules import Condition, Cuts
from hsic.inference.conditional.regression.smoother import Smoother
from hsic.inference.conditional.regression.tables import Table
from hsic.inference.conditional.residuals import UNDERSMOOTHING
from hsic.inputs.variables import as_variable

N = 1000
RNG = np.random.default_rng(0)
Z, NOISE = RNG.normal(size=(N, 5)), RNG.normal(size=N) / 2
DAY, SITE, EFFECTS = np.arange(N), RNG.integers(100, size=N), RNG.normal(size=(2, 100))
AT_SITES = {"site": SITE.astype(str), "z": Z[:, 0]}
TRENDS = {
    "rules": (Z, 1.0 * ((Z[:, 0] > 0) & (Z[:, 1] > -0.5)) + (Z[:, 2] > 1) * (Z[:, 3] < 0)),
    "a slope that a rule turns on": (Z[:, :4], (Z[:, 0] > 0) * (1 + Z[:, 1])),
    "an oblique step": (Z, 1.0 * (Z.sum(axis=1) > 0)),
    "a sphere": (Z[:, :3], 1.0 * (np.square(Z[:, :3] - 0.3).sum(axis=1) < 2.5)),
    "the largest column": (Z, 1.5 * Z.max(axis=1)),
    "the least of three planes": (Z, 2 * (Z[:, :3] * [1, 2, -1]).min(axis=1)),
    "a wave times a column": (Z, np.sin(2 * Z[:, 0]) * Z[:, 4]),
    "a fast oblique wave": (Z, np.sin(3 * Z.sum(axis=1) / 5**0.5)),
    "a checkerboard": (Z[:, :2], np.floor(1.5 * Z[:, :2].clip(-1.9, 1.9)).sum(axis=1) % 2),
    "weekends": (DAY, 1.0 * (DAY % 7 > 4)),
    "a cycle off any grid": (Z[:, :2], np.sin(30 * Z[:, 0])),
    "a line at each of 100 sites": (AT_SITES, EFFECTS[0, SITE] + EFFECTS[1, SITE] * Z[:, 0]),
}


def fit(z, values):
    return Regression(columns_of(as_variable(z))).trend(values[:, None]).smoother


@pytest.mark.parametrize("name", TRENDS)
def test_too_little_of_a_trend_is_left_to_raise_false_alarms(name):
    z, trend = TRENDS[name]
    x, y = (fit(z, trend + noise).scaled(UNDERSMOOTHING).residuals(trend[:, None]) for noise in (NOISE, NOISE[::-1]))
    # For two variables that share the trend, this is the bias of their correlation, in standard errors.
    assert np.vdot(x, y) / NOISE.var() / N**0.5 < 0.6


def test_undersmoothing_leaves_less_of_a_trend_than_the_fit_that_predicts_best():
    z, trend = TRENDS["a fast oblique wave"]
    best = fit(z, trend + NOISE)
    left = [np.square(each.residuals(trend[:, None])).sum() for each in (best, best.scaled(UNDERSMOOTHING))]
    assert left[1] < 0.7 * left[0]


def test_a_plain_trend_takes_few_degrees_of_freedom():
    assert fit(Z, Z[:, 0] + NOISE).scaled(UNDERSMOOTHING).leverage().sum() < 25


def test_the_fit_is_a_ridge_beside_a_mean_for_each_label_and_the_leverage_is_its_diagonal():
    codes, functions = np.arange(60) % 4, Z[:60]
    variances = np.array([2, 2, 0, 0.1, 0.1])
    basis = Basis.empty(Groups(codes)).extended([functions[:, :2], functions[:, 2:3], functions[:, 3:]])
    smoother, design = Smoother(Ridge(basis, variances)), np.hstack([np.eye(4)[codes], functions[:, variances > 0]])
    penalties = np.diag([0, 0, 0, 0, *1 / variances[variances > 0]])
    hat = design @ np.linalg.solve(design.T @ design + penalties, design.T)
    assert smoother.residuals(np.eye(60)) == pytest.approx(np.eye(60) - hat)
    assert smoother.leverage() == pytest.approx(hat.diagonal(), rel=1e-5)


def test_random_slopes_are_a_ridge_on_each_label():
    codes, functions, variances = np.arange(60) % 7, Z[:60, :2], np.array([0.5, 3])
    slopes = RandomSlopes.of(Groups(codes), functions, variances)
    design = (np.eye(7)[codes][:, :, None] * functions[:, None]).reshape(60, -1)
    hat = design @ np.linalg.solve(design.T @ design + np.diag(np.tile(1 / variances, 7)), design.T)
    assert slopes.fitted(np.eye(60)) == pytest.approx(hat)
    assert slopes.leverage() == pytest.approx(hat.diagonal())


def test_the_gains_of_cuts_are_those_of_trying_each():
    def explained(cells):
        return sum(target[cells == cell].sum() ** 2 / np.sum(cells == cell) for cell in np.unique(cells))

    cuts, target = Cuts(Z[:40, :2].T), NOISE[:40] - NOISE[:40].mean()
    rule, table = (Condition(1, 15, True),), Table(cuts, target, (0, 1))
    table.thresholds[1] = [15]
    for cut in range(10, 30):
        below, other = cuts.ranks[0] < cut, cuts.holds(rule)
        assert cuts.gains(rule, target)[0, 0, cut - 1] == pytest.approx(explained(below & other))
        assert table.gains(0)[cut - 1] == pytest.approx(explained(2 * below + other) - explained(other))
