"""Adding an exact block of rows to any statistic that the planner has approximated."""

from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.engine.block import WithBlock, block_rows
from hsic.engine.planner import Job
from hsic.engine.statistic import Statistic
from hsic.grams.choose import is_search
from hsic.inference.run import Build, tested
from hsic.inputs.variables import MIN_ROWS, Sample
from hsic.kernels.custom import KernelChoice


def pair_rows(kernel: KernelChoice) -> int:
    """The most rows at which a test of two variables holds these kernels exactly."""
    return Job(0, test=True, searching=is_search(kernel)).dense_rows


def with_block(build: Build, dense_rows: int) -> Build:
    """`build`, which is exact up to `dense_rows`, made to lose nothing past that."""

    def both(sample: Sample, job: Job, rng: np.random.Generator) -> Statistic:
        return beside_block(build(sample, job, rng), build, dense_rows, sample, job, rng)

    return both


def beside_block(
    whole: Statistic, build: Build, dense_rows: int, sample: Sample, job: Job, rng: np.random.Generator
) -> Statistic:
    """`whole`, with a block from `sample` if its features may miss what dense matrices would see."""
    sides = zip(tested(sample), whole.representations, strict=False)
    ranks = [(variable.width, held.rank or 0) for variable, held in sides if not held.exact]
    if not (job.resamples and any(planner.needs_block(whole.n, dense_rows, *each) for each in ranks)):
        return whole
    rows = block_rows(sample, min(dense_rows, sample.n))
    if len(rows) < MIN_ROWS:
        return whole
    block = Sample({role: variable.take(rows) for role, variable in sample.variables.items()})
    return WithBlock(whole, build(block, replace(job, n=len(rows)), rng), rows)
