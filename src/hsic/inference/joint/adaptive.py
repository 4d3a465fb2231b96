"""The default joint test: every pair of variables at every scale, and all the variables together at three."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.statistic import Candidate, Estimator, Representation, Statistic
from hsic.grams.approximations import Approximation
from hsic.grams.choose import factor_of
from hsic.grams.eigenfeatures import Eigenfeatures, eigenfeatures_of
from hsic.grams.factor_pair import FactorPair
from hsic.inference.joint.fixed import pinned_law
from hsic.inference.joint.shuffles import OrthogonalArray
from hsic.inference.joint.tensor import FeatureProducts, means_of
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.randomness import split
from hsic.tails.laws import ChiSquareSum, Law, Tail, side_by_side

_POWERS = (2.0, 1.0, 0.4)
"""Raising a kernel's eigenvalues to these powers gives a wider one, itself and a narrower one."""
_AXES = 12


class JointSearch(Statistic):
    """The candidates are d-variable HSIC at each scale, its part that no pair explains, and then each pair's own."""

    def __init__(
        self,
        variables: list[Variable],
        kernels: Sequence[Kernel],
        approximations: Sequence[Approximation],
        estimator: Estimator,
        job: Job,
        rng: np.random.Generator,
    ) -> None:
        self.n, self.estimator, self.names, d = job.n, estimator, [x.name for x in variables], len(variables)
        sources = zip(variables, kernels, approximations, split(rng, d), strict=True)
        self.sides = [eigenfeatures_of(factor_of(*each, 24)) for each in sources]
        factors = [side.factor() for side in self.sides]
        self.pairs = {
            (j, k): FactorPair(factors[j], factors[k], estimator, truncate=False) for j, k in combinations(range(d), 2)
        }
        self.features, shares = (list(each) for each in zip(*map(_orthonormal, self.sides), strict=True))
        # The constant feature weighs as much as the others together, so that no order of interaction is favoured.
        self.ladders = [[np.append(1, s**power / (np.sum(s**power) or 1)) for s in shares] for power in _POWERS]
        single = [each.astype(np.float32) for each in self.features]
        self.products = products = FeatureProducts.of(single, self.ladders[1], 48 if d < 6 else 96)
        order = np.add.outer(*(np.count_nonzero(half.choices, axis=0) for half in (products.left, products.right)))
        self.weights = np.array([products.outer(each) * (order >= least) for least in (2, 3) for each in self.ladders])

    def _together(self, shuffles: OrthogonalArray) -> Array:
        # Each gap has variance 1 / (n - 1), nearly, and no correlation with any other.
        centred = self.products.sums(shuffles, self.weights) * (self.n - 1) - self.weights.sum(axis=(1, 2))
        return centred / np.where(self._deviations > 0, self._deviations, np.inf)

    @cached_property
    def _deviations(self) -> Array:
        return np.sqrt(2 * np.square(self.weights).sum(axis=(1, 2)))

    def _with_pairs(self, together: Array, name: str) -> Array:
        return np.concatenate([together, *(getattr(pair, name).ravel() for pair in self.pairs.values())])

    @cached_property
    def _observed(self) -> Array:
        return self._together(OrthogonalArray.none(self.n, len(self.sides)))[0]

    @cached_property
    def scores(self) -> Array:
        # A sum below its mean is no evidence, and with a lone outlier its tiny steps would split what are ties.
        return self._with_pairs(self._observed.clip(0), "scores")

    @property
    def search_weights(self) -> Array:
        return self._with_pairs(np.ones(len(self.weights)), "search_weights")

    @property
    def live(self) -> Array:
        return self._with_pairs(self._deviations > 0, "live")

    def tolerance(self) -> Array:
        return 1e-4 * (2 + np.abs(self.scores) / 10)

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        require_memory(12.0 * count * len(self.scores), f"{count:,} resamples of every pair", "Ask for fewer.")
        shuffles = OrthogonalArray.of(scheme, count, len(self.sides), rng)
        scores = [self._together(shuffles).clip(0)]
        for (j, k), pair in self.pairs.items():
            table = pair.crossed(shuffles.orders[j], shuffles.orders[k])[shuffles.picks(j), shuffles.picks(k)]
            scores.append(table.reshape(len(table), -1))
        return replace(scheme.resamples(np.hstack(scores, dtype=np.float32)), repeats=not scheme.independent_rows)

    def law(self) -> Law:
        weights = self.weights[self._deviations > 0].reshape(-1, self.weights[0].size)
        units = weights / np.linalg.norm(weights, axis=1, keepdims=True)
        laws = [pair.law() for pair in self.pairs.values() if pair.live.any()]
        tails: list[Tail] = [ChiSquareSum(each[each > 0]) for each in weights]
        correlations = side_by_side([units @ units.T, *(np.asarray(law.correlations) for law in laws)])
        return pinned_law(tails + [tail for law in laws for tail in law.tails], correlations, self.n)

    def candidate(self, index: int) -> Candidate:
        scale = index % len(_POWERS) if index < len(self.weights) else 0
        kernels = [side.kernel_set.kernels[min(scale, len(side.weights) - 1)] for side in self.sides]
        if index < len(self.weights):
            remark = "The strongest evidence lies in the variables together, not in any one pair."
            return Candidate(tuple(kernels), self._effect(scale), (remark,))
        index -= len(self.weights)
        for (j, k), pair in self.pairs.items():
            if index < pair.scores.size:
                found = pair.candidate(index)
                kernels[j], kernels[k] = found.kernels
                remark = f"The strongest evidence lies between {self.names[j]} and {self.names[k]}."
                return Candidate(tuple(kernels), found.cka, (remark,))
            index -= pair.scores.size
        raise IndexError(index)

    def _effect(self, scale: int) -> float:
        mean = self.weights[scale].sum() if self.estimator == "biased" else 0.0
        means = means_of([each * np.sqrt(w) for each, w in zip(self.features, self.ladders[scale], strict=True)])
        return means.effect((self._observed[scale] * self._deviations[scale] + mean) / (self.n - 1))

    @property
    def representations(self) -> tuple[Representation, ...]:
        return tuple(side.representation for side in self.sides)


def _orthonormal(x: Eigenfeatures) -> tuple[Array, Array]:
    """A constant and the leading axes of a blend of the variable's wider kernels, and those axes' eigenvalues."""
    n, weights = len(x.values), x.weights[:3]
    traces = weights @ np.square(x.values).mean(axis=0)
    blend = x.values * np.sqrt((weights / np.maximum(traces, 1e-300)[:, None]).mean(axis=0))
    values, vectors = np.linalg.eigh(blend.T @ blend / n)
    top = np.flatnonzero(values > 2e-3 * values[-1])[::-1][:_AXES]
    return np.column_stack([np.ones(n), blend @ (vectors[:, top] / np.sqrt(values[top]))]), values[top]
