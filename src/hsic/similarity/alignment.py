"""Every layer against every layer, in feature space or Gram space, whichever is cheaper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Estimator
from hsic.grams.dense import Dense, dot
from hsic.grams.dense_pair import DensePair
from hsic.grams.pair import Alignment
from hsic.inputs.variables import Variable
from hsic.kernels.base import Form, Kernel, KernelSet, Pairwise
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.kernels.tensors import TensorVariable, tensor_kernels
from hsic.runtime.arrays import Tensor, namespace, spans, to_numpy, widest_float
from hsic.runtime.limits import TooLargeError, require_memory
from hsic.runtime.progress import track
from hsic.runtime.remedies import GAUSSIAN, LINEAR, Message
from hsic.runtime.threads import parallel
from hsic.similarity.frames import Frame, stored
from hsic.similarity.moments import Cells, Moments


@dataclass(frozen=True)
class Aligned:
    """The inner products of a grid, with each layer's Gram matrix divided by the square of its unit."""

    alignment: Alignment
    units: Sequence[float]
    kernels: Sequence[Kernel]
    frames: Sequence[Frame] = ()
    """Those of the layers, where every kernel is linear."""


def fixed_kernels(kernel: KernelChoice) -> tuple[Kernel, Kernel]:
    left, right = (as_kernel(each) for each in one_each(kernel, "kernel"))
    if left.searches or right.searches:
        raise ValueError(Message("This needs a fixed kernel, such as ", LINEAR, " or ", GAUSSIAN, ", not a search."))
    return left, right


def align(layers: Sequence[Variable], cells: Cells, kernels: Sequence[Kernel], estimator: Estimator) -> Aligned:
    """`kernels` has one for each layer."""
    n, widths = layers[0].n, [layer.width for layer in layers]
    xp = namespace(layers[0].tensor) if isinstance(layers[0], TensorVariable) else np
    if not all(kernel.linear for kernel in kernels):
        _require_pairs(layers, kernels)
        kernel_sets = [_kernel_set(*each) for each in track(zip(layers, kernels, strict=True), "Layers", len(layers))]
        alignment: Alignment = _in_gram_space(
            [kernel_set.forms[0] for kernel_set in kernel_sets], cells, kernels, estimator
        )
        return Aligned(
            alignment,
            [kernel_set.scale**0.5 for kernel_set in kernel_sets],
            [kernel_set.kernels[0] for kernel_set in kernel_sets],
        )

    passes = n * sum(widths) * 3e-10 * (xp is np)
    frames = parallel(Frame.of, layers, seconds=passes, step="Layers")
    # A Gram entry is also centred, stacked and multiplied into the grid.
    in_features, in_grams = n * cells.products(widths), n * n * (sum(widths) + 100 * len(layers)) / 1.7
    single = all(frame.single for frame in frames) and min(in_features, in_grams) > planner.SINGLE_WORK
    double = widest_float(stored(layers[0]))
    dtype, units = xp.float32 if single else double, [frame.unit for frame in frames]
    size = cells.moment_bytes(widths)
    if in_features < in_grams and (size < planner.MOMENT_BYTES or n > planner.DENSE_STATISTIC_ROWS):
        require_memory(size, "The products of these layers' features", "Compare fewer layers at a time.")
        for precision, most in [(xp.float32, 30.0)] * single + [(double, 1e6 if n <= planner.RESCUE_ROWS else np.inf)]:
            moments = Moments(frames, cells, precision)
            moments.add([stored(layer) for layer in layers])
            alignment = moments.alignment(estimator)
            if estimator == "biased" or _cancellation(alignment) <= most:
                return Aligned(alignment, units, kernels, frames)
        dtype = double
    _require_pairs(layers, kernels)
    tasks = list(zip(layers, frames, strict=True))
    forms = parallel(lambda task: _products(*task, dtype), tasks, seconds=passes, step="Layers")
    return Aligned(_in_gram_space(forms, cells, kernels, estimator), units, kernels, frames)


def _cancellation(alignment: Alignment) -> float:
    """How far the diagonal, which feature space must subtract, outweighs what is left. An outlier makes it large."""
    whole, left = (
        np.concatenate([to_numpy(side.norm2(estimator)) for side in (alignment.x, alignment.y)])
        for estimator in ("biased", "unbiased")
    )
    return float(np.divide(whole, left, out=np.where(whole > 0, np.inf, 1.0), where=left > 0).max())


def _require_pairs(layers: Sequence[Variable], kernels: Sequence[Kernel]) -> None:
    n, remedy = layers[0].n, "Use fewer rows, or hsic.CKAAccumulator, which can work in blocks."
    if n > planner.DENSE_STATISTIC_ROWS:
        raise TooLargeError(
            f"{kernels[0]} on these data compares all pairs of {n:,} rows; the limit is "
            f"{planner.DENSE_STATISTIC_ROWS:,}. {remedy}"
        )
    if any(getattr(getattr(layer, "tensor", None), "requires_grad", False) for layer in layers):
        require_memory(40.0 * len(layers) * n * n, f"The gradient over all pairs of {n:,} rows", "Use smaller batches.")


def _kernel_set(layer: Variable, kernel: Kernel) -> KernelSet:
    if isinstance(layer, TensorVariable):
        return tensor_kernels(kernel, layer)
    # A variable of its own, so that the copy in double precision that it caches is freed.
    found = kernel.kernel_set(Variable(layer.blocks, layer.role, layer.kept))
    return found if found.codes is None else KernelSet(found.kernels, (kernel.form(layer)[0],), scale=found.scale)


def _products(layer: Variable, frame: Frame, dtype: Any) -> Pairwise:
    """The linear kernel, from the features or, where that is smaller than they are, from the whole Gram matrix."""
    values = stored(layer)
    if layer.width < 2 * layer.n:
        return Pairwise(frame.apply(values, dtype), dot)
    xp, pieces = namespace(values), spans(layer.width, max(4096, 2**21 // layer.n))
    scratch = np.empty((layer.n, -(-layer.width // len(pieces))), dtype) if xp is np else None
    gram: Tensor = 0
    for columns in pieces:
        out = None if scratch is None else scratch[:, : columns.stop - columns.start]
        piece = frame.apply(values, dtype, columns, out)
        gram += piece @ piece.T

    def look_up(a: Tensor, b: Tensor) -> Tensor:
        # Tiles are runs of consecutive rows.
        return gram[int(a[0, 0]) :, int(b[0, 0]) :][: a.shape[0], : b.shape[0]]

    return Pairwise(xp.arange(layer.n, dtype=dtype, device=values.device)[:, None], look_up)


def _in_gram_space(forms: Sequence[Form], cells: Cells, kernels: Sequence[Kernel], estimator: Estimator) -> DensePair:
    def side(layers: range) -> Dense:
        return Dense(KernelSet(tuple(kernels[i] for i in layers), tuple(forms[i] for i in layers)))

    left = side(cells.rows)
    return DensePair(left, left if cells.columns == cells.rows else side(cells.columns), estimator, store=False)
