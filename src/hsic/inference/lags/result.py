"""What a test over lags returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hsic.engine.report import Report, draw
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class LagResult(Report):
    """One verdict for all lags, and the evidence at each. A positive lag means that x comes first."""

    pvalue: float
    """For dependence at any of the lags, allowing for the search."""
    log_pvalue: float
    reject: bool
    alpha: float
    lag: int
    """The lag with the strongest evidence."""
    lags: Array
    scores: Array
    """At each lag, the best pair of kernels' HSIC in weighted null standard deviations."""
    pvalues: Array
    """Each allows for the whole search. `pvalue` is below them all where many lags each show a little."""
    threshold: float | None
    """The score above which a lag's p-value is at most `alpha`, where resamples give one."""
    kernel_x: Kernel
    kernel_y: Kernel
    """The kernels that saw most at `lag`."""
    names: tuple[str, ...]
    """Of x and y, or of x alone for `serial_test`."""
    series_view: str
    """What was compared: "levels", or "changes" where both series depend on their own past."""
    step: str
    """How long a lag of 1 is."""
    n: int
    n_dropped: int
    null: str
    n_resamples: int
    at_floor: bool
    notes: tuple[str, ...]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the evidence at each lag, like a correlogram."""
        return draw(self, ax)
