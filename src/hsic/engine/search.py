"""The one search: from the scores of all candidates to one p-value that allows for having tried them all.

It is the max-T procedure of Westfall and Young (1993): the data's largest weighted score is compared with each
resample's largest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsic.engine.schemes import Resamples
from hsic.engine.statistic import Doubt, Groups, Statistic
from hsic.runtime.arrays import Array

_LEAST_TAIL_SCALE = 0.4
"""A normal score's tail falls by a factor e in 0.48 deviations there. Quantiles that are closer than that are ties."""


@dataclass(frozen=True)
class Calibration:
    """The evidence against independence. `evidence` has a value for each candidate, and the largest is tested."""

    method: str
    log_pvalue: float
    pvalue: float
    evidence: Array
    best: int
    """The flat index of the strongest candidate."""
    resampled: Array | None = None
    """The largest evidence of each resample."""
    tolerance: float = 0.0
    """How far below the evidence a resample may be and still tie with it."""
    mc_error: float | None = None
    at_floor: bool = False
    log_pvalues: Array | None = None
    """Under an analytic null, those of the candidates that were calibrated one by one."""
    weights: Array | None = None
    notes: tuple[str, ...] = ()
    within_groups: Array | None = None
    """Where candidates come in `Groups`, each one's p-value allowing for the search of its own group alone."""
    doubt: Doubt | None = None
    """What raised `pvalue`, if anything did."""
    undoubted: "Calibration | None" = None
    """The calibration before that."""

    def doubting(self, doubt: Doubt | None) -> "Calibration":
        """With the larger of the two p-values, which holds whether or not the doubt is justified (Berger 1982)."""
        if doubt is None or doubt.pvalue <= self.pvalue:
            return self
        raised = replace(self, pvalue=doubt.pvalue, log_pvalue=math.log(doubt.pvalue), mc_error=None, at_floor=False)
        return replace(raised, doubt=doubt, undoubted=self.plain)

    @property
    def plain(self) -> "Calibration":
        """The calibration with no doubt allowed for."""
        return self.undoubted or self

    def undecided(self, alpha: float) -> bool:
        return bool(self.plain.pvalue <= alpha < self.pvalue)

    @classmethod
    def analytic(cls, method: str, log_pvalue: float, evidence: Array, **more: Any) -> "Calibration":
        return cls(method, log_pvalue, float(from_log(log_pvalue)), evidence, int(evidence.argmax()), **more)

    @property
    def n_resamples(self) -> int:
        return 0 if self.resampled is None else len(self.resampled)

    def pvalues(self) -> Array:
        """Each candidate's p-value, allowing for the search; 1 where an analytic null gives none."""
        if self.resampled is not None:
            found = resampling_pvalue(self.evidence, self.resampled, self.tolerance)
        else:
            found = np.ones(self.evidence.shape) if self.log_pvalues is None else from_log(self.log_pvalues)
        found.flat[self.best] = self.pvalue
        return np.asarray(np.maximum(found, self.doubt.pvalue) if self.doubt else found)

    def threshold(self, alpha: float) -> float | None:
        """The evidence above which a p-value is at most `alpha`, where resamples give one."""
        if self.resampled is None:
            return None
        allowed = np.count_nonzero(np.arange(1, self.n_resamples + 1) / (self.n_resamples + 1) <= alpha)
        return float(np.sort(self.resampled)[-allowed]) + self.tolerance if allowed else None


def from_log(log_pvalue: Any) -> Any:
    """A p-value is never 0, and its logarithm keeps what the float cannot."""
    return np.maximum(np.exp(log_pvalue), math.ulp(0.0))


def resampling_pvalue(observed: Any, resampled: Array, tolerance: float = 0.0) -> Any:
    """The share of values, the observed one among them, that reach `observed` (a number or an array of them)."""
    # A tie that rounding has split is still a tie.
    below = np.sort(resampled).searchsorted(observed - tolerance)
    return (1 + len(resampled) - below) / (1 + len(resampled))


def weighted_maximum(scores: Array, statistic: Statistic, live: Array) -> Array:
    """For each entry of the leading axis, the largest evidence among the `live` scores."""
    flat = np.flatnonzero(live)
    evidence = scores.reshape(len(scores), -1).T[flat]
    evidence *= statistic.search_weights.ravel()[flat, None].astype(scores.dtype)
    evidence += statistic.head_starts.ravel()[flat, None].astype(scores.dtype)
    return evidence.max(axis=0)


def search(statistic: Statistic, resamples: Resamples) -> Calibration:
    """Calibrate the largest weighted score by that of each resample."""
    scores, observed, tolerance = resamples.scores, statistic.scores, statistic.tolerance()
    weights, live = statistic.search_weights, statistic.live
    if observed.size > 1 and not resamples.standardised:
        scores, scale = _standardised(scores, tolerance, resamples.repeats)
        # Between two resamples that tie, standardising stretches a gap at most three times.
        observed, tolerance, live = scores[0], 3 * tolerance * scale, live & (scale > 0)
    if not live.any():
        return _from_maxima(resamples, np.zeros(live.shape), np.zeros(len(scores)), 0.0)
    evidence = np.where(live, observed * weights + statistic.head_starts, -np.inf)
    if (groups := statistic.groups) is not None:
        return _by_groups(replace(resamples, scores=scores), groups, evidence, statistic, tolerance * weights)
    maxima = scores if scores.ndim == 1 else weighted_maximum(scores, statistic, live)
    return _from_maxima(resamples, evidence, maxima.astype(float), float((tolerance * weights).flat[evidence.argmax()]))


