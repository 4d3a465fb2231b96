"""The joint test with one named kernel for each variable."""

from dataclasses import dataclass, replace

import numpy as np

from hsic.grams.approximations import Approximation, Exact
from hsic.grams.axes import axes_of, factor_of
from hsic.grams.gram import Estimator, Representation
from hsic.inference.joint import dense
from hsic.inference.joint.shuffles import Shuffles
from hsic.inference.joint.tensor import Tensor, margins_of, uncentred_features
from hsic.inputs.variables import Variable
from hsic.kernels.base import FixedKernel, Kernel
from hsic.nulls.base import Calibration, from_resamples
from hsic.runtime.limits import TooLargeError, require_memory

DENSE_SHUFFLED_ROWS = 1500
DENSE_ROWS = 10_000
MAX_EXACT_ROWS = 50_000


@dataclass(frozen=True)
class Outcome:
    """The calibration's evidence and resamples are in the units of the statistic."""

    calibration: Calibration
    effect: float
    kernels: tuple[Kernel, ...]
    representations: tuple[Representation, ...]
    among: tuple[int, ...] = ()
    """For a search, the variables in which the best evidence lies."""


def fixed_test(
    variables: list[Variable],
    kernels: list[FixedKernel],
    approximations: list[Approximation],
    estimator: Estimator,
    shuffles: Shuffles | None,
    rngs: list[np.random.Generator],
) -> Outcome:
    """Without `shuffles`, the null is the gamma distribution."""
    n, d = variables[0].n, len(variables)
    grams = [dense.Uncentred.of(kernel, x) for kernel, x in zip(kernels, variables, strict=True)]
    if _dense(approximations, n, shuffles is not None):
        representations = [Representation("dense")] * d
        biased, margins = dense.observed(grams)
        values = None if shuffles is None else dense.shuffled(grams, shuffles)
    else:
        sides = [
            axes_of(factor_of(x, gram.kernel, approximation, rng, 100))
            for x, gram, approximation, rng in zip(variables, grams, approximations, rngs, strict=True)
        ]
        features = [uncentred_features(axes, gram) for axes, gram in zip(sides, grams, strict=True)]
        weights = [np.square(each).mean(axis=0) for each in features]
        tensor = Tensor.of(features, weights, 96 if shuffles else 512)
        lost = max(1 - tensor.outer(weights).sum() / (np.prod([each.sum() for each in weights]) or 1), 0)
        representations = [
            replace(axes.representation, error=lost + (axes.representation.error or 0), exact=False) for axes in sides
        ]
        ones = np.ones((1, tensor.left.choices.shape[1], tensor.right.choices.shape[1]))
        values = tensor.sums(shuffles or Shuffles.none(n, d), ones)[:, 0]
        biased, margins = float(values[0]), margins_of(features)
    margins.require_contrast()
    value = biased - margins.permutation_mean() * (estimator == "unbiased")
    scale = float(np.prod([gram.scale for gram in grams], dtype=object))
    if shuffles is None or values is None:
        calibration = Calibration.analytic("gamma", margins.gamma_log_pvalue(biased), np.array([[value * scale]]))
    else:
        tolerance = 1e-14 * float(np.sqrt(margins.squares).prod()) + 1e-12 * abs(biased)
        calibration = from_resamples(shuffles.method, np.array([[value]]), values, tolerance)
        assert calibration.resampled is not None
        calibration = replace(
            calibration, evidence=np.array([[value * scale]]), resampled=calibration.resampled * scale
        )
    return Outcome(calibration, margins.effect(value), tuple(gram.kernel for gram in grams), tuple(representations))


def _dense(approximations: list[Approximation], n: int, shuffling: bool) -> bool:
    if not all(each is None or (isinstance(each, Exact) and each.method != "cholesky") for each in approximations):
        return False
    if not any(approximations):
        return n <= (DENSE_SHUFFLED_ROWS if shuffling else DENSE_ROWS)
    remedy = "Leave the approximation out."
    if n > MAX_EXACT_ROWS:
        raise TooLargeError(f"An exact joint test visits all pairs of rows; the limit is {MAX_EXACT_ROWS:,}. {remedy}")
    require_memory(8.0 * n * n * (len(approximations) + 1) * shuffling, f"The Gram matrices of {n:,} rows", remedy)
    return True
