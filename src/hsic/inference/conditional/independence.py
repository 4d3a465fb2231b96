"""The conditional test: features, less their regression on z, and a null that allows for that fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import Approximation, ApproximationChoice, Exact, as_approximation
from hsic.grams.choose import factor_of
from hsic.grams.eigenfeatures import Eigenfeatures, eigenfeatures_of
from hsic.inference.conditional.columns import Covariate, columns_of
from hsic.inference.conditional.residuals import Subject, centre_within, regress
from hsic.inference.conditional.statistics import ResidualProducts, WithinStrata
from hsic.inference.independence import hsic_of
from hsic.inference.result import Result, result_of
from hsic.inference.run import run_test
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.nulls.base import Null, as_null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_choice, require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads

MIN_REGRESSION_ROWS = 20
MAX_EXACT_RANK = 64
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
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test whether x and y are independent given z.

    If z is categorical, or has few distinct rows, the test shuffles within its strata and is exact. Otherwise it
    regresses features of x and y on z, and assumes that those of one at least change smoothly enough with z for the
    rows at hand.

    Args:
        x: One value or row per observation: an array, list, series, data frame or tensor.
        y: The same for the other variable.
        z: The same for what is held fixed. It may mix numbers and categories.
        kernel: What is measured in x and y; one kernel, or a pair. The default searches many scales.
        estimator: "unbiased" or "biased".
        approximation: How the features of x and y are found; one value or a pair.
        null: `Permutation`, `Spectral` or `Gamma`. After a regression, `Permutation` is the wild bootstrap.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    null = as_null(null)
    sample = as_sample({"x": x, "y": y, "z": z, **null.design()}, nan_policy)
    return on_sample(sample, {}, kernel, estimator, approximation, null, alpha, rng)


def on_sample(
    sample: Sample,
    known: Mapping[str, list[Covariate]],
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    null: Null,
    alpha: float,
    rng: Seed,
) -> Result:
    """`conditional_test` on checked variables. `known` holds, by role, any columns that earlier tests prepared."""
    require_level("alpha", alpha)
    require_choice("estimator", estimator, ("unbiased", "biased"))
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    approximations = [as_approximation(each) for each in one_each(approximation, "approximation")]
    searching, z_name, given = any(each.searches for each in kernels), sample["z"].name, sample

    def columns(rows: Sample, role: str) -> list[Covariate]:
        return known[role] if role in known and rows.n == given.n else columns_of(rows[role])

    z = columns(sample, "z") + (columns_of(sample["strata"], categorical=True) if "strata" in null.design() else [])
    if not z or sample["x"].constant or sample["y"].constant:
        # With a constant variable there is nothing to hold fixed, or nothing to find.
        names = [sample[role].name for role in "xyz"]
        notes = sample.notes if z else (*sample.notes, f"{z_name} is constant, so nothing is held fixed.")
        sample = Sample({role: sample[role] for role in ("x", "y", *null.design())}, sample.n_dropped, notes)
        trial = run_test(sample, hsic_of(kernel, approximation, estimator), null, rng)
        return result_of(trial, alpha, names=names, question=_QUESTION)
    strata = _strata(z)
    restricted = None if strata is None else null.within(strata)
    if strata is None:
        _require_regression(sample)
    elif restricted:
        sample = replace(sample, variables={**sample.variables, "strata": as_variable(strata, "strata")})

    def build(rows: Sample, job: Job, rng: np.random.Generator) -> Statistic:
        x, y = (
            Subject(rows[role], columns(rows, role) if k.ranked else [], partial(_features, k, a, r))
            for role, k, a, r in zip("xy", kernels, approximations, split(rng, 2), strict=True)
        )
        if restricted:
            codes = row_codes(rows["strata"].values)
            return WithinStrata(centre_within(x, y, codes), codes, z_name, estimator, searching)
        found = regress(x, y, z) if strata is None else centre_within(x, y, strata)
        return ResidualProducts(found, z, z_name, estimator, searching)

    return result_of(run_test(sample, build, restricted or null, rng), alpha, question=_QUESTION)


def _features(kernel: Kernel, approximation: Approximation, rng: np.random.Generator, x: Variable) -> Eigenfeatures:
    rank = 24 if kernel.ranked else 64
    axes = eigenfeatures_of(factor_of(x, kernel, approximation, rng, rank), whole=isinstance(approximation, Exact))
    if isinstance(approximation, Exact) and axes.values.shape[1] > MAX_EXACT_RANK:
        raise TooLargeError(
            f"The exact factor of {x.role} has rank {axes.values.shape[1]}, and the conditional test takes at most "
            f"{MAX_EXACT_RANK}. Leave the approximation out."
        )
    return axes


def _strata(z: list[Covariate]) -> Array | None:
    """The codes of the rows of z, if enough rows share theirs for shuffling among those to lose little."""
    n = len(z[0].block.values)
    if any(len(column.levels.values) > n // 4 for column in z if not column.block.categorical):
        return None
    codes = row_codes(np.column_stack([column.codes for column in z]))
    if not all(column.block.categorical for column in z):
        return codes if codes.max() < n // 4 else None
    if codes.max() == n - 1:
        raise ValueError(
            "No two rows have the same categories in z, so no rows can be compared with z held fixed. "
            "Leave out a column that identifies rows, or merge labels."
        )
    return codes


def _require_regression(sample: Sample) -> None:
    if "clusters" in sample.variables:
        raise ValueError(
            "clusters need a categorical z: the regression on numbers takes the rows to be independent. "
            "Use one row for each cluster, or put z into bins."
        )
    if sample.n < MIN_REGRESSION_ROWS:
        raise ValueError(
            f"A regression on z needs at least {MIN_REGRESSION_ROWS} rows, and there are {sample.n}. "
            "If z holds groups, pass it as categories."
        )
