"""Each input's normalised HSIC with the output, under any weights on the rows, and its interval."""

from collections.abc import Sequence

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Estimator
from hsic.grams.approximations import Exact
from hsic.grams.choose import factor_of
from hsic.grams.factor import Factor, product
from hsic.grams.moments import CrossMoments
from hsic.grams.weighted import centred
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import Scale
from hsic.kernels.base import Kernel
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.similarity.grid import cka_matrix

_COLUMN, _COLUMNS = Scale("values", 1 / 8, 0.0), Scale("joint", 1 / 2, 0.0)
"""A search picks another scale for each input, and indices must share one. An eighth of the range follows a response
that turns four or five times, as the second input of Ishigami's function does."""
_RANK = 100


def index_factor(x: Variable, kernel: Kernel) -> Factor:
    """A fixed kernel that the user names is taken exactly, wherever dense matrices could have been."""
    if not kernel.searches:
        return factor_of(x, kernel, Exact() if x.n <= planner.DENSE_SEARCH_ROWS else None, 0, _RANK)
    varying = [block for block in x.blocks if not Variable((block,)).constant]
    if len(varying) < 2 and all(block.categorical for block in varying):
        return factor_of(x, kernel.for_labels(), None, 0, _RANK)
    return factor_of(x, _COLUMN if len(varying) == 1 else _COLUMNS, None, 0, _RANK)


def features_of(factor: Factor) -> Array:
    """Rows by features, without the factor's `scale` and the cosines of next to no weight."""
    used = factor.weights[0] > 1e-5
    return factor.rows(factor.basis[:, used] * np.sqrt(factor.weights[0, used]))


def indices_of(
    inputs: Sequence[Factor], output: Factor, weights: Array | None, estimator: Estimator
) -> tuple[Array, Array, Array]:
    """The indices, their intervals, and HSIC."""
    features = [features_of(factor) for factor in (*inputs, output)]
    scaled = features
    if weights is not None:
        roots = np.sqrt(weights / weights.mean())[:, None]
        features = [centred(each, weights) * roots for each in features]
        # The plain products of these are the weighted ones. A random sign for each row keeps the products, and takes
        # away the mean that a plain estimator would subtract.
        signs = np.random.default_rng(0).choice([-1, 1], roots.shape)
        scaled = [each * signs for each in features]
    grid = cka_matrix(scaled[:-1], scaled[-1:], confidence_level=0.95, null=Permutation())
    if estimator == "unbiased":
        indices = grid.values[:, 0]
        norms = np.sqrt([max(CrossMoments.of(each, each).inner().hsic(estimator).item(), 0) for each in scaled])
        raw = indices * norms[:-1] * norms[-1]
    else:
        norms = np.array([np.linalg.norm(product(each, each)) for each in features]) / output.n
        raw = np.array([np.sum(product(each, features[-1]) ** 2) for each in features[:-1]]) / output.n**2
        indices = np.divide(raw, norms[:-1] * norms[-1], out=np.zeros(len(raw)), where=norms[:-1] * norms[-1] > 0)
    scales = np.array([factor.scale for factor in inputs]) * output.scale
    return indices, np.hstack([np.asarray(grid.low), np.asarray(grid.high)]), raw * scales
