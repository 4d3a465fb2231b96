"""Every view of the rows against the samples' label, as one family of candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hsic.engine.family import Family, Member
from hsic.engine.planner import Job
from hsic.engine.statistic import Representation
from hsic.grams.factor import Factor
from hsic.grams.factor_pair import FactorPair
from hsic.inference.comparing.units import Units
from hsic.inference.comparing.views import SHARES, Layout, Rows, View, column_views, joint_views
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import KernelSet
from hsic.kernels.simple import Delta
from hsic.runtime.arrays import Array, spans

_ROWS = 4096
"""How many rows become features at a time, to stay in cache."""


def views_of(layout: Layout, job: Job) -> list[View]:
    # An analytic null gives a p-value to the best candidate of a member, so each column must then be one.
    return [*column_views(layout, 1 if job.analytic else 5), *joint_views(layout)]


def pieces_of(layout: Layout, codes: Array, members: Array) -> list[Rows]:
    """The rows in the order of their units, a few units at a time."""
    count, size = members.shape
    return [Rows(layout, codes.take(members[part].ravel(), axis=1), size) for part in spans(count, _ROWS // size)]


def unit_sums(pieces: Sequence[Rows], view: View) -> Array:
    # Each piece is used through a copy, so that its features are let go at once.
    used = pieces if len(pieces) == 1 else map(replace, pieces)
    return np.concatenate([view.sums(piece) for piece in used], dtype=float)


class Comparison(Family):
    """HSIC between the units' features and their `labels`. `tally` gives a view's sums, over `sizes` rows a unit."""

    assumes_independent_rows = False
    """The label is always sorted, so the order of the rows is judged within each sample, by `series.py`."""

    def __init__(
        self, layout: Layout, views: Sequence[View], tally: Callable[[View], Array], labels: Array, sizes: Array
    ) -> None:
        self.layout, self.subjects = layout, [subject for view in views for subject in view.subjects]
        label = _label_factor(labels)
        members = [Member(partial(_against, label, tally, sizes, view), None, view.groups) for view in views]
        super().__init__(members, len(labels), "unbiased", whole_shifts=False, shares=SHARES)

    @classmethod
    def of_rows(cls, layout: Layout, codes: Array, units: Units, job: Job) -> "Comparison":
        tally = partial(unit_sums, pieces_of(layout, codes, units.members))
        sizes = np.full(len(units.labels), units.members.shape[1])
        return cls(layout, views_of(layout, job), tally, units.labels, sizes)

    def prefers_rotation(self, count: int) -> bool:
        return self.n >= 200


def _label_factor(labels: Array) -> Factor:
    """Each sample weighs the inverse of its size, as in the analysis of variance, so that a small one still counts."""
    counts = np.bincount(labels)
    basis = np.eye(len(counts)) / np.sqrt(counts) if len(counts) > 2 else np.eye(2, 1)
    kernel_set = KernelSet((Delta(),), (), np.ones(1), counts, labels)
    return Factor(kernel_set, basis, np.ones((1, basis.shape[1])), Representation("table", len(counts)))


def _against(label: Factor, tally: Callable[[View], Array], sizes: Array, view: View) -> FactorPair:
    sums = tally(view)
    means = sums.sum(axis=0) / sizes.sum()
    # Blocks from the parts of a file differ a little in size. This gives them one mean and one variance.
    basis = (sums - sizes[:, None] * means) / np.sqrt(sizes)[:, None]
    # What is left of a constant feature is rounding error.
    basis[:, np.abs(basis).max(axis=0) <= 1e-5 * np.abs(means)] = 0
    kernel_set = KernelSet((Adaptive(),) * len(view.weights), (), view.search_weights)
    factor = Factor(kernel_set, basis, view.weights, Representation("features", basis.shape[1]))
    return FactorPair(factor, label, "unbiased", truncate=False)
