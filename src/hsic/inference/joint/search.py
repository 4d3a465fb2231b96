"""The default joint test: every pair of variables at every scale, and all the variables together at three."""

from itertools import combinations

import numpy as np

from hsic.grams.approximations import Approximation
from hsic.grams.axes import Axes, axes_of, factor_of
from hsic.grams.factor_pair import FactorPair
from hsic.grams.gram import Estimator
from hsic.inference.joint.fixed import Outcome
from hsic.inference.joint.shuffles import Shuffles
from hsic.inference.joint.tensor import Tensor, margins_of
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.nulls.base import from_resamples
from hsic.runtime.arrays import Array

_POWERS = (2.0, 1.0, 0.4)
"""Raising a kernel's eigenvalues to these powers gives a wider one, itself and a narrower one."""
_AXES = 12


def search_test(
    variables: list[Variable],
    kernels: list[Kernel],
    approximations: list[Approximation],
    estimator: Estimator,
    shuffles: Shuffles,
    rngs: list[np.random.Generator],
) -> Outcome:
    """The largest of all those scores, calibrated by the same shuffles."""
    sides = [axes_of(factor_of(*each, 24)) for each in zip(variables, kernels, approximations, rngs, strict=True)]
    factors, d = [side.factor() for side in sides], len(sides)
    scores, effects = _together(sides, shuffles, estimator)
    scores = _comparable(scores, shuffles)
    largest, best = scores.max(axis=1), int(scores[0].argmax())
    effect, among = effects[best % len(_POWERS)], tuple(range(d))
    chosen = [side.bank.kernels[min(best % len(_POWERS), len(side.bank.kernels) - 1)] for side in sides]
    for j, k in combinations(range(d), 2):
        pair = FactorPair(factors[j], factors[k], estimator, truncate=False)
        table = pair.crossed(shuffles.orders[j], shuffles.orders[k])[shuffles.picks(j), shuffles.picks(k)]
        scores = _comparable(table.reshape(len(table), -1), shuffles) * pair.priors.ravel()
        if scores[0].max() > largest[0]:
            a, b = np.unravel_index(scores[0].argmax(), pair.priors.shape)
            effect, among = float(pair.cka()[a, b]), (j, k)
            chosen[j], chosen[k] = pair.x.kernels[a], pair.y.kernels[b]
        np.maximum(largest, scores.max(axis=1), out=largest)
    calibration = from_resamples(shuffles.method, largest[:1, None], largest, 2e-4 * (1 + abs(largest[0])))
    return Outcome(calibration, effect, tuple(chosen), tuple(side.representation for side in sides), among)


def _comparable(scores: Array, shuffles: Shuffles) -> Array:
    """Scores are standardised for free shuffling. Under any other null they are standardised afresh, all alike."""
    if shuffles.method == "permutation":
        return scores
    deviation = scores.std(axis=0, dtype=float)
    varying = deviation > 1e-4 * (1 + np.abs(scores).max(axis=0))
    return (scores - scores.mean(axis=0, dtype=float)) / np.where(varying, deviation, np.inf)


def _together(sides: list[Axes], shuffles: Shuffles, estimator: Estimator) -> tuple[Array, list[float]]:
    """Scores of d-variable HSIC at each scale, then of its part that no pair explains; and each scale's effect size."""
    features, shares = (list(each) for each in zip(*map(_orthonormal, sides), strict=True))
    n, d = len(features[0]), len(features)
    # The constant feature weighs as much as the others together, so that no order of interaction is favoured.
    ladders = [[np.append(1, s**power / (np.sum(s**power) or 1)) for s in shares] for power in _POWERS]
    tensor = Tensor.of([each.astype(np.float32) for each in features], ladders[1], 48 if d < 6 else 96)
    order = np.add.outer(*(np.count_nonzero(half.choices, axis=0) for half in (tensor.left, tensor.right)))
    weights = np.array([tensor.outer(ladder) * (order >= least) for least in (2, 3) for ladder in ladders])
    sums = tensor.sums(shuffles, weights)
    # Each gap has variance 1 / (n - 1), nearly, and no correlation with any other.
    means, deviations = weights.sum(axis=(1, 2)), np.sqrt(2 * np.square(weights).sum(axis=(1, 2)))
    effects = [
        margins_of([each * np.sqrt(w) for each, w in zip(features, ladder, strict=True)]).effect(value)
        for ladder, value in zip(ladders, sums[0] - means / (n - 1) * (estimator == "unbiased"), strict=False)
    ]
    return (sums * (n - 1) - means) / np.where(deviations > 0, deviations, np.inf), effects


def _orthonormal(x: Axes) -> tuple[Array, Array]:
    """A constant and the leading axes of a blend of the variable's wider kernels, and those axes' eigenvalues."""
    n, weights = len(x.values), x.weights[:3]
    traces = weights @ np.square(x.values).mean(axis=0)
    blend = x.values * np.sqrt((weights / np.maximum(traces, 1e-300)[:, None]).mean(axis=0))
    values, vectors = np.linalg.eigh(blend.T @ blend / n)
    top = np.flatnonzero(values > 2e-3 * values[-1])[::-1][:_AXES]
    return np.column_stack([np.ones(n), blend @ (vectors[:, top] / np.sqrt(values[top]))]), values[top]
