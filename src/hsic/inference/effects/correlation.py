"""Rényi's maximal correlation of two columns, from their table of counts: the largest corr(f(x), g(y)).

With orthonormal functions of each side, it is the top singular value of their matrix of correlations. Only as many
functions are used as the data pay for, and what they gain by chance is taken off. Nothing is random, so the result
depends on the ranks alone, and not on the order of the rows or of the two columns. docs/formulas.md has the steps, and
benchmarks/strength.py checks the constants.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hsic.inference.effects.bases import Basis, normal_scores
from hsic.inference.effects.estimate import estimate, hidden, normal_score
from hsic.inference.effects.levelled import ABSENT, Crossed, Levelled
from hsic.runtime.arrays import Array, spans

_SIZES = np.array([1, 2, 4, 6, 8, 12, 16, 20, 24, 32, 44, 64, 128])
"""How many functions a side may use."""
_CURVED, _ROUGH = 2.6, 0.2
"""The normal deviate that a curved fit must reach to displace the straight one, and its rise with the logarithm of
the number of coefficients: chance takes a rough fit further from the truth."""
_LABELLED = 1.3
"""The same for the simplest fit, where labels give it several coefficients. Below, their sum of noise counts as 0."""
_MARGIN = 2.5
"""Further functions must gain so many standard deviations more than chance gives them."""
_CELLS = 2**18


def strengths(tables: Sequence[Crossed]) -> Array:
    """The strength and the ends of its interval (first axis) of each table. Tables of a kind are fitted together."""
    found = np.repeat([[0.0], [0.0], [1.0]], len(tables), axis=1)
    kinds = defaultdict(list)
    for i, table in enumerate(tables):
        if min(table.counts.shape) > 1:
            kinds[table.x.ordered, table.y.ordered, *(-(-size // 4) * 4 for size in table.counts.shape)].append(i)
    for (x_ordered, y_ordered, height, width), members in kinds.items():
        for part in spans(len(members), _CELLS // (height * width)):
            chosen = members[part]
            counts = np.zeros((len(chosen), height, width))
            x_binned, y_binned = np.zeros((len(chosen), height), bool), np.zeros((len(chosen), width), bool)
            for k, table in enumerate(tables[i] for i in chosen):
                rows, columns = table.counts.shape
                counts[k, :rows, :columns] = table.counts / table.effect
                x_binned[k, :rows], y_binned[k, :columns] = table.x.binned, table.y.binned
            found[:, chosen] = _fit(counts, (bool(x_ordered), bool(y_ordered)), (x_binned, y_binned))
    return found


def straight(x: Sequence[tuple[Levelled, Array]], y: Sequence[tuple[Levelled, Array]], i: Array, j: Array) -> Array:
    """`strengths` of the nearly unrelated pairs x[i], y[j], with one function a side; NaN where that is not the rule.

    The columns are what `Levelled.of` gives, and all pairs come from a few matrix products.
    """
    f, g = (np.array([np.append(normal_scores(column.counts), 0)[codes] for column, codes in side]) for side in (x, y))
    x_known, y_known = (np.array([codes != ABSENT for _, codes in side], float) for side in (x, y))
    products = (x_known, y_known), (f, g), (f, y_known), (x_known, g), (f * f, y_known), (x_known, g * g)
    n, *sums = ((left @ right.T)[i, j] for left, right in products)
    both, x_mean, y_mean, x_square, y_square = (each / np.maximum(n, 1) for each in sums)
    variances = (x_square - x_mean**2) * (y_square - y_mean**2)
    r = np.abs(both - x_mean * y_mean) / np.sqrt(np.maximum(variances, 1e-12))
    x_ordered, y_ordered = (np.array([column.ordered for column, _ in side]) for side in (x, y))
    return np.where(x_ordered[i] & y_ordered[j] & (variances > 1e-12), estimate(r, (1 - r**2) ** 2, n, 0, 0), np.nan)


def _fit(counts: Array, ordered: tuple[bool, bool], binned: tuple[Array, Array]) -> Array:
    margins = counts.sum(axis=2), counts.sum(axis=1)
    n = np.maximum(margins[0].sum(axis=1), 1)
    x, y = (
        Basis.of_numbers(each) if by_rank else Basis.of_labels(each)
        for each, by_rank in zip(margins, ordered, strict=True)
    )
    shares, x_shares, y_shares = counts / n[:, None, None], margins[0] / n[:, None], margins[1] / n[:, None]
    centred = shares if any(ordered) else shares - x_shares[:, :, None] * y_shares[:, None, :]
    correlations = y.products(x.products(centred).swapaxes(1, 2)).swapaxes(1, 2)
    sizes, clear, evident = _first_sizes(correlations, x, y, n)
    for _ in range(2):
        sizes[:, clear] = _better_sizes(correlations, x, y, n, sizes, np.flatnonzero(clear))
    r, u, v = _leading(correlations, sizes)
    f, g = x.values(u), y.values(v)

    moments = _powers(f) @ shares @ _powers(g).swapaxes(1, 2)
    influence = moments[:, 2, 2] * (1 + r**2 / 2) - r * (moments[:, 3, 1] + moments[:, 1, 3])
    influence += r**2 / 4 * (moments[:, 4, 0] + moments[:, 0, 4])
    x_free, y_free = _free(x, sizes[0], shares, f, g, r), _free(y, sizes[1], shares.swapaxes(1, 2), g, f, r)
    found = estimate(r, influence, n, x_free, y_free)
    found[:2] *= evident
    found[2] = np.maximum(found[2], hidden(n, x_free, y_free))
    lost = _lost_in_bins(f, x_shares, binned[0]) + _lost_in_bins(g, y_shares, binned[1])
    # The loss is known only roughly, so the interval runs from half of it to half as much again.
    found = (found * np.sqrt(1 + np.multiply.outer([1, 0.5, 1.5], lost))).clip(0, 1)
    # A sharp step leaves a few hundredths to functions that are finer than any here.
    found[2, (found[2] > 0.95) & ((sizes[0] > 0.7 * x.usable) & ordered[0] & binned[0].any(axis=1))] = 1
    found[2, (found[2] > 0.95) & ((sizes[1] > 0.7 * y.usable) & ordered[1] & binned[1].any(axis=1))] = 1
    return np.where((x.usable > 0) & (y.usable > 0), found, [[0], [0], [1]])


def _powers(values: Array) -> Array:
    squares = values * values
    return np.stack([np.ones(values.shape), values, squares, squares * values, squares * squares], axis=1)


def _choices(basis: Basis, width: int) -> tuple[Array, Array]:
    """For each table, the widths of the blocks of coefficients that a side may use, and their degrees of freedom."""
    if basis.functions is None:
        return np.full((len(basis.usable), 1), width), basis.usable[:, None]
    sizes = np.minimum(_SIZES[: _SIZES.searchsorted(width) + 1], basis.usable[:, None]).clip(1)
    return sizes, sizes


def _first_sizes(correlations: Array, x: Basis, y: Basis, n: Array) -> tuple[Array, Array, Array]:
    """The block with the most significant sum of squares, or the simplest; and which are clear, or at least evident."""
    tables = np.arange(len(n))
    (x_sizes, x_freedom), (y_sizes, y_freedom) = _choices(x, correlations.shape[1]), _choices(y, correlations.shape[2])
    x_within = (np.arange(correlations.shape[1]) < x_sizes[:, :, None]).astype(float)
    y_within = (np.arange(correlations.shape[2])[:, None] < y_sizes[:, None, :]).astype(float)
    freedom = x_freedom[:, :, None] * y_freedom[:, None, :]
    scores = normal_score((n - 1)[:, None, None] * (x_within @ correlations**2 @ y_within), freedom)
    scores -= _ROUGH * np.log(freedom.clip(1) / freedom[:, :1, :1].clip(1))
    clear = scores.max(axis=(1, 2)) > _CURVED
    i, j = np.divmod(scores.reshape(len(n), -1).argmax(axis=1) * clear, scores.shape[2])
    evident = clear | (freedom[:, 0, 0] == 1) | (scores[:, 0, 0] > _LABELLED)
    return np.array([x_sizes[tables, i], y_sizes[tables, j]]), clear, evident


def _better_sizes(correlations: Array, x: Basis, y: Basis, n: Array, sizes: Array, tables: Array) -> Array:
    """Each side's best size for predicting the function that the other side has now."""
    correlations = correlations[tables]
    r, u, v = _leading(correlations, sizes[:, tables])
    slopes = (correlations @ v[:, :, None])[:, :, 0], (u[:, None, :] @ correlations)[:, 0]
    found = []
    for basis, slope in zip((x, y), slopes, strict=True):
        choices, freedom = (each[tables] for each in _choices(basis, slope.shape[1]))
        explained = np.take_along_axis((slope**2).cumsum(axis=1), choices - 1, axis=1)
        gain = -(n[tables, None] - 1 - freedom / 2) * np.log(np.maximum(1 - explained, 1e-6))
        cost = freedom + _MARGIN * np.sqrt(2 * (freedom - 1).clip(0))
        found.append(choices[np.arange(len(r)), (gain - cost).argmax(axis=1)])
    return np.array(found)


