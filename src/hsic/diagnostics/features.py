"""Correlations between the powers of two variables."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.diagnostics.common import numbers_of
from hsic.engine.report import Report, draw
from hsic.inputs.variables import NanPolicy, Variable, as_sample
from hsic.kernels.distances import centred
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count, require_memory
from hsic.runtime.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DEGREE = 30
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_name(name: str, power: int) -> str:
    return name if power == 1 else name + str(power).translate(_SUPERSCRIPTS)


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureCorrelations(Report):
    """`table[i, j]` is the correlation of x to the power i + 1 with y to the power j + 1, each about its mean."""

    table: Array
    sum_of_squares: float
    """The biased HSIC of the linear kernel on the standardised powers."""
    strongest: tuple[int, int]
    """The powers of x and of y whose correlation is furthest from 0."""
    names: tuple[str, str]
    n: int
    notes: tuple[str, ...]

    def labels(self, name: str) -> list[str]:
        return [power_name(name, power + 1) for power in range(len(self.table))]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the table."""
        return draw(self, ax)


@own_threads()
def feature_correlations(x: Any, y: Any, degree: int = 4, *, nan_policy: NanPolicy = "raise") -> FeatureCorrelations:
    """Correlate the powers of x up to `degree` with those of y. A power that does not vary has correlation 0."""
    require_count("degree", degree)
    if degree > MAX_DEGREE:
        raise ValueError(f"degree must be at most {MAX_DEGREE}, not {degree}. A Gaussian kernel covers all powers.")
    sample = as_sample({"x": x, "y": y}, nan_policy)
    x, y = sample["x"], sample["y"]
    require_memory(32.0 * sample.n * degree, f"{degree} powers of {sample.n:,} rows", "Choose a lower degree.")
    table = (_unit_powers(x, degree) @ _unit_powers(y, degree).T).clip(-1, 1)
    i, j = divmod(int(np.abs(table).argmax()), degree)
    return FeatureCorrelations(
        table=table,
        sum_of_squares=float(np.square(table).sum()),
        strongest=(i + 1, j + 1),
        names=(x.name, y.name),
        n=sample.n,
        notes=(*sample.notes, *(f"{each.name} is constant." for each in (x, y) if each.constant)),
    )


def _unit_powers(x: Variable, degree: int) -> Array:
    """Powers by rows, each with mean 0 and length 1."""
    if x.width > 1:
        raise ValueError(f"Powers are of one column, and {x.role} has {x.width}. Pass one of them.")
    return standardised_powers(numbers_of(x, "powers")[:, 0], degree) / x.n**0.5


def standardised_powers(values: Array, degree: int) -> Array:
    """The powers up to `degree` of `values` about their mean, by rows, each with mean 0 and variance 1."""
    column = centred(values[:, None])[0][:, 0]
    column -= column.mean()
    powers = np.cumprod(np.broadcast_to(column / (np.abs(column).max() or 1), (degree, len(column))), axis=0)
    powers -= powers.mean(axis=1, keepdims=True)
    deviations = powers.std(axis=1, keepdims=True)
    # The even powers of two equally common values are constant but for rounding.
    return powers / np.where(deviations > 1e-12, deviations, np.inf)
