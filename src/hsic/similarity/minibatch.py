"""The minibatch estimator of Nguyen, Raghu and Kornblith (2021): unbiased HSIC, averaged over blocks of rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsic.grams.gram import Norms
from hsic.grams.pair import Alignment
from hsic.runtime.arrays import Array
from hsic.similarity.alignment import Aligned
from hsic.similarity.moments import Cells


@dataclass(frozen=True)
class Minibatches:
    """Sums over blocks of HSIC times the rows, so that a short last block counts for what it holds."""

    between: Array
    within: Array
    """Of each layer with itself."""
    units: Array

    @classmethod
    def of(cls, block: Aligned, cells: Cells) -> "Minibatches":
        pair, within = block.alignment, np.zeros(len(block.units))
        within[cells.rows], within[cells.columns] = pair.x.u_norm2, pair.y.u_norm2
        between = np.asarray(pair.centred, dtype=float)
        return cls(between / (pair.n - 3), within / (pair.n - 3), np.where(within > 0, block.units, 0.0))

    @classmethod
    def total(cls, parts: Sequence["Minibatches"], cells: Cells) -> "Minibatches":
        units = np.max([part.units for part in parts], axis=0)
        between, within = np.zeros_like(parts[0].between), np.zeros_like(units)
        for part in parts:
            scales = np.divide(part.units, units, out=np.zeros_like(units), where=units > 0) ** 2
            between += part.between * np.outer(scales[cells.rows], scales[cells.columns])
            within += part.within * scales**2
        return cls(between, within, units)

    def alignment(self, cells: Cells, n: int) -> Alignment:
        x, y = Norms(), Norms()
        for side, layers in ((x, cells.rows), (y, cells.columns)):
            side.n, side.u_norm2 = n, self.within[layers]
            side.trace = side.diagonal_norm2 = np.zeros(len(layers))
        return Alignment(x, y, "unbiased", self.between, np.zeros_like(self.between))
