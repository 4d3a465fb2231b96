"""HSIC and CKA of a training batch as one node of torch's graph, whose gradient is worked out with its value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hsic.engine.statistic import Estimator
from hsic.runtime.arrays import Array, Tensor, to_numpy
from hsic.similarity.batch import measure_batch
from hsic.similarity.traced import measure_traced


def is_traced(data: Sequence[Any]) -> bool:
    """Whether the values of the tensors among `data` cannot be read, or must not steer the computation."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active() or torch.jit.is_tracing():
        return True
    return any(isinstance(each, torch.Tensor) and each.is_meta for each in data)


def outside_graph(function: Any) -> Any:
    """`function`, which must read values, made to run between two compiled graphs."""
    if not torch.compiler.is_compiling():
        raise ValueError(
            "Traced tensors need a fixed kernel such as hsic.Gaussian(). Leave out approximation and nan_policy, which "
            "depend on the values."
        )
    return torch.compiler.disable(function)


def measure_penalty(x: Any, y: Any, kernels: Sequence[Any], estimator: Estimator, normalised: bool) -> Tensor | None:
    """None where the checked path is needed."""
    tensors = [each for each in (x, y) if isinstance(each, torch.Tensor)]
    if not all(each.is_cpu for each in tensors):
        return None
    double = any(each.dtype is torch.float64 for each in tensors)
    wanted = [torch.is_grad_enabled() and getattr(each, "requires_grad", False) for each in (x, y)]
    wanted = wanted if True in wanted else []
    arrays = [to_numpy(each) if isinstance(each, torch.Tensor) else each for each in (x, y)]
    # Training is done in the tensors' own precision, unless that has too few digits for this batch.
    for precision in (np.float64,) if double or not wanted else (np.float32, np.float64):
        if found := measure_batch(arrays[0], arrays[1], kernels, estimator, normalised, wanted, precision):
            value = np.array(found[0], np.float64 if double else np.float32)
            if all(gradient is None for gradient in found[1]):
                return torch.from_numpy(value)
            return _Penalty.apply(x, y, (value, found[1], (kernels, estimator, normalised)))
    return None


class _Penalty(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Any, y: Any, found: Any) -> Tensor:
        value, ctx.gradients, ctx.settings = found
        ctx.others = [None if isinstance(each, torch.Tensor) else each for each in (x, y)]
        ctx.save_for_backward(*(each if isinstance(each, torch.Tensor) else None for each in (x, y)))
        return torch.from_numpy(value)

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        data = [other if saved is None else saved for saved, other in zip(ctx.saved_tensors, ctx.others, strict=True)]
        if torch.is_grad_enabled():
            return *_differentiable_gradients(data, ctx.gradients, ctx.settings, outer), None
        gradients = (
            None if gradient is None else torch.from_numpy(gradient.reshape(each.shape)) * outer
            for gradient, each in zip(ctx.gradients, data, strict=True)
        )
        return *gradients, None


def _differentiable_gradients(data: list[Any], known: list[Array | None], settings: Any, outer: Tensor) -> list[Any]:
    """For `create_graph=True`. Views keep the two arguments apart where they are one tensor."""
    data = [each if gradient is None else each.view_as(each) for each, gradient in zip(data, known, strict=True)]
    value = measure_traced(data, *settings)
    return [
        None if gradient is None else torch.autograd.grad(value, each, outer, create_graph=True)[0]
        for each, gradient in zip(data, known, strict=True)
    ]
