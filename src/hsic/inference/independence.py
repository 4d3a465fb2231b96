"""The main job: are x and y dependent?"""

from typing import Any

from hsic.grams.approximations import ApproximationChoice
from hsic.grams.choose import pair_of
from hsic.grams.gram import Estimator
from hsic.inference.checks import repeated_rows, repeats_note, serial_note, serially_dependent
from hsic.inference.result import Result, result_of
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import NanPolicy, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelChoice, Precomputed, one_each
from hsic.nulls.base import Null, as_null
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.runtime.limits import require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads


@own_threads()
def independence_test(
    x: Any,
    y: Any,
    *,
    kernel: KernelChoice = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: ApproximationChoice = None,
    null: Null = Permutation(),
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
        null: How it is calibrated.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    null = as_null(null)
    gram_rng, null_rng = rngs = split(rng, 2)
    data = {"x": x, "y": y, **null.design()}
    if is_partitioned(*data.values()):
        from hsic.inference.partitioned import partitioned_test

        found = partitioned_test(data, kernel, estimator, approximation, null, alpha, nan_policy, rngs)
        if isinstance(found, Result):
            return found
    else:
        found = as_sample(data, nan_policy)
    sample = null.usable(found)
    x, y = sample["x"], sample["y"]
    pair = pair_of(x, y, kernel, approximation, estimator, gram_rng, null.job(sample.n))
    calibration = null.calibrate(pair, sample, null_rng)
    notes, shift_pvalue = [], None
    rows_are_data = not any(isinstance(each, Precomputed) for each in one_each(kernel, "kernel"))
    if rows_are_data and not null.design() and not isinstance(null, Shift):
        if serially_dependent(x, y):
            shift_pvalue = Shift().calibrate(pair, sample, null_rng).pvalue
            notes.append(serial_note(f"Go by the p-value of Shift(), {shift_pvalue:.3g}."))
        if repeated_rows(x, y):
            notes.append(repeats_note())
    return result_of(pair, calibration, sample, alpha, notes=tuple(notes), shift_pvalue=shift_pvalue)
