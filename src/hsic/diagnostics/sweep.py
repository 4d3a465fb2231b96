"""Many pairs of Gaussian kernels as one family of candidates."""

import math
import operator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from hsic.engine import planner
from hsic.engine.family import Family, Member
from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator
from hsic.grams.approximations import ApproximationChoice, Exact, as_approximation
from hsic.grams.choose import Side, join, pair_of, side_of
from hsic.grams.pair import GramPair
from hsic.inputs.variables import Sample, Variable
from hsic.kernels.base import Kernel, KernelSet
from hsic.kernels.custom import one_each
from hsic.kernels.radial import Gaussian
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel

_COARSE = 4.0 ** np.arange(-4, 2)


@dataclass(frozen=True)
class Gaussians(Kernel):
    bandwidths: tuple[float, ...]
    searches = True

    def kernel_set(self, x: Variable, width: int | None = None) -> KernelSet:
        kernels = tuple(map(Gaussian, self.bandwidths))
        return KernelSet(kernels, tuple(kernel.form(x)[0] for kernel in kernels), np.ones(len(kernels)))


def _all_at_once(x_count: int, y_count: int, approximation: ApproximationChoice, job: Job) -> bool:
    """Whether two sets of so many dense matrices can give all their pairs."""
    fits = job.n <= planner.DENSE_SEARCH_ROWS and (x_count + y_count) * job.n**2 <= planner.SCAN_CELLS
    return fits and x_count * y_count <= 1000 and approximation is None and not job.analytic


def grid_multiples(x_width: int, y_width: int, approximation: ApproximationChoice, job: Job) -> tuple[Array, Array]:
    """A grid's default bandwidths, in medians, for variables of so many columns.

    They halve from 8 until a kernel spans only a few rows, and at least to 1/32. Where each pair must be computed by
    itself, there are six a side.
    """
    xs, ys = (2.0 ** np.arange(min(math.floor(math.log2(4 / job.n) / width), -5), 4) for width in (x_width, y_width))
    return (xs, ys) if _all_at_once(len(xs), len(ys), approximation, job) else (_COARSE, _COARSE)


def gaussian_family(
    xs: Array,
    ys: Array,
    grid: bool,
    approximation: ApproximationChoice,
    estimator: Estimator,
    sample: Sample,
    job: Job,
    rng: np.random.Generator,
) -> Family:
    """Every pair of the bandwidths `xs` and `ys`, or the pairs in step, grouped in the cheaper of two ways.

    Two sets of dense matrices give all their pairs at once. A pair on its own can use a small factor.
    """
    n, seed = sample.n, int(rng.integers(2**63))
    rows, columns = np.indices((len(xs), len(ys))).reshape(2, -1) if grid else (np.arange(len(xs)),) * 2

    exact = any(isinstance(each, Exact) for each in one_each(approximation, "approximation"))
    if (grid or n <= planner.SCAN_DIAGONAL_ROWS) and _all_at_once(len(xs), len(ys), approximation, job):
        kernels, cells = (Gaussians(tuple(xs)), Gaussians(tuple(ys))), tuple((rows * len(ys) + columns).tolist())
        members = [Member(partial(pair_of, sample["x"], sample["y"], kernels, None, estimator, seed, job), cells)]
    else:
        job = replace(job, most_exact_rank=job.landmarks(1, 0) if grid and job.may_approximate else None)
        methods = [as_approximation(each) for each in one_each(approximation, "approximation")]
        # A grid's row uses one side of x and every side of y, which are kept if they fit.
        kept = len(ys) if grid and len(ys) * n * job.width <= planner.SCAN_FEATURE_CELLS else 0

        def side(axis: int, bandwidth: float) -> Side:
            return side_of(sample["xy"[axis]], Gaussian(bandwidth), methods[axis], seed + axis, job)

        x_side, y_side = lru_cache(int(grid))(partial(side, 0)), lru_cache(kept)(partial(side, 1))

        def pair(i: int, j: int) -> GramPair:
            sides = parallel(
                operator.call, [partial(x_side, xs[i]), partial(y_side, ys[j])], seconds=n * 3e-7, step="Kernels"
            )
            return join(sides[0], sides[1], estimator, job, exact=exact)

        members = [Member(partial(pair, i, j)) for i, j in zip(rows, columns, strict=True)]
    return Family(members, n, estimator, whole_shifts=exact or n <= planner.DENSE_TEST_ROWS)
