"""HSIC between residuals as a family of candidates: for shuffles within strata, or for the wild bootstrap."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.search import from_log
from hsic.engine.statistic import Candidate, Doubt, Estimator, Representation, Statistic
from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.grams.factor_pair import FactorPair
from hsic.inference.conditional.misfit import misfit_of
from hsic.inference.conditional.products import local_term, pooled_terms, wild_bootstrap
from hsic.inference.conditional.residuals import Residual
from hsic.inputs.levels import fold_labels
from hsic.nulls.spectral import log_tail
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, SPECTRAL, Message
from hsic.tails.laws import ChiSquareSum, Law, side_by_side

_GROUPS = 8
_WORTH_CHECKING = 0.25
"""No one rejects at a p-value above this, so the fit need not be checked."""


class WithinStrata(FactorPair):
    """Features that are centred within the strata, which every shuffle within those leaves centred."""

    def __init__(
        self, x: Residual, y: Residual, strata: Array, z_name: str, estimator: Estimator, searching: bool
    ) -> None:
        left, right = (by_stratum(side.features, strata).factor() if searching else side.factor for side in (x, y))
        super().__init__(left, right, estimator, truncate=False)
        self.sides, self.z_name, self.local = (x, y), z_name, searching
        self.residuals, self.strata = (x.remainder, y.remainder), strata

    def candidate(self, index: int) -> Candidate:
        i, j = divmod(index, len(self.y.kernels))
        local = self.local and (i == len(self.x.kernels) - 1 or j == len(self.y.kernels) - 1)
        return replace(super().candidate(index), remarks=_remarks(self.z_name, local))

    def notes(self, names: Sequence[str]) -> list[str]:
        return _explained(self.sides, names)


class ResidualProducts(Statistic):
    """Sums of squared totals of products of residuals: the kernel form of the GCM (Shah and Peters 2020)."""

    def __init__(
        self, x: Residual, y: Residual, waves: tuple[Array, Array] | None, z_name: str, estimator: Estimator
    ) -> None:
        """With `waves`, there are also candidates for a dependence that changes with z."""
        self.n, self.estimator, self.sides, self.z_name = len(x.leverage), estimator, (x, y), z_name
        # Only the degrees of freedom that both fits spend make the products vary less than their total.
        leverage = np.minimum(x.leverage, y.leverage)
        self.terms = pooled_terms(x.features, y.features, leverage)
        self.pooled = sum(len(term.pairs) for term in self.terms)
        if waves:
            self.terms.append(local_term(x.features, y.features, waves, leverage))
        self.residuals = x.remainder, y.remainder

    @cached_property
    def pair(self) -> FactorPair:
        return FactorPair(self.sides[0].factor, self.sides[1].factor, self.estimator)

    def _joined(self, name: str) -> Array:
        return np.concatenate([getattr(term, name) for term in self.terms])

    @cached_property
    def scores(self) -> Array:
        return np.concatenate([term.scores(term.totals) for term in self.terms])

    @property
    def search_weights(self) -> Array:
        return self._joined("search_weights")

    @property
    def live(self) -> Array:
        return self._joined("deviation") > 0

    def tolerance(self) -> Array:
        return 1e-5 * (1 + np.abs(self.scores))

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        if not scheme.independent_rows:
            problem = f"The null {scheme.method!r} cannot hold z fixed. Use "
            raise ValueError(Message(problem, PERMUTATION, " or ", SPECTRAL, ", and put lagged values in z."))
        return Resamples(np.vstack([self.scores, wild_bootstrap(self.terms, count, rng)]), "wild bootstrap")

    def doubt(self, pvalue: float) -> Doubt | None:
        """If some of the evidence looks like a trend that both fits missed, the p-value of the rest."""
        x, y = (side.checks for side in self.sides)
        if x is None or y is None or pvalue > _WORTH_CHECKING or not self.live.any():
            return None
        best = int(self.evidence().argmax())
        term, j = [(term, j) for term in self.terms for j in range(len(term.pairs))][best]
        if (misfit := misfit_of(x, y, term, j)) is None:
            return None
        scores = np.concatenate([each.scores(each.totals * (1 - misfit.share)) for each in self.terms])
        evidence = float((scores * self.search_weights)[self.live].max())
        rest = 1.0 if misfit.share == 1 else float(from_log(log_tail(self, self.law(), evidence)))
        return Doubt(misfit.reason(self.z_name), rest)

    def law(self) -> Law:
        """That of the sums if the totals were normal."""
        tails, correlations = [], []
        for term in self.terms:
            live = np.flatnonzero(term.deviation > 0)
            covariance = term.limit_covariance[np.ix_(live, live)]
            deviations = np.sqrt(covariance.diagonal())
            correlations.append(covariance / deviations / deviations[:, None])
            tails += [
                ChiSquareSum(term.spectrum(j), unit=each) for j, each in zip(live.tolist(), deviations, strict=True)
            ]
        return Law(tails, side_by_side(correlations))

    def gamma_moments(self, convention: str) -> tuple[float, float, float]:
        term = self.terms[0]
        return float(term.weights[0] @ term.totals**2), term.mean[0], term.limit_covariance[0, 0]

    def candidate(self, index: int) -> Candidate:
        found = self.pair.candidate(int(self._joined("pairs")[index]))
        return replace(found, remarks=_remarks(self.z_name, index >= self.pooled))

    def value(self, index: int, scores: Array) -> Array:
        gaps = (scores - self.scores[0]) * self.terms[0].deviation[0] * self.pair.per_deviation[0, 0]
        return self.pair.value(0, self.pair.scores[0, 0] + gaps)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.pair.representations

    def notes(self, names: Sequence[str]) -> list[str]:
        return _explained(self.sides, names)


def _remarks(z_name: str, local: bool) -> tuple[str, ...]:
    return (f"The dependence shows most in how it changes with {z_name}.",) if local else ()


def _explained(sides: Sequence[Residual], names: Sequence[str]) -> list[str]:
    return [
        f"{name} is a function of {names[2]}, so given that, it is independent of everything."
        for side, name in zip(sides, names, strict=False)
        if not side.features.values.any()
    ]


def by_stratum(x: Eigenfeatures, strata: Array) -> Eigenfeatures:
    """`x` with one more kernel: its widest, between rows of one stratum only.

    That sees a dependence whose direction differs between strata. Past a few strata, several are taken together.
    """
    widest = x.widest(3)
    values, weights = x.values[:, widest], x.weights[0, widest]
    groups = fold_labels(np.bincount(strata), _GROUPS)[strata]
    count = int(groups.max()) + 1
    apart = np.zeros((len(values), count, len(weights)))
    apart[np.arange(len(values)), groups] = values
    table = np.pad(x.weights, ((0, 1), (0, count * len(weights))))
    table[-1, x.weights.shape[1] :] = np.tile(weights, count)
    search_weights = np.append(x.kernel_set.search_weights, x.kernel_set.search_weights[0])
    kernel_set = replace(
        x.kernel_set, kernels=(*x.kernel_set.kernels, x.kernel_set.kernels[0]), search_weights=search_weights
    )
    return replace(
        x, kernel_set=kernel_set, values=np.hstack([x.values, apart.reshape(len(values), -1)]), weights=table
    )
