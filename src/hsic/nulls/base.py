"""What a null is. It calibrates any family of candidate statistics, by resamples or by their law."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.schemes import Scheme
from hsic.engine.search import Calibration, bonferroni, search
from hsic.engine.statistic import Statistic
from hsic.inputs.variables import Sample
from hsic.runtime.limits import TooLargeError, require_count
from hsic.runtime.remedies import SPECTRAL, Message, Remedy

MAX_RESAMPLES = 10_000_000


class Null(ABC):
    """A way to calibrate a test. Nulls are frozen values."""

    n_resamples: int = 0
    """How many resamples are asked for; 0 for an analytic null."""
    ordered: ClassVar[bool] = False
    """Whether it uses the order of the rows, which then cannot be sorted or read in parts."""
    trusts_rows: ClassVar[bool] = True
    """Whether the user has said what the rows are. If not, a test looks for copies and time series."""
    far_tail: ClassVar[bool] = True
    """Whether very small p-values can be trusted, as a correction for many tests needs."""

    @property
    def method(self) -> str:
        """What results call it."""
        return type(self).__name__.lower()

    @property
    def remedy(self) -> Remedy:
        """How a message names it."""
        return Remedy.named("null", type(self).__name__)

    @property
    def free(self) -> bool:
        """Whether it takes all rows to be independent draws from one distribution."""
        return not (self.ordered or self.design())

    def design(self) -> dict[str, Any]:
        """Per-row labels that must be checked, and have rows dropped, together with the variables."""
        return {}

    def with_design(self, labels: Mapping[str, Any]) -> Self:
        """This null with each of its per-row labels taken from `labels`."""
        return replace(self, **{role: labels[role] for role in self.design()})  # type: ignore[type-var]

    def with_resamples(self, count: int) -> Self:
        return replace(self, n_resamples=count)  # type: ignore[type-var]

    def within(self, strata: Any) -> Self | None:
        """This null restricted to `strata`, in place of any that it has; None if it cannot be."""
        return None

    def usable(self, sample: Sample) -> Sample:
        """The rows that this null can use."""
        return sample

    def tail_estimate(self, statistic: Statistic) -> float | None:
        """For a result at the floor, the logarithm of an estimate of its p-value, if one was asked for."""
        return None

    @abstractmethod
    def job(self, n: int) -> Job: ...

    @abstractmethod
    def calibrate(self, statistic: Statistic, sample: Sample, rng: np.random.Generator) -> Calibration: ...


@dataclass(frozen=True, eq=False)
class Resampling(Null):
    """A null that is a group of rearrangements. A new one needs only its `scheme`."""

    n_resamples: int = 999

    def __post_init__(self) -> None:
        require_resamples(self.n_resamples)

    @abstractmethod
    def scheme(self, n: int, sample: Sample) -> Scheme:
        """The rearrangements of `n` rows, whose labels are in `sample`."""

    def job(self, n: int) -> Job:
        return Job(n, self.n_resamples, test=True, restricted=bool(self.design()))

    def calibrate(self, statistic: Statistic, sample: Sample, rng: np.random.Generator) -> Calibration:
        return search(statistic, statistic.resample(self.scheme(statistic.n, sample), int(self.n_resamples), rng))


class Analytic(Null):
    """A null that is a formula. A new one needs only `calibrate_member`."""

    def job(self, n: int) -> Job:
        return Job(n, test=True, analytic=True)

    @abstractmethod
    def calibrate_member(self, statistic: Statistic) -> Calibration:
        """Calibrate candidates whose joint law is known."""

    def calibrate(self, statistic: Statistic, sample: Sample | None = None, rng: object = None) -> Calibration:
        return bonferroni(statistic, [(self.calibrate_member(each), share) for each, share in statistic.members()])


def as_null(null: object) -> Null:
    if null is None:
        from hsic.nulls.auto import Auto

        return Auto()
    if not isinstance(null, Null):
        raise TypeError(f"null must be Permutation(), Shift(), Spectral() or Gamma(), not {null!r}.")
    return null


def require_resamples(n_resamples: int) -> None:
    require_count("n_resamples", n_resamples)
    if n_resamples > MAX_RESAMPLES:
        need = f" would keep {n_resamples * 4e-7:,.0f} GB of scores; the limit is {MAX_RESAMPLES:,}. "
        raise TooLargeError(
            Message(Remedy("n_resamples", n_resamples), need, "For very small p-values use ", SPECTRAL, ".")
        )
