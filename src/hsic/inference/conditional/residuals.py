"""The features of one variable, less what z can explain of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.grams.factor import Factor
from hsic.inference.conditional.columns import Covariate, Groups, columns_of, coordinates, unless_rounding
from hsic.inference.conditional.misfit import Checks
from hsic.inference.conditional.regression import Regression
from hsic.inference.conditional.remainders import Remove, remainder_of
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

_MOST_TARGETS = 8
UNDERSMOOTHING = 12.0
"""The last fit's penalty is this many times less than predicts best. What it leaves of z in both residuals is a bias,
which raises false alarms, whereas noise that it fits costs only degrees of freedom, which the null allows for."""
_TREND_UNDERSMOOTHING = 2.0
"""The same for the trend that is taken out before the features are made, and for the fit that the check compares."""


@dataclass(frozen=True)
class Subject:
    """x or y, and the way to its features. `columns` is empty for a kernel that must see the variable as given."""

    variable: Variable
    columns: list[Covariate]
    features: Callable[[Variable], Eigenfeatures]

    def detrended(self, detrend: Remove) -> Variable:
        """The variable once `detrend` has taken z's trend out of each continuous column.

        What is left is a function of the variable and z, so it is independent of the other given z if the variable
        is. Its features depend on z far less, and their scales are those of the noise, where the evidence lies.
        """
        trending = [column for column in self.columns if column.continuous]
        if not trending:
            return self.variable
        others = [column.block for column in self.columns if not column.continuous]
        left = detrend(np.column_stack([column.tame for column in trending])) * [column.unit for column in trending]
        return Variable((Block(left), *others), self.variable.role)

    def remainder(self, detrend: Remove, remove: Remove, left: Eigenfeatures) -> Variable:
        """For effect sizes and pictures. Of a wide variable, or a matrix of similarities, the leading features."""
        if self.variable.width <= _MOST_TARGETS and (columns := self.columns or columns_of(self.variable)):
            return remainder_of(columns, self.variable.role, detrend, remove)
        return Variable((Block(left.leading(_MOST_TARGETS), f"features of {self.variable.name}"),), self.variable.role)


@dataclass(frozen=True)
class Residual:
    """One variable with z taken out. It does not depend on the other, so many tests can share it."""

    features: Eigenfeatures
    remainder: Variable
    leverage: Array
    """Each row's weight in its own fitted value."""
    checks: Checks | None = None
    """After a regression, what is needed to judge it."""

    @cached_property
    def factor(self) -> Factor:
        return self.features.factor()

    def take(self, kept: Array) -> "Residual":
        """The rows where `kept` is true. Given z, what is left in each row still has mean 0."""
        if kept.all():
            return self
        features = replace(self.features, values=self.features.values[kept])
        return Residual(
            features, self.remainder.take(kept), self.leverage[kept], self.checks and self.checks.take(kept)
        )


def regress(x: Subject, regression: Regression) -> Residual:
    """Fit the trend of x, then the features of what is left, which brings in how its spread and shape vary with z."""
    given = None if x.columns else x.features(x.variable)
    targets = given.leading(2) if given else coordinates(x.columns[:_MOST_TARGETS], _MOST_TARGETS)[:, :_MOST_TARGETS]
    if len(x.columns) == 1 and len(x.columns[0].levels.values) == 2:
        targets = targets[:, :1]
    trend = regression.trend(targets)
    first = trend.smoother.scaled(_TREND_UNDERSMOOTHING)
    # Rows that the fit follows closely would otherwise seem to have less noise.
    scale = np.sqrt(1 - first.leverage())[:, None]

    def detrend(values: Array) -> Array:
        return unless_rounding(first.residuals(values), values)

    detrended = x.detrended(lambda values: detrend(values) / scale)
    features = given or x.features(detrended)
    tuned = regression.shape(trend, features.leading(4))
    fine, coarse = tuned.scaled(UNDERSMOOTHING), tuned.scaled(_TREND_UNDERSMOOTHING)
    left = replace(features, values=unless_rounding(fine.residuals(features.values), features.values))
    # To see how fast the fit is still improving, the trend is put back into the features, to first order.
    restored = features.values
    if detrended is not x.variable:
        restored = restored + trend.fitted @ np.linalg.lstsq(trend.residuals, restored)[0]
    refinement, z = coarse.residuals(restored) - fine.residuals(restored), regression.z
    checks = Checks(left.values, refinement, z.neighbours @ left.values, z.neighbour_error)
    return Residual(left, x.remainder(detrend, tuned.residuals, left), fine.leverage(), checks)


def centre_within(x: Subject, strata: Array, *, detrending: bool) -> Residual:
    """The regression on a categorical z. It commutes with every shuffle within the strata."""
    groups = Groups(strata)

    def centred(values: Array) -> Array:
        return unless_rounding(groups.centred(values), values, 1e-26)

    features = x.features(x.detrended(centred) if detrending else x.variable)
    features = replace(features, values=centred(features.values))
    return Residual(features, x.remainder(centred, centred, features), groups.leverage())
