"""How leaving out a row would move CKA through the median bandwidths, which are estimates too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.inputs.variables import Variable
from hsic.kernels.base import Kernel
from hsic.kernels.distances import centred, distances
from hsic.kernels.median import spread_rows
from hsic.kernels.radial import Radial
from hsic.runtime.arrays import Array, spans
from hsic.similarity.alignment import align
from hsic.similarity.moments import Cells

_STEP = 1e-3
_PARTNERS = 1000


def refitting_changes(
    value: Array, layers: Sequence[Variable], cells: Cells, given: Sequence[Kernel], fitted: Sequence[Kernel]
) -> Array | float:
    """For each row, the change in the unbiased grid `value`, to first order; 0 if no bandwidth was fitted."""
    order, split = [*cells.rows, *cells.columns], len(cells.rows)
    apart = Cells(range(split), range(split, len(order)))
    changes: Array | float = 0.0
    for side, axis in ((apart.rows, 2), (apart.columns, 1)):
        if not (isinstance(first := given[order[side.start]], Radial) and first.needs_fit):
            continue
        kernels, moves = [fitted[i] for i in order], []
        for place in side:
            kernel = kernels[place]
            assert isinstance(kernel, Radial)
            assert kernel.bandwidth is not None
            kernels[place] = replace(kernel, bandwidth=kernel.bandwidth * np.exp(_STEP))
            moves.append(_median_moves(layers[order[place]]))
        slopes = (align([layers[i] for i in order], apart, kernels, "unbiased").alignment.cka() - value) / _STEP
        changes = changes + slopes * np.expand_dims(np.transpose(moves), axis)
    return changes


def _median_moves(layer: Variable) -> Array:
    """The change in the logarithm of the median distance on leaving out each row, smoothed over its jumps."""
    points = centred(Variable(layer.blocks).values)[0]
    partners = points if layer.n <= _PARTNERS else spread_rows(points, _PARTNERS)
    among = distances(partners, partners)
    if not among.any():
        return np.zeros(layer.n)
    low, median, high = np.quantile(among[among > 0], [0.45, 0.5, 0.55])
    lean = np.empty(layer.n)
    for rows in spans(layer.n, 256):
        gaps = distances(points[rows], partners)
        lean[rows] = np.mean(np.sign(median - gaps) * (gaps > 0), axis=1)
    # Without a row that is near most others, fewer distances are below the median, and it rises.
    return (lean - lean.mean()) / (np.mean(among > 0) * (layer.n - 2)) * np.log(high / low) / 0.1
