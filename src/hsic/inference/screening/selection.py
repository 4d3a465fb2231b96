"""A score function for scikit-learn's univariate feature selection."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.counting import counter_of_codes
from hsic.inference.screening.fine import add_fine
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.scores import score_pairs
from hsic.inputs.columns import Block, present
from hsic.inputs.variables import MIN_ROWS, as_variable
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.threads import own_threads

_TARGET_LABELS = 0.5
"""The share of the level for reading a whole-number target as labels, which it is in every classification."""
_FEATURE_LABELS = 0.2
"""The same for a feature. Those are more often counts."""
_THIN_TAIL = 0.2
"""What is left of either where the largest value is rare, as it is for counts and seldom for classes."""


@own_threads()
def feature_scores(X: Any, y: Any) -> tuple[Array, Array]:
    """Scores and p-values of each column of X against y, as `SelectKBest`, `SelectFdr` and their kin expect.

    The score is -log10 of the adaptive test's p-value, which makes numbers, counts and categories comparable.
    Nothing is random. A constant column has score 0 and p-value 1. y holds numbers or class labels. Whole numbers,
    in y or in a column, are read both as counts and as labels, and the p-value allows for that.
    """
    if hasattr(X, "toarray"):
        require_memory(8.0 * math.prod(X.shape), "A dense copy of X", "Select among fewer features at a time.")
        X = X.toarray()
    features, target = list(named_blocks(X).values()), as_variable(y, "y")
    rows = len(features[0].values) if features else 0
    if target.width > 1 or target.n != rows or rows < MIN_ROWS:
        raise ValueError(
            f"y must be one column with as many rows as X, and at least {MIN_ROWS}. X has {rows} rows, and y has "
            f"{target.n} by {target.width}."
        )
    readings = [(i, *each) for i, block in enumerate(features) for each in _readings(block, _FEATURE_LABELS)]
    owners, blocks, shares = zip(*readings, strict=True)
    logs = np.zeros(len(features))
    for block, share in _readings(target.blocks[0], _TARGET_LABELS):
        np.minimum.at(logs, list(owners), _log_pvalues(blocks, block) - np.log(share * np.array(shares)))
    return np.abs(logs) / math.log(10), np.maximum(np.exp(logs), math.ulp(0.0))


def _readings(block: Block, labels_share: float) -> list[tuple[Block, float]]:
    """The column as it is and, if it may hold labels, as those; each with its share of the level."""
    known = present(block)
    values = block.values[known, 0]
    if block.categorical or block.problem or (values % 1).any():
        return [(block, 1.0)]
    distinct, codes = np.unique(values, return_inverse=True)
    # Two values are the same either way, and labels that seldom recur can show nothing.
    if not 2 < len(distinct) <= len(values) / 2:
        return [(block, 1.0)]
    if np.count_nonzero(values == distinct[-1]) <= len(values) / len(distinct) / 4:
        labels_share *= _THIN_TAIL
    labels = np.full((len(known), 1), -1)
    labels[known, 0] = codes
    return [(block, 1 - labels_share), (Block(labels, categorical=True), labels_share)]


def _log_pvalues(features: Sequence[Block], target: Block) -> Array:
    blocks = {"y": target} | {str(i): block for i, block in enumerate(features)}
    columns, codes, set_aside = encode_all(blocks, {"y"})
    logs, rows = np.zeros(len(features)), len(target.values)
    if "y" not in set_aside:
        pairs = score_pairs(columns, 0, counter_of_codes(codes), rows)
        add_fine(pairs, [blocks[column.name] for column in columns], 0, rows)
        logs[[int(columns[i].name) for i in pairs["y"]]] = pairs["log_pvalue"]
    return logs
