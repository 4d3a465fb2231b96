"""Calibration of the residuals' HSIC: by random signs, by its limit law, or by shuffles within strata."""

from dataclasses import replace

import numpy as np

from hsic.grams.axes import Axes
from hsic.grams.factor_pair import FactorPair
from hsic.inference.conditional.products import LOCAL_PRIOR, Term, flipped
from hsic.nulls.base import Calibration, Null, from_resamples
from hsic.nulls.chi2 import weighted_chi2_logsf
from hsic.nulls.gamma import Gamma, gamma_logsf
from hsic.nulls.permutation import Permutation
from hsic.nulls.spectral import log_union
from hsic.runtime.arrays import Array

_GROUPS = 8


def calibrate(
    null: Null, terms: list[Term], pair: FactorPair, searching: bool, rng: np.random.Generator
) -> tuple[Calibration, int]:
    """The calibration, in the form that `pair` reports, and which of the terms holds the best evidence."""
    found = [term.evidence(term.totals) for term in terms]
    evidence = np.full(pair.deviation.shape, -np.inf)
    for term, each in zip(terms, found, strict=True):
        np.maximum.at(evidence.reshape(-1), term.pairs, each)
    best = float(evidence.max())
    method = "random signs" if isinstance(null, Permutation) else type(null).__name__.lower()
    if best == -np.inf:
        return Calibration.analytic(method, 0.0, np.zeros_like(evidence)), 0
    if isinstance(null, Permutation):
        values = np.append(best, flipped(terms, null.n_resamples, rng))
        calibration = from_resamples(method, evidence, values, 1e-5 * (1 + abs(best)))
        if null.estimate_tail and calibration.at_floor:
            calibration = replace(calibration, tail_log_pvalue=_spectral(terms, best))
    elif isinstance(null, Gamma):
        term = terms[0]
        value = float(term.weights[0] @ term.totals**2)
        calibration = Calibration.analytic(
            method, gamma_logsf(value, term.mean[0], term.limit_covariance[0, 0]), evidence
        )
    else:
        calibration = Calibration.analytic(method, _spectral(terms, best), evidence)
    if not searching:
        calibration = _in_scores(calibration, terms[0], pair)
    return calibration, int(np.argmax([each.max() for each in found]))


def _in_scores(calibration: Calibration, term: Term, pair: FactorPair) -> Calibration:
    """From this null's standard deviations to those of `pair`, which can turn them into HSIC."""
    if calibration.resampled is None:
        return calibration
    gaps = (calibration.resampled - calibration.evidence.max()) * term.deviation / term.priors
    return replace(calibration, evidence=pair.scores, resampled=pair.scores[0, 0] + gaps * pair.per_deviation[0, 0])


def _spectral(terms: list[Term], best: float) -> float:
    """The log chance that any sum reaches the evidence `best`, were the totals normal."""
    from scipy.linalg import block_diag

    tails, correlations = [], []
    for term in terms:
        live = np.flatnonzero(term.deviation > 0)
        covariance = term.limit_covariance[np.ix_(live, live)]
        deviations = np.sqrt(covariance.diagonal())
        correlations.append(covariance / deviations / deviations[:, None])
        for j, deviation in zip(live.tolist(), deviations, strict=True):
            weights = term.spectrum(j)
            tails.append(weighted_chi2_logsf(weights.sum() + best / term.priors[j] * deviation, weights))
    return tails[0] if len(tails) == 1 else log_union(np.array(tails), block_diag(*correlations))


def by_stratum(x: Axes, strata: Array) -> Axes:
    """`x` with one more kernel: its widest, between rows of one stratum only.

    That sees a dependence whose direction differs between strata. Past a few strata, several are taken together.
    """
    values, weights = x.widest(3)
    groups = (-np.bincount(strata)).argsort(kind="stable").argsort()[strata] % _GROUPS
    count = int(groups.max()) + 1
    apart = np.zeros((len(values), count, len(weights)))
    apart[np.arange(len(values)), groups] = values
    table = np.pad(x.weights, ((0, 1), (0, count * len(weights))))
    table[-1, x.weights.shape[1] :] = np.tile(weights, count)
    priors = np.append(x.bank.priors, LOCAL_PRIOR * x.bank.priors[0])
    bank = replace(x.bank, kernels=(*x.bank.kernels, x.bank.kernels[0]), priors=priors)
    return replace(x, bank=bank, values=np.hstack([x.values, apart.reshape(len(values), -1)]), weights=table)
