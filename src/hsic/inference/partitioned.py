"""The independence test for rows that come in parts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hsic.grams.approximations import ApproximationChoice
from hsic.grams.gram import Estimator
from hsic.grams.summaries.choose import Plan
from hsic.grams.summaries.products import SummedPair
from hsic.inference.checks import row_notes
from hsic.inference.result import Result, result_of
from hsic.inputs.columns import Block
from hsic.inputs.partitions.variables import Partitioned
from hsic.inputs.variables import NanPolicy, Sample
from hsic.kernels.custom import KernelChoice
from hsic.nulls.base import Calibration, Null
from hsic.nulls.gamma import Gamma
from hsic.nulls.permutation import Permutation
from hsic.nulls.spectral import Spectral

_SPECTRAL = "Sums of features over partitions cannot be shuffled, so the p-value is the Spectral() one."
_LUMPY = (
    "A few rows dominate both variables, so the spectral null does not apply, and sums over partitions cannot be "
    "shuffled. The p-value is an upper bound."
)


def obstacle_of(null: Null) -> str | None:
    """Why this null needs the rows themselves, if it does."""
    if null.design():
        return f"Shuffling by {' and '.join(null.design())} would move rows between parts. Use a smaller table for it."
    if not isinstance(null, Permutation | Spectral | Gamma):
        return f"{type(null).__name__}() would move rows between parts. Use it on a stretch that fits in memory."
    return None


def partitioned_test(
    data: Mapping[str, Any],
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    null: Null,
    alpha: float,
    nan_policy: NanPolicy,
    rngs: list[np.random.Generator],
) -> Result | Sample:
    """The result; or the rows, if they are few enough to be tested in memory."""
    plan = Plan(Partitioned.of(data), kernel, approximation, obstacle_of(null))
    if isinstance(null, Permutation) and null.n_resamples != Permutation().n_resamples and not all(plan.by_levels):
        plan.obstacle = plan.obstacle or (
            "Only single binned columns can then be shuffled. Leave n_resamples out, or use Spectral()."
        )
    sample, pair = plan.pair(estimator, nan_policy, rngs[0])
    if pair is None:
        return sample
    if not isinstance(pair, SummedPair) or isinstance(null, Gamma):
        calibration, notes = null.calibrate(pair, sample, rngs[1]), []
    elif pair.lumpy:
        calibration, notes = _cantelli(pair), [_LUMPY]
    else:
        calibration, notes = Spectral().calibrate(pair), [_SPECTRAL] * isinstance(null, Permutation)
    columns = plan.reading().complete(plan.pilot)
    if len(columns[0]) >= 100:
        some = plan.data.variables([Block(column[:, None]) for column in columns])
        remedy = "Use Shift() on a stretch that fits in memory."
        notes += row_notes(some["x"], some["y"], for_series=remedy, takes_clusters=False)
    return result_of(pair, calibration, sample, alpha, notes=tuple(notes))


def _cantelli(pair: SummedPair) -> Calibration:
    """A bound that holds for any null distribution, since the scores have mean 0 and variance 1 exactly."""
    evidence = pair.evidence()
    thresholds = max(evidence.max(), 0) / pair.priors[pair.deviation > 0]
    return Calibration.analytic("variance bound", min(float(np.log(np.sum(1 / (1 + thresholds**2)))), 0), evidence)
