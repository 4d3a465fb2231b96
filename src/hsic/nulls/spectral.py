"""An analytic null: the weighted chi-squared limit, corrected to the exact permutation moments."""

import math
from dataclasses import dataclass

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.schemes import Shuffles
from hsic.engine.search import Calibration, resampling_pvalue, weighted_maximum
from hsic.engine.statistic import Statistic
from hsic.nulls.base import Analytic
from hsic.tails.laws import Law

_ENOUGH_OVERLAP = 80
"""The limit is trusted when at least this many rows are expected to carry weight in all variables."""
_ENOUGH_HITS = 15


@dataclass(frozen=True)
class Spectral(Analytic):
    """Approximate the permutation p-value, however small.

    In the limit, n times HSIC is the sum of w * Z**2 (biased) or w * (Z**2 - 1) (unbiased), where the weights w are
    the products of the two kernels' eigenvalues. The location, scale and common degrees of freedom of that sum are
    set to give the exact mean, variance and skewness under permutation.

    Three moments cannot describe the lumpy null of a very small or very sparse sample. There, the tail is pinned to
    shuffles from a fixed seed as far out as they reach, and follows the formula beyond.
    """

    def job(self, n: int) -> Job:
        return Job(n, 999, test=True, analytic=True)

    def calibrate_member(self, statistic: Statistic) -> Calibration:
        evidence = statistic.evidence()
        if not statistic.live.any():
            return Calibration.analytic(self.method, 0.0, evidence, weights=np.zeros(0))
        law, weights = statistic.law(), statistic.limit_weights(int(evidence.argmax()))
        log_pvalue = log_tail(statistic, law, float(evidence.max()))
        return Calibration.analytic(law.method, log_pvalue, evidence, weights=weights, notes=law.notes)


def log_tail(statistic: Statistic, law: Law, evidence: float) -> float:
    """The log chance that a random pairing has this much evidence in any candidate."""
    live = statistic.live
    weights, head_starts = statistic.search_weights[live], statistic.head_starts[live]
    tails = law.log_tails((evidence - head_starts) / weights)
    log_pvalue = law.log_union(tails)
    if law.overlaps is not None and law.overlaps[tails.argmax()] < _ENOUGH_OVERLAP and law.affordable >= 1000:
        count = min(max(int(300 * math.exp(min(-log_pvalue, 20))), 2000), law.affordable)
        scores = statistic.resample(Shuffles(statistic.n), count, np.random.default_rng(0)).scores[1:]
        maxima, count = weighted_maximum(scores, statistic, live).astype(float), len(scores)
        seen = float(resampling_pvalue(evidence, maxima, statistic.tolerance().max()))
        if seen * count > _ENOUGH_HITS or count < 1000:
            return math.log(seen)
        anchor = float(np.partition(maxima, -_ENOUGH_HITS)[-_ENOUGH_HITS])
        beyond = log_pvalue - law.log_union(law.log_tails((anchor - head_starts) / weights))
        log_pvalue = math.log(_ENOUGH_HITS / count) + min(beyond, 0)
        if seen * count > 2:
            log_pvalue = max(log_pvalue, math.log(seen / 2))
    # No p-value can be below the chance of the one pairing that was seen.
    return max(log_pvalue, -math.lgamma(statistic.n + 1) * (len(statistic.representations) - 1))
