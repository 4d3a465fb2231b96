"""The scale of a variable: how far apart its rows are."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hsic.diagnostics.common import numbers_of
from hsic.engine.report import Report, draw
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import NanPolicy, Variable, as_sample
from hsic.kernels.custom import one_each
from hsic.kernels.distances import centred, distances
from hsic.kernels.median import median_distance, spread_rows
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import require_positive
from hsic.runtime.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EXACT_ROWS = 2000
_REPORTED = (1, 5, 25, 50, 75, 95, 99)


@dataclass(frozen=True, eq=False, kw_only=True)
class Distances(Report):
    """The non-zero Euclidean distances between the rows of one variable. They are NaN if it is constant."""

    name: str
    median: float
    """The bandwidth that `Gaussian()` would choose."""
    quantiles: dict[float, float]
    percentiles: Array = field(repr=False)
    """The 0th to the 100th."""
    ties: float
    """The share of pairs of rows that are equal."""
    bandwidth: float | None
    verdict: Literal["too narrow", "suitable", "too wide"] | None
    """Too narrow is under half the 1% quantile, and too wide is over twice the 99% quantile."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceSummary(Report):
    """The pair distances of x, and of y if it was given."""

    x: Distances
    y: Distances | None
    n: int
    notes: tuple[str, ...]

    @property
    def variables(self) -> tuple[Distances, ...]:
        return (self.x,) if self.y is None else (self.x, self.y)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the share of pairs within each distance, with the bandwidths."""
        return draw(self, ax)


@own_threads()
def distance_summary(
    x: Any,
    y: Any = None,
    *,
    bandwidth: float | tuple[float | None, float | None] | None = None,
    nan_policy: NanPolicy = "raise",
) -> DistanceSummary:
    """Quantiles of each variable's pair distances, its share of ties, and whether `bandwidth` suits it.

    `bandwidth` is one value or a pair, in the data's units.
    """
    sample = as_sample({"x": x} if y is None else {"x": x, "y": y}, nan_policy, min_rows=2)
    found = list(map(_distances_of, sample.variables.values(), one_each(bandwidth, "bandwidth")))
    notes = [*sample.notes, *(f"{each.name} is constant, so it has no scale." for each in found if each.ties == 1)]
    if sample.n > EXACT_ROWS:
        notes.append(f"Quantiles other than the median are those of {EXACT_ROWS:,} evenly spread rows.")
    return DistanceSummary(x=found[0], y=None if y is None else found[1], n=sample.n, notes=tuple(notes))


def _distances_of(x: Variable, bandwidth: float | None) -> Distances:
    values = numbers_of(x, "distances")
    counts = np.bincount(row_codes(values)).astype(float)
    percentiles = np.full(101, np.nan)
    if not x.constant:
        points, unit = centred(values)
        points = spread_rows(points, EXACT_ROWS) if x.n > EXACT_ROWS else points
        panels = (np.triu(distances(points[rows], points[rows.start :]), 1) for rows in spans(len(points), 64))
        apart = np.sort(np.concatenate([panel[panel > 0] for panel in panels]))
        below, share = np.divmod(np.arange(101) * (len(apart) - 1), 100)
        percentiles = unit * (apart[below] + (apart.take(below + 1, mode="clip") - apart[below]) * (share / 100))
        percentiles[50] = median_distance(values)
    verdict: Any = None
    if bandwidth is not None:
        require_positive("bandwidth", bandwidth)
        if not x.constant:
            narrow, wide = bandwidth < percentiles[1] / 2, bandwidth / 2 > percentiles[99]
            verdict = "too narrow" if narrow else "too wide" if wide else "suitable"
    return Distances(
        name=x.name,
        median=float(percentiles[50]),
        quantiles={percent / 100: float(percentiles[percent]) for percent in _REPORTED},
        percentiles=percentiles,
        ties=float(counts @ (counts - 1)) / (x.n * (x.n - 1)),
        bandwidth=bandwidth,
        verdict=verdict,
    )
