"""The default kernel: a search over scales that does not depend on units.

Each numeric column is first laid out on [0, 1]. Its kernels are Gaussians reflected at the ends of that interval.
Cosines are the eigenfunctions of all of them, so every bandwidth is a reweighting of one small set of features.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsic.inputs.levels import Levels, fold_labels, levels_of
from hsic.inputs.variables import Variable
from hsic.kernels import neighbours
from hsic.kernels.base import Features, Kernel, KernelSet, Pairwise
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Delta
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import require_choice
from hsic.runtime.remedies import ADAPTIVE, Message
from hsic.runtime.threads import parallel

_VIEWS = {
    "values": "its values",
    "spread": "its distance from the centre",
    "trend": "its values along a line",
    "neighbours": "its neighbouring values",
    "joint": "its columns jointly",
    "columns": "its columns one at a time",
    "column spread": "its columns' distances from their centres",
}
_NO_BANDWIDTH = ("spread", "column spread", "trend")
_RANK_SHARE = 0.25
# benchmarks/weights.py measures what each of the next three buys.
_HEAD_STARTS = {"line": 1.8, "spread": 0.9}
"""Added to the score of two kernels with the same `motif`. Most real relations are monotone, so the straight line gets
over half of the level. Two spreads get back some of the weight that they have lost twice."""
_NARROW = 1.12
"""The search weight of one column's narrower kernels. Their nulls have lighter tails, so a score is worth more."""
_SPECIALIST = 0.8
"""That of a column's distance from its centre, whose null has a heavy tail. It wins by far where it wins at all."""
MAX_LABELS = 64
"""Among several columns, a categorical one has at most this many indicators."""


@dataclass(frozen=True)
class Adaptive(Kernel):
    """Search several scales and views of each variable, and test the strongest, allowing for the search.

    The result does not depend on the units of any column. A categorical variable gets `Delta`.
    """

    searches = ranked = takes_labels = True

    def on_levels(self, levels: Levels) -> KernelSet:
        return column_kernels(levels)

    def for_labels(self) -> Kernel:
        return Delta()

    def kernel_set(self, x: Variable, width: int | None = None) -> KernelSet:
        numeric, labelled = varying_columns(x)
        if len(numeric) + len(labelled) > 1:
            return _vector_kernels(numeric, labelled, width)
        return column_kernels(levels_of(numeric[0])) if numeric else Delta().kernel_set(x)


@dataclass(frozen=True)
class Scale(Kernel):
    """One of the kernels that `Adaptive` searches, as a result reports it. It can be passed back as `kernel`.

    `width` is relative to the variable's range (to its typical distance, for the joint view), and for neighbours
    it is a number of distinct values. `bandwidth` is about the same length in the data's units for one column,
    and in standard deviations of a column for several.
    """

    view: str
    width: float
    bandwidth: float
    ranked = takes_labels = True

    def __post_init__(self) -> None:
        require_choice("view", self.view, _VIEWS)

    @property
    def motif(self) -> str | None:
        if self.view in ("values", "columns") and self.width == 1 / 2:
            return "line"
        return "spread" if self.view == "spread" else None

    def omitted_constant(self, scale: float) -> float:
        # The Gaussian comes less 1, and the cosines come without the constant one.
        return 1.0

    def __str__(self) -> str:
        return _VIEWS[self.view] + ("" if self.view in _NO_BANDWIDTH else f" at bandwidth {self.bandwidth:.3g}")

    def kernel_set(self, x: Variable, width: int | None = None) -> KernelSet:
        if self.view in ("trend", "neighbours") and (form := self._on_one_column(x)) is not None:
            return KernelSet((self,), (form,))
        kernel_set = Adaptive().kernel_set(x, width)
        singles = (
            form if isinstance(form, Pairwise) else replace(form, weights=form.weights[j : j + 1])
            for form in kernel_set.forms
            for j in range(len(form))
        )
        for kernel, form in zip(kernel_set.kernels, singles, strict=True):
            if isinstance(kernel, Scale) and (kernel.view, kernel.width) == (self.view, self.width):
                return replace(kernel_set, kernels=(kernel,), forms=(form,), search_weights=np.ones(1))
        raise ValueError(Message(f"{self!r} is not among the scales that ", ADAPTIVE, f" searches for {x.role}."))

    def _on_one_column(self, x: Variable) -> Pairwise | Features | None:
        if x.width > 1 or x.categories or x.constant:
            return None
        levels = levels_of(x.values[:, 0])
        position = positions(levels)[0]
        if self.view == "trend":
            return Features(position[levels.codes, None], np.ones((1, 1)))
        used, kernels = neighbours.neighbourhoods(levels.counts, position, x.n)
        for cells in kernels:
            if cells.size == self.width:
                points = neighbours.points(cells, used, len(position))[levels.codes]
                return Pairwise(points, neighbours.similarity, definite=False)
        return None


