"""CKA, and grids of it, in words."""

from typing import Any

import numpy as np

from hsic.engine.report import describe
from hsic.presentation.words.common import aligned, noted, undecided_words
from hsic.runtime.remedies import joined
from hsic.similarity.results import CKAMatrix, CKAResult


@describe.register
def describe_grid(grid: CKAMatrix) -> str:
    parts = [_table(grid, grid.title, grid.values, "z.3f")]
    if grid.low is not None and grid.high is not None and grid.confidence_level is not None:
        ends = np.array([np.vectorize(format)(end, "z.3f") for end in (grid.low, grid.high)], dtype=object)
        parts.append(_table(grid, f"{100 * grid.confidence_level:g}% intervals", ends[0] + " to " + ends[1], ""))
    if grid.pvalues is not None and grid.n_resamples is not None:
        floor = 1 / (grid.n_resamples + 1)
        texts = [[f"{'<=' * bool(p <= floor)}{p:.3g}" for p in row] for row in grid.pvalues]
        parts.append(_table(grid, f"p-values from {grid.n_resamples:,} permutations", texts, ""))
    return joined("\n\n", [*parts, *noted(grid.notes, "Note: ")])


def _table(grid: CKAMatrix, heading: str, values: Any, spec: str) -> str:
    rows = [[name, *(format(each, spec) for each in row)] for name, row in zip(grid.rows, values, strict=True)]
    return "\n".join([heading, *aligned([["A \\ B", *grid.columns], *rows], left=[0], indent="")])


@describe.register
def describe_result(result: CKAResult) -> str:
    relation = "is at most" if result.pvalue <= 1 / (result.n_resamples + 1) else "="
    kernels = " and ".join(dict.fromkeys(each.to_dict()["name"] for each in (result.kernel_x, result.kernel_y)))
    reading = (
        f"CKA = {result.cka:z.3f} ({result.estimator}, {kernels} kernel, {result.n:,} rows); "
        f"{100 * result.confidence_level:g}% interval "
        f"{result.interval[0]:z.3f} to {result.interval[1]:z.3f}; p {relation} {result.pvalue:.3g} "
        f"({result.doubt.case if result.doubt else f'{result.n_resamples:,} permutations'})."
    )
    first = []
    if result.undecided and result.doubt:
        first.append(undecided_words("x and y are dependent", result.shuffle_pvalue, result.doubt))
    blind = result.kernel_x.linear and result.kernel_y.linear and not (result.reject or result.undecided)
    limit = ["A linear kernel sees only straight-line relations; the default independence test looks for any."]
    return joined("\n", [*first, reading, *(limit if blind else []), *noted(result.notes, "Note: ")])
