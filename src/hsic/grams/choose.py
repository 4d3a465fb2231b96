"""The choice of representation, by cost."""

from dataclasses import dataclass, replace

import numpy as np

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
from hsic.grams.factorise import approximate_factor, binned_factor, exact_factor
from hsic.grams.gram import Estimator
from hsic.grams.line import Line, LinePair, on_line
from hsic.grams.pair import Pair
from hsic.grams.table_pair import TablePair
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import Bank, Features, FixedKernel, Kernel, Pairwise
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.runtime.limits import TooLargeError, require_choice, require_memory
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import parallel

DENSE_SEARCH_ROWS = 2500
"""Past this, a search over several columns is faster on features than on dense matrices."""
DENSE_TEST_ROWS = 8000
"""Past this, a test stores no dense matrices unless it is asked to be exact."""
DENSE_STATISTIC_ROWS = 200_000
"""Past this, even one pass over all pairs of rows is refused."""
BINNED_ROWS = 200_000
"""From here on, random tables are faster than shuffling the rows of one column."""

_REMEDY = "Pass approximation=hsic.Nystrom(), or test with the approximation left out."


@dataclass(frozen=True)
class Job:
    """What the Gram matrices are for."""

    n: int
    resamples: int = 0
    """How many other pairings will be scored; 0 when only the statistic is wanted."""
    test: bool = False
    """A test may approximate at large n, and stores its dense matrices. A statistic does neither."""
    restricted: bool = False
    """Whether each shuffle must be made row by row, which makes wide factors costly."""
    searching: bool = False
    dense: bool = True
    """False where only factors will do."""

    @property
    def dense_allowed(self) -> bool:
        if not self.dense:
            return False
        if self.searching:
            return self.n <= DENSE_SEARCH_ROWS
        return self.n <= (DENSE_TEST_ROWS if self.test else DENSE_STATISTIC_ROWS)

    @property
    def width(self) -> int:
        """How many features an approximation chosen here may have: at most 460 MB of them in float32."""
        return int(np.clip(1.15e8 / self.n, 48, 128 if self.restricted else 320))

    @property
    def max_rank(self) -> int:
        """The rank past which an exact factor is no cheaper than the alternative, or takes too much memory."""
        by_memory = int((6e7 if self.test else 3e8) / self.n)
        return max(min(self.n // 8, by_memory, 400 if self.test else 3000), 40)


@dataclass(frozen=True)
class Side:
    """One variable's kernels: as a factor where that is possible, and as a bank where dense tiles may be wanted."""

    bank: Bank | None
    factor: Factor | None

    @property
    def count(self) -> int:
        """How many kernels there are."""
        held = self.bank or self.factor
        assert held is not None
        return len(held.kernels)

    def dense(self) -> Dense:
        if self.bank is not None:
            return Dense(self.bank)
        assert self.factor is not None
        return Dense.from_factor(self.factor)


def pair_of(
    x: Variable,
    y: Variable,
    kernel: KernelChoice,
    approximation: ApproximationChoice,
    estimator: Estimator,
    rng: Seed,
    job: Job,
) -> Pair:
    """Fit the kernels, and hold their Gram matrices in the cheapest way that the `job` allows."""
    require_choice("estimator", estimator, ("unbiased", "biased"))
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    approximations = [as_approximation(each) for each in one_each(approximation, "approximation")]
    job = replace(job, searching=not all(isinstance(each, FixedKernel) for each in kernels))
    exact = any(isinstance(each, Exact) for each in approximations)
    rngs = split(rng, 2) if job.n > DENSE_SEARCH_ROWS or any(approximations) else [None, None]
    tasks = list(zip((x, y), kernels, approximations, rngs, strict=True))
    # Wide variables have parallel work of their own, and two at once would double the peak memory.
    seconds = job.n * 3e-7 if x.width + y.width <= 4 and (job.n < 10**5 or x.width + y.width == 2) else 0
    left, right = parallel(lambda task: side_of(*task, job), tasks, seconds=seconds, step="Kernels")
    return join(left, right, estimator, job, exact=exact)


def side_of(x: Variable, kernel: Kernel, approximation: Approximation, rng: Seed, job: Job) -> Side:
    one_column = x.width == 1 and not x.categories
    if approximation is None and isinstance(kernel, Adaptive) and one_column and job.n >= BINNED_ROWS:
        approximation = Binned()
    if isinstance(approximation, Binned) and not x.constant:
        return Side(None, binned_factor(kernel, x, approximation))
    may_approximate = approximation is None and (job.test or job.searching) and not job.dense_allowed
    bank = kernel.bank(x, job.width if may_approximate else None)
    if isinstance(approximation, Nystrom | RandomFeatures) and not x.constant:
        return Side(None, approximate_factor(bank, approximation, np.random.default_rng(rng)))
    method = approximation.method if isinstance(approximation, Exact) else None
    if method == "dense":
        return Side(bank, None)
    if method == "cholesky":
        require_memory(8.0 * job.n * min(job.n, job.max_rank), f"A factor of {job.n:,} rows", _REMEDY)
        factor = exact_factor(bank, max(job.max_rank, int(3e8 / job.n)), insist=True)
        if factor is None:
            raise TooLargeError(f"{kernel} on {x.role} has no Cholesky factor of a workable rank. {_REMEDY}")
        return Side(None, factor)
    part = bank.parts[0]
    # Explicit features cost nothing to find, so they may be far wider than a factor that is worth computing.
    max_rank = max(job.n // 2, 64) if isinstance(part, Features) else job.max_rank
    factor = exact_factor(bank, max_rank) if job.n >= 200 or x.constant or isinstance(part, Features) else None
    if factor is not None or not may_approximate:
        return Side(bank, factor)
    formulas = [part for part in bank.parts if isinstance(part, Pairwise)]
    room = job.width - sum(part.values.shape[1] for part in bank.parts if isinstance(part, Features))
    rank = max(room // max(len(formulas), 1) if job.searching else min(room // 2, 200), 8)
    # A fixed seed makes the statistic a function of the data. The rows of a precomputed matrix have no values to be
    # sorted by, so there it would pick the same rows on both sides.
    seed = 0 if all(part.definite for part in formulas) else rng
    return Side(None, approximate_factor(bank, Nystrom(rank), np.random.default_rng(seed), keep_features=True))


def join(x: Side, y: Side, estimator: Estimator, job: Job, *, exact: bool = False) -> Pair:
    if x.factor is not None and y.factor is not None:
        pair = _factor_pair(x.factor, y.factor, estimator, job, exact)
        if not (job.dense_allowed and x.bank is not None and y.bank is not None and _dense_is_better(pair, job)):
            return pair
    if not (job.test or exact) and job.n >= 300 and x.bank and y.bank and on_line(x.bank) and on_line(y.bank):
        lines = parallel(Line, [x.bank, y.bank], seconds=job.n * 1e-7, step="Sorting")
        # Tiles keep the digits that a far outlier takes from these sums.
        if job.n > DENSE_STATISTIC_ROWS or all(line.u_norm2[0] > 1e-6 * line.raw_norm2 for line in lines):
            return LinePair(lines[0], lines[1], estimator)
    count = x.count + y.count
    if job.n > DENSE_STATISTIC_ROWS:
        raise TooLargeError(
            f"This kernel has no small exact factor on these data, and the full Gram matrices of {job.n:,} rows hold "
            f"{count * 8e-9 * job.n**2:,.0f} GB of numbers; the limit is {DENSE_STATISTIC_ROWS:,} rows. {_REMEDY}"
        )
    if job.test:
        require_memory(6.5 * count * job.n**2, f"The full Gram matrices of {job.n:,} rows", _REMEDY)
    return DensePair(x.dense(), y.dense(), estimator, store=job.test)


def _factor_pair(x: Factor, y: Factor, estimator: Estimator, job: Job, exact: bool) -> FactorPair:
    if x.codes is not None and y.codes is not None and not job.restricted:
        # Binned pairs always take this path, so that data in memory and in partitions give the same p-value.
        binned = job.n >= BINNED_ROWS and len(x.basis) * len(y.basis) <= 2**14
        by_rows = job.n * (x.rank + y.rank + 10) * 1e-8 + job.resamples * x.rank * y.rank * 5e-9
        if binned or TablePair.seconds_for(x, y, job.resamples) < by_rows:
            for factor in (x, y):
                if factor.representation.exact:
                    factor.representation = replace(factor.representation, name="table", rank=len(factor.basis))
            return TablePair(x, y, estimator)
    return FactorPair(x, y, estimator, truncate=not exact)


def _dense_is_better(pair: FactorPair, job: Job) -> bool:
    # Where one outlier's diagonal entry dwarfs the rest, taking it out of a factor's product leaves no digits.
    if job.n <= DENSE_TEST_ROWS and max(pair.x.cancellation().max(), pair.y.cancellation().max()) > 3e3:
        return True
    if not job.resamples or pair.x.rank * pair.y.rank < 2500 or isinstance(pair, TablePair):
        return False
    crossing, rotating = pair.seconds(job.resamples)
    kernels = len(pair.x.kernels) + len(pair.y.kernels)
    if job.restricted:
        return crossing > kernels * job.n**2 * (5e-9 + job.resamples**0.5 * 1e-9)
    return min(crossing, rotating) > kernels * job.n * (job.n * 5e-9 + max(job.n, job.resamples) * 3e-9)
