"""The features of x and y, less what a regression on z can explain."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.inference.conditional.basis import Basis
from hsic.inference.conditional.columns import Covariate, coordinates, standardised
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

_PILOTS = 8
_SLACK = 12.0
"""The last fit's penalty is this many times less than predicts best. What it leaves of z in both residuals is a bias,
which raises false alarms, whereas noise that it fits costs only degrees of freedom, which the null allows for."""
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Subject:
    """x or y, and the way to its features. `columns` is empty for a kernel that must see the columns as given."""

    variable: Variable
    columns: list[Covariate]
    axes: Callable[[Variable], Eigenfeatures]

    def detrended(self, detrend: Callable[[Array], Array]) -> Eigenfeatures:
        """The features once `detrend` has taken z's trend out of each continuous column.

        What is left is a function of the variable and z, so it is independent of the other given z if the variable
        is. Its features depend on z far less, and their scales are those of the noise, where the evidence lies.
        """
        trending = [column.tame for column in self.columns if column.continuous]
        if not trending:
            return self.axes(self.variable)
        others = [column.block for column in self.columns if not column.continuous]
        # A result reports the bandwidths of one column in that column's units.
        left = detrend(np.column_stack(trending)) * (self.columns[0].deviation if len(self.columns) == 1 else 1)
        return self.axes(Variable((Block(left), *others), self.variable.role))


@dataclass(frozen=True)
class Residuals:
    x: Eigenfeatures
    y: Eigenfeatures
    leverage: Array
    """Each row's weight in its own fitted value."""
    notes: tuple[str, ...] = ()
    """Reasons to doubt a rejection."""


def regress(x: Subject, y: Subject, z: list[Covariate]) -> Residuals:
    """Fit the trends of x and y, then the features of what is left, which brings in how the spread varies with z."""
    basis = Basis(z)
    given = [None if each.columns else each.axes(each.variable) for each in (x, y)]
    pilots = [
        standardised(coordinates(each.columns[:_PILOTS], 4)[:, :_PILOTS] if axes is None else axes.leading(2))
        for each, axes in zip((x, y), given, strict=True)
    ]
    targets = np.hstack(pilots)
    metric = basis.add_bumps(targets, fine=True)
    trend = basis.smoother(targets, 2.0)
    # A fit that uses much of its basis may need more. With few rows, more does not help.
    if len(z) > 1 and basis.n >= 700 and trend.leverage.sum() > 0.62 * basis.centres:
        basis.refine(targets, metric)
        trend = basis.smoother(targets, 2.0)

    def detrend(values: Array) -> Array:
        return _unless_rounding(trend.residuals(values), values) / np.sqrt(1 - trend.leverage)[:, None]

    sides = [axes or each.detrended(detrend) for each, axes in zip((x, y), given, strict=True)]
    leading = np.hstack([side.leading(4) for side in sides])
    if basis.points.shape[1] > 1:
        basis.add_bumps(leading, fine=False)
    smoother = basis.smoother(np.hstack([*pilots, leading]), _SLACK)
    left, right = (
        replace(side, values=_unless_rounding(smoother.residuals(side.values), side.values)) for side in sides
    )
    notes = []
    if trend.error < 1e-3:
        notes.append("Both variables are all but functions of z, so what is left of them may be error of the fit.")
    elif trend.leverage.sum() > 2 * basis.n**0.5:
        notes.append(
            f"The trend in z took {trend.leverage.sum():.0f} degrees of freedom, which is many for {basis.n:,} rows. "
            "If part of it was missed in both variables, that would look like dependence."
        )
    return Residuals(left, right, smoother.leverage, tuple(notes))


def centre_within(x: Subject, y: Subject, strata: Array) -> Residuals:
    """The regression on a categorical z. It commutes with every shuffle within the strata."""
    sizes = np.bincount(strata)

    def centred(values: Array) -> Array:
        means = np.column_stack([np.bincount(strata, column) / sizes for column in values.T])
        return _unless_rounding(values - means[strata], values, 1e-26)

    left, right = (replace(side, values=centred(side.values)) for side in (x.detrended(centred), y.detrended(centred)))
    return Residuals(left, right, (1 / np.maximum(sizes, 2))[strata])


def _unless_rounding(residuals: Array, values: Array, share: float = _NEGLIGIBLE) -> Array:
    return residuals * (np.square(residuals).sum(axis=0) > share * np.square(values).sum(axis=0))
