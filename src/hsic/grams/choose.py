"""The choice of representation, by cost."""

from dataclasses import dataclass, replace

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator
from hsic.grams.approximations import (
    Approximation,
    ApproximationChoice,
    Binned,
    Exact,
    Nystrom,
    RandomFeatures,
    as_approximation,
)
from hsic.grams.dense import Dense
from hsic.grams.dense_pair import DensePair
from hsic.grams.factor import Factor
from hsic.grams.factor_pair import FactorPair
from hsic.grams.factorise import approximate_factor, binned_factor, exact_factor, folded_factor
from hsic.grams.labels import LabelPair, Labels
from hsic.grams.line import Line, LinePair, on_line
from hsic.grams.pair import GramPair
from hsic.grams.table_pair import TablePair
from hsic.inputs.variables import Variable
from hsic.kernels.base import Features, Kernel, KernelSet, Pairwise
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.runtime.limits import TooLargeError, require_choice, require_memory
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import NYSTROM, Message
from hsic.runtime.threads import parallel

_REMEDY = Message("Pass ", NYSTROM, ", or test with the approximation left out.")


@dataclass(frozen=True)
class Side:
    """One variable's kernels: as a factor where that is possible, and as formulas where dense tiles may be wanted."""

    kernel_set: KernelSet | None
    factor: Factor | None
    labels: Labels | None = None
    """In place of a factor, for more labels than one could hold."""

    @property
    def count(self) -> int:
        """How many kernels there are."""
        held = self.kernel_set or self.factor
        assert held is not None
        return len(held.kernels)

    def dense(self) -> Dense:
        if self.kernel_set is not None:
            return Dense(self.kernel_set)
        assert self.factor is not None
        return Dense.from_factor(self.factor)


def is_search(kernel: KernelChoice) -> bool:
    """Whether either kernel comes from a set of several, which are planned for as a whole."""
    return not all(as_kernel(each).pointwise for each in one_each(kernel, "kernel"))


def pair_of(
    x: Variable,
    y: Variable,
    kernel: KernelChoice,
    approximation: ApproximationChoice,
    estimator: Estimator,
    rng: Seed,
    job: Job,
) -> GramPair:
    """Fit the kernels, and hold their Gram matrices in the cheapest way that the `job` allows."""
    require_choice("estimator", estimator, ("unbiased", "biased"))
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    approximations = [as_approximation(each) for each in one_each(approximation, "approximation")]
    job = replace(job, searching=is_search(kernel))
    exact = any(isinstance(each, Exact) for each in approximations)
    rngs = split(rng, 2) if job.n > planner.DENSE_SEARCH_ROWS or any(approximations) else [None, None]
    tasks = list(zip((x, y), kernels, approximations, rngs, strict=True))
    # Wide variables have parallel work of their own, and two at once would double the peak memory.
    seconds = job.n * 3e-7 if x.width + y.width <= 4 and (job.n < 10**5 or x.width + y.width == 2) else 0
    left, right = parallel(lambda task: side_of(*task, job), tasks, seconds=seconds, step="Kernels")
    return join(left, right, estimator, job, exact=exact)


