"""The joint test: checks, the choice of method, and the result."""

from dataclasses import replace
from typing import Any

from hsic.grams.approximations import Approximation, as_approximation
from hsic.grams.gram import Estimator
from hsic.inference.checks import repeated_rows, repeats_note, serial_note, serially_dependent
from hsic.inference.independence import independence_test
from hsic.inference.joint.fixed import Outcome, fixed_test
from hsic.inference.joint.search import search_test
from hsic.inference.joint.shuffles import Shuffles
from hsic.inference.result import Result
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import FixedKernel
from hsic.kernels.custom import KernelLike, Precomputed, as_kernel, one_each
from hsic.nulls.base import Null, as_null
from hsic.nulls.gamma import Gamma
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.runtime.limits import TooLargeError, require_choice, require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads

MAX_VARIABLES = 30


@own_threads()
def joint_test(
    *variables: Any,
    kernel: KernelLike | tuple[KernelLike, ...] = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: Approximation | tuple[Approximation, ...] = None,
    null: Null = Permutation(),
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
        null: `Permutation`, `Shift`, or with named kernels, `Gamma`.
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
    if len(used) == 2:
        null = replace(null, **{role: sample[role] for role in null.design()})  # type: ignore[type-var]
        options: dict[str, Any] = {"kernel": kernels, "approximation": approximations, "estimator": estimator}
        result = independence_test(*(sample[role] for role in roles), null=null, alpha=alpha, rng=rng, **options)
        return replace(
            result,
            names=tuple(sample[role].name for role in roles),
            n_dropped=sample.n_dropped + result.n_dropped,
            notes=(*sample.notes, *left_out, *result.notes),
        )
    searching = not all(isinstance(each, FixedKernel) for each in kernels)
    _require_usable(null, searching)
    sample = null.usable(sample)
    chosen = [sample[role] for role in roles]
    *rngs, null_rng = split(rng, len(used) + 1)
    shuffles = Shuffles.of(null, sample, len(used), null_rng) if isinstance(null, Permutation | Shift) else None
    if searching:
        assert shuffles is not None
        outcome = search_test(chosen, kernels, approximations, estimator, shuffles, rngs)
    else:
        outcome = fixed_test(chosen, kernels, approximations, estimator, shuffles, rngs)
    rows_matter = not (null.design() or isinstance(null, Shift) or any(isinstance(k, Precomputed) for k in kernels))
    notes = left_out + (_row_notes(chosen) if rows_matter else [])
    return _result(outcome, sample, tuple(x.name for x in chosen), estimator, alpha, notes)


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


def _require_usable(null: Null, searching: bool) -> None:
    if not (isinstance(null, Permutation | Shift) or null == Gamma()):
        raise ValueError(f"{null!r} is for two variables. For more, use Permutation(), Shift() or Gamma().")
    if isinstance(null, Gamma) and searching:
        raise ValueError(
            "Gamma() describes fixed kernels, not the search that Adaptive() makes. "
            "Name a kernel, such as kernel=hsic.Gaussian(), or use Permutation()."
        )


def _row_notes(variables: list[Variable]) -> list[str]:
    notes = [serial_note(where="several variables")] * (sum(serially_dependent(x, x) for x in variables) > 1)
    return [*notes, repeats_note()] if repeated_rows(variables[0], variables[1]) else notes


def _result(
    outcome: Outcome, sample: Sample, names: tuple[str, ...], estimator: Estimator, alpha: float, notes: list[str]
) -> Result:
    calibration, d = outcome.calibration, len(names)
    reject = bool(calibration.pvalue <= alpha)
    if reject and outcome.among:
        pair = " and ".join(names[j] for j in outcome.among)
        where = f"between {pair}" if len(outcome.among) == 2 else "in the variables together, not in any one pair"
        notes = [f"The strongest evidence lies {where}.", *notes]
    if not outcome.among and not all(each.exact for each in outcome.representations):
        notes = [*notes, "The statistic uses the leading products of low-rank features. That can cost power."]
    return Result(
        statistic=float(calibration.evidence[0, 0]),
        pvalue=calibration.pvalue,
        log_pvalue=calibration.log_pvalue,
        reject=reject,
        alpha=alpha,
        cka=outcome.effect,
        n=sample.n,
        n_dropped=sample.n_dropped,
        names=names,
        question=", ".join(f"{{{j}}}" for j in range(d - 1)) + f" and {{{d - 1}}}" + ", or some of them," * (d > 2),
        estimator=estimator,
        kernel_x=outcome.kernels[0],
        kernel_y=outcome.kernels[1],
        other_kernels=outcome.kernels[2:],
        searched=bool(outcome.among),
        approximation=outcome.representations,
        null=calibration.method,
        null_distribution=calibration.resampled,
        mc_error=calibration.mc_error,
        at_floor=calibration.at_floor,
        notes=(*sample.notes, *notes),
    )
