"""Names for array types, and the few helpers that NumPy and other array libraries share."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any
"""An array of any library that follows the array API standard."""


def namespace(array: Tensor) -> Any:
    """The array API functions that go with `array`."""
    if isinstance(array, (np.ndarray, np.generic)):
        return np
    if is_tensor(array):
        import array_api_compat.torch

        return array_api_compat.torch
    from array_api_compat import array_namespace

    return array_namespace(array)


def is_tensor(data: object) -> bool:
    """Whether `data` is a torch tensor. Asking does not import torch."""
    return isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_double(array: Tensor) -> Tensor:
    """`array` in its own library, in float64 if its device has that."""
    return namespace(array).astype(array, widest_float(array), copy=False)


def widest_float(array: Tensor) -> Any:
    """float64, or float32 on a device that has no more, such as Apple's."""
    xp = namespace(array)
    try:
        xp.empty(0, dtype=xp.float64, device=array.device)
    except (TypeError, RuntimeError):
        return xp.float32
    return xp.float64


def to_numpy(array: Tensor) -> Array:
    """The values of `array` on the host, outside any gradient graph."""
    if hasattr(array, "detach"):
        # NumPy has no bfloat16.
        narrow = array.dtype.itemsize < 4 and array.dtype.is_floating_point
        return (array.detach().float() if narrow else array).numpy(force=True)
    return np.asarray(array)


def spans(total: int, step: int, start: int = 0) -> list[slice]:
    """Slices of nearly equal length, none longer than `step`, that cover start..total."""
    count = -(-(total - start) // max(step, 1))
    edges = [start + (total - start) * i // count for i in range(count + 1)] if count > 0 else []
    return [slice(edges[i], edges[i + 1]) for i in range(count)]
