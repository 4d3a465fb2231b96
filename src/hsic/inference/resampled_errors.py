"""The world that `residual_test` resamples from: a regression function, and errors to add to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hsic.inference.conditional.columns import columns_of
from hsic.inference.conditional.holding import MIN_REGRESSION_ROWS
from hsic.inference.conditional.regression import Regression
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array
from hsic.runtime.threads import own_threads

Refit: TypeAlias = Callable[[Array], Array]
"""From responses, one in each row, to their residuals."""

_FLEXIBLE = 0.15
"""Degrees of freedom for each row, past which a model's residuals say little about the errors."""
_REACHES = np.geomspace(6, 1, 12)
_STEP = 1.7
"""Steps longer than the pull itself settle sooner. From 2 on they would not settle at all."""


@dataclass(frozen=True)
class Fit:
    refit: Refit
    fitted: Array
    residuals: Array
    users: bool = False
    """Whether the model is the user's, which may have threads of its own, or not be safe in ours."""


@dataclass(frozen=True)
class World:
    function: Array
    errors: Array
    blur: float
    """How far the error of a fit typically moves a residual."""

    @classmethod
    def of(cls, fit: Fit, x: Variable, shuffled: Array) -> "World":
        """`shuffled` has the residuals in some random orders, with which the model is probed.

        A model with a fixed form is its own world, so that a wrong form is rejected. A tree or a forest has no form to
        be wrong about. It never gets a curve quite right, but it would its own steps, so resamples from those would
        leave less of x in the residuals than the data do. Its world is the regression of the conditional test.
        """
        blur, freedom = _following(shuffled, fit)
        if fit.users and (freedom > _FLEXIBLE or _chooses_its_form(fit, shuffled)) and (own := _own_fit(fit, x)):
            fit, blur = own, _following(shuffled, own)[0]
        return cls(fit.fitted, _sharpened(fit, blur), blur)


def _following(noise: Array, fit: Fit) -> tuple[float, float]:
    """How far a fit typically moves each row of `noise`, and the degrees of freedom that it spends on each value."""
    # In this unit the squares cannot overflow.
    unit = np.ptp(noise)
    moved, noise = (noise - fit.refit(fit.fitted + noise)) / unit, noise / unit
    return np.median(np.abs(moved)) * unit, np.vdot(moved, noise) / np.vdot(noise, noise)


def _chooses_its_form(fit: Fit, shuffled: Array) -> bool:
    """Whether the model, like a tree, is not linear in the response and cannot follow the mean of two of its fits.

    Penalised and spline fits are linear, and a robust line can follow the mean of two lines.
    """
    unit, noise = np.ptp(fit.residuals), shuffled[0]
    responses = fit.fitted + fit.residuals + 2 * np.array([noise, -noise, 0 * noise])
    first, second, between = (responses - fit.refit(responses) - fit.fitted) / unit
    mean, gap = (first + second) / 2, np.var(first - second) / 4
    missed = fit.refit((fit.fitted + mean * unit)[None])[0] / unit
    # A penalty shrinks what it follows, which is no change of form.
    missed -= np.polyval(np.polyfit(along := fit.fitted / unit + mean, missed, 1), along) if gap > 0 else 0
    return bool(min(np.var(between - mean), np.var(missed)) > 0.01 * gap > 0)


@own_threads()
def _own_fit(fit: Fit, x: Variable) -> Fit | None:
    columns = columns_of(x)
    if x.n < MIN_REGRESSION_ROWS or all(column.block.categorical for column in columns):
        return None
    response = fit.fitted + fit.residuals
    smoother = Regression(columns).trend((response / np.ptp(response))[:, None]).smoother
    residuals = smoother.residuals(response[:, None])[:, 0]
    return Fit(lambda responses: smoother.residuals(responses.T).T, response - residuals, residuals)


def _sharpened(fit: Fit, blur: float) -> Array:
    """A better estimate of the errors than the residuals.

    The error of the fit smears any sharp feature of their law, such as ties, an edge or a narrow bulk between heavy
    tails. So draw each residual towards its neighbours, as far as a change in the fit can do that.
    """
    residuals, base = fit.residuals, fit.refit(fit.fitted[None])[0]
    for reach in blur * _REACHES:
        ordered = np.sort(residuals)
        low, high = ordered.searchsorted(residuals - reach), ordered.searchsorted(residuals + reach, side="right")
        sums = np.append(0, ordered.cumsum())
        pull = (sums[high] - sums[low]) / (high - low) - residuals
        residuals = residuals + _STEP * (pull - (fit.refit((fit.fitted + pull)[None])[0] - base))
    return residuals
