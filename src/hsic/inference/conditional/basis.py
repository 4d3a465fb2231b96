"""Functions of z to regress on: lines, curves in one column, and bumps in the directions that matter."""

import numpy as np

from hsic.grams.factor import product
from hsic.inference.conditional.columns import Covariate, coordinates, standardised
from hsic.inference.conditional.metric import WIDTH, bumps, learn_metric, refined, softened
from hsic.inference.conditional.ridge import Smoother
from hsic.inputs.levels import projection
from hsic.kernels.median import spread_rows
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_memory

MAX_COLUMNS = 500
"""The most numeric columns and labels, together, that a regression conditions on."""


def _squares(points: Array) -> list[Array]:
    """The products of pairs of coordinates, if there are few. They follow a curved trend into the sparse tails."""
    i, j = np.triu_indices(points.shape[1])
    return [points[:, i] * points[:, j]] if len(i) <= 36 else []


class Basis:
    """Blocks of centred functions of z. The regression gives each block a penalty of its own."""

    def __init__(self, z: list[Covariate]) -> None:
        self.n = n = len(z[0].block.values)
        numeric = [column for column in z if not column.block.categorical]
        labelled = [column for column in z if column.block.categorical]
        count = len(numeric) + sum(len(column.levels.values) for column in labelled)
        if count > MAX_COLUMNS:
            raise TooLargeError(
                f"z has {count:,} numeric columns and labels, and the limit is {MAX_COLUMNS} unless every column is "
                "categorical. Merge rare labels, or condition on fewer columns."
            )
        require_memory(8.0 * n * (count + 1300), f"A regression on {n:,} rows", "Test a random sample of the rows.")
        self.points = coordinates(z, 12)
        # Rows that stand for all of them whatever their order, to tune on.
        self.order = projection(self.points).argsort(kind="stable")
        self.centres = int(min(4 * n**0.5, 30 * n**0.18, 24 * len(z) ** 2))
        self.values, self.gram, self.blocks = np.empty((n, 0), np.float32), np.empty((0, 0)), np.empty(0, np.intp)
        lines = [column.tame for column in numeric]
        lines += [column.values for column in numeric if column.tame is not column.values]
        harmonics = int(np.clip(min(3 * n**0.5, 60 if n < 5000 else 120) / len(numeric), 2, 48)) if numeric else 0
        curves = [column.cosines(harmonics) for column in numeric]
        bands = [slice(0, 3), slice(3, 6), slice(6, 12), slice(12, 24), slice(24, 48)]
        self._extend(
            ([np.column_stack(lines)] if lines else [])
            + _squares(self.points)
            + [column.indicators(MAX_COLUMNS) for column in labelled]
            + [curve[:, band] for curve in curves for band in bands if band.start < curve.shape[1]]
        )

    def rows(self, count: int) -> Array:
        return self.order[:: -(-self.n // count)]

    def add_bumps(self, targets: Array, *, fine: bool) -> Array:
        """Add wide bumps in a metric that suits `targets`, and if `fine`, narrow ones too. Returns the metric."""
        rows = self.rows(max(700, min(self.n // 8, 8000)))
        metric = learn_metric(self.points[rows], targets[rows])
        shapes = [(metric, 1.0, 0.5)]
        if fine:
            shapes.append((metric, 0.25, 0.5))
        if fine and len(metric) > 1:
            shapes.append((softened(self.points[rows], metric), 0.6, 1.0))
        # Along one direction, few bumps go a long way.
        centres = self.centres * (0.5 if len(metric) > 1 and (self.points[rows] @ metric[:, -1]).var() > 0.9 else 1)
        self._add_shapes(shapes, centres)
        return metric

    def refine(self, targets: Array, metric: Array) -> None:
        """Add many more bumps, in a metric learned from more rows: for a trend that bends in several directions."""
        rows = self.rows(6000)
        self._add_shapes([(refined(self.points[rows], targets[rows], metric), 0.6, 2.0)], self.centres)

    def _add_shapes(self, shapes: list[tuple[Array, float, float]], centres: float) -> None:
        """A block for each metric, relative width and share of the centres."""
        blocks, some = [], self.points[self.rows(4000)]
        for matrix, width, share in shapes:
            anchors = spread_rows(some @ matrix, int(centres * share) + 1)
            blocks.append(bumps(self.points @ matrix, anchors, WIDTH * width))
        self._extend(blocks)

    def _extend(self, blocks: list[Array]) -> None:
        old = len(self.gram)
        self.values = np.concatenate([self.values, *blocks], axis=1, dtype=np.float32)
        new = self.values[:, old:]
        new -= new.mean(axis=0, dtype=float).astype(new.dtype)
        cross = product(self.values[:, :old], new)
        self.gram = np.block([[self.gram, cross], [cross.T, product(new, new)]])
        labels = self.blocks.max(initial=-1) + 1 + np.arange(len(blocks))
        self.blocks = np.append(self.blocks, np.repeat(labels, [block.shape[1] for block in blocks]))

    def smoother(self, targets: Array, slack: float) -> Smoother:
        return Smoother.tuned(self.values, self.gram, self.blocks, standardised(targets), self.rows(4000), slack)