def head_starts(x: Sequence[Kernel], y: Sequence[Kernel]) -> Array:
    """For each pair of these kernels, what a search adds to its score. A lone kernel has to serve as the line."""
    starts = _HEAD_STARTS if len(x) * len(y) > 1 else {}
    x_motifs, y_motifs = ([each.motif or "" for each in side] if len(side) > 1 else ["line"] for side in (x, y))
    return np.array([[starts.get(a, 0.0) * (a == b) for b in y_motifs] for a in x_motifs])


def varying_columns(x: Variable) -> tuple[list[Array], list[Array]]:
    """The numeric columns and the codes of the categorical ones, without those that are constant."""
    return list(filter(_varies, x.numeric_columns())), list(filter(_varies, x.categories))


def _varies(column: Array) -> bool:
    return bool((column[:8] != column[0]).any() or (column != column[0]).any())


def positions(levels: Levels) -> tuple[Array, float]:
    """Where each level lies on [0, 1], and the length in the data's units that the interval stands for.

    Mostly the value, clipped so that outliers cannot squeeze the rest; partly the rank, so that crowded and clipped
    values stay apart.
    """
    values, ends = levels.values / 8, levels.counts.cumsum()
    tenth = ends[-1] // 10
    low, high = values[ends.searchsorted([tenth, ends[-1] - 1 - tenth], side="right")]
    if low == high:
        low, high = values[len(values) // 10], values[-1 - len(values) // 10]
    offsets = (values - low).clip(-0.75 * (high - low), 1.75 * (high - low))
    span = offsets[-1] - offsets[0]
    ranks = (ends - levels.counts / 2) * (_RANK_SHARE / ends[-1])
    return ranks + (offsets - offsets[0]) / span * (1 - _RANK_SHARE), 8 * float(span)


def cosines(position: Array, count: int) -> Iterator[Array]:
    """cos(pi * j * position) for j from 1 to `count`, by Chebyshev's recurrence."""
    previous: Any = 1
    current = np.cos(np.pi * position)
    twice = 2 * current
    for _ in range(count):
        yield current
        previous, current = current, twice * current - previous


def damping(widths: Array, count: int) -> Array:
    """The weights of the first `count` cosines in reflected Gaussians of these widths; the first weighs 1."""
    return np.exp(-0.5 * (np.pi * widths[:, None]) ** 2 * (np.arange(1, count + 1) ** 2 - 1))


def column_kernels(levels: Levels) -> KernelSet:
    """The search for one numeric column, given by its distinct values or its bins."""
    n = int(levels.counts.sum())
    position, span = positions(levels)
    # Finer scales need more rows to show, and are cheap beside the rest once there are that many.
    count = 16 if n < 150 else 18 if n < 300 else 28 if n < 3000 else 40
    widths = 0.5 ** np.arange(1, 6 if n < 300 else 7)
    features = np.empty((count + 1, len(position)))
    for row, cosine in zip(features, cosines(position, count), strict=False):
        row[:] = cosine
    # The line has the first cosine's variance on evenly spread values, and does not flatten towards the ends.
    features[0] = 6**0.5 * (0.5 - position)
    features[-1] = np.abs(position - levels.counts @ position / n)
    weights = np.zeros((len(widths) + 1, count + 1))
    weights[:-1, :-1] = damping(widths, count)
    weights[-1, -1] = 1
    kernels = (*(Scale("values", width, width * span) for width in widths.tolist()), Scale("spread", 1.0, span))
    search_weights = np.array([1, *[_NARROW] * (len(widths) - 1), _SPECIALIST])
    return KernelSet(kernels, (Features(features.T, weights),), search_weights, levels.counts, levels.codes)


def _vector_kernels(numeric: list[Array], labelled: list[Array], width: int | None) -> KernelSet:
    """Gaussians on all columns jointly, for interactions; sums over columns, which many columns do not dilute."""
    dtype = np.float64 if width is None else np.float32
    n, columns = len([*numeric, *labelled][0]), len(numeric) + len(labelled)
    groups = [fold_labels(np.bincount(codes), MAX_LABELS)[codes] for codes in labelled]
    starts = np.cumsum([len(numeric)] + [int(codes.max()) + 1 for codes in groups])
    points = np.zeros((n, starts[-1]), dtype, order="F")

    def lay_out(j: int) -> tuple[float, float]:
        levels = levels_of(numeric[j])
        position = positions(levels)[0]
        mean = levels.counts @ position / n
        deviation = np.sqrt(levels.counts @ (position - mean) ** 2 / n)
        points[:, j] = ((position - mean) / deviation)[levels.codes]
        return mean, deviation

    moments = parallel(lay_out, range(len(numeric)), seconds=4e-8 * n * len(numeric) - 0.02, step="Ranking")
    for start, codes in zip(starts, groups, strict=False):
        points[np.arange(n), start + codes] = 1
    return point_kernels(points, np.array(moments, dtype).reshape(-1, 2), columns, n, width)


def point_kernels(points: Array, moments: Array, columns: int, n: int, width: int | None) -> KernelSet:
    """From standardised positions, with the mean and deviation taken out of each, and then indicators of labels."""
    typical = (2 * columns - 4 / 3) ** 0.5  # the median distance between standard normal rows
    widths = [2, 1 / 2, 1 / 4] + [1 / 8] * (columns <= 3 and n >= 300)
    kernels = [Scale("joint", float(w), w * typical) for w in widths]
    forms: list[Pairwise | Features] = [Gaussian().on(points, 1 / kernel.bandwidth) for kernel in kernels]
    forms.append(column_sums(points, moments, width))
    kernels += [Scale("columns", 1 / 2, 2.0), Scale("columns", 1 / 8, 0.5)]
    kernels += [Scale("column spread", 1 / 4, 1.0), Scale("spread", 1.0, typical)]
    search_weights = [1.0] * (len(kernels) - 1) + [_SPECIALIST**2]
    return KernelSet(tuple(kernels), tuple(forms), np.array(search_weights))


def column_sums(points: Array, moments: Array, width: int | None) -> Features:
    """Six cosines of each numeric column, the indicators of categories, and the distance from the centre."""
    n, numeric = len(points), len(moments)
    full = [points.shape[1], *[numeric] * 5]
    sizes, room = [], sum(full) if width is None else width // 2
    for j, size in enumerate(full):
        sizes.append(size if sum(full[j:]) <= room else min(size, max(room * 2 // 3, 1)))
        room -= sizes[-1]
    edges = np.cumsum([0, *sizes])
    # Where there is no room for every column, several share one feature, with signs that keep their sum unbiased.
    signs = np.random.default_rng(0).choice([-1, 1], points.shape[1])
    folds = [
        None if size == whole else (signs[:whole, None] * (np.arange(whole)[:, None] % size == np.arange(size)))
        for size, whole in zip(sizes, full, strict=True)
    ]
    features = np.empty((n, edges[-1] + 1), points.dtype)

    def fill(rows: slice) -> None:
        standard = points[rows, :numeric]
        for j, block in enumerate(cosines(standard * moments[:, 1] + moments[:, 0], len(full))):
            # The line stands in for the first cosine, with about its variance.
            block = np.hstack([standard * 0.65, points[rows, numeric:]]) if j == 0 else block
            fold = folds[j]
            features[rows, edges[j] : edges[j + 1]] = block if fold is None else block @ fold.astype(block.dtype)
        features[rows, -1] = np.sqrt((standard * standard).sum(axis=1))

    parallel(fill, spans(n, 2**17 // points.shape[1]), seconds=2e-8 * points.size, step="Features")
    harmonics = damping(np.array([1 / 2, 1 / 8, 1 / 4]), len(full))
    harmonics[2, ::2] = 0
    harmonics[harmonics < 1e-3] = 0
    weights = np.zeros((4, features.shape[1]))
    weights[:3, :-1] = np.repeat(harmonics, sizes, axis=1)
    weights[3, -1] = 1
    return Features(features, weights)
