"""From a bank of kernels to one factor, exactly or by a given approximation."""

from dataclasses import replace

import numpy as np

from hsic.grams.approximations import Binned, Nystrom, RandomFeatures
from hsic.grams.dense import dot, pairwise
from hsic.grams.factor import Factor
from hsic.grams.gram import Representation
from hsic.grams.low_rank import fourier, nystrom, pivoted_cholesky
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, binned, projection, row_codes
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import Adaptive, column_bank
from hsic.kernels.base import Bank, Features, FixedKernel, Kernel, Pairwise
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory

_FEW_VALUES = 400
"""A factor of this many distinct rows takes no memory to speak of, however often they recur."""


def exact_factor(bank: Bank, max_rank: int, *, insist: bool = False) -> Factor | None:
    """The bank's own features or a Cholesky factor, if that has at most `max_rank` columns.

    Unless told to `insist`, it does not try where the rank is bound to be large.
    """
    part = bank.parts[0]
    if len(bank.parts) > 1:
        return None
    if isinstance(part, Features):
        rank = part.values.shape[1]
        if rank > max_rank:
            return None
        return Factor(bank, part.values.copy(order="K"), part.weights, Representation("features", rank))
    if not (part.definite or insist):
        return None
    # Counting the distinct values of one mixture of the columns is far cheaper than comparing rows.
    mixture = np.sort(projection(part.points))
    distinct = 1 + np.count_nonzero(mixture[1:] != mixture[:-1])
    if distinct <= min(_FEW_VALUES, bank.n // 8):
        max_rank = max(max_rank, _FEW_VALUES)
    if not (insist or distinct <= max_rank or (part.smooth and part.points.shape[1] <= 3)):
        return None
    if distinct <= bank.n // 2:
        codes = row_codes(part.points)
        counts = np.bincount(codes)
        examples = np.empty(len(counts), np.intp)
        examples[codes] = np.arange(len(codes))
        part, bank = replace(part, points=part.points[examples]), replace(bank, counts=counts, codes=codes)
    if (found := pivoted_cholesky(part, min(max_rank, len(part.points)))) is None:
        return None
    basis, error = found
    return Factor(bank, basis, np.ones((1, basis.shape[1])), Representation("cholesky", basis.shape[1], error))


def binned_factor(kernel: Kernel, x: Variable, approximation: Binned) -> Factor:
    if x.width > 1 or x.categories:
        raise ValueError(f"Binned() needs one numeric column, which {x.role} is not. Use Nystrom() for it.")
    return levels_factor(kernel.fitted(x), binned(next(x.numeric_columns()), approximation.bins))


def levels_factor(kernel: Kernel, levels: Levels) -> Factor:
    """The factor of a fitted kernel on bins."""
    if isinstance(kernel, Adaptive):
        bank = column_bank(levels)
    elif isinstance(kernel, FixedKernel):
        bank = kernel.bank(Variable((Block(levels.values[:, None]),)))
    else:
        raise ValueError(f"Binned() does not work with {kernel!r}. Leave the approximation out.")
    part = bank.parts[0]
    if isinstance(part, Pairwise):
        found = pivoted_cholesky(part, len(levels.values))
        assert found is not None
        part = Features(found[0], np.ones((1, found[0].shape[1])))
    representation = Representation("binned", int(np.count_nonzero(levels.counts)), None, exact=False)
    return Factor(replace(bank, counts=levels.counts, codes=levels.codes), part.values, part.weights, representation)


def approximate_factor(
    bank: Bank, approximation: Nystrom | RandomFeatures, rng: np.random.Generator, *, keep_features: bool = False
) -> Factor:
    """A block of features for each kernel. With `keep_features`, kernels that have their own keep them."""
    parts = [
        each
        for part in bank.parts
        for each in ([part] if keep_features and isinstance(part, Features) else pairwise(part))
    ]
    formulas = [part for part in parts if isinstance(part, Pairwise)]
    rows = len(formulas[0].points) if formulas else bank.n
    rank, landmarks = approximation.rank, np.empty(0, np.intp)
    if isinstance(approximation, Nystrom) and formulas:
        # Positions among the sorted distinct rows, so that the choice has nothing to do with the order of the rows.
        _, distinct, counts = np.unique(projection(formulas[0].points), return_index=True, return_counts=True)
        rank = max(min(rank, len(distinct) - 1), 1)
        landmarks = rng.choice(distinct, rank + 1, replace=len(distinct) == 1, p=counts / rows)
    edges = np.cumsum([0] + [rank if isinstance(part, Pairwise) else part.values.shape[1] for part in parts])
    dtype = np.float32 if keep_features and len(bank.kernels) > 1 else np.float64
    need = np.dtype(dtype).itemsize * 1.5 * rows * int(edges[-1]) + 32.0 * int(edges[-1]) ** 2
    require_memory(need, f"{edges[-1]:,} features of {rows:,} rows", "Choose a smaller rank.")
    basis, weights = np.empty((rows, edges[-1]), dtype), np.zeros((len(bank.kernels), edges[-1]))
    errors, first = [], 0
    for part, start, stop in zip(parts, edges, edges[1:], strict=False):
        block = basis[:, start:stop]
        weights[first : first + len(part), start:stop] = 1 if isinstance(part, Pairwise) else part.weights
        first += len(part)
        if isinstance(part, Features):
            block[:] = part.values
        elif isinstance(approximation, Nystrom):
            errors.append(nystrom(part, landmarks, approximation.ridge, block))
        else:
            block[:] = _random_features(part, rank, rng, bank.kernels[first - 1])
    name = "nystrom" if isinstance(approximation, Nystrom) else "random features"
    return Factor(bank, basis, weights, Representation(name, rank, max(errors, default=None), exact=False))


def _random_features(part: Pairwise, rank: int, rng: np.random.Generator, kernel: Kernel) -> Array:
    if part.frequencies is not None:
        return fourier(part, rank, rng)
    if part.similarity is dot:
        return part.points @ rng.standard_normal((part.points.shape[1], rank)) / np.sqrt(rank)
    raise ValueError(
        f"RandomFeatures() needs a Gaussian, Laplace, Matern or Linear kernel, not {kernel}. Use Nystrom() for it, "
        "or give a pair of approximations with None for this variable."
    )
