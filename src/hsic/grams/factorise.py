"""From a kernel set of kernels to one factor, exactly or by a given approximation."""

from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Representation
from hsic.grams.approximations import Binned, Nystrom, RandomFeatures
from hsic.grams.dense import dot, pairwise
from hsic.grams.factor import Factor
from hsic.grams.low_rank import PointMap, fill, fourier_map, nystrom, pivoted_cholesky
from hsic.grams.summaries.histograms import Grid
from hsic.inputs.levels import Bins, Levels, fold_labels, projection, row_codes
from hsic.inputs.variables import Variable
from hsic.kernels.base import Features, Kernel, KernelSet, Pairwise
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.remedies import BINNED, NYSTROM, RANDOM_FEATURES, Message


def exact_factor(kernel_set: KernelSet, max_rank: int, *, insist: bool = False) -> Factor | None:
    """The kernel set's own features or a Cholesky factor, if that has at most `max_rank` columns.

    Unless told to `insist`, it does not try where the rank is bound to be large.
    """
    form = kernel_set.forms[0]
    if len(kernel_set.forms) > 1:
        return None
    if isinstance(form, Features):
        rank = form.values.shape[1]
        if rank > max_rank:
            return None
        return Factor(kernel_set, form.values.copy(order="K"), form.weights, Representation("features", rank))
    if not (form.definite or insist):
        return None
    # Counting the distinct values of one mixture of the columns is far cheaper than comparing rows.
    mixture = np.sort(projection(form.points))
    distinct = 1 + np.count_nonzero(mixture[1:] != mixture[:-1])
    if distinct <= min(planner.FEW_VALUES, kernel_set.n // 8):
        max_rank = max(max_rank, planner.FEW_VALUES)
    if not (insist or distinct <= max_rank or (form.smooth and form.points.shape[1] <= 3)):
        return None
    if distinct <= kernel_set.n // 2:
        codes = row_codes(form.points)
        counts = np.bincount(codes)
        examples = np.empty(len(counts), np.intp)
        examples[codes] = np.arange(len(codes))
        form, kernel_set = replace(form, points=form.points[examples]), replace(kernel_set, counts=counts, codes=codes)
    if (found := pivoted_cholesky(form, min(max_rank, len(form.points)))) is None:
        return None
    basis, error = found
    return Factor(kernel_set, basis, np.ones((1, basis.shape[1])), Representation("cholesky", basis.shape[1], error))


def folded_factor(kernel_set: KernelSet, codes: Array, count: int) -> Factor:
    """Indicators of `count` groups of labels. Unlike landmarks, they leave no label unseen."""
    groups = fold_labels(np.bincount(codes), count)[codes]
    folded = replace(kernel_set, counts=np.bincount(groups), codes=groups)
    return Factor(folded, np.eye(count), np.ones((1, count)), Representation("folded labels", count, None, exact=False))


def not_one_column(role: str) -> ValueError:
    return ValueError(Message(BINNED, f" needs one numeric column, which {role} is not. Use ", NYSTROM, " for it."))


def no_random_features(kernel: Kernel) -> ValueError:
    problem = Message(RANDOM_FEATURES, f" needs a Gaussian, Laplace, Matern or Linear kernel, not {kernel}. ")
    return ValueError(Message(problem, "Use ", NYSTROM, " for it, or leave the approximation of this variable out."))


def binned_factor(kernel: Kernel, x: Variable, approximation: Binned) -> Factor:
    if x.width > 1 or x.categories:
        raise not_one_column(x.role)
    column = np.ascontiguousarray(next(x.numeric_columns()), dtype=float)
    bins = Bins.of(column, approximation.bins)
    codes = Grid.around(column).codes(column, bins).astype(np.intp)
    return levels_factor(kernel.fitted(x), bins.levels(np.bincount(codes, minlength=len(bins)), codes))


def levels_factor(kernel: Kernel, levels: Levels) -> Factor:
    """The factor of a fitted kernel on bins."""
    kernel_set = kernel.on_levels(levels)
    form = kernel_set.forms[0]
    if isinstance(form, Pairwise):
        found = pivoted_cholesky(form, len(levels.values))
        assert found is not None
        form = Features(found[0], np.ones((1, found[0].shape[1])))
    representation = Representation("binned", int(np.count_nonzero(levels.counts)), None, exact=False)
    factor = Factor(kernel_set, form.values, form.weights, representation)
    factor.levels = levels
    return factor


def approximate_factor(
    kernel_set: KernelSet,
    approximation: Nystrom | RandomFeatures,
    rng: np.random.Generator,
    *,
    keep_features: bool = False,
) -> Factor:
    """A block of features for each kernel. With `keep_features`, kernels that have their own keep them."""
    forms = [
        each
        for form in kernel_set.forms
        for each in ([form] if keep_features and isinstance(form, Features) else pairwise(form))
    ]
    formulas = [form for form in forms if isinstance(form, Pairwise)]
    rows = len(formulas[0].points) if formulas else kernel_set.n
    rank, landmarks = approximation.rank, np.empty(0, np.intp)
    if isinstance(approximation, Nystrom) and formulas:
        # Positions among the sorted distinct rows, so that the choice has nothing to do with the order of the rows.
        _, distinct, counts = np.unique(projection(formulas[0].points), return_index=True, return_counts=True)
        rank = max(min(rank, len(distinct) - 1), 1)
        landmarks = rng.choice(distinct, rank + 1, replace=len(distinct) == 1, p=counts / rows)
    edges = np.cumsum([0] + [rank if isinstance(form, Pairwise) else form.values.shape[1] for form in forms])
    dtype = np.float32 if keep_features and len(kernel_set.kernels) > 1 else np.float64
    need = np.dtype(dtype).itemsize * 1.5 * rows * int(edges[-1]) + 32.0 * int(edges[-1]) ** 2
    require_memory(need, f"{edges[-1]:,} features of {rows:,} rows", "Choose a smaller rank.")
    basis, weights = np.empty((rows, edges[-1]), dtype), np.zeros((len(kernel_set.kernels), edges[-1]))
    errors, first = [], 0
    for form, start, stop in zip(forms, edges, edges[1:], strict=False):
        block = basis[:, start:stop]
        weights[first : first + len(form), start:stop] = 1 if isinstance(form, Pairwise) else form.weights
        first += len(form)
        if isinstance(form, Features):
            block[:] = form.values
        elif isinstance(approximation, Nystrom):
            errors.append(nystrom(form, landmarks, approximation.ridge, block))
        else:
            fill(block, random_map(form, rank, rng, kernel_set.kernels[first - 1]), form.points)
    name = "nystrom" if isinstance(approximation, Nystrom) else "random features"
    return Factor(kernel_set, basis, weights, Representation(name, rank, max(errors, default=None), exact=False))


def random_map(form: Pairwise, rank: int, rng: np.random.Generator, kernel: Kernel) -> PointMap:
    if form.frequencies is not None:
        return fourier_map(form, rank, rng)
    if form.similarity is dot:
        mixtures = rng.standard_normal((form.points.shape[1], rank)) / np.sqrt(rank)
        return lambda points: points @ mixtures
    raise no_random_features(kernel)
