"""The null law of a family of scores, and the tail of their weighted maximum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hsic.runtime.arrays import Array
from hsic.tails.chi2 import weighted_chi2_logsf

_TERMS = 40
"""The largest weights are kept apart. The rest, which are close to normal in sum, become one term."""
_COPULA_POWER = 0.45
"""The correlation of two sums of squares is the square of that of the normal variables behind them, which would make
this 1/2. A little less offsets the slack in Hunter's bound; benchmarks/tails.py measures the result."""


class Tail(Protocol):
    """The null law of one score."""

    def log_sf(self, score: float) -> float:
        """The log chance of reaching `score`."""


@dataclass(frozen=True)
class ChiSquareSum:
    """The score is (Q - E Q) / unit, where Q sums `weights` times chi-squared variables with `freedom`.

    Left out, the unit is the standard deviation of Q.
    """

    weights: Array
    freedom: Array | float = 1.0
    unit: float | None = None

    def log_sf(self, score: float) -> float:
        unit = self.unit or math.sqrt(2 * np.sum(self.freedom * self.weights**2))
        return weighted_chi2_logsf(np.sum(self.freedom * self.weights) + score * unit, self.weights, self.freedom)


class VarianceBound:
    """Cantelli's inequality, P(Z >= z) <= 1 / (1 + z**2), which holds for any score of mean 0 and variance 1."""

    def log_sf(self, score: float) -> float:
        return -math.log1p(max(score, 0) ** 2)


@dataclass(frozen=True)
class Law:
    """The `tails` of the candidates that can vary, with the `correlations` between their scores if those are known."""

    tails: Sequence[Tail]
    correlations: Array | None = None
    overlaps: Array | None = None
    """For each, how many rows are expected to carry weight in all variables. With few, the null is lumpy."""
    affordable: int = 0
    """How many shuffles may be spent on checking a lumpy null."""
    method: str = "spectral"
    notes: tuple[str, ...] = ()

    def log_tails(self, thresholds: Array) -> Array:
        return np.array([tail.log_sf(each) for tail, each in zip(self.tails, thresholds.tolist(), strict=True)])

    def log_union(self, log_tails: Array) -> float:
        """The log chance that any score reaches its threshold."""
        if len(log_tails) == 1 or self.correlations is None:
            return min(float(np.logaddexp.reduce(log_tails)), 0.0)
        return _hunter(log_tails, self.correlations)


def side_by_side(correlations: Sequence[Array]) -> Array:
    """The correlations of several groups of scores, taking the groups to be unrelated, which errs on the safe side."""
    # SciPy's block_diag would cost a command half a second to import.
    sizes = [len(each) for each in correlations]
    return np.block(
        [
            [own if i == j else np.zeros((len(own), size)) for j, size in enumerate(sizes)]
            for i, own in enumerate(correlations)
        ]
    )


def gamma_logsf(value: float, mean: float, variance: float) -> float:
    """The log upper tail at `value` of the gamma distribution with these moments."""
    return weighted_chi2_logsf(value, [variance / (2 * mean)], 2 * mean * mean / variance)


def permutation_tail(skewness: float, x_spectrum: Array, y_spectrum: Array, total: float) -> Tail:
    """The limit law of HSIC (Gretton et al. 2008), with its degrees of freedom scaled to give the exact `skewness`.

    Its weights are the products of the two spectra. `total` sums all their squares, the unlisted ones included.
    """
    products = np.outer(x_spectrum[:_TERMS], y_spectrum[:_TERMS]).ravel()
    weights = products[(-np.abs(products)).argsort()[:_TERMS]]
    freedom = np.ones(len(weights))
    rest = max(total, float(np.sum(x_spectrum**2) * np.sum(y_spectrum**2))) - weights @ weights
    if rest > 1e-6 * (weights @ weights):
        cubes = np.sum(x_spectrum**3) * np.sum(y_spectrum**3) - np.sum(weights**3)
        smallest = abs(weights[-1])
        weight = min(max(cubes / rest, smallest / 20), smallest)
        weights, freedom = np.append(weights, weight), np.append(freedom, rest / weight**2)
    weights = weights / np.abs(weights).max()
    limit_skewness = 8 * (freedom @ weights**3) / (2 * freedom @ weights**2) ** 1.5
    freedom = np.minimum(freedom * (max(limit_skewness, 1e-3) / max(skewness, 0.02)) ** 2, 1e9)
    # So skewed a null is one rare event, for which the bound is nearly the truth.
    return VarianceBound() if freedom.sum() < 0.02 else ChiSquareSum(weights, freedom)


def _hunter(log_tails: Array, correlations: Array) -> float:
    """Hunter's (1976) bound on a union, under a normal copula.

    Taking the likeliest first, each adds the part of its tail that the closest earlier one does not already cover.
    """
    from scipy.special import logsumexp, ndtr, ndtri_exp

    order = (-log_tails).argsort()
    log_tails = np.clip(log_tails[order], -1e300, -1e-12)
    r = np.clip(correlations[np.ix_(order, order)], 0, 1 - 1e-9) ** _COPULA_POWER
    thresholds = -ndtri_exp(log_tails)
    reached = -ndtri_exp(log_tails + np.log([[0.1], [0.3], [0.5], [0.7], [0.9]]))
    covered = np.tril(ndtr((r * reached[:, :, None] - thresholds) / np.sqrt(1 - r * r)), -1).max(axis=2).mean(axis=0)
    first, others = log_tails[0], logsumexp(log_tails[1:] + np.log1p(-covered[1:] * (1 - 1e-12)))
    if first < -30:
        return float(np.logaddexp(first, others))
    return math.log(math.exp(first) + math.expm1(first) * math.expm1(-math.exp(others)))
