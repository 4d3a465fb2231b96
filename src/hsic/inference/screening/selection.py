"""A score function for scikit-learn's univariate feature selection."""

import math
from typing import Any

import numpy as np

from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.counting import counter_of_codes
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.scores import score_pairs
from hsic.inputs.variables import MIN_ROWS, as_variable
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.threads import own_threads


@own_threads()
def feature_scores(X: Any, y: Any) -> tuple[Array, Array]:
    """Scores and p-values of each column of X against y, as `SelectKBest`, `SelectFdr` and their kin expect.

    The score is -log10 of the adaptive test's p-value, which makes numbers, counts and categories comparable.
    Nothing is random. A constant column has score 0 and p-value 1. y holds numbers or class labels.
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
    blocks = {"y": target.blocks[0]} | {str(i): block for i, block in enumerate(features)}
    columns, codes, set_aside = encode_all(blocks, {"y"})
    logs = np.zeros(len(features))
    if "y" not in set_aside:
        pairs = score_pairs(columns, 0, counter_of_codes(codes), rows)
        logs[[int(columns[i].name) for i in pairs["y"]]] = pairs["log_pvalue"]
    return np.abs(logs) / math.log(10), np.maximum(np.exp(logs), math.ulp(0.0))
