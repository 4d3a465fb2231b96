"""Whether a measure of tensors is computed in torch, and its inputs when it is."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from hsic.inputs.variables import Sample, Variable, as_variable
from hsic.kernels.base import Kernel
from hsic.kernels.custom import Custom
from hsic.kernels.tensors import TensorVariable, beside
from hsic.runtime.arrays import is_tensor
from hsic.runtime.extras import require_extra


def stays_in_torch(data: Sequence[Any], kernels: Sequence[Kernel], exact: bool) -> bool:
    """NumPy can work on a CPU tensor's own memory, and has the faster paths, so it does unless torch is needed."""
    tensors = [each for each in data if is_tensor(each)]
    gradient = require_extra("torch", "torch").is_grad_enabled() and any(each.requires_grad for each in tensors)
    if exact and all(each.pointwise for each in kernels):
        own = any(isinstance(each, Custom) for each in kernels)
        return gradient or own or any(each.device.type != "cpu" for each in tensors)
    if gradient:
        raise ValueError(
            "Adaptive() and the approximations have no gradient. Use a fixed kernel such as hsic.Gaussian() and "
            "leave the approximation out, or pass tensor.detach()."
        )
    return False


def on_device(data: Sequence[Any], sample: Sample) -> list[Variable]:
    """The variables of `sample`, which was made from `data`, on the device of its tensors."""
    model = next(each for each in data if is_tensor(each))
    rows: Any = slice(None)
    if sample.n_dropped:
        masks = [block.missing() for each in data for block in as_variable(each).blocks]
        rows = np.flatnonzero(~np.any([mask for mask in masks if mask is not None], axis=0))
    variables: list[Variable] = []
    for each, x in zip(data, sample.variables.values(), strict=True):
        # The checked copy of whole numbers is the exact one, and they have no gradient to lose.
        tensor = beside(each, model)[rows] if is_tensor(each) and each.is_floating_point() else beside(x.values, model)
        variables.append(TensorVariable(x.blocks, x.role, x.kept, tensor))
    return variables


def full_precision(*data: Any) -> AbstractContextManager[Any]:
    """Suspend mixed-precision training, whose products have three digits."""
    torch = require_extra("torch", "torch")
    device = next(each for each in data if is_tensor(each)).device.type
    return torch.autocast(device, enabled=False) if torch.amp.is_autocast_available(device) else nullcontext()