def _by_groups(
    resamples: Resamples, groups: Groups, evidence: Array, statistic: Statistic, tolerance: Array
) -> Calibration:
    """The weighted min-P rule over groups, with each group's largest score put on the scale of -log(p / share).

    Ranks would tie at their floor, so an exponential tail is fitted through two quantiles. The data are among the
    resamples, so this treats them all alike, and the test is exact however well that tail fits.
    """
    live, within = np.isfinite(evidence), np.ones(evidence.shape)
    evidence, tolerance, maxima = evidence.copy(), tolerance.copy(), np.full(len(resamples.scores), -np.inf)
    for group in np.unique(groups.labels[live]):
        own = live & (groups.labels == group)
        largest = weighted_maximum(resamples.scores, statistic, own).astype(float)
        # The data's resampled score has the same rounding as those that it is compared with.
        rounded = evidence[own] + (largest[0] - evidence[own].max())
        within[own] = resampling_pvalue(rounded, largest[1:], tolerance[own].max())
        tenth, fiftieth = np.sort(largest)[[len(largest) * 9 // 10, len(largest) * 49 // 50]]
        scale = max((fiftieth - tenth) / math.log(5), _LEAST_TAIL_SCALE)
        offset = math.log(10 * groups.shares[group]) - tenth / scale
        evidence[own], tolerance[own] = evidence[own] / scale + offset, tolerance[own] / scale
        np.maximum(maxima, largest / scale + offset, out=maxima)
    found = _from_maxima(resamples, evidence, maxima, float(tolerance.flat[evidence.argmax()]))
    return replace(found, within_groups=within)


def _standardised(scores: Array, tolerance: Array, repeats: bool) -> tuple[Array, Array]:
    """Each resample's scores in deviations of all the others', and the factor that took; 0 where nothing varies.

    The data are among the resamples, so this treats them all alike and keeps the test exact.
    """
    mean, deviation = scores.mean(axis=0, dtype=float), scores.std(axis=0, dtype=float)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 4 * tolerance)
    scores = (scores - mean) * scale
    # A score that counted in its own deviation could not pass the root of their number, however strong it was.
    left_out: Any = 1
    if repeats:
        # Nor could one whose own repeats counted.
        top = scores >= scores.max(axis=0) - tolerance * scale
        left_out = np.where(top & (top.sum(axis=0) <= len(scores) / 10), top.sum(axis=0), 1)
    scores /= np.sqrt(np.maximum(1 - left_out * scores**2 / np.maximum(len(scores) - left_out, 1), 1e-12))
    return scores, scale


def _from_maxima(resamples: Resamples, evidence: Array, maxima: Array, tolerance: float) -> Calibration:
    pvalue = float(resampling_pvalue(maxima[0], maxima[1:], tolerance))
    # Moved by the rounding error of the first, so that they compare with the exact `evidence` as they did with it.
    gaps = maxima[1:] - maxima[0]
    return Calibration(
        method=resamples.method,
        log_pvalue=math.log(pvalue),
        pvalue=pvalue,
        evidence=evidence,
        best=int(evidence.argmax()),
        resampled=evidence.max() + np.where(np.abs(gaps) <= tolerance, 0, gaps),
        tolerance=tolerance,
        mc_error=0.0 if resamples.complete else math.sqrt(pvalue * (1 - pvalue) / len(maxima)),
        at_floor=not resamples.complete and pvalue <= 1 / len(maxima),
    )


def bonferroni(statistic: Statistic, members: Sequence[tuple[Calibration, float]]) -> Calibration:
    """One analytic calibration from that of each member, given with its share of the level."""
    if len(members) == 1:
        return members[0][0]
    sizes = [found.evidence.size for found, _ in members]
    starts, live = np.cumsum([0, *sizes[:-1]]), statistic.live.ravel()
    # A member that cannot vary needs no share.
    shares = np.array([share for _, share in members])
    total = shares @ np.logical_or.reduceat(live, starts) or 1.0
    logs, within = np.zeros(sum(sizes)), np.ones(sum(sizes))
    groups = statistic.groups
    for start, (found, share) in zip(starts, members, strict=True):
        logs[start + found.best] = min(found.log_pvalue + math.log(max(total / share, 1)), 0)
        if groups is not None:
            within[start + found.best] = min(found.pvalue * groups.shares[groups.labels[start]] / share, 1)
    evidence = statistic.evidence()
    best = int(np.lexsort((-evidence.ravel(), logs))[0])
    strongest = members[int(starts.searchsorted(best, side="right")) - 1][0]
    whole = Calibration.analytic(f"{strongest.method}, Bonferroni", float(logs[best]), evidence, notes=strongest.notes)
    whole = whole if groups is None else replace(whole, within_groups=within)
    return replace(whole, best=best, log_pvalues=logs.reshape(evidence.shape), weights=strongest.weights)
