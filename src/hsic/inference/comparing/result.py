"""What a comparison of samples returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from hsic.engine.report import Report, draw
from hsic.engine.statistic import Doubt
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Aspect: TypeAlias = Literal["missing", "label", "median", "mean", "spread", "shape"]


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnChange:
    """How one column differs between the samples."""

    name: str
    pvalue: float
    """Corrected for the number of columns, and never below the p-value of the whole test."""
    distance: float
    """The largest gap between two samples' shares of rows: below any value (Kolmogorov's distance, on the levels), with
    any set of labels, or with no value."""
    aspect: Aspect | None = None
    """For a column that changed, what changed most clearly."""
    figures: tuple[float | str, ...] = ()
    """That aspect in each sample. The spread is the standard deviation; dates are text; "shape" has none."""
    label: str | None = None
    """The label whose share the figures are."""
    levels: Array | tuple[str, ...] = field(repr=False)
    """The column's labels, its distinct values or the middles of its bins; for dates, in seconds."""
    origin: str | None = field(default=None, repr=False)
    """For dates, the one from which the levels count."""
    counts: Array = field(repr=False)
    """Samples by levels, with one more level for the missing values."""


@dataclass(frozen=True)
class PairChange:
    """Two columns that go together differently, though neither changed on its own."""

    names: tuple[str, str]
    pvalue: float
    correlations: tuple[float, ...]
    """Spearman's, in each sample; empty for labels."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoSampleResult(Report):
    """Whether samples come from one distribution, and where they differ. `print` it for a plain reading."""

    pvalue: float
    reject: bool
    """Whether `pvalue` is at most `alpha`."""
    changed: tuple[str, ...]
    """The columns whose own distribution differs, the clearest first. Any false name has a chance of `alpha`."""
    changed_pairs: tuple[PairChange, ...]
    columns: tuple[ColumnChange, ...] = field(repr=False)
    """Every column that was compared, the clearest change first."""
    statistic: float
    """The strongest candidate's evidence, which grows with the difference and with the rows."""
    log_pvalue: float
    undecided: bool
    """Whether the samples differ if their rows are independent draws, but may be stretches of one time series."""
    shuffle_pvalue: float | None
    """The p-value for independent rows."""
    doubt: Doubt | None
    alpha: float
    samples: tuple[str, ...]
    """What the samples are called."""
    sizes: tuple[int, ...]
    n_dropped: int
    n_copies: int
    """Exact copies of other rows, which were counted once."""
    set_aside: dict[str, str]
    """The columns that were not compared, and why."""
    null: str
    n_resamples: int
    at_floor: bool
    """Whether no resample reached the data, so that the true p-value may be far below `pvalue`."""
    notes: tuple[str, ...]

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @property
    def pvalues(self) -> dict[str, float]:
        """Each column's corrected p-value."""
        return {column.name: column.pvalue for column in self.columns}

    def plot(self, ax: "Axes | None" = None, *, top: int = 6) -> "Axes":
        """Draw each sample's distribution in the `top` columns that differ most clearly."""
        return draw(self, ax, top)
