"""The kernels on neighbouring ranks for many pairs at once. They see structure that is finer than a column's levels.

Their p-value is joined to that of the smooth kernels by a weighted Bonferroni correction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsic.engine import planner
from hsic.grams.neighbours import FAR_SKEWNESS, Neighbours, fine_levels, label_partners, standardised
from hsic.inputs.columns import Block, present
from hsic.kernels.adaptive import positions
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel
from hsic.tails.batched import log_gamma_tail

SHARE = 0.05
"""Of the level, about as in a single test."""
TALL_SHARE = 1e-3
"""From `BINNED_ROWS` on, where they see only that many rows. Which rows those are then seldom changes a p-value."""
_FEWEST_ROWS = 40
"""With fewer, not even an exact curve scores enough for that share."""
_CELLS = 2**17
"""Partners' values that are held at a time, to stay in cache."""


@dataclass(frozen=True)
class Partners:
    """Rows by partners, each standardised over the rows where it has a value, and 0 in the others."""

    values: Array
    known: Array | None
    """None if they have no gaps."""
    columns: Array
    """Which of the blocks each comes from."""

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Partners":
        rows = len(blocks[0].values)
        found = parallel(_partners, blocks, seconds=len(blocks) * rows * 5e-8, step="Ranking")
        values = np.column_stack([np.zeros((rows, 0), np.float32), *(each for own in found for each in own)])
        known, columns = ~np.isnan(values), np.repeat(np.arange(len(blocks)), [len(own) for own in found])
        return cls(np.nan_to_num(values, copy=False), None if known.all() else known, columns)

    def moments(self, shared: Array) -> Array:
        """For each set of `shared` rows, by partners: their mean, 1 / deviation and kurtosis there."""
        sums = np.zeros((len(shared), 5, len(self.columns)))
        for rows in spans(len(self.values), max(_CELLS // len(self.columns), 64)):
            power = np.ones_like(self.values[rows]) if self.known is None else self.known[rows].astype(np.float32)
            weights = shared[:, rows].astype(np.float32)
            for degree in range(5):
                sums[:, degree] += weights @ power
                power *= self.values[rows]
        mean, second, third, fourth = (sums[:, 1:] / np.maximum(sums[:, :1], 1)).swapaxes(0, 1)
        variance = second - mean**2
        # Single precision leaves too few digits of a far smaller variance. Such partners become 0.
        variance[variance < 1e-2 * second + 1e-6] = np.inf
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
        return np.stack([mean, variance**-0.5, np.maximum(kurtosis, 1)], axis=1)

    def log_pvalues(self, neighbours: Neighbours, shared: Array, moments: Array) -> tuple[Array, Array]:
        """For each partner, its least log p-value against the `neighbours` of the `shared` rows, and of how many.

        A gap counts as 0 in a score and as a value in the score's deviation, which errs on the safe side.
        """
        rows, inners, (mean, scale, kurtosis) = np.flatnonzero(shared)[neighbours.rows], [], moments
        gaps = self.known is not None or not shared.all()
        for part in spans(len(self.columns), max(_CELLS // len(rows), 128)):
            values = self.values[rows, part]
            if gaps:
                values -= mean[part].astype(np.float32)
                values *= scale[part].astype(np.float32)
            inners.append(neighbours.inner(values if self.known is None else values * self.known[rows, part]))
        per_deviation, skewness, _ = neighbours.null(kurtosis)
        tails = log_gamma_tail(np.maximum(np.hstack(inners) * per_deviation, 0), FAR_SKEWNESS * skewness)
        return tails.min(axis=0), np.count_nonzero(per_deviation, axis=0)


def _partners(block: Block) -> list[Array]:
    """In single precision, with NaN in the gaps."""
    known = present(block)
    values = block.values[known, 0]
    if not len(values) or (values == values[0]).all():
        return []
    if block.categorical:
        partners = label_partners(values)
    else:
        levels = fine_levels(values)
        partners = [positions(levels)[0][levels.codes]]
    found = np.full((len(partners), len(known)), np.nan, np.float32)
    for row, partner in zip(found, partners, strict=True):
        row[known] = standardised(partner)
    return list(found)


def _neighbours(values: Array, tall: bool) -> Neighbours | None:
    if len(values) < _FEWEST_ROWS or (values == values[0]).all():
        return None
    # Twice the rows make up for a tall table's smaller share.
    found = Neighbours(fine_levels(values), planner.neighbour_rows(len(values)) * (1 + tall))
    return found if found.cells else None


def _log_pvalues(owners: Sequence[Block], others: Sequence[Block], tall: bool) -> Array:
    """Of each owner's neighbours against each other column, allowing for their scales; inf where there are none."""
    logs, partners = np.full((len(owners), len(others)), np.inf, np.float32), Partners.of(others)
    if not len(partners.columns):
        return logs
    whole = partners.moments(np.ones((1, len(partners.values)), bool))

    def fill(part: list[int]) -> None:
        shared = np.array([present(owners[i]) for i in part])
        moments = whole.repeat(len(part), axis=0) if shared.all() else partners.moments(shared)
        for i, rows, own in zip(part, shared, moments, strict=True):
            if neighbours := _neighbours(owners[i].values[rows, 0], tall):
                tails, counts = partners.log_pvalues(neighbours, rows, own)
                least, counts = np.zeros(len(others)), np.bincount(partners.columns, counts, len(others))
                np.minimum.at(least, partners.columns, tails)
                logs[i, counts > 0] = least[counts > 0] + np.log(counts[counts > 0])

    numeric = [i for i, block in enumerate(owners) if not block.categorical]
    parts = [numeric[part] for part in spans(len(numeric), max(min(len(numeric) // 4, 64), 1))]
    seconds = len(numeric) * len(partners.values) * (5e-8 + 5e-10 * len(partners.columns))
    parallel(fill, parts, seconds=seconds, step="Neighbours")
    return logs


def add_fine(pairs: Array, blocks: Sequence[Block], target: int | None, n: int) -> None:
    """Let the p-values of these PAIR records, of a table of n rows, allow for fine structure in `blocks`."""
    if n < _FEWEST_ROWS or not len(pairs):
        return
    tall, x, y = n >= planner.BINNED_ROWS, pairs["x"], pairs["y"]
    blocks = [Block(block.values[: planner.BINNED_ROWS], categorical=block.categorical) for block in blocks]
    if target is None:
        logs = _log_pvalues(blocks, blocks, tall)
        fine = np.minimum(logs[x, y], logs[y, x])
    else:
        fine = _log_pvalues(blocks, [blocks[target]], tall)[y, 0]
        if not blocks[target].categorical:
            fine = np.minimum(fine, _log_pvalues([blocks[target]], blocks, tall)[0, y])
    share, live = TALL_SHARE if tall else SHARE, np.isfinite(fine) & (pairs["n"] >= _FEWEST_ROWS)
    # The smooth kernels' tail errs on the safe side by far more than a tall table's share.
    smooth = pairs["log_pvalue"][live] - (0 if tall else math.log1p(-share))
    pairs["log_pvalue"][live] = np.minimum(np.minimum(smooth, fine[live] - math.log(share / 2)), 0)
