"""The kernels on neighbouring ranks: their fast scores, and what they add to the default test."""

import numpy as np
import oracles
import pytest

import hsic
from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.engine.schemes import Pairings, random_orders
from hsic.grams.neighbour_pair import statistic_of
from hsic.inputs.variables import as_variable


def wave(seed, n, periods, noise=0.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=n)
    return x, np.sin(2 * np.pi * periods * x) + noise * rng.normal(size=n)


def built(x, y):
    job = Job(len(x), 99, test=True, restricted=True)
    return statistic_of(as_variable(x), as_variable(y), hsic.Adaptive(), None, "unbiased", 0, job)


def band_matrix(neighbours, cells):
    """From the definition in `Cells`."""
    cell_of = np.full(len(neighbours.position), -9)
    kept = neighbours.used[cells.skipped :][: cells.size * len(cells.counts)]
    cell_of[kept] = np.arange(len(kept)) // cells.size
    member = (cell_of[neighbours.levels.codes, None] == np.arange(len(cells.counts))).astype(float)
    member /= np.sqrt(member.sum(axis=0))
    return member @ (np.eye(len(cells.counts)) + np.diag(cells.closeness, 1) + np.diag(cells.closeness, -1)) @ member.T


@pytest.mark.parametrize(("n", "digits"), [(40, 9), (90, 2), (250, 9), (760, 9), (900, 3)])
def test_scores_are_unbiased_hsic_in_null_deviations(n, digits):
    statistic = built(*np.round(wave(n, n, 9, 0.5), digits))
    assert len(statistic.directions) == 2
    for direction in statistic.directions:
        linear = np.outer(direction.partner, direction.partner).astype(float)
        expected = [oracles.cka(band_matrix(direction.neighbours, each), linear) for each in direction.neighbours.cells]
        assert direction.plain_scores[:, 0] == pytest.approx(np.array(expected) * (n * (n - 3) / 2) ** 0.5, abs=1e-5)


@pytest.mark.parametrize(("n", "digits", "period", "still"), [(60, 9, 60, 0), (300, 2, 7, 11), (700, 9, 200, 0)])
def test_other_pairings_score_as_the_rearranged_data_do(n, digits, period, still):
    rng, (x, y) = np.random.default_rng(0), np.round(wave(1, n, 9, 0.5), digits)
    statistic, x_orders, y_orders = built(x, y), random_orders(3, n, rng), random_orders(2, n, rng)
    crossed = statistic.crossed(x_orders, y_orders)
    assert crossed[0, 0] == pytest.approx(statistic.scores, abs=2e-3)
    assert crossed[2, 1] == pytest.approx(built(x[x_orders[2]], y[y_orders[1]]).scores, abs=2e-3)
    slowly = Pairings.rotated(statistic, x_orders, y_orders[1], period, still)
    assert statistic.rotated(x_orders, y_orders[1], period, still) == pytest.approx(slowly, abs=2e-3)


@pytest.mark.parametrize(("n", "digits"), [(101, 9), (1000, 9), (1000, 3), (200_000, 9)])
def test_units_signs_row_order_and_sides_change_nothing(n, digits):
    x, y = np.round(wave(2, n, n // 10 if digits == 9 else 60, 0.3), digits)
    order = np.lexsort((y, x))
    expected = hsic.statistic(x, y, hsic.Adaptive())
    assert expected > 8
    for a, b in [(y, x), (x[order], y[order]), (5 - 1000 * x, y / 7)]:
        assert hsic.statistic(a, b, hsic.Adaptive()) == pytest.approx(expected, rel=1e-6)


def test_sixteen_periods_in_a_hundred_rows_are_found():
    found = [hsic.independence_test(*wave(seed, 100, 16, 0.5), rng=seed) for seed in range(40)]
    assert sum(each.reject for each in found) >= oracles.fewest_rejections(40, 0.95)


def test_the_scale_that_is_reported_can_be_passed_back():
    x, y = wave(0, 300, 40, 0.3)
    found = hsic.independence_test(y, x, rng=0)
    assert (found.kernel_x.view, found.kernel_y.view) == ("trend", "neighbours")
    assert "neighbouring values" in str(found.kernel_y)
    assert hsic.cka(y, x, (found.kernel_x, found.kernel_y)) == pytest.approx(found.cka)


@pytest.mark.parametrize(
    "null",
    [
        hsic.Permutation(199),
        hsic.Permutation(199, strata=np.arange(2000) % 3),
        hsic.Permutation(199, clusters=np.arange(2000) // 2),
        hsic.Shift(199),
        hsic.Spectral(),
    ],
    ids=lambda null: null.method,
)
def test_every_null_finds_a_wave_of_two_hundred_periods(null):
    assert hsic.independence_test(*wave(0, 2000, 200, 0.5), null=null, rng=0).pvalue <= 0.005


@pytest.mark.parametrize("labels", [2, 3])
def test_labels_that_alternate_finely_are_found(labels):
    x = np.random.default_rng(0).uniform(size=1000)
    assert hsic.independence_test(x, ((300 * x).astype(int) % labels).astype(str), rng=0).pvalue == 0.001


@pytest.mark.parametrize(("periods", "noise"), [(20, 15), (40, 12), (3000, 4)])
def test_bins_lose_no_wave_that_fewer_rows_show(periods, noise):
    x, y = wave(3, planner.BINNED_ROWS, periods, noise)
    assert hsic.statistic(x[1:], y[1:], hsic.Adaptive()) > 10
    assert hsic.independence_test(x, y, null=hsic.Permutation(99), rng=0).pvalue == 0.01


def test_a_fine_wave_is_found_in_parts(monkeypatch):
    array = pytest.importorskip("dask.array")
    monkeypatch.setattr(planner, "TABLE_ROWS", 5000)
    x, y = (array.from_array(each, 4000) for each in wave(0, 20_000, 160, 1))
    found = hsic.independence_test(x, y, null=hsic.Permutation(99), rng=0)
    assert (found.pvalue, found.kernel_x.view, found.approximation[0].name) == (0.01, "neighbours", "binned")


@pytest.mark.parametrize(
    "draw", [lambda r: r.normal(size=300), lambda r: r.lognormal(size=300).round(1), lambda r: r.random(300) < 0.1]
)
def test_the_analytic_tail_is_not_too_light(draw):
    rng = np.random.default_rng(0)
    direction = built(rng.normal(size=300), draw(rng)).directions[0]
    scores = direction.crossed(random_orders(150, 300, rng), random_orders(200, 300, rng)).reshape(30_000, -1)
    for tail, own in zip(direction.tails(), scores.T, strict=True):
        assert 5e-4 < np.exp(tail.log_sf(np.quantile(own, 0.999))) < 1e-2
