"""HSIC at many lags, as the candidates of one search."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.search import Calibration
from hsic.engine.statistic import Candidate, Groups, Representation, Statistic
from hsic.grams.pair import GramPair
from hsic.inputs.variables import Sample
from hsic.nulls.spectral import Spectral, log_tail
from hsic.runtime.arrays import Array, spans
from hsic.runtime.progress import track

_SUMS_SHARE = 0.3
_FEWEST_WINDOWS = 8
_FAR_SHIFTS = 500
_TAIL_POINTS = 6


class Lags(Statistic):
    """Each pair of kernels at each lag, and then their sums over the first few lags, as in Ljung and Box's test.

    At lag h, the row of x at step t meets the row of y at step t + h. The rows that have no such partner, at the ends
    and beside gaps, are paired at random, so that every lag has the null of a shuffle.

    Resamples shuffle x, which must be close to white noise. With `guarded`, what serial dependence is left in it is
    measured by the mean score at far shifts, and taken out of the data's scores (genomic control; Devlin and Roeder
    1999).
    """

    def __init__(self, pair: GramPair, steps: Array, lags: Array, *, sums: bool, guarded: bool) -> None:
        self.pair, self.steps, self.lags, self.guarded = pair, steps, lags, guarded
        self.n, self.estimator = pair.n, pair.estimator
        self.sums = _sums(lags) if sums else np.zeros((0, len(lags)))

    def _partners(self, lag: int) -> Array:
        """The row of y that each row of x meets."""
        rows = np.arange(self.n)
        if self.steps[-1] - self.steps[0] == self.n - 1:
            return np.roll(rows, -lag)
        partners = self.steps.searchsorted(self.steps + lag) % self.n
        alone, free = self.steps[partners] != self.steps + lag, np.ones(self.n, bool)
        free[partners[~alone]] = False
        partners[alone] = np.random.default_rng(abs(lag)).permutation(rows[free])
        return partners

    @cached_property
    def by_lag(self) -> Array:
        """Lags by pairs of kernels."""
        rows, batches = np.arange(self.n), spans(len(self.lags), max(2**21 // self.n, 1))
        orders = (np.array([self._partners(lag) for lag in self.lags[batch].tolist()]) for batch in batches)
        found = [self.pair.crossed(rows[None], each)[0] for each in track(orders, "Lags", len(batches))]
        scores = np.concatenate(found).reshape(len(self.lags), -1).astype(float)
        if not self.guarded:
            return scores
        period = self.pair.period(_FAR_SHIFTS)
        shifts = np.arange(period) * (self.n // period)
        far = np.minimum(shifts, self.n - shifts) > np.abs(self.lags).max()
        excess = np.maximum(self.pair.rotated(rows[None], rows, period)[0][far].mean(axis=0), 0).ravel()
        # A weighted sum of chi-squared terms has a mean of at least 1 / sqrt(2) deviations, which bounds its inflation.
        return np.asarray((scores - excess) / (1 + math.sqrt(2) * excess))

    def _with_sums(self, by_lag: Array) -> Array:
        return np.concatenate([by_lag, self.sums.astype(by_lag.dtype) @ by_lag], axis=-2)

    def _each(self, of_pair: Array) -> Array:
        return np.tile(of_pair.ravel(), (len(self.lags) + len(self.sums), 1))

    @cached_property
    def scores(self) -> Array:
        return self._with_sums(self.by_lag)

    @property
    def search_weights(self) -> Array:
        return self._each(self.pair.search_weights)

    @property
    def head_starts(self) -> Array:
        return self._each(self.pair.head_starts)

    @property
    def live(self) -> Array:
        return self._each(self.pair.live)

    @property
    def groups(self) -> Groups | None:
        if not len(self.sums):
            return None
        labels = np.zeros(self.scores.shape, int)
        labels[len(self.lags) :] = 1
        return Groups(labels, np.array([1 - _SUMS_SHARE, _SUMS_SHARE]))

    def tolerance(self) -> Array:
        return self._each(self.pair.tolerance())

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        """All shifts of one shuffle come at once, and each window of them is one resample."""
        stride = max(min(len(self.lags), self.n // _FEWEST_WINDOWS), 1)
        windows = (np.arange(self.n // stride)[:, None] * stride + self.lags) % self.n
        orders = scheme.orders(-(-count // len(windows)) + 1, rng)[1:]
        shifted = self.pair.rotated(orders, np.arange(self.n), self.n)
        drawn = shifted[:, windows].reshape(-1, *self.by_lag.shape)[:count]
        return scheme.resamples(np.concatenate([self.scores[None].astype(drawn.dtype), self._with_sums(drawn)]))

    def candidate(self, index: int) -> Candidate:
        return self.pair.candidate(index % self.pair.scores.size)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.pair.representations


@dataclass(frozen=True)
class SharedTail(Spectral):
    """Bonferroni's bound over the lags. They share one law, so its tail is found at a few points and interpolated."""

    def calibrate(self, statistic: Statistic, sample: Sample | None = None, rng: object = None) -> Calibration:
        assert isinstance(statistic, Lags)
        pair, evidence = statistic.pair, statistic.evidence()
        if (top := evidence.max()) <= 1:
            return Calibration.analytic(self.method, 0.0, evidence)
        law, points = pair.law(), np.geomspace(1, top, _TAIL_POINTS)
        tails = [log_tail(pair, law, point) + math.log(len(evidence)) for point in points.tolist()]
        logs = np.minimum(np.interp(evidence, points, tails, left=0), 0)
        return Calibration.analytic(f"{law.method}, Bonferroni", float(logs.min()), evidence, log_pvalues=logs)


def _sums(lags: Array) -> Array:
    """A row of weights for the lags up to 4, up to 16, and so on to all, on each side of 0 apart."""
    longest = int(np.abs(lags).max())
    ends = sorted({min(4**power, longest) for power in range(1, 9)})
    members = [(side * lags >= 0) & (side * lags <= end) for side in (1, -1) for end in ends]
    rows = [each / math.sqrt(each.sum()) for each in members if each.sum() > 1]
    return np.array(rows).reshape(-1, len(lags))
