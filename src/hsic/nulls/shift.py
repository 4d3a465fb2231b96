"""Calibration for time series, by circular shifts."""

from dataclasses import dataclass

from hsic.engine.planner import Job
from hsic.engine.schemes import Scheme, Shifts
from hsic.inputs.variables import Sample
from hsic.nulls.base import Resampling


@dataclass(frozen=True)
class Shift(Resampling):
    """Slide y along x, wrapping round, which keeps the serial dependence within each.

    The rows must be in time order. All n - 1 shifts are used, except that a series more than twice as long as
    `n_resamples` gets that many or a few more, evenly spaced.

    Shifts fail on trends, walks and seasons. So where both variables depend on their own past, a test compares their
    changes, and shifts the levels only if one is stationary. The result's `series_view` says which it did.
    """

    ordered = True

    @property
    def method(self) -> str:
        return Shifts.method

    def job(self, n: int) -> Job:
        return Job(n, min(n, self.n_resamples), test=True)

    def scheme(self, n: int, sample: Sample) -> Scheme:
        return Shifts(n)
