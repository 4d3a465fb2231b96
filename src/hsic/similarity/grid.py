"""CKA of every pair of layers, and of one pair with its uncertainty."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from hsic.engine.search import Calibration
from hsic.engine.statistic import Estimator
from hsic.grams.choose import join, side_of
from hsic.grams.pair import Alignment
from hsic.inference.rows.copies import without_copies
from hsic.inference.rows.judge import inspectable
from hsic.inference.rows.series import are_series, series_test
from hsic.inputs.variables import MIN_ROWS, NanPolicy, Sample, Variable, as_sample
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice
from hsic.kernels.simple import Linear
from hsic.nulls.auto import shuffles
from hsic.nulls.base import Null
from hsic.nulls.permutation import Permutation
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

_SERIAL = (
    "Neighbouring rows are alike. If they are steps of a sequence, the intervals are too narrow: pool each sequence "
    "into one row. If the examples are merely sorted, no harm is done."
)
_ALLOWED = "Neighbouring rows are alike, and the p-values allow for their being steps of a sequence."
_BIASED = "The intervals are built on the unbiased estimate, so the biased one may lie outside them."


@own_threads()
def cka_matrix(
    layers_a: Any,
    layers_b: Any = None,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    confidence_level: float | None = None,
    n_resamples: int | None = None,
    null: Null | None = None,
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
        null: `Permutation()` says that the rows are independent draws. Left out, intervals and p-values count copied
            rows once, and p-values allow for a time series.
        nan_policy: "raise", or "omit" to drop the examples that have a missing value in any layer.
        rng: A seed or a NumPy generator, for the permutations.
    """
    require_settings(estimator, confidence_level, n_resamples)
    layout, layers = laid_out(layers_a, layers_b)
    kernels = layout.kernels(kernel)
    sample = layout.sample(layers, nan_policy, MIN_ROWS if confidence_level is None else jackknife.MIN_ROWS)
    return _grid(layout, sample, kernels, estimator, confidence_level, n_resamples, null, rng)[0]


@own_threads()
def cka_test(
    x: Any,
    y: Any,
    kernel: KernelChoice = Linear(),
    estimator: Estimator = "unbiased",
    *,
    confidence_level: float = 0.95,
    n_resamples: int = 999,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> CKAResult:
    """`cka` with a jackknife confidence interval and a permutation p-value.

    Copied rows count once and the p-value allows for a time series, unless `null=Permutation()` says that the rows are
    independent draws.
    """
    require_settings(estimator, confidence_level, n_resamples)
    require_level("confidence_level", confidence_level)
    require_level("alpha", alpha)
    null, layout = shuffles(null, n_resamples), Layout(("x",), ("y",))
    sample = as_sample({"x": x, "y": y}, nan_policy, min_rows=jackknife.MIN_ROWS)
    kernels = layout.kernels(kernel)
    grid, (found,) = _grid(layout, sample, kernels, estimator, confidence_level, null.n_resamples, null, rng)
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
        undecided=found.undecided(alpha),
        shuffle_pvalue=found.plain.pvalue,
        doubt=found.doubt,
        alpha=alpha,
        n_resamples=null.n_resamples,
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
    null: Null | None,
    rng: Seed,
) -> tuple[CKAMatrix, list[Calibration]]:
    """The grid, and the calibration of each cell if `n_resamples` asks for those."""
    shuffling, tests = shuffles(null, n_resamples or Permutation().n_resamples), []
    inferring = bool(confidence_level or n_resamples) and all(each.takes_rows for each in kernels)
    if inferring and not shuffling.trusts_rows:
        sample = without_copies(sample)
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
        tests = _tests(layers, layout.cells, found.kernels, estimator, shuffling, rng)
        pvalues = np.reshape([each.pvalue for each in tests], grid.shape)
        grid = replace(grid, n_resamples=shuffling.n_resamples, pvalues=pvalues)
    if inferring and not shuffling.trusts_rows and are_series([layers[0], layers[-1]]):
        grid = replace(grid, notes=(*grid.notes, _SERIAL if confidence_level else _ALLOWED))
    return grid, tests


def _tests(
    layers: Sequence[Variable],
    cells: Cells,
    kernels: Sequence[Kernel],
    estimator: Estimator,
    null: Permutation,
    rng: Seed,
) -> list[Calibration]:
    job, (gram_rng, null_rng) = null.job(layers[0].n), split(rng, 2)
    sides = [side_of(layer, kernel, None, gram_rng, job) for layer, kernel in zip(layers, kernels, strict=True)]
    tests = {}
    pairs = [(i, j) for i, j in product(cells.rows, cells.columns) if i <= j]
    for i, j in track(pairs, "Permutations", len(pairs)):
        pair = join(sides[i], sides[j], estimator, job)
        both = [layers[i], layers[j]]
        found = null.calibrate(pair, Sample(dict(zip("xy", both, strict=True))), null_rng)
        if inspectable(pair, null) and not null.trusts_rows and are_series(both):
            found = found.doubting(series_test(both).doubt)
        tests[i, j] = tests[j, i] = found
    return [tests[i, j] for i in cells.rows for j in cells.columns]
