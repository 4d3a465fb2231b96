"""What the comparisons of representations return."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.inference.result import plain
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class CKAMatrix:
    """CKA of each layer of A (the rows) with each layer of B (the columns).

    Index it by names or positions, as in `grid["conv1", "fc"]` or `grid[0, :]`. NumPy functions take it as `values`.
    """

    values: Array
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    n: int
    n_dropped: int = 0
    estimator: str
    kernels_a: tuple[Kernel, ...]
    """The kernel of each row, with the bandwidth that was used."""
    kernels_b: tuple[Kernel, ...]
    exact: bool = True
    """False for the minibatch estimator."""
    confidence_level: float | None = None
    low: Array | None = None
    high: Array | None = None
    standard_errors: Array | None = None
    n_resamples: int | None = None
    pvalues: Array | None = None
    """Of the permutation test of each cell, with no correction for the number of cells."""
    dead_rows: tuple[str, ...] = ()
    """The layers that do not vary. Their CKA is given as 0."""
    dead_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for array in (self.values, self.low, self.high, self.standard_errors, self.pvalues):
            if array is not None:
                array.flags.writeable = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        for axis, (each, names) in enumerate(zip(keys, (self.rows, self.columns), strict=False)):
            if isinstance(each, str):
                if each not in names:
                    raise KeyError(f"{'AB'[axis]} has no layer {each!r}. Its layers are {', '.join(names)}.")
                keys[axis] = names.index(each)
        return self.values[tuple(keys)]

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        return {f.name: plain(getattr(self, f.name)) for f in fields(self)}

    def plot(
        self, ax: "Axes | None" = None, *, names: tuple[str, str] = ("A", "B"), limits: tuple[float, float] = (0, 1)
    ) -> "Axes":
        """Draw the grid as a heatmap. `names` label the two models, and `limits` are the ends of the colour scale."""
        from hsic.plots.cka import plot_cka

        return plot_cka(self, ax, names, limits)

    @property
    def title(self) -> str:
        kernels = dict.fromkeys(side[0].to_dict()["name"] for side in (self.kernels_a, self.kernels_b))
        estimator = self.estimator if self.exact else "minibatch"
        return f"{estimator.capitalize()} CKA, {' and '.join(kernels)} kernel, {self.n:,} rows"

    def __str__(self) -> str:
        parts = [self._table(self.title, self.values, "z.3f")]
        if self.low is not None and self.high is not None and self.confidence_level is not None:
            ends = np.array([np.vectorize(format)(end, "z.3f") for end in (self.low, self.high)], dtype=object)
            parts.append(self._table(f"{100 * self.confidence_level:g}% intervals", ends[0] + " to " + ends[1], ""))
        if self.pvalues is not None and self.n_resamples is not None:
            floor = 1 / (self.n_resamples + 1)
            texts = [[f"{'<=' * bool(p <= floor)}{p:.3g}" for p in row] for row in self.pvalues]
            parts.append(self._table(f"p-values from {self.n_resamples:,} permutations", texts, ""))
        return "\n\n".join([*parts, *(f"Note: {note}" for note in self.notes)])

    def _table(self, heading: str, values: Any, spec: str) -> str:
        lines = [["A \\ B", *self.columns]]
        lines += [[name, *(format(each, spec) for each in row)] for name, row in zip(self.rows, values, strict=True)]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        aligned = ("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines)
        return "\n".join([heading, *aligned])


@dataclass(frozen=True, kw_only=True)
class CKAResult:
    """One CKA with its uncertainty."""

    cka: float
    interval: tuple[float, float]
    """For the CKA of the population. It is built on the unbiased estimate, so a biased one may lie outside."""
    confidence_level: float
    standard_error: float
    pvalue: float
    """Of the permutation test of independence."""
    reject: bool
    alpha: float
    n_resamples: int
    n: int
    n_dropped: int
    estimator: str
    kernel_x: Kernel
    kernel_y: Kernel
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        return {f.name: plain(getattr(self, f.name)) for f in fields(self)}

    def __str__(self) -> str:
        relation = "is at most" if self.pvalue <= 1 / (self.n_resamples + 1) else "="
        reading = (
            f"CKA = {self.cka:z.3f} ({self.estimator}, {self.n:,} rows); {100 * self.confidence_level:g}% interval "
            f"{self.interval[0]:z.3f} to {self.interval[1]:z.3f}; p {relation} {self.pvalue:.3g} "
            f"({self.n_resamples:,} permutations)."
        )
        return "\n".join([reading, *(f"Note: {note}" for note in self.notes)])
