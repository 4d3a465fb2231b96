"""HSIC, CKA and the factors behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator
from hsic.grams.approximations import Approximation, ApproximationChoice, Exact, as_approximation
from hsic.grams.choose import side_of
from hsic.grams.factor import Factor
from hsic.grams.neighbour_pair import statistic_of
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import NanPolicy, Variable, as_sample
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, KernelLike, as_kernel, one_each
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.kernels.tensors import result_like
from hsic.runtime.arrays import Tensor, is_tensor
from hsic.runtime.limits import require_choice
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads
from hsic.similarity.alignment import align, fixed_kernels
from hsic.similarity.batch import measure_batch
from hsic.similarity.devices import full_precision, on_device, stays_in_torch
from hsic.similarity.frames import stored
from hsic.similarity.moments import Cells


def _measure(
    normalised: bool,
    x: Any,
    y: Any,
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    nan_policy: NanPolicy,
    rng: Seed,
) -> Any:
    """Ordinary batches take a short way; anything that it declines is checked and explained by the long one."""
    if estimator not in ("unbiased", "biased") or nan_policy != "raise":
        require_choice("estimator", estimator, ("unbiased", "biased"))
        require_choice("nan_policy", nan_policy, ("raise", "omit"))
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    exact = approximation is None and kernels[0].pointwise and kernels[1].pointwise
    found = None
    if is_tensor(x) or is_tensor(y):
        from hsic.similarity import penalty, traced

        if penalty.is_traced((x, y)):
            if exact and nan_policy == "raise":
                return traced.measure_traced((x, y), kernels, estimator, normalised)
            return penalty.outside_graph(_checked)(normalised, x, y, kernel, estimator, approximation, nan_policy, rng)
        found = penalty.measure_penalty(x, y, kernels, estimator, normalised) if exact else None
    elif exact:
        found = _short_way(x, y, kernels, estimator, normalised)
    return _checked(normalised, x, y, kernel, estimator, approximation, nan_policy, rng) if found is None else found


def _short_way(x: Any, y: Any, kernels: Sequence[Kernel], estimator: Estimator, normalised: bool) -> float | None:
    found = measure_batch(x, y, kernels, estimator, normalised)
    return None if found is None else found[0]


@own_threads()
def _checked(
    normalised: bool,
    x: Any,
    y: Any,
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    nan_policy: NanPolicy,
    rng: Seed,
) -> Any:
    if is_partitioned(x, y):
        from hsic.similarity.partitioned import partitioned_measure

        sample = partitioned_measure(normalised, {"x": x, "y": y}, kernel, estimator, approximation, nan_policy, rng)
        if isinstance(sample, float):
            return sample
    else:
        sample = as_sample({"x": x, "y": y}, nan_policy)
    variables = [sample["x"], sample["y"]]
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    exact = all(each is None for each in one_each(approximation, "approximation"))
    tensors = is_tensor(x) or is_tensor(y)
    # Other containers, and arrays that have lost rows, are plain arrays by now.
    converted = exact and not tensors and (sample.n_dropped or not isinstance(x, np.ndarray))
    plain = converted and all(each.pointwise for each in kernels) and not any(each.categories for each in variables)
    short = _short_way(stored(sample["x"]), stored(sample["y"]), kernels, estimator, normalised) if plain else None
    if tensors and stays_in_torch((x, y), kernels, exact):
        with full_precision(x, y):
            value = _aligned(normalised, on_device((x, y), sample), kernel, estimator)
    elif short is not None:
        value = short
    elif exact and all(each.linear for each in kernels):
        value = _aligned(normalised, variables, kernel, estimator)
    else:
        found = statistic_of(sample["x"], sample["y"], kernel, approximation, estimator, rng, Job(sample.n))
        value = found.measure(normalised)
    return result_like(value, x, y) if tensors else float(value)


def _aligned(normalised: bool, variables: Sequence[Variable], kernel: KernelChoice, estimator: Estimator) -> Tensor:
    found = align(variables, Cells(range(1), range(1, 2)), fixed_kernels(kernel), estimator)
    pair = found.alignment
    # The units of x and y may be far outside the range of a float when squared, and yet cancel.
    pair.x.scale = pair.y.scale = found.units[0] * found.units[1]
    return (pair.cka() if normalised else pair.hsic())[0, 0]


def statistic(
    x: Any,
    y: Any,
    kernel: KernelChoice = Gaussian(),
    estimator: Estimator = "unbiased",
    *,
    approximation: ApproximationChoice = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> float | Tensor:
    """HSIC: tr(KHLH) / n**2 if "biased", or the U-statistic of Song et al. (2012), which can be negative.

    The value is exact unless an approximation is asked for. With `Adaptive` it is the best score on all the rows.
    The arguments are those of `independence_test`. Torch tensors give a tensor, which is differentiable.
    """
    return _measure(False, x, y, kernel, estimator, approximation, nan_policy, rng)


def cka(
    x: Any,
    y: Any,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    approximation: ApproximationChoice = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> float | Tensor:
    """Centred kernel alignment: HSIC(x, y) / sqrt(HSIC(x, x) * HSIC(y, y)), or 0 if a variable is constant.

    The unbiased form is near 0 for unrelated variables of any width. "biased" gives the classic value between 0 and
    1. With `Adaptive` it is the value at the best pair of scales. Rows of any shape are flattened. Torch tensors give a
    tensor, which is differentiable.
    """
    return _measure(True, x, y, kernel, estimator, approximation, nan_policy, rng)


@own_threads()
def factor(x: Any, kernel: KernelLike = Gaussian(), *, approximation: Approximation = None, rng: Seed = None) -> Factor:
    """Features F of x such that F @ F.T is its centred Gram matrix, exactly unless an approximation is asked for.

    The `Linear` kernel on `factor(x, kernel).features` gives the same results as `kernel` on x.
    """
    kernel, approximation = as_kernel(kernel), as_approximation(approximation)
    if kernel.searches:
        raise ValueError("Adaptive() is many kernels, and a factor is of one. Pass a result's kernel_x or kernel_y.")
    if approximation is None or isinstance(approximation, Exact):
        approximation = Exact("cholesky")
    variable = as_sample({"x": x})["x"]
    found = side_of(variable, kernel, approximation, rng, Job(variable.n)).factor
    assert found is not None
    return found
