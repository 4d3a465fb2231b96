"""HSIC and CKA as a fixed sequence of torch operations, for `torch.compile`, `torch.func` and second derivatives.

No step may depend on a value, so nothing is checked: a missing value gives NaN, as in any other torch function.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch

from hsic.engine.statistic import Estimator
from hsic.grams.gram import centring_effects
from hsic.grams.moments import u_inner_from_features
from hsic.inputs.variables import MIN_ROWS, as_sample
from hsic.runtime.arrays import Tensor
from hsic.similarity.batch import divisor

_DIFFERENCED_COLUMNS = 8
"""Up to here, distances come from the differences themselves, and beyond from a matrix product."""


def measure_traced(data: Sequence[Any], kernels: Sequence[Any], estimator: Estimator, normalised: bool) -> Tensor:
    tensors = [each for each in data if isinstance(each, torch.Tensor)]
    dtype = torch.float64 if any(each.dtype == torch.float64 for each in tensors) else torch.float32
    device = tensors[0].device
    x, y = (_rows(each, kernel, dtype, device) for each, kernel in zip(data, kernels, strict=True))
    n = x.shape[0]
    if y.shape[0] != n or n < MIN_ROWS:
        raise ValueError(f"x has {n} rows and y has {y.shape[0]}. They need the same number, and at least {MIN_ROWS}.")
    with nullcontext() if device.type == "meta" else torch.autocast(device.type, enabled=False):
        if kernels[0].linear and kernels[1].linear and x.shape[1] + y.shape[1] < 2 * n:
            x, y, inner = _about_mean(x), _about_mean(y), _feature_inner
        else:
            x, y = _centred_gram(x, kernels[0], estimator, dtype), _centred_gram(y, kernels[1], estimator, dtype)
            inner = _gram_inner
        if not normalised:
            return inner(x, y, estimator) / divisor(n, estimator)
        x, y = (each / each.detach().abs().max().clamp_min(torch.finfo(dtype).tiny ** 0.5) for each in (x, y))
        norms = _root(inner(x, x, estimator)) * _root(inner(y, y, estimator))
        return (inner(x, y, estimator) / torch.where(norms == 0, torch.inf, norms)).clamp(-1, 1)


def _rows(data: Any, kernel: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    if not isinstance(data, torch.Tensor) and not torch.compiler.is_compiling():
        variable = as_sample({"a variable": data})["a variable"]
        data = torch.tensor(variable.values if kernel.takes_labels else variable.numbers(kernel))
    data = torch.as_tensor(data)
    data = data.reshape(data.shape[0], -1)
    return data.to(device) if kernel.takes_labels else data.to(device, dtype)


def _about_mean(points: Tensor) -> Tensor:
    # Taking off an actual value first is exact for a constant column, and for one with a large offset.
    points = points - points.detach().median(dim=0).values
    return points - points.mean(dim=0)


def _root(squares: Tensor) -> Tensor:
    """The square root has no gradient at 0."""
    return torch.where(squares <= 0, 0.0, torch.where(squares <= 0, 1.0, squares).sqrt())


def _feature_inner(x: Tensor, y: Tensor, estimator: Estimator) -> Tensor:
    whole = (x.T @ y).square().sum()
    if estimator == "biased":
        return whole
    a, b = x.square().sum(dim=1), y.square().sum(dim=1)
    return u_inner_from_features(whole, (a - a.mean()) @ (b - b.mean()), a.sum() * b.sum(), x.shape[0])


def _gram_inner(x: Tensor, y: Tensor, estimator: Estimator) -> Tensor:
    return (x * y).sum()


def _centred_gram(points: Tensor, kernel: Any, estimator: Estimator, dtype: torch.dtype) -> Tensor:
    if kernel.stationary:
        points = points - points.detach().median(dim=0).values
    if kernel.isotropic:
        squares = _squared_distances(points)
        bandwidth = _median_distance(squares) if kernel.needs_fit else getattr(kernel, "bandwidth", 1.0)
        gram = kernel.of_distances(squares if kernel.squared else _root(squares), 1 / bandwidth, torch)
    else:
        gram = kernel.unchecked(points).to(dtype)
    n = gram.shape[0]
    kept = 1 - torch.eye(n, dtype=dtype, device=gram.device) * (estimator == "unbiased")
    faint, gram = 1e-10 * gram.diagonal().abs().min(), gram * kept
    effects = centring_effects(gram.sum(dim=1), gram.sum(), n, estimator)
    centred = (gram - effects - effects[:, None]) * kept
    # What is left of a constant, or of rows that are all unlike, is error that CKA would magnify.
    return torch.where(centred.abs().max() <= faint + 16 * torch.finfo(dtype).eps * gram.abs().max(), 0.0, centred)


def _squared_distances(points: Tensor) -> Tensor:
    if points.shape[1] <= _DIFFERENCED_COLUMNS:
        return (points[:, None] - points).square().sum(dim=2)
    products = points @ points.T
    norms = products.diagonal()[:, None] + products.diagonal()
    squares = norms - 2 * products
    return torch.where(squares < 4 * torch.finfo(points.dtype).eps * norms, 0.0, squares)


def _median_distance(squares: Tensor) -> Tensor:
    ordered = squares.flatten().sort().values
    upper = (ordered.shape[0] + (ordered == 0).sum()) // 2
    middle = _root(ordered.gather(0, torch.stack([upper - 1, upper]).clamp(max=ordered.shape[0] - 1))).mean()
    return torch.where(middle == 0, 1.0, middle)
