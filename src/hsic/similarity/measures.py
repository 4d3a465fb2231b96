"""HSIC, CKA and the factors behind them."""

from typing import Any

from hsic.grams.approximations import Approximation, ApproximationChoice, Exact, as_approximation
from hsic.grams.choose import Job, pair_of, side_of
from hsic.grams.factor import Factor
from hsic.grams.gram import Estimator
from hsic.grams.pair import Pair
from hsic.inputs.variables import NanPolicy, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice, KernelLike, as_kernel
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads


def _pair(
    x: Any,
    y: Any,
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    nan_policy: NanPolicy,
    rng: Seed,
) -> Pair:
    sample = as_sample({"x": x, "y": y}, nan_policy)
    return pair_of(sample["x"], sample["y"], kernel, approximation, estimator, rng, Job(sample.n))


@own_threads()
def statistic(
    x: Any,
    y: Any,
    kernel: KernelChoice = Gaussian(),
    estimator: Estimator = "unbiased",
    *,
    approximation: ApproximationChoice = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> float:
    """HSIC: tr(KHLH) / n**2 if "biased", or the U-statistic of Song et al. (2012), which can be negative.

    The value is exact unless an approximation is asked for. With `Adaptive` it is the score that its test reports.
    The arguments are those of `independence_test`.
    """
    pair = _pair(x, y, kernel, estimator, approximation, nan_policy, rng)
    return float(pair.evidence().max() if pair.searching else pair.hsic()[0, 0])


@own_threads()
def cka(
    x: Any,
    y: Any,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    approximation: ApproximationChoice = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> float:
    """Centred kernel alignment: HSIC(x, y) / sqrt(HSIC(x, x) * HSIC(y, y)), or 0 if a variable is constant.

    The unbiased form is near 0 for unrelated variables of any width. "biased" gives the classic value between 0 and
    1. With `Adaptive` it is the value at the best pair of scales.
    """
    pair = _pair(x, y, kernel, estimator, approximation, nan_policy, rng)
    return float(pair.cka().ravel()[pair.evidence().argmax()])


@own_threads()
def factor(x: Any, kernel: KernelLike = Gaussian(), *, approximation: Approximation = None, rng: Seed = None) -> Factor:
    """Features F of x such that F @ F.T is its centred Gram matrix, exactly unless an approximation is asked for.

    The `Linear` kernel on `factor(x, kernel).features` gives the same results as `kernel` on x.
    """
    kernel, approximation = as_kernel(kernel), as_approximation(approximation)
    if isinstance(kernel, Adaptive):
        raise ValueError("Adaptive() is many kernels, and a factor is of one. Pass a result's kernel_x or kernel_y.")
    if approximation is None or isinstance(approximation, Exact):
        approximation = Exact("cholesky")
    variable = as_sample({"x": x})["x"]
    found = side_of(variable, kernel, approximation, rng, Job(variable.n)).factor
    assert found is not None
    return found
