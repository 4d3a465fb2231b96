"""What the comparisons of representations return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.engine.report import Report, draw
from hsic.engine.statistic import Doubt
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class CKAMatrix(Report):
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

    def plot(
        self, ax: "Axes | None" = None, *, names: tuple[str, str] = ("A", "B"), limits: tuple[float, float] = (0, 1)
    ) -> "Axes":
        """Draw the grid as a heatmap. `names` label the two models, and `limits` are the ends of the colour scale."""
        return draw(self, ax, names, limits)

    @property
    def title(self) -> str:
        kernels = dict.fromkeys(side[0].to_dict()["name"] for side in (self.kernels_a, self.kernels_b))
        estimator = self.estimator if self.exact else "minibatch"
        return f"{estimator.capitalize()} CKA, {' and '.join(kernels)} kernel, {self.n:,} rows"


@dataclass(frozen=True, kw_only=True)
class CKAResult(Report):
    """One CKA with its uncertainty."""

    cka: float
    interval: tuple[float, float]
    """For the CKA of the population. It is built on the unbiased estimate, so a biased one may lie outside."""
    confidence_level: float
    standard_error: float
    pvalue: float
    """Of the permutation test of independence."""
    reject: bool
    undecided: bool
    shuffle_pvalue: float
    doubt: Doubt | None
    """These three are as in `Result`."""
    alpha: float
    n_resamples: int
    n: int
    n_dropped: int
    estimator: str
    kernel_x: Kernel
    kernel_y: Kernel
    notes: tuple[str, ...] = ()
