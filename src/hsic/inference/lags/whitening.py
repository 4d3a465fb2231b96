"""Series made ready for shuffling: their innovations, where both depend on their own past."""

import numpy as np

from hsic.inference.rows.changes import indicators
from hsic.inference.rows.filters import prewhiten, steadied
from hsic.inference.rows.order import single_columns
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

_DITHER = 0.3
"""Noise, in standard deviations, that hides from fine kernels which of its few values a series stands at."""


def innovations(variable: Variable, steps: Array, rng: np.random.Generator) -> tuple[Variable, int]:
    """What is new in each row of each column, and how many of the first steps have too little past for that.

    The rows stand at `steps`. The filter runs over any gaps, which are bridged by straight lines for it.
    """
    found, start, everywhere = [], 0, np.arange(steps[-1] + 1)
    for column in single_columns(variable, variable.width):
        values = column.values[:, 0]
        coarse = column.categorical or len(np.unique(values[:1000])) < min(len(values), 1000) / 2
        for series in indicators(values) if column.categorical else [values]:
            filtered = prewhiten(np.interp(everywhere, steps, series))
            left = steadied(filtered)[steps]
            if coarse and left.any():
                left = left + _DITHER * rng.standard_normal(len(left))
            found.append(Block(left[:, None], column.name))
            start = max(start, filtered.start)
    return Variable(tuple(found), variable.role), start
