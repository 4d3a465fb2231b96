"""The conditional test: features, less their regression on z, and a null that allows for that fit."""

from typing import Any

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import ApproximationChoice
from hsic.inference.conditional.columns import has_no_columns
from hsic.inference.conditional.holding import Conditioning, Measure
from hsic.inference.independence import hsic_of
from hsic.inference.result import Result, result_of
from hsic.inference.run import Build, run_test
from hsic.inputs.variables import NanPolicy, Sample, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice
from hsic.nulls.base import Null, as_null
from hsic.runtime.limits import require_level
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads

_QUESTION = "{0} and {1}, given {2},"


@own_threads()
def conditional_test(
    x: Any,
    y: Any,
    z: Any,
    *,
    kernel: KernelChoice = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: ApproximationChoice = None,
    null: Null | None = None,
    regressor: Any = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test whether x and y are independent given z.

    If z is categorical, or has few distinct rows, the test shuffles within its strata and is exact. Otherwise it
    regresses features of x and y on z, and assumes that the way in which one at least follows z can be learned from
    the rows at hand. Where the evidence could be what the fit missed, the result is `undecided`.

    Args:
        x: One value or row per observation: an array, list, series, data frame or tensor.
        y: The same for the other variable.
        z: The same for what is held fixed. It may mix numbers and categories. With no columns, or None, the test is
            `independence_test`.
        kernel: What is measured in x and y; one kernel, or a pair. The default searches many scales.
        estimator: "unbiased" or "biased".
        approximation: How the features of x and y are found; one value or a pair.
        null: `Permutation`, `Spectral` or `Gamma`. After a regression, `Permutation` is the wild bootstrap.
        regressor: An object with `fit` and `predict` that learns the trends in z, in place of the built-in learners.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    null, measures = as_null(null), Measure.each(kernel, approximation)
    sample = as_sample({"x": x, "y": y, **({} if has_no_columns(z) else {"z": z}), **null.design()}, nan_policy)
    held = Conditioning.of(sample, null, estimator, regressor)
    if held is None or sample["x"].constant or sample["y"].constant:
        return _plain(sample, held is None, hsic_of(kernel, approximation, estimator), null, alpha, rng)

    def build(rows: Sample, job: Job, rng: np.random.Generator) -> Statistic:
        return held.on(rows).fitted(rows, measures, rng, held.shuffled)

    return result_of(run_test(held.labelled(sample), build, held.null, rng), alpha, question=_QUESTION)


def _plain(sample: Sample, nothing_held: bool, build: Build, null: Null, alpha: float, rng: Seed) -> Result:
    """The test without z, for where there is nothing to hold fixed, or nothing to find."""
    if "z" not in sample.variables:
        return result_of(run_test(sample, build, null, rng), alpha)
    names = [sample[role].name for role in "xyz"]
    notes = (*sample.notes, f"{names[2]} is constant, so nothing is held fixed.") if nothing_held else sample.notes
    sample = Sample({role: sample[role] for role in ("x", "y", *null.design())}, sample.n_dropped, notes)
    return result_of(run_test(sample, build, null, rng), alpha, names=names, question=_QUESTION)
