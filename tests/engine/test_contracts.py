"""A null, a kernel or a statistic that the package has never seen works everywhere, with no other change."""

from dataclasses import dataclass

import numpy as np
import oracles
import pytest

import hsic
from hsic.engine.schemes import Scheme, choose_cells, crossing
from hsic.engine.statistic import Candidate, PairStatistic, Representation
from hsic.inference.result import result_of
from hsic.inference.run import run_test
from hsic.inputs.variables import as_sample
from hsic.kernels.base import FixedKernel, Pairwise
from hsic.nulls.base import Resampling
from hsic.tails.laws import ChiSquareSum, Law

X, NOISE, Z = np.random.default_rng(0).normal(size=(3, 120))
Y = X + NOISE / 2


@dataclass(frozen=True)
class Halves(Scheme):
    """Even rows swap with even ones, and odd rows with odd ones."""

    n: int
    method = "halves"
    independent_rows = True

    def orders(self, count, rng):
        orders = np.tile(np.arange(self.n), (count, 1))
        for start in (0, 1):
            orders[1:, start::2] = rng.permuted(orders[1:, start::2], axis=1)
        return orders

    def pairings(self, pair, count, rng):
        table = pair.crossed(*(self.orders(size, rng) for size in crossing(count + 1)))
        return self.resamples(choose_cells(table, count, rng))


class ByHalves(Resampling):
    def scheme(self, n, sample):
        return Halves(n)


@dataclass(frozen=True)
class Cauchy(FixedKernel):
    def formula(self, a, b):
        return 1 / (1 + np.square(a[:, None] - b).sum(axis=2))

    def form(self, x):
        return Pairwise(x.numbers(self), self.formula), 1.0


class SquaredCorrelations(PairStatistic):
    """Of x and of its square, with y."""

    estimator = "biased"
    representations = (Representation("features"),) * 2

    def __init__(self, sample, job, rng):
        x, y = (sample[role].values for role in "xy")
        self.n, self.x, self.y = job.n, *((v - v.mean(axis=0)) / v.std(axis=0) for v in (np.hstack([x, x * x]), y))

    def crossed(self, x_orders, y_orders):
        sums = np.einsum("aik,bi->abk", self.x[x_orders], self.y[y_orders, 0])
        return (sums**2 * (self.n - 1) / self.n**2 - 1) / 2**0.5

    @property
    def scores(self):
        return self.crossed(*[np.arange(self.n)[None]] * 2)[0, 0]

    def tolerance(self):
        return np.full(2, 1e-9)

    def law(self):
        return Law([ChiSquareSum(np.ones(1))] * 2)

    def candidate(self, index):
        return Candidate((hsic.Polynomial(index + 1, 0), hsic.Linear()), 0.0)


TESTS = {
    "independence": lambda y, **options: hsic.independence_test(X, y, rng=0, **options).pvalue,
    "joint": lambda y, **options: hsic.joint_test(X, y, Z, rng=0, **options).pvalue,
    "conditional": lambda y, **options: hsic.conditional_test(X, y, Z, rng=0, **options).pvalue,
}
TAKE_A_NULL = TESTS | {
    "scan": lambda y, **options: hsic.bandwidth_scan(X, y, multiples=[0.5, 1], rng=0, **options).pvalue,
    "screen": lambda y, **options: hsic.screen({"x": X, "y": y}, rng=0, **options).pairs["pvalue"][0],
}
TAKE_A_KERNEL = TESTS | {
    "cka": lambda y, **options: hsic.cka_test(X, y, rng=0, **options).pvalue,
    "residual": lambda y, **options: hsic.residual_test(X, NOISE + (y - NOISE) ** 2, rng=0, **options).pvalue,
}


@pytest.mark.parametrize("name", TAKE_A_NULL)
def test_a_new_null_calibrates_every_test(name):
    assert TAKE_A_NULL[name](Y, null=ByHalves(199)) <= 0.005 < TAKE_A_NULL[name](NOISE, null=ByHalves(199))


@pytest.mark.parametrize("name", TAKE_A_KERNEL)
def test_a_new_kernel_serves_every_test(name):
    assert TAKE_A_KERNEL[name](Y, kernel=Cauchy()) <= 0.005 < TAKE_A_KERNEL[name](NOISE, kernel=Cauchy())


@pytest.mark.parametrize(
    "null",
    [
        hsic.Permutation(99),
        hsic.Permutation(99, clusters=np.arange(120) // 2),
        hsic.Shift(),
        hsic.Spectral(),
        ByHalves(99),
    ],
    ids=repr,
)
def test_every_null_calibrates_a_new_statistic(null):
    def tested(x, y):
        return result_of(run_test(as_sample({"x": x, "y": y, **null.design()}), SquaredCorrelations, null, 0), 0.05)

    found = tested(X, X**2 + NOISE)
    assert (found.reject, found.kernel_x) == (True, hsic.Polynomial(2, 0))
    rejections = sum(tested(*np.random.default_rng(seed).normal(size=(2, 120))).reject for seed in range(300))
    assert oracles.fewest_rejections(300) <= rejections <= oracles.most_rejections(300)


def test_a_joint_search_does_not_saturate_and_estimates_its_tail():
    y, shift = X + NOISE / 100, hsic.Shift(99)
    assert hsic.joint_test(X, y, Z, null=shift, rng=0).statistic > 30
    for kernel in (hsic.Adaptive(), hsic.Gaussian()):
        result = hsic.joint_test(X, y, Z, kernel=kernel, null=hsic.Permutation(99, estimate_tail=True), rng=0)
        assert result.tail_log_pvalue < -15


@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_the_analytic_tail_of_a_joint_test_is_near_its_shuffles(kernel):
    x, y, z = np.random.default_rng(3).normal(size=(3, 2100))
    options = {"kernel": kernel, "approximation": hsic.Nystrom(12), "rng": 0}
    analytic, shuffled = (
        hsic.joint_test(x, y + 0.05 * x, z, null=null, **options).pvalue
        for null in (hsic.Spectral(), hsic.Permutation(1999))
    )
    assert analytic == pytest.approx(shuffled, rel=0.5)


@pytest.mark.parametrize("columns", [1, 3])
def test_the_chosen_pair_of_kernels_is_fixed_everywhere(columns):
    x, y = np.random.default_rng(0).normal(size=(2, 120, columns))
    y += np.abs(x) * 2
    result = hsic.independence_test(x, y, rng=0)
    pair = result.kernel_x, result.kernel_y
    assert hsic.cka_test(x, y, kernel=pair, rng=0).cka == pytest.approx(result.cka)
    assert hsic.cka_matrix([x], [y], kernel=pair)[0, 0] == pytest.approx(result.cka)
    joint = hsic.joint_test(x, y, Z, kernel=(*pair, hsic.Gaussian()), rng=0)
    assert (joint.reject, joint.searched) == (True, False)
    assert hsic.joint_test(x, y, Z, kernel=(*pair, hsic.Gaussian()), null=hsic.Gamma()).reject


def test_the_command_prints_names_as_they_are(tmp_path, capsys):
    from hsic.cli import main

    np.savetxt(tmp_path / "t.csv", np.c_[X, Y], delimiter=",", header="Delta(t=1),Linear()", comments="")
    assert main(["test", str(tmp_path / "t.csv"), "-x", "Delta(t=1)", "-y", "Linear()", "--alpha", "1e-4"]) == 0
    printed = capsys.readouterr().out
    assert "Delta(t=1) and Linear()" in printed
    assert "--n-resamples 99999" in printed
