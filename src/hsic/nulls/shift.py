"""Calibration for time series, by circular shifts."""

from dataclasses import dataclass

import numpy as np

from hsic.grams.choose import Job
from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample
from hsic.nulls.base import Calibration, Null, from_scores
from hsic.nulls.permutation import require_resamples


@dataclass(frozen=True)
class Shift(Null):
    """Slide y along x, wrapping round, which keeps the serial dependence within each.

    The rows must be in time order, and one series at least must be stationary. All n - 1 shifts are used, except that
    a series more than twice as long as `n_resamples` gets that many or a few more, evenly spaced.
    """

    n_resamples: int = 999

    def __post_init__(self) -> None:
        require_resamples(self.n_resamples)

    def job(self, n: int) -> Job:
        return Job(n, min(n, self.n_resamples), test=True)

    def calibrate(self, pair: Pair, sample: Sample, rng: np.random.Generator) -> Calibration:
        order, period = np.arange(pair.n), pair.period(self.n_resamples + 1)
        scores = pair.rotated(order[None], order, period)[0]
        return from_scores("circular shift", pair, scores, uniform=False, complete=period == pair.n)
