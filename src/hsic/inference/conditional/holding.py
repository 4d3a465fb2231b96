"""How z is held fixed: by its strata or by a regression. One test, a screen and a causal search all go through this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import Approximation, ApproximationChoice, Exact, as_approximation
from hsic.grams.choose import factor_of
from hsic.grams.eigenfeatures import Eigenfeatures, eigenfeatures_of
from hsic.inference.conditional.columns import Covariate, columns_of
from hsic.inference.conditional.products import waves_of
from hsic.inference.conditional.regression import Regression
from hsic.inference.conditional.residuals import Residual, Subject, centre_within, regress
from hsic.inference.conditional.statistics import ResidualProducts, WithinStrata
from hsic.inference.regressors import require_regressor
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import Sample, Variable, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_choice
from hsic.runtime.randomness import split
from hsic.runtime.threads import parallel

MIN_REGRESSION_ROWS = 20
MAX_EXACT_RANK = 64


@dataclass(frozen=True)
class Measure:
    """What is measured in one variable, and how its features are found."""

    kernel: Kernel = Adaptive()
    approximation: Approximation = None

    @classmethod
    def each(cls, kernel: KernelChoice, approximation: ApproximationChoice) -> list["Measure"]:
        """For x and for y."""
        pairs = zip(one_each(kernel, "kernel"), one_each(approximation, "approximation"), strict=True)
        return [cls(as_kernel(k), as_approximation(a)) for k, a in pairs]

    def features(self, rng: np.random.Generator, x: Variable) -> Eigenfeatures:
        whole, rank = isinstance(self.approximation, Exact), 24 if self.kernel.ranked else 64
        found = eigenfeatures_of(factor_of(x, self.kernel, self.approximation, rng, rank), whole=whole)
        if whole and found.values.shape[1] > MAX_EXACT_RANK:
            raise TooLargeError(
                f"The exact factor of {x.role} has rank {found.values.shape[1]}, and the conditional test takes at "
                f"most {MAX_EXACT_RANK}. Leave the approximation out."
            )
        return found


@dataclass(frozen=True)
class Conditioning:
    """z on the rows of a test."""

    z: list[Covariate]
    name: str
    strata: Array | None
    """The codes of the rows of z, if it is held fixed by those."""
    shuffled: bool
    """Whether the null shuffles within the strata."""
    null: Null
    estimator: Estimator
    regressor: Any = None

    @classmethod
    def of(cls, sample: Sample, null: Null, estimator: Estimator, regressor: Any = None) -> "Conditioning | None":
        """From the role z of `sample`, and the strata of `null`. None if nothing there varies."""
        require_choice("estimator", estimator, ("unbiased", "biased"))
        if regressor is not None:
            require_regressor("regressor", regressor)
        if "z" not in sample.variables:
            return None
        z = columns_of(sample["z"])
        if "strata" in null.design():
            z += columns_of(sample["strata"], categorical=True)
        if not z:
            return None
        strata = _strata(z)
        if strata is None:
            _require_regression(sample)
        restricted = None if strata is None else null.within(strata)
        return cls(z, sample["z"].name, strata, bool(restricted), restricted or null, estimator, regressor)

    def labelled(self, sample: Sample) -> Sample:
        """`sample` with the labels that `null` needs."""
        if not self.shuffled:
            return sample
        return replace(sample, variables={**sample.variables, "strata": as_variable(self.strata, "strata")})

    def on(self, rows: Sample) -> "Conditioning":
        """For the `rows` that a test has kept of a `labelled` sample."""
        if rows.n == len(self.z[0].codes):
            return self
        if self.shuffled:
            return replace(self, z=columns_of(rows["z"]), strata=row_codes(rows["strata"].values))
        return Conditioning.of(rows, self.null, self.estimator, self.regressor) or self

    def take(self, kept: Array) -> "Conditioning":
        """On the rows where `kept` is true, by the same method."""
        if kept.all():
            return self
        z = [Covariate(replace(column.block, values=column.block.values[kept])) for column in self.z]
        if self.strata is not None:
            return replace(self, z=z, strata=row_codes(self.strata[kept, None]))
        varying = [column for column in z if column.varies]
        return replace(self, z=varying) if varying else replace(self, z=z, strata=np.zeros(kept.sum(), np.intp))

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.z, self.regressor)

    @cached_property
    def waves(self) -> tuple[Array, Array]:
        return waves_of(self.z)

    def residual(self, x: Variable, measure: Measure, rng: np.random.Generator) -> Residual:
        kernel = measure.kernel
        # Taking a trend out moves the values, which only these kernels can bear.
        movable = kernel.ranked or (kernel.stationary and kernel.takes_rows)
        subject = Subject(x, columns_of(x) if movable else [], partial(measure.features, rng))
        if self.strata is None:
            return regress(subject, self.regression)
        return centre_within(subject, self.strata, detrending=kernel.ranked)

    def seconds(self, fits: int) -> float:
        """What so many fits cost, as far as threads can share it. A user's regressor may not be safe in ours."""
        n = len(self.z[0].codes)
        return 0.0 if self.regressor is not None or self.strata is not None or n < 5000 else fits * 3e-5 * n

    def fitted(self, rows: Sample, measures: Sequence[Measure], rng: np.random.Generator, shuffled: bool) -> Statistic:
        """The statistic of the x and y of `rows`."""
        sides = list(zip((rows["x"], rows["y"]), measures, split(rng, 2), strict=True))
        x, y = parallel(lambda side: self.residual(*side), sides, seconds=self.seconds(2), step="Regressing")
        return self.statistic(x, y, any(measure.kernel.searches for measure in measures), shuffled)

    def statistic(self, x: Residual, y: Residual, searching: bool, shuffled: bool) -> Statistic:
        """One for shuffles within the strata if `shuffled`, and else for the wild bootstrap or the analytic law."""
        if shuffled and self.strata is not None:
            return WithinStrata(x, y, self.strata, self.name, self.estimator, searching)
        return ResidualProducts(x, y, self.waves if searching else None, self.name, self.estimator)


def _strata(z: list[Covariate]) -> Array | None:
    """The codes of the rows of z, if enough rows share theirs for shuffling among those to lose little."""
    n, labelled = len(z[0].codes), [column.codes for column in z if column.block.categorical]
    if len(labelled) == len(z):
        labelled = [row_codes(np.column_stack(labelled))]
    if any(codes.max() == n - 1 for codes in labelled):
        raise ValueError(
            "No two rows have the same categories in z, so no rows can be compared with z held fixed. "
            "Leave out a column that identifies rows, or merge labels."
        )
    if all(column.block.categorical for column in z):
        return labelled[0]
    if any(len(column.levels.values) > n // 4 for column in z):
        return None
    codes = row_codes(np.column_stack([column.codes for column in z]))
    return codes if codes.max() < n // 4 else None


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
