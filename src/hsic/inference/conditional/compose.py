"""The conditional test: features, less their regression on z, and a null that allows for that fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hsic.grams.approximations import Approximation, ApproximationChoice, Exact, as_approximation
from hsic.grams.axes import Axes, axes_of, factor_of
from hsic.grams.factor_pair import FactorPair
from hsic.grams.gram import Estimator
from hsic.inference.checks import repeated_rows, repeats_note, serial_note, serially_dependent
from hsic.inference.conditional.columns import Column, columns_of
from hsic.inference.conditional.nulls import by_stratum, calibrate
from hsic.inference.conditional.products import local_term, pooled_terms
from hsic.inference.conditional.residuals import Subject, centre_within, regress
from hsic.inference.independence import independence_test
from hsic.inference.result import Result, result_of
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive, Scale
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, Precomputed, as_kernel, one_each
from hsic.nulls.base import Null, as_null
from hsic.nulls.gamma import Gamma
from hsic.nulls.permutation import Permutation
from hsic.nulls.spectral import Spectral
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
    null: Null = Permutation(),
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
        null: `Permutation`, `Spectral` or `Gamma`. After a regression, `Permutation` draws random signs.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    null = as_null(null)
    sample = as_sample({"x": x, "y": y, "z": z, **null.design()}, nan_policy)
    return on_sample(sample, {}, kernel, estimator, approximation, null, alpha, rng)


def on_sample(
    sample: Sample,
    known: Mapping[str, list[Column]],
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
    searching = any(isinstance(each, Adaptive) for each in kernels)
    _require_usable(null, searching)

    def columns(role: str) -> list[Column]:
        return known[role] if role in known else columns_of(sample[role])

    z = columns("z") + (columns_of(sample["strata"], categorical=True) if "strata" in sample.variables else [])
    names = tuple(sample[role].name for role in "xyz")
    if not z or sample["x"].constant or sample["y"].constant:
        return _unconditional(sample, names, kernel, estimator, approximation, null, alpha, rng, constant_z=not z)
    strata = _strata(z)
    if strata is not None and isinstance(null, Permutation):
        sample = Sample({**sample.variables, "strata": as_variable(strata, "strata")}, sample.n_dropped, sample.notes)
        if (usable := null.usable(sample)) is not sample:
            sample, known, strata = usable, {}, row_codes(usable["strata"].values)
    *rngs, null_rng = split(rng, 3)
    x, y = (
        Subject(sample[role], columns(role) if isinstance(k, Adaptive | Scale) else [], partial(_axes, k, a, r))
        for role, k, a, r in zip("xy", kernels, approximations, rngs, strict=True)
    )
    if strata is None:
        _require_regression(sample)
    residuals = regress(x, y, z) if strata is None else centre_within(x, y, strata)
    left, right = residuals.x, residuals.y
    if strata is not None and isinstance(null, Permutation):
        if searching:
            left, right = by_stratum(left, strata), by_stratum(right, strata)
        pair = FactorPair(left.factor(), right.factor(), estimator, truncate=False)
        calibration = replace(null, strata=strata).calibrate(pair, sample, null_rng)
        local = searching and any(
            i == len(g.kernels) - 1 for i, g in zip(calibration.best, (pair.x, pair.y), strict=True)
        )
    else:
        pair = FactorPair(left.factor(), right.factor(), estimator)
        terms = pooled_terms(left, right, residuals.leverage)
        terms += [local_term(left, right, z, residuals.leverage)] if searching else []
        calibration, best = calibrate(null, terms, pair, searching, null_rng)
        local = searching and best == len(terms) - 1
    result = result_of(pair, calibration, sample, alpha, names=names, question=_QUESTION)
    notes = [*sample.notes, *calibration.notes, *_explained(left, right, names)]
    if result.reject:
        notes += [f"The dependence shows most in how it changes with {names[2]}."] * local
        notes += residuals.notes
        if "clusters" not in sample.variables and not any(isinstance(each, Precomputed) for each in kernels):
            notes += _row_notes(sample, left, right)
    if searching and not pair.searching:
        result = replace(result, statistic=float(calibration.evidence.max()), null_distribution=calibration.resampled)
    return replace(result, notes=tuple(notes), searched=searching)


def _axes(kernel: Kernel, approximation: Approximation, rng: np.random.Generator, x: Variable) -> Axes:
    rank = 24 if isinstance(kernel, Adaptive | Scale) else 64
    axes = axes_of(factor_of(x, kernel, approximation, rng, rank), whole=isinstance(approximation, Exact))
    if isinstance(approximation, Exact) and axes.values.shape[1] > MAX_EXACT_RANK:
        raise TooLargeError(
            f"The exact factor of {x.role} has rank {axes.values.shape[1]}, and the conditional test takes at most "
            f"{MAX_EXACT_RANK}. Leave the approximation out."
        )
    return axes


def _strata(z: list[Column]) -> Array | None:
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


def _require_usable(null: Null, searching: bool) -> None:
    if not isinstance(null, Permutation | Spectral | Gamma):
        raise ValueError(f"{null!r} cannot hold z fixed. Use Permutation() or Spectral(), and put lagged values in z.")
    if isinstance(null, Gamma) and searching:
        raise ValueError(
            "Gamma() describes one fixed kernel, not the search that Adaptive() makes. "
            "Name a kernel, such as kernel=hsic.Gaussian(), or use Spectral()."
        )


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


def _unconditional(
    sample: Sample,
    names: tuple[str, ...],
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    null: Null,
    alpha: float,
    rng: Seed,
    *,
    constant_z: bool,
) -> Result:
    """With a constant variable there is nothing to hold fixed, or nothing to find."""
    null = replace(null, **{role: sample[role] for role in null.design()})  # type: ignore[type-var]
    options: dict[str, Any] = {"kernel": kernel, "estimator": estimator, "approximation": approximation}
    result = independence_test(sample["x"], sample["y"], null=null, alpha=alpha, rng=rng, **options)
    notes = (*sample.notes, *result.notes, *[f"{names[2]} is constant, so nothing is held fixed."] * constant_z)
    return replace(result, names=names, question=_QUESTION, n_dropped=sample.n_dropped + result.n_dropped, notes=notes)


def _explained(x: Axes, y: Axes, names: tuple[str, ...]) -> list[str]:
    return [
        f"{name} is a function of {names[2]}, so given that, it is independent of everything."
        for side, name in zip((x, y), names, strict=False)
        if not side.values.any()
    ]


def _row_notes(sample: Sample, x: Axes, y: Axes) -> list[str]:
    serial = serially_dependent(as_variable(x.leading(1)), as_variable(y.leading(1)))
    notes = [serial_note("Put lagged values in z.", where="both variables, beyond what z explains")] * serial
    return [*notes, repeats_note(takes_clusters=False)] if repeated_rows(sample["x"], sample["y"]) else notes
