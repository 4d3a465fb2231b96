"""The parametric bootstrap, for variables that depend on fitted parameters."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.statistic import Derived, Estimator, Statistic
from hsic.grams.approximations import ApproximationChoice
from hsic.inference.independence import hsic_of
from hsic.inference.result import Result, result_of
from hsic.inference.run import run_test
from hsic.inputs.variables import NanPolicy, Sample, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_level
from hsic.runtime.progress import track
from hsic.runtime.randomness import Seed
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
    null = Permutation(n_resamples)
    for name, function in {"fit": fit, "simulate": simulate, "transform": transform or fit}.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}.")
    given = as_sample({"x": x, "y": y}, nan_policy)

    def fitted(x: Any, y: Any) -> tuple[Fitted, Sample]:
        parameters = fit(x, y)
        if transform is not None:
            x, y = _two(transform(parameters, x, y), "transform")
        try:
            return parameters, as_sample({"x": x, "y": y}, nan_policy)
        except ValueError as error:
            hint = " Does fit cope with the missing values in the data?" * bool(given.n_dropped)
            raise ValueError(f"In what simulate or transform returned: {error}{hint}") from None

    @own_threads()
    def measure(sample: Sample, rng: np.random.Generator) -> Statistic:
        return hsic_of(kernel, approximation, estimator)(sample, Job(sample.n, test=True), rng)

    def simulated(rng: np.random.Generator) -> Statistic:
        drawn = _two(simulate(parameters, given.n, rng), "simulate")
        for values, own in zip(drawn, given.variables.values(), strict=True):
            if ((new := as_variable(values)).n, new.width) != (own.n, own.width):
                raise ValueError(f"simulate made {own.role} {new.n} by {new.width}, not {own.n} by {own.width}.")
        return measure(fitted(*drawn)[1], rng)

    parameters, sample = fitted(x, y)
    trial = run_test(sample, lambda rows, _, rng: Simulated(measure(rows, rng), simulated), null, rng)
    return result_of(trial, alpha)


class Simulated(Derived):
    """Each resample is the same statistic of a new sample from the null model."""

    assumes_independent_rows = False

    def __init__(self, base: Statistic, simulated: Callable[[np.random.Generator], Statistic]) -> None:
        super().__init__(base)
        self.simulated = simulated

    def tolerance(self) -> Array:
        return 1e-9 * (1 + np.abs(self.scores))

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        maxima = [self.simulated(rng).evidence().max() for _ in track(range(count), "Simulating", count)]
        return Resamples(np.array([self.evidence().max(), *maxima]), "parametric bootstrap")


def _two(returned: Any, name: str) -> tuple[Any, Any]:
    if not hasattr(returned, "__len__") or len(returned) != 2:
        raise TypeError(f"{name} must return two variables, as (x, y).")
    return returned[0], returned[1]
