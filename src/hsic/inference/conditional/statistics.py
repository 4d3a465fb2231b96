"""HSIC between residuals as a family of candidates: for shuffles within strata, or for the wild bootstrap."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.statistic import Candidate, Estimator, Representation, Statistic
from hsic.grams.eigenfeatures import Eigenfeatures
from hsic.grams.factor_pair import FactorPair
from hsic.inference.conditional.columns import Covariate
from hsic.inference.conditional.products import LOCAL_WEIGHT, local_term, pooled_terms, wild_bootstrap
from hsic.inference.conditional.residuals import Residuals
from hsic.inputs.levels import fold_labels
from hsic.inputs.variables import Variable, as_variable
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, SPECTRAL, Message
from hsic.tails.laws import ChiSquareSum, Law, side_by_side

_GROUPS = 8


class WithinStrata(FactorPair):
    """Features that are centred within the strata, which every shuffle within those leaves centred."""

    def __init__(self, found: Residuals, strata: Array, z_name: str, estimator: Estimator, searching: bool) -> None:
        x, y = (by_stratum(side, strata) if searching else side for side in (found.x, found.y))
        super().__init__(x.factor(), y.factor(), estimator, truncate=False)
        self.found, self.z_name, self.local = found, z_name, searching
        self.residuals = _leading(found)

    def candidate(self, index: int) -> Candidate:
        i, j = divmod(index, len(self.y.kernels))
        local = self.local and (i == len(self.x.kernels) - 1 or j == len(self.y.kernels) - 1)
        return replace(super().candidate(index), remarks=_remarks(self.found, self.z_name, local))

    def notes(self, names: Sequence[str]) -> list[str]:
        return _explained(self.found, names)


class ResidualProducts(Statistic):
    """Sums of squared totals of products of residuals: the kernel form of the GCM (Shah and Peters 2020)."""

    def __init__(
        self, found: Residuals, z: list[Covariate], z_name: str, estimator: Estimator, searching: bool
    ) -> None:
        self.pair = FactorPair(found.x.factor(), found.y.factor(), estimator)
        self.n, self.estimator, self.found, self.z_name = self.pair.n, estimator, found, z_name
        self.terms = pooled_terms(found.x, found.y, found.leverage)
        self.pooled = sum(len(term.pairs) for term in self.terms)
        if searching:
            self.terms.append(local_term(found.x, found.y, z, found.leverage))
        self.residuals = _leading(found)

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
        return Resamples(np.vstack([self.scores, wild_bootstrap(self.terms, count, rng)]), "random signs")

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
        return replace(found, remarks=_remarks(self.found, self.z_name, index >= self.pooled))

    def value(self, index: int, scores: Array) -> Array:
        gaps = (scores - self.scores[0]) * self.terms[0].deviation[0] * self.pair.per_deviation[0, 0]
        return self.pair.value(0, self.pair.scores[0, 0] + gaps)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.pair.representations

    def notes(self, names: Sequence[str]) -> list[str]:
        return _explained(self.found, names)


def _leading(found: Residuals) -> tuple[Variable, ...]:
    return tuple(as_variable(side.leading(1)) for side in (found.x, found.y))


def _remarks(found: Residuals, z_name: str, local: bool) -> tuple[str, ...]:
    return (f"The dependence shows most in how it changes with {z_name}.", *found.notes) if local else found.notes


def _explained(found: Residuals, names: Sequence[str]) -> list[str]:
    return [
        f"{name} is a function of {names[2]}, so given that, it is independent of everything."
        for side, name in zip((found.x, found.y), names, strict=False)
        if not side.values.any()
    ]


def by_stratum(x: Eigenfeatures, strata: Array) -> Eigenfeatures:
    """`x` with one more kernel: its widest, between rows of one stratum only.

    That sees a dependence whose direction differs between strata. Past a few strata, several are taken together.
    """
    values, weights = x.widest(3)
    groups = fold_labels(np.bincount(strata), _GROUPS)[strata]
    count = int(groups.max()) + 1
    apart = np.zeros((len(values), count, len(weights)))
    apart[np.arange(len(values)), groups] = values
    table = np.pad(x.weights, ((0, 1), (0, count * len(weights))))
    table[-1, x.weights.shape[1] :] = np.tile(weights, count)
    search_weights = np.append(x.kernel_set.search_weights, LOCAL_WEIGHT * x.kernel_set.search_weights[0])
    kernel_set = replace(
        x.kernel_set, kernels=(*x.kernel_set.kernels, x.kernel_set.kernels[0]), search_weights=search_weights
    )
    return replace(
        x, kernel_set=kernel_set, values=np.hstack([x.values, apart.reshape(len(values), -1)]), weights=table
    )
