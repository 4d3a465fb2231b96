"""An analytic null: the weighted chi-squared limit, corrected to the exact permutation moments."""

import math
from dataclasses import dataclass

import numpy as np

from hsic.grams.choose import Job
from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample
from hsic.nulls.base import Calibration, Null, resampling_pvalue
from hsic.nulls.chi2 import weighted_chi2_logsf
from hsic.nulls.moments import third_moment
from hsic.runtime.arrays import Array

_TERMS = 40
"""The largest weights are kept apart. The rest, which are close to normal in sum, become one term."""
_ENOUGH_OVERLAP = 80
"""The limit is trusted when at least this many rows are expected to carry weight in both variables."""
_ENOUGH_HITS = 15


@dataclass(frozen=True)
class Spectral(Null):
    """Approximate the permutation p-value, however small.

    In the limit, n times HSIC is the sum of w * Z**2 (biased) or w * (Z**2 - 1) (unbiased), where the weights w are
    the products of the two kernels' eigenvalues. The location, scale and common degrees of freedom of that sum are
    set to give the exact mean, variance and skewness under permutation.

    Three moments cannot describe the lumpy null of a very small or very sparse sample. There, the tail is pinned to
    shuffles from a fixed seed as far out as they reach, and follows the formula beyond.
    """

    def job(self, n: int) -> Job:
        return Job(n, 999, test=True)

    def calibrate(self, pair: Pair, sample: Sample | None = None, rng: object = None) -> Calibration:
        evidence = pair.evidence()
        if not pair.deviation.any():
            return Calibration.analytic("spectral", 0.0, evidence, weights=np.zeros(0))
        x, y = pair.x, pair.y
        i, j = np.unravel_index(evidence.argmax(), evidence.shape)
        weights = np.sort(np.outer(x.spectra[i], y.spectra[j]), axis=None)[::-1] * (x.scale * y.scale / pair.n**2)
        return Calibration.analytic("spectral", self.log_pvalue(pair, evidence.max()), evidence, weights=weights)

    def log_pvalue(self, pair: Pair, evidence: float) -> float:
        """The log chance that a random pairing has this much evidence in any pair of kernels."""
        log_pvalue, overlap = _by_formula(pair, evidence)
        affordable = int(min(4e5, 4e8 / pair.n) / pair.priors.size**0.5)
        if overlap < _ENOUGH_OVERLAP and affordable >= 1000:
            count = min(max(int(300 * math.exp(min(-log_pvalue, 20))), 2000), affordable)
            scores = pair.shuffled(count, np.random.default_rng(0))[1:]
            values = np.where(pair.deviation > 0, scores * pair.priors, -np.inf).max(axis=(1, 2))
            seen = float(resampling_pvalue(evidence, values, pair.tolerance().max()))
            if seen * count > _ENOUGH_HITS:
                return math.log(seen)
            anchor = float(np.partition(values, -_ENOUGH_HITS)[-_ENOUGH_HITS])
            log_pvalue = math.log(_ENOUGH_HITS / count) + min(log_pvalue - _by_formula(pair, anchor)[0], 0)
            if seen * count > 2:
                log_pvalue = max(log_pvalue, math.log(seen / 2))
        # No p-value can be below the chance of the one pairing that was seen.
        return max(log_pvalue, -math.lgamma(pair.n + 1))


def _by_formula(pair: Pair, evidence: float) -> tuple[float, float]:
    """The log tail, and the expected overlap of weighty rows for the pair of kernels that adds most to it."""
    x, y, live = pair.x, pair.y, pair.deviation > 0
    skewness = third_moment(x.cubes, y.cubes, pair.n, pair.estimator) * pair.per_deviation**3
    thresholds = evidence / pair.priors
    tails = np.array(
        [
            log_tail(thresholds[i, j], skewness[i, j], x.spectra[i], y.spectra[j], x.u_norm2[i] * y.u_norm2[j])
            for i, j in np.argwhere(live)
        ]
    )
    overlap = float(np.outer(x.cubes.effective_rows, y.cubes.effective_rows)[live][tails.argmax()] / pair.n)
    if len(tails) == 1:
        return float(tails[0]), overlap
    return log_union(tails, np.kron(x.alignment(), y.alignment())[np.ix_(live.ravel(), live.ravel())]), overlap


def log_tail(score: float, skewness: float, x_spectrum: Array, y_spectrum: Array, total: float) -> float:
    """The log chance of reaching `score`. `total` is the sum of all squared weights, the unlisted ones included."""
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
    if freedom.sum() < 0.02:
        # So skewed a null is one rare event, for which Cantelli's bound is nearly the truth.
        return -math.log1p(max(score, 0) ** 2)
    return weighted_chi2_logsf(freedom @ weights + score * math.sqrt(2 * freedom @ weights**2), weights, freedom)


def log_union(log_tails: Array, correlations: Array) -> float:
    """The log chance that any score reaches its threshold, by Hunter's bound under a normal copula.

    Taking the likeliest first, each adds the part of its tail that the closest earlier one does not already cover.
    """
    from scipy.special import logsumexp, ndtr, ndtri_exp

    order = (-log_tails).argsort()
    log_tails = np.clip(log_tails[order], -1e300, -1e-12)
    # The correlation of two sums of squares is about the square of that of the normal variables behind them.
    r = np.clip(correlations[np.ix_(order, order)], 0, 1 - 1e-9) ** 0.45
    thresholds = -ndtri_exp(log_tails)
    reached = -ndtri_exp(log_tails + np.log([[0.1], [0.3], [0.5], [0.7], [0.9]]))
    covered = np.tril(ndtr((r * reached[:, :, None] - thresholds) / np.sqrt(1 - r * r)), -1).max(axis=2).mean(axis=0)
    first, others = log_tails[0], logsumexp(log_tails[1:] + np.log1p(-covered[1:] * (1 - 1e-12)))
    if first < -30:
        return float(np.logaddexp(first, others))
    return math.log(math.exp(first) + math.expm1(first) * math.expm1(-math.exp(others)))
