"""HSIC and CKA of one batch of ordinary numbers, with their gradients, in as few array operations as they can take.

Nothing here reports bad input or rescues extreme values. A missing value, a constant, a far outlier or a vast offset
shows in sums that are needed anyway; the answer is then None, and the caller takes the checked path.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.engine.statistic import Estimator
from hsic.grams.line import line_inners
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.arrays import Array
from hsic.runtime.threads import own_threads
from hsic.similarity.batch_sides import FeatureSide, GramSide, UncopiedSide, Untrusted, require_digits

Measured = tuple[float, list[Array | None]]


def measure_batch(
    x: Any,
    y: Any,
    kernels: Sequence[Any],
    estimator: Estimator,
    normalised: bool,
    wanted: Sequence[bool] = (),
    dtype: type = np.float64,
) -> Measured | None:
    """The value for two NumPy arrays, and its gradient, as rows by columns, for each of them that is `wanted`."""
    if not (_holds_numbers(x) and _holds_numbers(y) and len(x) == len(y) >= MIN_ROWS):
        return None
    n, (left, right) = len(x), kernels
    width = (x.size + y.size) // n
    try:
        with np.errstate(all="ignore"):
            if width == 2 and left.sorts and right.sorts and not wanted and n <= planner.BATCH_SORTED_ROWS:
                return _by_sorting(_rows(x, dtype)[:, 0], _rows(y, dtype)[:, 0], estimator, normalised)
            in_features = left.linear and right.linear and width < 2 * n
            work = n * width * (width if in_features else n)
            rows, cells, most = planner.GRADIENT_BATCH if wanted else planner.BATCH
            side: Any = FeatureSide if in_features else GramSide
            if work > most or n * width > cells or (n > rows and not in_features):
                if wanted or not in_features or not _fit_for_products(x, y, work):
                    return None
                side, dtype = UncopiedSide, x.dtype.type
            with own_threads() if work > planner.SERIAL_BLAS_WORK else nullcontext():
                sides = side(_rows(x, dtype), left, estimator), side(_rows(y, dtype), right, estimator)
                return _measured(*sides, estimator, normalised, wanted)
    except Untrusted:
        return None


def _holds_numbers(data: Any) -> bool:
    return type(data) is np.ndarray and data.ndim > 0 and data.size > 0 and data.dtype.kind in "fiub"


def _fit_for_products(x: Array, y: Array, work: float) -> bool:
    """Whether two large variables can be multiplied as they are, and have enough rows to share among threads."""
    width, precisions = (
        (x.size + y.size) // len(x),
        (np.float64, np.float32) if work > planner.SINGLE_WORK else (np.float64,),
    )
    return x.dtype == y.dtype and x.dtype in precisions and 16 <= width <= min(len(x) // 2, planner.UNCOPIED_COLUMNS)


def _rows(data: Array, dtype: type) -> Array:
    rows = data if data.ndim == 2 else data.reshape(len(data), -1)
    converted: Array = rows.astype(dtype, copy=False)
    if converted is not rows and rows.itemsize >= converted.itemsize and (converted.astype(rows.dtype) != rows).any():
        raise Untrusted
    return converted


def divisor(n: int, estimator: Estimator) -> int:
    """What the inner product of two centred Gram matrices is divided by to give HSIC."""
    return n * n if estimator == "biased" else n * (n - 3)


def _measured(x: Any, y: Any, estimator: Estimator, normalised: bool, wanted: Sequence[bool]) -> Measured:
    inner = x.inner(y)
    value, scale = _value(inner, x.norm2, y.norm2, x.n, estimator, normalised)
    # CKA also falls as a variable's own norm grows.
    return value, [
        own.gradient(other, inner / own.norm2 if normalised else 0.0, scale) if wish else None
        for own, other, wish in zip((x, y), (y, x), wanted, strict=False)
    ]


def _value(inner: float, a: float, b: float, n: int, estimator: Estimator, normalised: bool) -> tuple[float, float]:
    """The measure from an inner product and two squared norms, and the factor by which it is that product."""
    scale = 1 / math.sqrt(a * b) if normalised else 1 / divisor(n, estimator)
    return (min(max(inner * scale, -1.0), 1.0) if normalised else inner * scale), scale


def _by_sorting(x: Array, y: Array, estimator: Estimator, normalised: bool) -> Measured:
    inner, norms, raw_norms = line_inners(x, y, estimator)
    for norm2, raw in zip(norms, raw_norms, strict=True):
        # These sums lose the digits that they cancel, where a centred matrix loses only half as many.
        require_digits(norm2 * 1e-4, raw, x.dtype)
    return _value(inner, norms[0], norms[1], len(x), estimator, normalised)[0], []
