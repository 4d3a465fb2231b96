"""The tests over lags."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.grams.choose import pair_of
from hsic.inference.lags.clock import Clock
from hsic.inference.lags.result import LagResult
from hsic.inference.lags.statistic import Lags, SharedTail
from hsic.inference.lags.whitening import innovations
from hsic.inference.result import out_of_reach
from hsic.inference.rows.order import variable_pvalue
from hsic.inference.run import run_test
from hsic.inputs.files.table import counted
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import NanPolicy, Sample, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_count, require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import Message, Remedy
from hsic.runtime.threads import own_threads

MIN_ROWS = 12
MAX_LAG = 2000
_WHITE = 0.05
"""A series whose p-value of serial dependence is above this is shuffled as it is."""
_LONGEST_BRIDGE = 30


@own_threads()
def lag_test(
    x: Any,
    y: Any,
    max_lag: int | None = None,
    *,
    time: Any = None,
    kernel: KernelChoice = Adaptive(),
    n_resamples: int = 999,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> LagResult:
    """Test whether two series are related at any lag from -max_lag to max_lag. A positive lag means x comes first.

    Where both depend on their own past, their changes are tested: what is new in each row, given its trend, its season
    and its past.

    Args:
        x: One value or row for each step in time: an array, list, series, data frame or tensor.
        y: The same for the other series.
        max_lag: By default 10 log10(n), and at most a quarter of the n rows.
        time: A date or a number for each row. It orders the rows and shows the gaps. Left out, rows are even steps.
        kernel: What is measured; one kernel, or a pair. The default searches many scales.
        n_resamples: How many shuffles calibrate the search. Long series and many lags get an analytic tail instead.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to leave a gap where a row has missing values.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    series = _Series.of({"x": x, "y": y}, time, nan_policy)
    most = series.most_lag(max_lag, 0)
    dither_rng, test_rng = split(rng, 2)
    pvalues = [variable_pvalue(series.sample[role]) for role in "xy"]
    if max(pvalues) <= _WHITE:
        series = series.changes(dither_rng)
    # Shuffles must fall on the series that is nearer to white noise.
    backwards = pvalues[0] < pvalues[1] and series.view == "levels"
    return series.tested(np.arange(-most, most + 1), "yx" if backwards else "xy", kernel, n_resamples, alpha, test_rng)


