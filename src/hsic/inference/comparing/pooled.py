"""The rows of all samples end to end, with the screen's levels for each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hsic.inference.comparing.views import Layout, Rows
from hsic.inference.screening.columns import MISSING, BinnedColumn, encode
from hsic.inputs.columns import Block, present
from hsic.inputs.levels import Levels
from hsic.inputs.variables import Sample
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel


@dataclass(frozen=True, eq=False)
class Pooled:
    """Each column's values and levels, and each row's sample. Of files in parts it holds only some rows."""

    layout: Layout
    blocks: Sequence[Block]
    codes: Array
    labels: Array
    level_names: Mapping[int, tuple[str, ...]]
    """For each categorical column."""

    @classmethod
    def of(cls, sample: Sample) -> "Pooled":
        blocks = sample["x"].blocks
        seconds = len(blocks) * sample.n * 5e-8 * (sample.n > 5000)
        columns, codes = zip(*parallel(_encoded, blocks, seconds=seconds, step="Binning"), strict=True)
        names = {j: _names_in_use(block, codes[j]) for j, block in enumerate(blocks) if block.categorical}
        return cls(Layout(columns, sample.n), blocks, np.array(codes), sample["y"].categories[0], names)

    @property
    def rows(self) -> list[slice]:
        """Those of each sample."""
        return [slice(*ends) for ends in pairwise([0, *np.bincount(self.labels).cumsum().tolist()])]

    def tables(self) -> list[Array]:
        """For each column, samples by levels."""
        samples = [Rows(self.layout, self.codes[:, own], own.stop - own.start) for own in self.rows]
        return [np.vstack([rows.table(j) for rows in samples]) for j in range(len(self.blocks))]


def _encoded(block: Block) -> tuple[BinnedColumn, Array]:
    """A column that a screen would set aside, as constant or nearly empty, may still differ in where it has values."""
    name = str(block.name)
    if not isinstance(found := encode(name, block, [name]), str):
        return found
    known = present(block)
    codes = np.full(len(known), MISSING, np.uint8)
    values, codes[known], counts = np.unique(block.values[known, 0], return_inverse=True, return_counts=True)
    levels = Levels(values, counts) if len(values) else Levels(np.zeros(1), np.zeros(1, int))
    return BinnedColumn(name, levels, block.categorical), codes


def _names_in_use(block: Block, codes: Array) -> tuple[str, ...]:
    labels, codes = block.values[present(block), 0], codes[present(block)]
    counts = np.bincount(labels, minlength=1)
    levels = np.zeros(len(counts), int)
    levels[labels] = codes
    return level_names(block.labels or list(map(str, range(len(counts)))), counts, levels)


def level_names(labels: Sequence[str], counts: Array, levels: Array) -> tuple[str, ...]:
    """From each label's count and level. Where rare labels share a level, it is called after the most common."""
    names = []
    for level in range(levels.max() + 1):
        own = np.flatnonzero((levels == level) & (counts > 0))
        names.append(labels[own[counts[own].argmax()]] + " and others" * (len(own) > 1) if len(own) else "")
    return tuple(names)
