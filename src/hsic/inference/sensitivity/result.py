"""What a sensitivity analysis returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from hsic.engine.report import Report, draw
from hsic.engine.statistic import Doubt
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class SensitivityResult(Report):
    """How much each input matters. Every array has one entry for each of `names`. `print` it for a table."""

    names: tuple[str, ...]
    indices: Array
    """HSIC of the input with the output, over the root of each one's HSIC with itself (R2-HSIC; da Veiga 2015)."""
    intervals: Array
    """Inputs by two: the 95% jackknife interval of the unbiased index."""
    pvalues: Array
    """Each input's own p-value against its being independent of the output."""
    adjusted_pvalues: Array
    """Corrected for the number of inputs."""
    influential: tuple[str, ...]
    """The inputs whose adjusted p-value is at most `alpha`, the largest index first."""
    hsic: Array
    """HSIC itself, in the kernels' units."""
    first_order: Array | None
    """HSIC-ANOVA (da Veiga 2021): the input's own share of the HSIC of all inputs together with the output. None for
    a conditional analysis, and where no input is influential."""
    total: Array | None
    """Its share with all of its interactions."""
    first_order_intervals: Array | None
    total_intervals: Array | None
    pvalue: float
    """Against every input being independent of the output."""
    reject: bool
    undecided: bool
    shuffle_pvalue: float | None
    doubt: Doubt | None
    alpha: float
    kind: Literal["global", "target", "conditional"]
    output: str
    n: int
    n_dropped: int
    n_copies: int
    """Exact copies of other rows, which were counted once."""
    estimator: str
    null: str
    n_resamples: int
    notes: tuple[str, ...]

    def plot(self, ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Draw the indices of the `top` inputs with their intervals, and any first-order and total shares."""
        return draw(self, ax, top)