def side_of(x: Variable, kernel: Kernel, approximation: Approximation, rng: Seed, job: Job) -> Side:
    one_column = x.width == 1 and not x.categories
    if approximation is None and kernel.searches and kernel.ranked and one_column and job.n >= planner.BINNED_ROWS:
        approximation = Binned()
    if isinstance(approximation, Binned) and not x.constant:
        return Side(None, binned_factor(kernel, x, approximation))
    may_approximate = approximation is None and job.may_approximate
    kernel_set = kernel.kernel_set(x, job.width if may_approximate else None)
    if isinstance(approximation, Nystrom | RandomFeatures) and not x.constant:
        return Side(None, approximate_factor(kernel_set, approximation, np.random.default_rng(rng)))
    method = approximation.method if isinstance(approximation, Exact) else None
    if method == "dense" and job.dense:
        return Side(kernel_set, None)
    if isinstance(approximation, Exact) and (method == "cholesky" or not job.dense):
        require_memory(8.0 * job.n * min(job.n, job.max_rank), f"A factor of {job.n:,} rows", _REMEDY)
        factor = exact_factor(kernel_set, max(job.max_rank, int(3e8 / job.n)), insist=True)
        if factor is None:
            raise TooLargeError(f"{kernel} on {x.role} has no Cholesky factor of a workable rank. " + _REMEDY)
        return Side(None, factor)
    form = kernel_set.forms[0]
    codes = form.points[:, 0].astype(np.intp) if isinstance(form, Pairwise) and form.labels else None
    if codes is not None and not job.dense and codes.max() >= job.most_labels:
        return Side(None, folded_factor(kernel_set, codes, job.most_labels))
    # Explicit features cost nothing to find, so they may be far wider than a factor that is worth computing.
    max_rank = max(job.n // 2, 64) if isinstance(form, Features) and not job.rank else job.max_rank
    worthwhile = job.n >= planner.FACTOR_ROWS or not job.dense or x.constant or isinstance(form, Features)
    factor = exact_factor(kernel_set, max_rank) if worthwhile else None
    if factor is None and codes is not None and job.dense and job.n > planner.DENSE_SEARCH_ROWS:
        return Side(kernel_set, None, Labels(kernel_set, codes))
    if factor is not None or not may_approximate:
        return Side(kernel_set, factor)
    formulas = [form for form in kernel_set.forms if isinstance(form, Pairwise)]
    features = sum(form.values.shape[1] for form in kernel_set.forms if isinstance(form, Features))
    rank = job.landmarks(len(formulas), features)
    # A fixed seed makes the statistic a function of the data. The rows of a precomputed matrix have no values to be
    # sorted by, so there it would pick the same rows on both sides.
    seed = 0 if all(form.definite for form in formulas) else rng
    return Side(None, approximate_factor(kernel_set, Nystrom(rank), np.random.default_rng(seed), keep_features=True))


def factor_of(x: Variable, kernel: Kernel, approximation: Approximation, rng: Seed, rank: int | None = None) -> Factor:
    """The kernels of `x` as a factor, never as dense matrices. Left to choose, it gives each about `rank` features."""
    job = Job(x.n, test=True, searching=not kernel.pointwise, dense=False, rank=None if approximation else rank)
    factor = side_of(x, kernel, approximation, rng, job).factor
    assert factor is not None
    return factor


def join(x: Side, y: Side, estimator: Estimator, job: Job, *, exact: bool = False) -> GramPair:
    if (x.labels or y.labels) and (left := x.labels or x.factor) and (right := y.labels or y.factor):
        return LabelPair(left, right, estimator)
    if x.factor is not None and y.factor is not None:
        pair = _factor_pair(x.factor, y.factor, estimator, job, exact)
        if not (
            job.dense_allowed and x.kernel_set is not None and y.kernel_set is not None and _dense_is_better(pair, job)
        ):
            return pair
    if (
        not (job.test or exact)
        and job.n >= planner.SORTING_ROWS
        and x.kernel_set
        and y.kernel_set
        and on_line(x.kernel_set)
        and on_line(y.kernel_set)
    ):
        lines = parallel(Line, [x.kernel_set, y.kernel_set], seconds=job.n * 1e-7, step="Sorting")
        # Tiles keep the digits that a far outlier takes from these sums.
        if job.n > planner.DENSE_STATISTIC_ROWS or all(line.u_norm2[0] > 1e-6 * line.raw_norm2 for line in lines):
            return LinePair(lines[0], lines[1], estimator)
    count = x.count + y.count
    if job.n > planner.DENSE_STATISTIC_ROWS:
        raise TooLargeError(
            f"This kernel has no small exact factor on these data, and the full Gram matrices of {job.n:,} rows hold "
            f"{count * 8e-9 * job.n**2:,.0f} GB of numbers; the limit is {planner.DENSE_STATISTIC_ROWS:,} rows. "
            + _REMEDY
        )
    if job.test:
        require_memory(6.5 * count * job.n**2, f"The full Gram matrices of {job.n:,} rows", _REMEDY)
    return DensePair(x.dense(), y.dense(), estimator, store=job.test)


def _factor_pair(x: Factor, y: Factor, estimator: Estimator, job: Job, exact: bool) -> FactorPair:
    if x.codes is not None and y.codes is not None and not job.restricted:
        # Binned pairs always take this path, so that data in memory and in partitions give the same p-value.
        binned = job.n >= planner.BINNED_ROWS and len(x.basis) * len(y.basis) <= planner.TABLE_CELLS
        by_rows = job.n * (x.rank + y.rank + 10) * 1e-8 + job.resamples * x.rank * y.rank * 5e-9
        if binned or TablePair.seconds_for(x, y, job.resamples) < by_rows:
            for factor in (x, y):
                if factor.representation.exact:
                    factor.representation = replace(factor.representation, name="table", rank=len(factor.basis))
            return TablePair(x, y, estimator)
    return FactorPair(x, y, estimator, truncate=not exact)


def _dense_is_better(pair: FactorPair, job: Job) -> bool:
    # Where one outlier's diagonal entry dwarfs the rest, taking it out of a factor's product leaves no digits.
    if job.n <= planner.DENSE_TEST_ROWS and max(pair.x.cancellation().max(), pair.y.cancellation().max()) > 3e3:
        return True
    if not job.resamples or pair.x.rank * pair.y.rank < 2500 or isinstance(pair, TablePair):
        return False
    crossing, rotating = pair.seconds(job.resamples)
    kernels = len(pair.x.kernels) + len(pair.y.kernels)
    if job.restricted:
        return crossing > kernels * job.n**2 * (5e-9 + job.resamples**0.5 * 1e-9)
    return min(crossing, rotating) > kernels * job.n * (job.n * 5e-9 + max(job.n, job.resamples) * 3e-9)