@own_threads()
def serial_test(
    x: Any,
    max_lag: int | None = None,
    *,
    time: Any = None,
    kernel: KernelChoice = Adaptive(),
    n_resamples: int = 999,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> LagResult:
    """Test whether a series depends on its own past in any way, at the lags from 1 to max_lag.

    It is a nonlinear Ljung-Box test, and may be used on the residuals of a fitted autoregression. The arguments are
    those of `lag_test`.
    """
    require_level("alpha", alpha)
    series = _Series.of({"x": x}, time, nan_policy)
    return series.tested(np.arange(1, series.most_lag(max_lag, 1) + 1), "xx", kernel, n_resamples, alpha, rng)


@dataclass(frozen=True)
class _Series:
    """Complete rows in time order, and the step at which each stands."""

    sample: Sample
    steps: Array
    unit: str
    names: tuple[str, ...]
    view: str = "levels"

    @classmethod
    def of(cls, data: dict[str, Any], time: Any, nan_policy: NanPolicy) -> "_Series":
        if is_partitioned(*data.values(), time):
            raise TypeError("A test over lags holds its series in memory. Call .compute() on Dask collections first.")
        variables = {role: as_variable(values, role) for role, values in data.items()}
        rows, timed = np.arange(variables["x"].n), {} if time is None else {"time": time}
        # The data as given go in too, since their pandas indexes must agree.
        sample = as_sample({**data, **timed, "row": rows}, nan_policy, min_rows=MIN_ROWS)
        clock = Clock(rows, rows) if time is None else Clock.of(as_variable(time, "time"))
        complete = np.isin(clock.order, sample["row"].blocks[0].values, kind="table")
        order, steps = clock.order[complete], clock.steps[complete]
        notes = [*sample.notes, *clock.notes]
        if missing := int(steps[-1] - steps[0] + 1 - len(steps)):
            gaps = counted(int((np.diff(steps) > 1).sum()), "gap")
            notes.append(f"The series has {gaps}, of {counted(missing, 'step')} in all. Lags count those steps too.")
        ordered = Sample({role: each.take(order) for role, each in variables.items()}, sample.n_dropped, tuple(notes))
        return cls(ordered, steps - steps[0], clock.unit, tuple(each.name for each in variables.values()))

    def most_lag(self, max_lag: int | None, least: int) -> int:
        n = self.sample.n
        if max_lag is None:
            return min(int(10 * math.log10(n)), n // 4)
        require_count("max_lag", max_lag, least)
        if max_lag > MAX_LAG:
            raise TooLargeError(Message(Remedy("max_lag", max_lag), f" is past the limit of {MAX_LAG:,}."))
        if max_lag > n // 3:
            raise ValueError(Message(Remedy("max_lag", max_lag), f" is too long for {n:,} rows. The most is {n // 3}."))
        return int(max_lag)

    def changes(self, rng: np.random.Generator) -> "_Series":
        strides = np.diff(self.steps, prepend=-1)
        bridged = np.minimum(strides, _LONGEST_BRIDGE).cumsum() - 1
        (x, x_start), (y, y_start) = (innovations(self.sample[role], bridged, rng) for role in "xy")
        # The step across a gap is unlike the others in both series, which would look like a relation.
        rows = np.flatnonzero((bridged >= max(x_start, y_start)) & (strides == 1))
        if len(rows) < MIN_ROWS * 3 // 4:
            raise ValueError(f"Only {len(rows)} rows follow directly on another, which is too few to test changes.")
        sample = replace(self.sample, variables={"x": x.take(rows), "y": y.take(rows)})
        return replace(self, sample=sample, steps=self.steps[rows], view="changes")

    def tested(
        self, lags: Array, roles: str, kernel: KernelChoice, n_resamples: int, alpha: float, rng: Seed
    ) -> LagResult:
        """The first of the `roles` is the one that is shuffled."""
        shuffles, direction = Permutation(n_resamples), -1 if roles == "yx" else 1
        kernels: Any = tuple(as_kernel(each) for each in one_each(kernel, "kernel"))[::direction]
        if not all(each.takes_rows for each in kernels):
            raise ValueError("A test over lags needs the values of its series, not a precomputed matrix.")
        null = shuffles if planner.resamples_lags(self.sample.n, len(lags), n_resamples) else SharedTail()

        def build(sample: Sample, job: Job, rng: np.random.Generator) -> Lags:
            pair = pair_of(sample[roles[0]], sample[roles[1]], kernels, None, "unbiased", rng, job)
            return Lags(pair, self.steps, direction * lags, sums=null is shuffles, guarded=roles != "xx")

        trial = run_test(self.sample, build, null, rng)
        statistic, found = trial.statistic, trial.calibration
        assert isinstance(statistic, Lags)
        evidence, searched = statistic.evidence()[: len(lags)], found.evidence[: len(lags)]
        best, threshold = int(evidence.argmax()), found.threshold(alpha)
        if threshold is not None and (live := np.isfinite(searched) & statistic.pair.live.any()).sum() > 1:
            # The search has its own scale, which is linear in the scores.
            threshold = float(np.polyval(np.polyfit(searched[live], evidence[live], 1), threshold))
        kernel_x, kernel_y = statistic.candidate(best).kernels[::direction]
        notes = [*self.sample.notes, *statistic.pair.notes(self.names[::direction] * 2)]
        return LagResult(
            pvalue=found.pvalue,
            log_pvalue=found.log_pvalue,
            reject=bool(found.pvalue <= alpha),
            alpha=alpha,
            lag=int(lags[best // evidence.shape[1]]),
            lags=lags,
            scores=evidence.max(axis=1),
            pvalues=found.pvalues()[: len(lags)].min(axis=1),
            threshold=threshold,
            kernel_x=kernel_x,
            kernel_y=kernel_y,
            names=self.names,
            series_view=self.view,
            step=self.unit,
            n=self.sample.n,
            n_dropped=self.sample.n_dropped,
            null=found.method,
            n_resamples=found.n_resamples,
            at_floor=found.at_floor,
            notes=tuple(dict.fromkeys([*notes, *out_of_reach(found.pvalue, found.n_resamples, alpha)])),
        )
