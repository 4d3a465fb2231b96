"""The main job: are x and y dependent?"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import ApproximationChoice
from hsic.grams.neighbour_pair import statistic_of
from hsic.inference.block import pair_rows, with_block
from hsic.inference.result import Result, result_of
from hsic.inference.run import Build, Trial, run_test
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import NanPolicy, Sample, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice, one_each
from hsic.nulls.base import Null, as_null
from hsic.runtime.limits import require_level
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads


@own_threads()
def independence_test(
    x: Any,
    y: Any,
    *,
    kernel: KernelChoice = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: ApproximationChoice = None,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test whether x and y are independent.

    Args:
        x: One value or row per observation: an array, list, series, data frame, tensor or Dask collection.
        y: The same for the other variable.
        kernel: What is measured; one kernel, or a pair. The default searches many scales.
        estimator: "unbiased" or "biased".
        approximation: How it is computed; one value or a pair. Chosen by cost when left out.
        null: How it is calibrated. Left out, it allows for copied rows and time series.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    null = as_null(null)
    data = {"x": x, "y": y, **null.design()}
    build = hsic_of(kernel, approximation, estimator)
    if not is_partitioned(*data.values()):
        found: Sample | Trial = as_sample(data, nan_policy)
    else:
        from hsic.inference.partitioned import partitioned_trial

        found = partitioned_trial(data, build, kernel, estimator, approximation, null, nan_policy, rng)
    if isinstance(found, Sample):
        found = run_test(found, build, null, rng)
    return result_of(found, alpha)


def hsic_of(
    kernel: KernelChoice, approximation: ApproximationChoice, estimator: Estimator, roles: Sequence[str] = "xy"
) -> Build:
    """HSIC between the two variables with these roles."""
    x, y = roles

    def build(sample: Sample, job: Job, rng: np.random.Generator) -> Statistic:
        return statistic_of(sample[x], sample[y], kernel, approximation, estimator, rng, job)

    # An approximation that the user names is taken as it is.
    if any(one_each(approximation, "approximation")):
        return build
    return with_block(build, pair_rows(kernel))
