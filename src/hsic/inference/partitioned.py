"""The independence test for rows that come in parts."""

import copy
from collections.abc import Mapping
from typing import Any, cast

from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import ApproximationChoice
from hsic.grams.summaries.choose import PartitionPlan
from hsic.inference.block import beside_block, pair_rows
from hsic.inference.rows.judge import in_parts, judged
from hsic.inference.run import Build, Trial
from hsic.inputs.partitions.variables import Partitioned
from hsic.inputs.variables import NanPolicy, Sample
from hsic.kernels.custom import KernelChoice
from hsic.nulls.base import Null
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import SPECTRAL, Message, Remedy


def obstacle_of(null: Null) -> str | None:
    """Why this null needs the rows themselves, if it does."""
    if null.design():
        return f"Shuffling by {' and '.join(null.design())} would move rows between parts. Use a smaller table for it."
    if null.ordered:
        return Message(null.remedy, " would move rows between parts. Use it on a stretch that fits in memory.")
    return None


def partitioned_trial(
    data: Mapping[str, Any],
    build: Build,
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    null: Null,
    nan_policy: NanPolicy,
    rng: Seed,
) -> Trial | Sample:
    """The test, from summaries; or the rows, if they are few enough to be tested in memory.

    `build` is the same statistic in memory, for a block of rows.
    """
    plan = PartitionPlan(Partitioned.of(data), kernel, approximation, obstacle_of(null))
    if null.n_resamples not in (0, Permutation().n_resamples) and not all(plan.by_levels):
        problem = "Only single binned columns can then be shuffled. Leave "
        plan.obstacle = plan.obstacle or Message(problem, Remedy("n_resamples"), " out, or use ", SPECTRAL, ".")
    # A copy, so that rows which turn out to be few get the p-value that they would have had in memory.
    gram_rng, null_rng = split(copy.deepcopy(rng), 2)
    sample, pair = plan.pair(estimator, nan_policy, gram_rng)
    if pair is None:
        return sample
    some, statistic = plan.first_rows(), cast(Statistic, plan.statistic(pair))
    if some.n >= 100 and not any(plan.approximations):
        rows = plan.spread_rows or some
        statistic = beside_block(statistic, build, pair_rows(kernel), rows, null.job(some.n), gram_rng)
    calibration = null.calibrate(statistic, sample, null_rng)
    series, first = None, [some["x"], some["y"]]

    def distinct(rows: Array) -> float:
        fewer = some.take(rows, "")
        return null.calibrate(build(fewer, null.job(fewer.n), gram_rng), fewer, null_rng).pvalue

    if some.n >= 100:
        doubt, series = in_parts(first, None if null.trusts_rows else distinct)
        calibration = judged(calibration, doubt, null, first)
    return Trial(sample, null, statistic, calibration, calibration.notes, series, some_rows=plan.some_rows)
