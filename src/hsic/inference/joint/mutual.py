"""The test of mutual independence."""

from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator, Statistic
from hsic.grams.approximations import Approximation, as_approximation
from hsic.inference.block import with_block
from hsic.inference.independence import hsic_of
from hsic.inference.joint.adaptive import JointSearch
from hsic.inference.joint.fixed import DHSIC
from hsic.inference.result import Result, result_of
from hsic.inference.run import run_test
from hsic.inputs.variables import NanPolicy, Sample, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelLike, as_kernel, one_each
from hsic.nulls.base import Null, as_null
from hsic.runtime.limits import TooLargeError, require_choice, require_level
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads

MAX_VARIABLES = 30


@own_threads()
def joint_test(
    *variables: Any,
    kernel: KernelLike | tuple[KernelLike, ...] = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: Approximation | tuple[Approximation, ...] = None,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test whether all the variables are mutually independent, which is more than that every pair is.

    Two variables give the result of `independence_test`.

    Args:
        *variables: Each with one value or row per observation: an array, list, series, data frame or tensor.
        kernel: What is measured; one kernel, or one for each variable. The default searches many scales.
        estimator: "biased" is d-variable HSIC. "unbiased" takes off its mean under independence.
        approximation: How it is computed; one value, or one for each variable. Chosen by cost when left out.
        null: How it is calibrated. Left out, it allows for copied rows and time series.
        alpha: The level at which `reject` is decided.
        nan_policy: "raise", or "omit" to drop the rows that have missing values.
        rng: A seed or a NumPy generator.
    """
    count = len(variables)
    _require_count(count)
    require_level("alpha", alpha)
    require_choice("estimator", estimator, ("unbiased", "biased"))
    null, roles = as_null(null), ["x", "y"] if count == 2 else [f"variable {j + 1}" for j in range(count)]
    kernels: list[Any] = [as_kernel(each) for each in one_each(kernel, "kernel", count)]
    approximations = [as_approximation(each) for each in one_each(approximation, "approximation", count)]
    sample = as_sample({**dict(zip(roles, variables, strict=True)), **null.design()}, nan_policy)
    # A constant is independent of everything, so it changes nothing; but two variables must be left.
    constant = [sample[role].constant for role in roles]
    used = sorted(sorted(range(count), key=constant.__getitem__)[: max(constant.count(False), 2)])
    left_out = [f"{sample[roles[j]].name} is constant, and was left out." for j in range(count) if j not in used]
    roles, kernels = [roles[j] for j in used], [kernels[j] for j in used]
    approximations = [approximations[j] for j in used]
    sample = Sample(
        {role: sample[role] for role in (*roles, *null.design())}, sample.n_dropped, (*sample.notes, *left_out)
    )
    if len(used) == 2:
        pair = hsic_of(tuple(kernels), (approximations[0], approximations[1]), estimator, roles)
        return result_of(run_test(sample, pair, null, rng), alpha)
    joint = JointSearch if any(each.searches for each in kernels) else DHSIC

    def build(rows: Sample, job: Job, rng: np.random.Generator) -> Statistic:
        return joint([rows[role] for role in roles], kernels, approximations, estimator, job, rng)

    # The search uses features at every size, so it has no exact case to fall short of.
    automatic = joint is DHSIC and not any(approximations)
    question = ", ".join(f"{{{j}}}" for j in range(len(used) - 1)) + f" and {{{len(used) - 1}}}, or some of them,"
    return result_of(
        run_test(sample, with_block(build, planner.JOINT_SHUFFLED_ROWS) if automatic else build, null, rng),
        alpha,
        question=question,
    )


def _require_count(count: int) -> None:
    if count < 2:
        raise ValueError(
            f"joint_test needs at least two variables, and got {count}. To test the columns of a table, pass each on "
            "its own: joint_test(*array.T), or joint_test(*(frame[name] for name in frame.columns))."
        )
    if count > MAX_VARIABLES:
        raise TooLargeError(
            f"joint_test takes at most {MAX_VARIABLES} variables, and got {count}. To find dependent pairs among many "
            "columns, use screen."
        )
