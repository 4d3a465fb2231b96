"""Confidence intervals for CKA by leaving out one row at a time.

A bootstrap repeats rows, and a row is so like its own copy that noise looks aligned. The jackknife repeats none, and
needs no recomputation: leaving out row i takes 2 (n - 2) / (n - 3) times the sum over j of A[i, j] B[i, j] from the
inner product of U-centred matrices A and B.

The variance of a U-statistic has a part from single rows and a part from pairs of rows. The jackknife counts the
second twice, which matters for wide layers and weak dependence, so that part is estimated and taken out once.
"""

from collections.abc import Sequence

import numpy as np

from hsic.grams.dense_pair import DensePair
from hsic.grams.factor import product
from hsic.grams.gram import row_effects
from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array, as_double, spans
from hsic.runtime.limits import require_memory
from hsic.runtime.progress import track
from hsic.runtime.threads import parallel, stream
from hsic.similarity.alignment import Aligned
from hsic.similarity.frames import Frame, stored
from hsic.similarity.moments import Cells, extended_layer
from hsic.similarity.refitting import refitting_changes

MIN_ROWS = 5
_PAIR_ROWS = 1000
"""In feature space, the part of the variance that comes from pairs is estimated from this many rows."""
_NARROW = 32
"""Between layers this narrow that part is small and steady, so a fifth as many rows will do."""


def intervals(
    found: Aligned, layers: Sequence[Variable], cells: Cells, given: Sequence[Kernel], level: float
) -> tuple[Array, Array, Array]:
    """The lower ends, the upper ends and the standard errors, all from the unbiased estimator.

    `given` are the kernels before they were fitted.
    """
    from scipy.special import stdtrit

    pair, n = found.alignment, layers[0].n
    require_memory(32.0 * n * pair.centred.size, f"Intervals from {n:,} rows", "Compare fewer layers at a time.")
    shares, powers = _from_tiles(pair) if isinstance(pair, DensePair) else _from_features(layers, cells)
    totals = [share.sum(axis=0) for share in shares]
    # What is left of a norm after the one row that carried it has gone is rounding error.
    floors = [
        np.where(side.u_norm2 > 0, 1e-9 * total, np.inf)
        for side, total in zip((pair.x, pair.y), totals[1:], strict=True)
    ]

    def ratio(inner: Array, *norms: Array) -> Array:
        x, y = (np.sqrt(np.where(norm2 > floor, norm2, np.inf)) for norm2, floor in zip(norms, floors, strict=True))
        return np.clip(inner / x[..., None] / y[..., None, :], -1, 1)

    value = ratio(*totals)
    left_out = ratio(*(total - 2 * (n - 2) / (n - 3) * share for total, share in zip(totals, shares, strict=True)))
    left_out += refitting_changes(value, layers, cells, given, found.kernels)
    variance = left_out.var(axis=0) * (n - 1)
    x, y = (1 / np.where(norm2 > floor, norm2, np.inf) for norm2, floor in zip(totals[1:], floors, strict=True))
    from_pairs = 2 * _squared_influence(powers, value, x[:, None], y).clip(0)
    from_rows = (variance - 2 * from_pairs).clip(0)
    error = np.sqrt(from_rows + from_pairs)
    # Near independence CKA is a sum of w * (Z + m)**2, whose variance grows by about 4 w for each unit of its mean.
    weight_sum = np.abs(np.outer(pair.x.trace * np.sqrt(x), pair.y.trace * np.sqrt(y))) / n
    least_slope = 2 * from_pairs / np.maximum(weight_sum, np.sqrt(from_pairs / 2) + 1e-300)
    return *_ends(value, error, from_rows, least_slope, stdtrit(n - 1, (1 + level) / 2)), error


def _ends(value: Array, error: Array, from_rows: Array, least_slope: Array, quantile: float) -> tuple[Array, Array]:
    # The variance from single rows grows in step with a small CKA, as that of a squared correlation does. So each
    # end is judged by the variance that would hold there, as in Wilson's interval for a proportion.
    positive = value.clip(0)
    slope = from_rows / (positive + error + 1e-300)
    # An estimate near 0 shows no growth of its own, and yet the upper end must allow for it.
    down, up = (quantile**2 / 2 * each * (1 - positive) for each in (slope, np.maximum(slope, least_slope)))
    steps = down - np.hypot(quantile * error, down), up + np.hypot(quantile * error, up)
    # Fisher's transform keeps the ends below 1, and evens out the variance, which shrinks towards 1.
    inside = np.clip(value, -1 + 1e-12, 1 - 1e-12)
    # At 1 itself the transform would blow rounding error up to the whole range.
    room = np.maximum(1 - inside**2, error)
    low, high = (np.tanh(np.arctanh(inside) + step / room) for step in steps)
    return np.minimum(low, value), np.maximum(high, value)


