"""Functions from rows to kernel features that are fitted once, and are then the same in every partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hsic.engine.statistic import Representation
from hsic.grams.approximations import Approximation, Nystrom, RandomFeatures
from hsic.grams.factorise import no_random_features
from hsic.grams.low_rank import PointMap, fourier_map, nystrom_map
from hsic.grams.summaries.margins import Margin
from hsic.grams.summaries.samples import RowSample
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, fold_labels
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import MAX_LABELS, column_sums, point_kernels, positions
from hsic.kernels.base import Features, Kernel, KernelSet, Pairwise
from hsic.runtime.arrays import Array

_SEARCH_WIDTH = 96
_SEARCH_RANK = 16
"""Landmarks for each of the joint kernels of a search."""


@dataclass(frozen=True)
class FeatureMap:
    """`features(rows)` are near the origin, and kernel j of the `kernel_set` weighs them by `weights[j]`."""

    kernel_set: KernelSet
    features: PointMap
    weights: Array
    representation: Representation


def level_map(kernel: Kernel, margin: Margin, role: str) -> FeatureMap:
    factor = margin.factor(kernel, role)
    basis = np.ascontiguousarray(factor.basis)
    return FeatureMap(
        factor.kernel_set, lambda rows: basis[margin.codes(rows[:, 0])], factor.weights, factor.representation
    )


def fixed_map(
    kernel: Kernel,
    approximation: Approximation,
    sample: RowSample,
    labelled: Sequence[bool],
    role: str,
    rng: np.random.Generator,
) -> FeatureMap:
    rows = sample.with_repeats()
    variable = Variable(tuple(Block(rows[:, [i]], categorical=flag) for i, flag in enumerate(labelled)), role)
    if not kernel.takes_labels:
        variable.numbers(kernel)
    kernel = kernel.fitted(variable)
    # These kernels do not depend on the origin, and a far one would cost digits.
    centre = np.sort(rows, axis=0)[len(rows) // 2] * kernel.stationary
    features: PointMap
    if kernel.linear:
        features, representation = np.asarray, Representation("features", rows.shape[1])
    else:
        form = kernel.on_points(sample.rows - centre)
        if isinstance(approximation, RandomFeatures) and form.frequencies is None:
            raise no_random_features(kernel)
        features, representation = _approximate(form, approximation or Nystrom(), rng if approximation else None)
    some = features(sample.rows - centre)
    origin = sample.counts / sample.counts.sum() @ some
    unit = float(np.abs(some - origin).max()) or 1.0
    kernel_set, weights = KernelSet((kernel,), (), scale=unit * unit), np.ones((1, len(origin)))
    return FeatureMap(kernel_set, lambda rows: (features(rows - centre) - origin) / unit, weights, representation)


def search_map(
    margins: Sequence[Margin], approximation: Approximation, sample: RowSample, n: int, rng: np.random.Generator
) -> FeatureMap:
    """The kernels that `Adaptive` searches for several columns, with positions interpolated between quantiles."""
    numeric = {i: _layout(margin) for i, margin in enumerate(margins) if margin.bins}
    groups = {i: fold_labels(m.counts, MAX_LABELS) for i, m in enumerate(margins) if not m.bins and len(m.counts) > 1}
    moments = np.array([layout[2] for layout in numeric.values()]).reshape(-1, 2)

    def lay_out(rows: Array) -> Array:
        standard = [np.interp(rows[:, i] / 2, knots / 2, places) for i, (knots, places, _) in numeric.items()]
        indicators = [np.eye(group.max() + 1)[group[margins[i].codes(rows[:, i])]] for i, group in groups.items()]
        return np.column_stack([*standard, *indicators])

    kernel_set = point_kernels(lay_out(sample.rows), moments, len(numeric) + len(groups), n, _SEARCH_WIDTH)
    *joint, sums = kernel_set.forms
    assert isinstance(sums, Features)
    found = [
        _approximate(form, approximation or Nystrom(_SEARCH_RANK), rng if approximation else None)
        for form in joint
        if isinstance(form, Pairwise)
    ]

    def features(rows: Array) -> Array:
        points = lay_out(rows)
        return np.hstack([*(each(points) for each, _ in found), column_sums(points, moments, _SEARCH_WIDTH).values])

    representation = found[0][1]
    blocks = np.repeat(np.eye(len(found)), representation.rank or 0, axis=1)
    weights = np.zeros((len(kernel_set.kernels), blocks.shape[1] + sums.weights.shape[1]))
    weights[: len(found), : blocks.shape[1]], weights[len(found) :, blocks.shape[1] :] = blocks, sums.weights
    origin = sample.counts / sample.counts.sum() @ features(sample.rows)
    return FeatureMap(replace(kernel_set, forms=()), lambda rows: features(rows) - origin, weights, representation)


def _layout(margin: Margin) -> tuple[Array, Array, tuple[float, float]]:
    """Distinct quantiles, their standardised positions, and the mean and deviation that were taken out of those."""
    assert margin.quantiles is not None
    knots, codes = np.unique(margin.quantiles.values, return_inverse=True)
    counts = np.bincount(codes, np.gradient(margin.quantiles.ranks)).astype(np.int64) + 1
    places = positions(Levels(knots, counts))[0]
    mean = float(np.average(places, weights=counts))
    deviation = float(np.average((places - mean) ** 2, weights=counts)) ** 0.5
    return knots, (places - mean) / deviation, (mean, deviation)


def _approximate(
    form: Pairwise, approximation: Approximation, rng: np.random.Generator | None
) -> tuple[PointMap, Representation]:
    """Features of any points for the kernel of `form`, whose own points are distinct and in no meaningful order."""
    if isinstance(approximation, RandomFeatures):
        rank = approximation.rank
        return fourier_map(form, rank, np.random.default_rng(rng)), Representation("random features", rank, None, False)
    assert isinstance(approximation, Nystrom)
    points = form.points if rng is None else rng.permutation(form.points)
    landmarks = np.resize(points, (max(min(approximation.rank + 1, len(points)), 2), points.shape[1]))
    return nystrom_map(form, landmarks, approximation.ridge), Representation("nystrom", len(landmarks) - 1, None, False)
