"""What a null is, what it returns, and the one place where resamples become a p-value."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hsic.grams.choose import Job
from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample
from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class Calibration:
    """The evidence against independence.

    `evidence` has a value for each pair of kernels, and the largest is what is tested. With one pair it is the score.
    """

    method: str
    log_pvalue: float
    pvalue: float
    evidence: Array
    resampled: Array | None = None
    """The largest evidence of each resample."""
    mc_error: float | None = None
    at_floor: bool = False
    weights: Array | None = None
    tail_log_pvalue: float | None = None
    notes: tuple[str, ...] = field(default=())

    @classmethod
    def analytic(cls, method: str, log_pvalue: float, evidence: Array, **more: Any) -> "Calibration":
        # A p-value is never 0, and the logarithm keeps what the float cannot.
        return cls(method, log_pvalue, max(math.exp(log_pvalue), math.ulp(0.0)), evidence, **more)

    @property
    def best(self) -> tuple[int, int]:
        i, j = divmod(int(self.evidence.argmax()), self.evidence.shape[1])
        return i, j


class Null(ABC):
    """A way to calibrate a test. Nulls are frozen values."""

    def design(self) -> dict[str, Any]:
        """Per-row labels that must be checked, and have rows dropped, together with the variables."""
        return {}

    def usable(self, sample: Sample) -> Sample:
        """The rows that this null can use."""
        return sample

    def job(self, n: int) -> Job:
        return Job(n, test=True)

    @abstractmethod
    def calibrate(self, pair: Pair, sample: Sample, rng: np.random.Generator) -> Calibration: ...


def as_null(null: object) -> Null:
    if not isinstance(null, Null):
        raise TypeError(f"null must be Permutation(), Shift(), Spectral() or Gamma(), not {null!r}.")
    return null


def resampling_pvalue(observed: Any, resampled: Array, tolerance: float = 0.0) -> Any:
    """The share of values, the observed one among them, that reach `observed` (a number or an array of them)."""
    # A tie that rounding has split is still a tie.
    below = np.sort(resampled).searchsorted(observed - tolerance)
    return (1 + len(resampled) - below) / (1 + len(resampled))


def from_resamples(
    method: str, evidence: Array, values: Array, tolerance: float, *, complete: bool = False, **more: Any
) -> Calibration:
    """`values` holds the tested value of the data and then of each resample, all computed in the same way.

    `complete` says that these are all the resamples there are.
    """
    values = values.astype(float)
    pvalue = float(resampling_pvalue(values[0], values[1:], tolerance))
    # Moved by the rounding error of the first, so that they compare with the exact `evidence` as they did with it.
    gaps = values[1:] - values[0]
    resampled = evidence.max() + np.where(np.abs(gaps) <= tolerance, 0, gaps)
    mc_error = 0.0 if complete else math.sqrt(pvalue * (1 - pvalue) / len(values))
    at_floor = not complete and pvalue <= 1 / len(values)
    return Calibration(method, math.log(pvalue), pvalue, evidence, resampled, mc_error, at_floor, **more)


def from_scores(
    method: str, pair: Pair, scores: Array, *, uniform: bool, tolerance: Array | None = None, **more: Any
) -> Calibration:
    """Calibrate the largest score, given the scores of the data and then of each resample.

    Scores are standardised for `uniform` pairing. Under any other null, a search standardises each pairing afresh by
    all the others, the data included, which treats them all alike and so keeps the test exact.
    """
    tolerance = pair.tolerance() if tolerance is None else tolerance
    observed, weights = pair.scores, pair.priors
    if pair.searching and not uniform:
        mean, deviation = scores.mean(axis=0, dtype=float), scores.std(axis=0, dtype=float)
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 4 * tolerance)
        scores = (scores - mean) * scale
        # A score that counted in its own deviation could not pass the root of their number, however strong it was.
        scores /= np.sqrt(np.maximum(1 - scores**2 / max(len(scores) - 1, 1), 1e-12))
        # Between two pairings that tie, that step stretches a gap at most three times.
        observed, weights, tolerance = scores[0], weights * (scale > 0), 3 * tolerance * scale
    # A pair of kernels that cannot tell pairings apart takes no part in the search.
    live = (pair.deviation > 0) & (weights > 0)
    if not live.any():
        return from_resamples(method, np.zeros(live.shape), np.zeros(len(scores)), 0.0, **more)
    evidence = np.where(live, observed * weights, -np.inf)
    flat = np.flatnonzero(live)
    values = (scores.reshape(len(scores), -1).T[flat] * weights.ravel()[flat, None].astype(scores.dtype)).max(axis=0)
    return from_resamples(method, evidence, values, float((tolerance * weights).ravel()[evidence.argmax()]), **more)
