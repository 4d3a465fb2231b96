"""Adjusting p-values for the number of pairs."""

from typing import Literal, TypeAlias

import numpy as np

from hsic.runtime.arrays import Array

Correction: TypeAlias = Literal["bh", "by", "holm", "max-t"]

CORRECTIONS = {
    "bh": "Benjamini-Hochberg false discovery rate",
    "by": "Benjamini-Yekutieli false discovery rate",
    "holm": "Holm family-wise error rate",
    "max-t": "max-T family-wise error rate",
}


def adjust(pvalues: Array, correction: str) -> Array:
    """Adjusted values for `pvalues` in ascending order, by "bh", "by" or "holm"."""
    ranks = np.arange(1, len(pvalues) + 1)
    if correction == "holm":
        return np.minimum(np.maximum.accumulate(pvalues * ranks[::-1]), 1)
    factor = len(pvalues) * ((1 / ranks).sum() if correction == "by" else 1)
    return np.minimum(np.minimum.accumulate((pvalues * (factor / ranks))[::-1])[::-1], 1)


def adjust_unsorted(pvalues: Array, correction: str) -> Array:
    order, adjusted = pvalues.argsort(), np.empty(len(pvalues))
    adjusted[order] = adjust(pvalues[order], correction)
    return adjusted


def max_t(observed: Array, resampled: Array) -> Array:
    """Westfall and Young's step-down adjustment, from each pair's score and its scores (a row) in shared resamples."""
    largest, adjusted = np.full(resampled.shape[1], -np.inf), np.empty(len(observed))
    order = observed.argsort()
    for pair in order:
        np.maximum(largest, resampled[pair], out=largest)
        # Equal scores of different pairs are rounded differently.
        hits = np.count_nonzero(largest >= observed[pair] - 1e-5 * (1 + abs(observed[pair])))
        adjusted[pair] = (1 + hits) / (1 + len(largest))
    adjusted[order[::-1]] = np.maximum.accumulate(adjusted[order[::-1]])
    return adjusted
