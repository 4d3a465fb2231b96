"""The parametric bootstrap, for variables that depend on fitted parameters."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hsic.grams.approximations import ApproximationChoice
from hsic.grams.choose import Job, pair_of
from hsic.grams.gram import Estimator
from hsic.grams.pair import Pair
from hsic.inference.result import Result, result_of
from hsic.inputs.variables import NanPolicy, Sample, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice
from hsic.nulls.base import from_resamples
from hsic.nulls.permutation import require_resamples
from hsic.runtime.limits import require_level
from hsic.runtime.progress import track
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads

Fitted = TypeVar("Fitted")


def bootstrap_test(
    x: Any,
    y: Any,
    *,
    fit: Callable[[Any, Any], Fitted],
    simulate: Callable[[Fitted, int, np.random.Generator], tuple[Any, Any]],
    transform: Callable[[Fitted, Any, Any], tuple[Any, Any]] | None = None,
    kernel: KernelChoice = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: ApproximationChoice = None,
    n_resamples: int = 999,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test a fitted null model by repeating the whole fit and test on samples simulated from it.

    Args:
        x: The first variable, passed to `fit` and `transform` as it is.
        y: The second.
        fit: `fit(x, y)` returns the null model's parameters, in any form.
        simulate: `simulate(parameters, n, rng)` returns a new x and y of n rows from the null model.
        transform: `transform(parameters, x, y)` returns the two variables that the model says are independent, such
            as residuals or probability transforms. Left out, they are x and y themselves.
        nan_policy: With "omit", rows are dropped after `transform`, so `fit` must cope with missing values.

    The other arguments are those of `independence_test`.
    """
    require_level("alpha", alpha)
    require_resamples(n_resamples)
    for name, function in {"fit": fit, "simulate": simulate, "transform": transform or fit}.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}.")
    gram_rng, model_rng = split(rng, 2)

    def measure(x: Any, y: Any) -> tuple[Fitted, Sample, Pair]:
        parameters = fit(x, y)
        if transform is not None:
            x, y = _two(transform(parameters, x, y), "transform")
        try:
            sample = as_sample({"x": x, "y": y}, nan_policy)
        except ValueError as error:
            hint = " Does fit cope with the missing values in the data?" * bool(given.n_dropped)
            raise ValueError(f"In what simulate or transform returned: {error}{hint}") from None
        with own_threads():
            job = Job(sample.n, test=True)
            pair = pair_of(sample["x"], sample["y"], kernel, approximation, estimator, gram_rng, job)
        return parameters, sample, pair

    given = as_sample({"x": x, "y": y}, nan_policy)
    parameters, sample, pair = measure(x, y)
    evidence = [pair.evidence().max()]
    for _ in track(range(n_resamples), "Simulating", n_resamples):
        simulated = _two(simulate(parameters, given.n, model_rng), "simulate")
        for values, own in zip(simulated, given.variables.values(), strict=True):
            if ((new := as_variable(values)).n, new.width) != (own.n, own.width):
                raise ValueError(f"simulate made {own.role} {new.n} by {new.width}, not {own.n} by {own.width}.")
        evidence.append(measure(*simulated)[2].evidence().max())
    tolerance = 1e-9 * (1 + abs(evidence[0]))
    calibration = from_resamples("parametric bootstrap", pair.evidence(), np.array(evidence), tolerance)
    return result_of(pair, calibration, sample, alpha)


def _two(returned: Any, name: str) -> tuple[Any, Any]:
    if not hasattr(returned, "__len__") or len(returned) != 2:
        raise TypeError(f"{name} must return two variables, as (x, y).")
    return returned[0], returned[1]
