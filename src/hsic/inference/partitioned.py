"""The independence test for rows that come in parts."""

import copy
from collections.abc import Mapping
from typing import Any

from hsic.engine.statistic import Estimator
from hsic.grams.approximations import ApproximationChoice
from hsic.grams.summaries.choose import PartitionPlan
from hsic.inference.checks import row_notes
from hsic.inference.run import Trial
from hsic.inputs.columns import Block
from hsic.inputs.partitions.variables import Partitioned
from hsic.inputs.variables import NanPolicy, Sample
from hsic.kernels.custom import KernelChoice
from hsic.nulls.base import Null
from hsic.nulls.permutation import Permutation
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import SHIFT, SPECTRAL, Message, Remedy


def obstacle_of(null: Null) -> str | None:
    """Why this null needs the rows themselves, if it does."""
    if null.design():
        return f"Shuffling by {' and '.join(null.design())} would move rows between parts. Use a smaller table for it."
    if null.ordered:
        return Message(null.remedy, " would move rows between parts. Use it on a stretch that fits in memory.")
    return None


def partitioned_trial(
    data: Mapping[str, Any],
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    null: Null,
    nan_policy: NanPolicy,
    rng: Seed,
) -> Trial | Sample:
    """The test, from summaries; or the rows, if they are few enough to be tested in memory."""
    plan = PartitionPlan(Partitioned.of(data), kernel, approximation, obstacle_of(null))
    if null.n_resamples not in (0, Permutation().n_resamples) and not all(plan.by_levels):
        problem = "Only single binned columns can then be shuffled. Leave "
        plan.obstacle = plan.obstacle or Message(problem, Remedy("n_resamples"), " out, or use ", SPECTRAL, ".")
    # A copy, so that rows which turn out to be few get the p-value that they would have had in memory.
    gram_rng, null_rng = split(copy.deepcopy(rng), 2)
    sample, pair = plan.pair(estimator, nan_policy, gram_rng)
    if pair is None:
        return sample
    calibration = null.calibrate(pair, sample, null_rng)
    notes, columns = list(calibration.notes), plan.reading().complete(plan.pilot)
    if len(columns[0]) >= 100:
        some = plan.data.variables([Block(column[:, None]) for column in columns])
        remedy = Message("Use ", SHIFT, " on a stretch that fits in memory.")
        notes += row_notes(some["x"], some["y"], for_series=remedy, takes_clusters=False)
    return Trial(sample, null, pair, calibration, tuple(notes))
