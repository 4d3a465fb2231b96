"""An origin and a unit in which products of a layer's features keep their digits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsic.inputs.variables import Variable
from hsic.kernels.simple import Linear
from hsic.kernels.tensors import TensorVariable
from hsic.runtime.arrays import Tensor, namespace, to_numpy


def stored(x: Variable) -> Tensor:
    """The numbers of `x` in their own dtype, without a copy."""
    if x.categories:
        return x.numbers(Linear())
    if isinstance(x, TensorVariable):
        return x.tensor
    return x.blocks[0].values if len(x.blocks) == 1 else x.values


@dataclass(frozen=True)
class Frame:
    """The linear kernel's HSIC does not depend on the origin, so the origin needs no gradient."""

    origin: Tensor
    unit: float
    single: bool
    """Whether the values have at most single precision, and no outlier that products in it would not survive."""

    @classmethod
    def of(cls, x: Variable) -> "Frame":
        values = to_numpy(stored(x))
        # A median of actual values is exact for a constant column, and no outlier moves it.
        some = values[np.linspace(0, len(values) - 1, 63 if x.width <= 4096 else 9).astype(np.intp)].astype(float)
        origin = np.sort(some, axis=0)[len(some) // 2]
        # Halves cannot overflow.
        typical = np.sort(np.abs(some / 2 - origin / 2).max(axis=1))[len(some) // 2]
        reach = max(float(values.max()), -float(values.min()))
        if reach / 2**12 > typical:
            high, low = values.max(axis=0).astype(float), values.min(axis=0).astype(float)
            reach = max((high / 2 - origin / 2).max(), (origin / 2 - low / 2).max())
        exponent = min(max(math.frexp(reach)[1], -1021), 1022)
        narrow = values.itemsize <= (4 if values.dtype.kind == "f" else 2) and abs(exponent) < 120
        return cls(origin, 1.0 if -3 <= exponent <= 9 else 2.0**exponent, bool(narrow and reach / 2**12 <= typical))

    def apply(self, values: Tensor, dtype: Any, columns: slice = slice(None), out: Tensor = None) -> Tensor:
        """Those `columns` of `values` in this frame. NumPy writes them to `out`, if given."""
        xp, values, origin = namespace(values), values[:, columns], self.origin[columns]
        # Large values are divided first and small ones last, so that neither step overflows.
        before, after = max(self.unit, 1.0), min(self.unit, 1.0)
        origin = xp.asarray(origin / before, dtype=dtype, device=values.device)
        if xp is not np:
            return (xp.astype(values, dtype) / before - origin) / after
        if before != 1:
            values = out = np.divide(values, before, out=out, dtype=dtype)
        out = np.subtract(values, origin, out=out, dtype=dtype)
        return out if after == 1 else np.divide(out, after, out=out)
