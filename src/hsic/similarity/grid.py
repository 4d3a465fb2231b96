"""CKA of every pair of layers, and of one pair with its uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.choose import join, side_of
from hsic.grams.pair import Alignment
from hsic.inference.checks import repeated_rows, serially_dependent
from hsic.inputs.variables import MIN_ROWS, NanPolicy, Sample, Variable, as_sample
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice
from hsic.kernels.simple import Linear
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_level
from hsic.runtime.progress import track
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads
from hsic.similarity import jackknife
from hsic.similarity.alignment import align
from hsic.similarity.influence import influence_notes
from hsic.similarity.layers import Layout, laid_out
from hsic.similarity.moments import Cells
from hsic.similarity.results import CKAMatrix, CKAResult

_BIASED = "The intervals are built on the unbiased estimate, so the biased one may lie outside them."
_REPEATED = (
    "Many rows are exact repeats. If they are copies, intervals and p-values overstate the evidence: remove them."
)
_SERIAL = (
    "Neighbouring rows are alike. If they are steps of a sequence, intervals and p-values overstate the evidence: "
    "pool each sequence into one row. If the examples are merely sorted, no harm is done."
)


@own_threads()
def cka_matrix(
    layers_a: Any,
    layers_b: Any = None,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    confidence_level: float | None = None,
    n_resamples: int | None = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> CKAMatrix:
    """CKA of each layer of A with each layer of B.

    Args:
        layers_a: A list of arrays or tensors, or a mapping from names to them. Each has one row, of any shape, per
            example.
        layers_b: The same for the other model, on the same examples. Left out, A is compared with itself.
        kernel: A fixed kernel, or a pair: for A, for B. Bandwidths that are left out are fitted to each layer.
        estimator: "unbiased" or "biased".
        confidence_level: Such as 0.95, for a jackknife interval in each cell.
        n_resamples: Such as 999, for a permutation p-value in each cell.
        nan_policy: "raise", or "omit" to drop the examples that have a missing value in any layer.
        rng: A seed or a NumPy generator, for the permutations.
    """
    require_settings(estimator, confidence_level, n_resamples)
    layout, layers = laid_out(layers_a, layers_b)
    kernels = layout.kernels(kernel)
    sample = layout.sample(layers, nan_policy, MIN_ROWS if confidence_level is None else jackknife.MIN_ROWS)
    return _grid(layout, sample, kernels, estimator, confidence_level, n_resamples, rng)


@own_threads()
def cka_test(
    x: Any,
    y: Any,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    confidence_level: float = 0.95,
    n_resamples: int = 999,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> CKAResult:
    """`cka` with a jackknife confidence interval and a permutation p-value. Both assume independent rows."""
    require_settings(estimator, confidence_level, n_resamples)
    require_level("confidence_level", confidence_level)
    require_level("alpha", alpha)
    null, layout = Permutation(n_resamples), Layout(("x",), ("y",))
    sample = as_sample({"x": x, "y": y}, nan_policy, min_rows=jackknife.MIN_ROWS)
    grid = _grid(layout, sample, layout.kernels(kernel), estimator, confidence_level, null.n_resamples, rng)
    assert grid.low is not None
    assert grid.high is not None
    assert grid.standard_errors is not None
    assert grid.pvalues is not None
    return CKAResult(
        cka=grid.values.item(),
        interval=(grid.low.item(), grid.high.item()),
        confidence_level=confidence_level,
        standard_error=grid.standard_errors.item(),
        pvalue=grid.pvalues.item(),
        reject=grid.pvalues.item() <= alpha,
        alpha=alpha,
        n_resamples=n_resamples,
        n=grid.n,
        n_dropped=grid.n_dropped,
        estimator=estimator,
        kernel_x=grid.kernels_a[0],
        kernel_y=grid.kernels_b[0],
        notes=grid.notes,
    )


def require_settings(estimator: Estimator, confidence_level: float | None, n_resamples: int | None) -> None:
    require_choice("estimator", estimator, ("unbiased", "biased"))
    if confidence_level is not None:
        require_level("confidence_level", confidence_level)
    if n_resamples is not None:
        Permutation(n_resamples)


def matrix_of(
    layout: Layout, alignment: Alignment, kernels: Sequence[Kernel], roles: Sequence[str], n: int
) -> CKAMatrix:
    """Label the CKA of `alignment`, and name the layers that have none."""
    cells, names = layout.cells, (*layout.a, *(layout.b or ()))
    rows, columns = (
        [i for i, norm2 in zip(layers, side.norm2(alignment.estimator), strict=True) if not norm2]
        for layers, side in ((cells.rows, alignment.x), (cells.columns, alignment.y))
    )
    return CKAMatrix(
        values=np.array(alignment.cka(), dtype=float),
        rows=layout.a,
        columns=layout.b or layout.a,
        n=n,
        estimator=alignment.estimator,
        kernels_a=tuple(kernels[i] for i in cells.rows),
        kernels_b=tuple(kernels[i] for i in cells.columns),
        dead_rows=tuple(names[i] for i in rows),
        dead_columns=tuple(names[i] for i in columns),
        notes=tuple(
            f"CKA is given as 0 for {roles[i]}, which is dead: it is constant, or all its pairs of rows look alike."
            for i in sorted({*rows, *columns})
        ),
    )


def _grid(
    layout: Layout,
    sample: Sample,
    kernels: Sequence[Kernel],
    estimator: Estimator,
    confidence_level: float | None,
    n_resamples: int | None,
    rng: Seed,
) -> CKAMatrix:
    layers = list(sample.variables.values())
    found = align(layers, layout.cells, kernels, estimator)
    grid = matrix_of(layout, found.alignment, found.kernels, list(sample.variables), sample.n)
    notes = (*sample.notes, *grid.notes, *influence_notes(found, layers, layout.cells))
    grid = replace(grid, n_dropped=sample.n_dropped, notes=notes)
    if confidence_level is not None:
        low, high, errors = jackknife.intervals(found, layers, layout.cells, kernels, confidence_level)
        notes = grid.notes + (_BIASED,) * (estimator == "biased")
        grid = replace(grid, confidence_level=confidence_level, low=low, high=high, standard_errors=errors, notes=notes)
    if n_resamples is not None:
        pvalues = _pvalues(layers, layout.cells, found.kernels, estimator, Permutation(n_resamples), rng)
        grid = replace(grid, n_resamples=n_resamples, pvalues=pvalues)
    if (confidence_level or n_resamples) and not any(not each.takes_rows for each in kernels):
        checks = (repeated_rows, _REPEATED), (serially_dependent, _SERIAL)
        grid = replace(grid, notes=(*grid.notes, *(note for check, note in checks if check(layers[0], layers[-1]))))
    return grid


def _pvalues(
    layers: Sequence[Variable],
    cells: Cells,
    kernels: Sequence[Kernel],
    estimator: Estimator,
    null: Permutation,
    rng: Seed,
) -> Array:
    job, (gram_rng, null_rng) = null.job(layers[0].n), split(rng, 2)
    sides = [side_of(layer, kernel, None, gram_rng, job) for layer, kernel in zip(layers, kernels, strict=True)]
    pvalues = {}
    pairs = [(i, j) for i, j in product(cells.rows, cells.columns) if i <= j]
    for i, j in track(pairs, "Permutations", len(pairs)):
        pair = join(sides[i], sides[j], estimator, job)
        pvalues[i, j] = pvalues[j, i] = null.calibrate(pair, Sample({"x": layers[i], "y": layers[j]}), null_rng).pvalue
    return np.array([[pvalues[i, j] for j in cells.columns] for i in cells.rows])
