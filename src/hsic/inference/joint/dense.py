"""d-variable HSIC from whole Gram matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np

from hsic.grams.dense import pairwise
from hsic.inference.joint.moments import GramMeans, own_statistic
from hsic.inference.joint.shuffles import OrthogonalArray
from hsic.inputs.variables import Variable
from hsic.kernels.base import Features, Kernel, Pairwise
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel, stream


@dataclass(frozen=True)
class Uncentred:
    """A fitted kernel on one variable. Past two variables, the statistic depends on what centring would remove."""

    kernel: Kernel
    points: Array
    similarity: Callable[[Array, Array], Array]
    scale: float = 1.0
    """What the similarities must be multiplied by."""

    @classmethod
    def of(cls, kernel: Kernel, x: Variable) -> "Uncentred":
        kernel = kernel.fitted(x)
        form, scale = kernel.form(x)
        constant = kernel.omitted_constant(scale)
        if kernel.homogeneous:
            # These measure from an origin, which is put at the mean so that offsets do not matter.
            points = form.points if isinstance(form, Pairwise) else form.values
            return cls(kernel, points - points.mean(axis=0), kernel.formula, scale)
        if isinstance(form, Features):
            # Features have no unit of their own, so the constant weighs as much as they do together.
            form = Features(form.values - form.values.mean(axis=0), form.weights)
            constant *= float(form.weights[0] @ form.values.var(axis=0))
        formula = next(pairwise(form))
        return cls(kernel, formula.points, lambda a, b: formula.similarity(a, b) + constant, scale)

    def rows(self, rows: Array | slice) -> Array:
        return self.similarity(self.points[rows], self.points)


def observed(grams: list[Uncentred]) -> tuple[float, GramMeans]:
    """The biased statistic and the margins, in one pass that stores no matrix."""
    n, d = len(grams[0].points), len(grams)

    def panel(rows: slice) -> tuple[float, Array, Array]:
        blocks = [gram.rows(rows) for gram in grams]
        sums = [
            (
                block.diagonal(rows.start).sum(),
                np.vdot(block, block),
                np.vdot(reduce(np.multiply, [block] * (d - 1)), block),
            )
            for block in blocks
        ]
        joint = np.vdot(reduce(np.multiply, blocks[1:]), blocks[0])
        return float(joint), np.array(sums), np.array([block.mean(axis=1) for block in blocks])

    joint, sums, means = zip(
        *parallel(panel, spans(n, 2**15 // n), seconds=n * n * d * 8e-9, step="Kernels"), strict=True
    )
    (diagonal, squares, powers), rows = np.sum(sums, axis=0).T, np.hstack(means)
    entries = rows.mean(axis=1)
    own = np.array([own_statistic(row, d, power / n**2) for row, power in zip(rows, powers, strict=True)])
    margins = GramMeans(n, diagonal / n, entries, squares / n**2, np.square(rows).mean(axis=1), own)
    return float(np.sum(joint) / n**2 + entries.prod() - 2 * rows.prod(axis=0).mean()), margins


def shuffled(grams: list[Uncentred], shuffles: OrthogonalArray) -> Array:
    """The biased statistic of the data and then of each shuffle."""
    n = len(grams[0].points)
    matrices = [np.vstack([gram.rows(rows) for rows in spans(n, 2**16 // n)]) for gram in grams]
    sides = list(zip(matrices, shuffles.orders, strict=True))

    def tile(where: tuple[slice, slice]) -> Array:
        rows, columns = where
        stacks = [
            matrix.take(orders[:, rows, None] * np.intp(n) + orders[:, None, columns]).reshape(len(orders), -1)
            for matrix, orders in sides
        ]
        return shuffles.summed_products(stacks) * (1 if rows == columns else 2)

    tiles = list(combinations_with_replacement(spans(n, 40), 2))
    joint = sum(stream(tile, tiles, seconds=n * n * len(shuffles.cells) * len(grams) * 2e-10, step="Shuffling"))
    across = shuffles.summed_products([matrix.mean(axis=1)[orders] for matrix, orders in sides])
    return joint / n**2 + np.prod([matrix.mean() for matrix in matrices]) - 2 * across / n