def _powers(a: Array, b: Array) -> Array:
    """For tiles of the two sides, the grids of the sums of a**4, a**3 b, a**2 b**2, a b**3 and b**4."""
    a, b = a.reshape(len(a), -1), b.reshape(len(b), -1)
    aa, bb = a * a, b * b
    sums = np.vecdot(aa, aa)[:, None], (aa * a) @ b.T, aa @ bb.T, a @ (bb * b).T, np.vecdot(bb, bb)
    return np.array(np.broadcast_arrays(*sums))


def _squared_influence(powers: Array, value: Array, x: Array, y: Array) -> Array:
    """The sum over pairs of rows of (a b - value (a**2 + b**2) / 2)**2, with a**2 scaled by `x` and b**2 by `y`."""
    a4, a3b, a2b2, ab3, b4 = (each * x ** (2 - k / 2) * y ** (k / 2) for k, each in enumerate(powers))
    return a2b2 - value * (a3b + ab3) + value**2 * (a4 + 2 * a2b2 + b4) / 4


def _from_tiles(pair: DensePair) -> tuple[list[Array], Array]:
    """Each row's share of the inner products between the sides and of each side's squared norms; and `_powers`."""
    x, y, n = pair.x, pair.y, pair.n
    shapes = (len(x.kernels), len(y.kernels)), (len(x.kernels),), (len(y.kernels),)

    def panel(rows: slice) -> tuple[list[tuple[slice, tuple[Array, ...]]], Array]:
        terms: list[tuple[slice, tuple[Array, ...]]] = []
        powers = np.zeros((5, *shapes[0]))
        for columns in x.columns(rows):
            a = as_double(x.tile(rows, columns))
            b = a if y is x else as_double(y.tile(rows, columns))
            powers += _powers(a, b) * (1 if columns == rows else 2)
            for span, axes in [(rows, (1, 0, 2))] + [(columns, (2, 0, 1))] * (columns != rows):
                left, right = (np.ascontiguousarray(tile.transpose(axes)) for tile in (a, b))
                terms.append((span, (left @ right.swapaxes(1, 2), np.vecdot(left, left), np.vecdot(right, right))))
        return terms, powers

    shares, powers = [np.zeros((n, *shape)) for shape in shapes], np.zeros((5, *shapes[0]))
    for terms, more_powers in stream(panel, x.panels, seconds=x.seconds + y.seconds, step="Intervals"):
        powers += more_powers
        for span, more in terms:
            for share, term in zip(shares, more, strict=True):
                share[span] += term
    return shares, powers


def _from_features(layers: Sequence[Variable], cells: Cells) -> tuple[list[Array], Array]:
    """The same for the linear kernel, in time linear in the rows."""
    n = layers[0].n
    size = 8.0 * n * sum(layer.width + 2 for layer in layers)
    require_memory(size, f"Intervals from {n:,} rows", "Compare fewer layers at a time.")
    factors = [_u_factor(layer) for layer in layers]

    def between(i: int, j: int) -> Array:
        middle = product(factors[i], factors[j])

        def piece(rows: slice) -> Array:
            a, b = factors[i][rows], factors[j][rows]
            left, right = _partner(a), _partner(b)
            return np.vecdot(left @ middle, right) - np.vecdot(left, a) * np.vecdot(right, b)

        return np.concatenate(parallel(piece, spans(n, 4096), seconds=n * middle.size * 4e-11, step="Products"))

    pairs = cells.pairs()
    found = {pair: between(*pair) for pair in track(pairs, "Intervals", len(pairs))}
    grid = np.array([[found[min(i, j), max(i, j)] for j in cells.columns] for i in cells.rows]).transpose(2, 0, 1)
    shares = [grid, *(np.array([found[i, i] for i in side]).T for side in (cells.rows, cells.columns))]
    # Spread over the rows in order of their weight, so that the choice does not depend on how they are listed.
    weights = sum(found[i, i] / (found[i, i].sum() or 1.0) for i in range(len(layers)))
    count = min(n, _PAIR_ROWS if max(layer.width for layer in layers) > _NARROW else _PAIR_ROWS // 5)
    chosen = np.argsort(weights)[((np.arange(count) + 0.5) * n / count).astype(np.intp)]
    some, powers = [factor[chosen] for factor in factors], np.zeros((5, *grid.shape[1:]))
    for rows in spans(count, 64):
        tiles = np.array([_partner(each[rows]) @ each.T for each in some])
        tiles[:, np.arange(tiles.shape[1]), np.arange(rows.start, rows.stop)] = 0
        powers += _powers(tiles[cells.rows], tiles[cells.columns])
    return shares, powers * (n * (n - 1) / (count * (count - 1)))


def _u_factor(layer: Variable) -> Array:
    """F such that _partner(F) @ F.T is the U-centred Gram matrix, except on the diagonal."""
    factor, n = extended_layer(stored(layer), Frame.of(layer), np.float64), layer.n
    sums = factor[:, :-2] @ factor[:, :-2].sum(axis=0) - factor[:, -2]
    factor[:, -2] = row_effects(sums, sums.sum(), n)
    return factor


def _partner(factor: Array) -> Array:
    return np.concatenate([factor[:, :-2], -factor[:, :-3:-1]], axis=1)