def _leading(correlations: Array, sizes: Array) -> tuple[Array, Array, Array]:
    """The top singular value and vectors of each matrix's first sizes[0] rows and sizes[1] columns."""
    count, height, width = correlations.shape
    r, u, v = np.zeros(count), np.zeros((count, height)), np.zeros((count, width))
    keys = sizes[0] * (width + 1) + sizes[1]
    for key in np.unique(keys).tolist():
        members, (a, b) = np.flatnonzero(keys == key), divmod(key, width + 1)
        left, values, right = np.linalg.svd(correlations[members, :a, :b], full_matrices=False)
        r[members], u[members, :a], v[members, :b] = values[:, 0], left[:, :, 0], right[:, 0]
    return r, u, v


def _free(basis: Basis, sizes: Array, shares: Array, f: Array, g: Array, r: Array) -> Array:
    """One side's free coefficients. They count for more where rows of high leverage fit badly (Takeuchi's rule)."""
    freedom = basis.usable if basis.functions is None else sizes
    sums = shares @ np.stack([np.ones(g.shape), g, g**2], axis=2)
    fitted = r[:, None] * f
    errors = sums[:, :, 2] - 2 * fitted * sums[:, :, 1] + fitted**2 * sums[:, :, 0]
    weighted = (basis.leverages(sizes) * errors).sum(axis=1) / np.maximum(1 - r**2, 1e-6)
    return np.asarray((freedom - 1).clip(0) * np.maximum(weighted / freedom.clip(1), 1))


def _lost_in_bins(values: Array, shares: Array, binned: Array) -> Array:
    """The variance of a smooth function within the bins, from its steps between them (Sheppard's correction)."""
    widths = shares * binned
    return np.asarray((np.diff(values, axis=1) ** 2 * np.minimum(widths[:, 1:], widths[:, :-1])).sum(axis=1) / 12)
