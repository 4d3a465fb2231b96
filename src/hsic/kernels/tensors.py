"""Kernels on tensors: the same formulas, on the tensor's device and inside its gradient graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.inputs.variables import Variable, as_variable
from hsic.kernels.base import FixedKernel, Kernel, KernelSet, Pairwise
from hsic.kernels.distances import centred, distances
from hsic.kernels.radial import Radial
from hsic.runtime.arrays import Array, Tensor, as_double, is_tensor, namespace, spans, to_numpy, widest_float


@dataclass(frozen=True)
class TensorVariable(Variable):
    """A checked variable whose kernels are evaluated on `tensor`, which holds the same rows and columns."""

    tensor: Tensor = None

    @cached_property
    def values(self) -> Tensor:
        return as_double(self.tensor)


def beside(data: Any, model: Tensor) -> Tensor:
    """`data` as rows by columns, in the library and on the device of `model`."""
    xp = namespace(model)
    if not is_tensor(data):
        data = xp.asarray(np.array(data, dtype=float), dtype=widest_float(model), device=model.device)
    if data.device != model.device:
        raise ValueError(f"The tensors are on {model.device} and {data.device}. Move them to one device.")
    return xp.reshape(data, (data.shape[0], -1))


def result_like(result: Tensor, *inputs: Any) -> Tensor:
    """`result` in single precision if no tensor among `inputs` has more, on their device."""
    tensors = [each for each in inputs if is_tensor(each)]
    xp = namespace(tensors[0])
    dtype = xp.float64 if any(each.dtype == xp.float64 for each in tensors) else xp.float32
    if is_tensor(result):
        return xp.astype(result, dtype)
    return xp.asarray(float(result), dtype=dtype, device=tensors[0].device)


def similarities(kernel: FixedKernel, a: Any, b: Any) -> Tensor:
    """`kernel(a, b)` where either is a tensor."""
    model = a if is_tensor(a) else b
    left = as_double(beside(a, model))
    right = left if b is None else as_double(beside(b, model))
    fitted = kernel.fitted(as_variable(left)) if kernel.needs_fit else kernel
    if (stretch := _stretch(kernel, fitted, left)) is not None:
        left, right = left * stretch, right * stretch
    return result_like(fitted.formula(left, right), a, b)


def tensor_kernels(kernel: Kernel, x: TensorVariable) -> KernelSet:
    fitted = kernel.fitted(x)
    if (stretch := _stretch(kernel, fitted, x.values)) is not None:
        x = replace(x, tensor=x.values * stretch)
    form, scale = fitted.form(x)
    if isinstance(form, Pairwise):
        form = replace(form, points=beside(form.points, x.tensor))
    return KernelSet((fitted,), (form,), scale=scale)


def _stretch(kernel: Kernel, fitted: Kernel, points: Tensor) -> Tensor | None:
    """A factor of exactly 1 that has the gradient of 1 / median distance, where the bandwidth is that median.

    Without it the gradient would promise a gain from rescaling the points, which the next fit takes back.
    """
    if not (isinstance(fitted, Radial) and kernel != fitted and getattr(points, "requires_grad", False)):
        return None
    assert fitted.bandwidth is not None
    points, unit = centred(points)
    pairs = _pairs_around(to_numpy(points), fitted.bandwidth / unit)
    if not pairs:
        return None
    total: Tensor = sum(distances(points[i : i + 1], points[j : j + 1])[0, 0] for i, j in pairs)
    return total.detach() / total


def _pairs_around(points: Array, median: float) -> list[tuple[int, int]]:
    """The pair of rows at the median distance, or the two pairs that the median lies between."""
    nearest = {-1: (np.inf, 0, 0), 1: (np.inf, 0, 0)}
    for rows in spans(len(points), max(2**20 // len(points), 16)):
        apart = distances(points[rows], points[rows.start :])
        for side in nearest:
            gaps = side * (apart - median)
            gaps[(gaps < 0) | (apart == 0)] = np.inf
            i, j = divmod(int(gaps.argmin()), gaps.shape[1])
            nearest[side] = min(nearest[side], (gaps[i, j], rows.start + i, rows.start + j))
    found = sorted(each for each in nearest.values() if each[0] < np.inf)
    return [
        (i, j)
        for _, i, j in (found[:1] if found and found[0][0] < np.finfo(points.dtype).eps ** 0.65 * median else found)
    ]
