"""The joint test with one named kernel for each variable."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.statistic import Candidate, Estimator, Representation, Statistic
from hsic.grams.approximations import Approximation, Exact
from hsic.grams.choose import factor_of
from hsic.grams.eigenfeatures import Eigenfeatures, eigenfeatures_of
from hsic.inference.joint import dense
from hsic.inference.joint.shuffles import OrthogonalArray
from hsic.inference.joint.tensor import FeatureProducts, limit_spectrum, means_of, uncentred_features
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_memory
from hsic.runtime.randomness import split
from hsic.runtime.remedies import GAMMA, Message
from hsic.tails.laws import ChiSquareSum, Law, Tail


class DHSIC(Statistic):
    """d-variable HSIC (Pfister, Bühlmann, Schölkopf and Peters 2018). Its score is the unbiased statistic."""

    def __init__(
        self,
        variables: list[Variable],
        kernels: Sequence[Kernel],
        approximations: Sequence[Approximation],
        estimator: Estimator,
        job: Job,
        rng: np.random.Generator,
    ) -> None:
        self.n, self.estimator, d = job.n, estimator, len(variables)
        self.grams = [dense.Uncentred.of(kernel, x) for kernel, x in zip(kernels, variables, strict=True)]
        self._sources = list(zip(variables, self.grams, approximations, split(rng, d), strict=True))
        self.products: FeatureProducts | None = None
        if _dense(approximations, job.n, not job.analytic):
            self._representations = (Representation("dense"),) * d
            self.biased, self.means = dense.observed(self.grams)
        else:
            weights = [np.square(each).mean(axis=0) for each in self.features]
            self.products = FeatureProducts.of(self.features, weights, 512 if job.analytic else 96)
            lost = max(1 - self.products.outer(weights).sum() / (np.prod([each.sum() for each in weights]) or 1), 0)
            held = (side.representation for side in self._sides)
            self._representations = tuple(replace(each, error=lost + (each.error or 0), exact=False) for each in held)
            self.biased, self.means = float(self._biased(OrthogonalArray.none(job.n, d))[0]), means_of(self.features)
        self.means.require_contrast()

    @cached_property
    def _sides(self) -> list[Eigenfeatures]:
        return [eigenfeatures_of(factor_of(x, gram.kernel, how, rng, 100)) for x, gram, how, rng in self._sources]

    @cached_property
    def features(self) -> list[Array]:
        return [uncentred_features(side, gram) for side, gram in zip(self._sides, self.grams, strict=True)]

    def _biased(self, shuffles: OrthogonalArray) -> Array:
        if self.products is None:
            return dense.shuffled(self.grams, shuffles)
        shape = (1, self.products.left.choices.shape[1], self.products.right.choices.shape[1])
        return self.products.sums(shuffles, np.ones(shape))[:, 0]

    @property
    def scores(self) -> Array:
        return np.array([self.biased - self.means.permutation_mean()])

    def tolerance(self) -> Array:
        return np.array([1e-14 * np.sqrt(self.means.squares).prod() + 1e-12 * abs(self.biased)])

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        biased = self._biased(OrthogonalArray.of(scheme, count, len(self.grams), rng))
        return scheme.resamples(biased[:, None] - self.means.permutation_mean())

    def law(self) -> Law:
        return pinned_law([ChiSquareSum(limit_spectrum(self.features), unit=self.n)], None, self.n)

    def gamma_moments(self, convention: str) -> tuple[float, float, float]:
        if convention != "dhsic":
            raise ValueError(Message(f"The moments of {convention} are for two variables. Use ", GAMMA, "."))
        return self.biased, *self.means.gamma_moments()

    def _estimate(self, scores: Array) -> Array:
        return scores + self.means.permutation_mean() * (self.estimator == "biased")

    def candidate(self, index: int) -> Candidate:
        return Candidate(tuple(gram.kernel for gram in self.grams), self.means.effect(self._estimate(self.scores)[0]))

    def value(self, index: int, scores: Array) -> Array:
        return self._estimate(scores) * float(np.prod([gram.scale for gram in self.grams], dtype=object))

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self._representations

    def notes(self, names: Sequence[str]) -> list[str]:
        approximate = "The statistic uses the leading products of low-rank features. That can cost power."
        return [] if self.products is None else [approximate]


def pinned_law(tails: Sequence[Tail], correlations: Array | None, n: int) -> Law:
    """A limit law with no correction for skewness, so that shuffles check it wherever they are affordable."""
    return Law(tails, correlations, overlaps=np.zeros(len(tails)), affordable=min(2_000_000 // n, 20_000))


def _dense(approximations: Sequence[Approximation], n: int, shuffling: bool) -> bool:
    if not all(each is None or (isinstance(each, Exact) and each.method != "cholesky") for each in approximations):
        return False
    if not any(approximations):
        return n <= (planner.JOINT_SHUFFLED_ROWS if shuffling else planner.JOINT_DENSE_ROWS)
    remedy = "Leave the approximation out."
    if n > planner.JOINT_EXACT_ROWS:
        raise TooLargeError(
            f"An exact joint test visits all pairs of rows; the limit is {planner.JOINT_EXACT_ROWS:,}. {remedy}"
        )
    require_memory(8.0 * n * n * (len(approximations) + 1) * shuffling, f"The Gram matrices of {n:,} rows", remedy)
    return True
