"""The effect size of a pair within strata, which is the relation that shuffles within them test."""

from dataclasses import replace

import numpy as np

from hsic.engine.statistic import Representation
from hsic.grams.factor import Factor
from hsic.grams.factor_pair import FactorPair
from hsic.inference.conditional.columns import Groups, unless_rounding
from hsic.inference.screening.columns import MISSING, BinnedColumn
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.arrays import Array


def cka_within(columns: list[BinnedColumn], codes: Array, strata: Array) -> float:
    """The CKA of two columns' features, centred within each stratum, at the pair of scales that shows most."""
    rows = (codes != MISSING).all(axis=0)
    if rows.sum() < MIN_ROWS:
        return 0.0
    groups, factors = Groups(strata[rows]), []
    for column, own in zip(columns, codes, strict=True):
        values, kernel_set = column.features.values[own[rows]], replace(column.kernel_set, counts=None, codes=None)
        centred = unless_rounding(groups.centred(values), values, 1e-26)
        factors.append(Factor(kernel_set, centred, column.features.weights, Representation("features")))
    pair = FactorPair(factors[0], factors[1], "unbiased")
    return float(np.nan_to_num(pair.candidate(int(pair.evidence().argmax())).cka))
