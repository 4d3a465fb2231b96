"""The test's check of its own fit: how much of the evidence could be a trend that both regressions missed?

A real link is between the two values of one row. It does not show between neighbouring rows, and it stays when the
fit is made richer. A missed trend does the opposite. Either sign sees only a part of such a trend, since what the fit
misses is rougher than what it finds, so each is multiplied up. See `benchmarks/conditional.py constants`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsic.inference.conditional.products import Term
from hsic.runtime.arrays import Array

UNSEEN = 10.0
"""How many times as much of a missed trend there may be as a check has seen."""
_NEIGHBOUR_ERRORS = 2.3
"""The products between neighbours count from this many of their standard errors, which costs 1% of power at most."""
_SHRINKAGE_ERRORS = 2.0
"""The shrinkage counts beyond this many of its own."""


@dataclass(frozen=True)
class Checks:
    """One variable's residual features, and the views of them that judge the fit."""

    features: Array
    refinement: Array
    """What the last step to a richer fit took out of them."""
    nearby: Array
    """Their mean over each row's neighbours in z."""
    nearby_error: float
    """The standard error of a sum of products with `nearby`, over that with `features`."""

    def take(self, rows: Array) -> "Checks":
        return Checks(self.features[rows], self.refinement[rows], self.nearby[rows], self.nearby_error)

    @cached_property
    def refined_share(self) -> float:
        """The size of the refinement, relative to the features."""
        return float(np.linalg.norm(self.refinement[:, 0]) / (np.linalg.norm(self.features[:, 0]) or np.inf))


@dataclass(frozen=True)
class Misfit:
    share: float
    """Of the totals of the products."""
    sign: str

    def reason(self, z_name: str) -> str:
        return (
            f"The evidence could be a trend in {z_name} that the fit missed in both, since it {self.sign}. "
            "Add a column that captures the trend, hold fewer columns fixed, or pass a regressor that suits it."
        )


def misfit_of(x: Checks, y: Checks, term: Term, j: int) -> Misfit | None:
    """Judge sum j of `term`. Everything is measured along its totals, in standard errors of those."""
    direction = term.weights[j] * term.totals
    error = float(np.sqrt(direction @ term.covariance @ direction)) or np.inf

    def along(a: Array, b: Array) -> float:
        return float(direction @ term.sides.totals(a, b)) / error

    evidence, nearby = float(direction @ term.totals) / error, along(x.features, y.nearby)
    if nearby > _NEIGHBOUR_ERRORS * y.nearby_error:
        return Misfit(min(UNSEEN * nearby / evidence, 1.0), "shows between neighbouring rows too")
    # The refinements hold some of the noise too: this share of a real link, give or take this many standard errors.
    noise = x.refined_share * y.refined_share
    shrinkage = along(x.refinement, y.refinement) - noise * (evidence + _SHRINKAGE_ERRORS)
    if shrinkage > 0:
        return Misfit(min(UNSEEN * shrinkage / evidence, 1.0), "shrinks as the fit is made richer")
    return None
