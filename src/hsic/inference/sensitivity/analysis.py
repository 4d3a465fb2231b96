"""Which inputs of a simulator matter to its output?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.inference.result import out_of_reach
from hsic.inference.rows.series import series_floors, series_test
from hsic.inference.run import Trial, run_test
from hsic.inference.screening.columns import by_name
from hsic.inference.sensitivity.anova import anova, correlated
from hsic.inference.sensitivity.indices import features_of, indices_of
from hsic.inference.sensitivity.result import SensitivityResult
from hsic.inference.sensitivity.statistic import Influences
from hsic.inputs.columns import Block
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import Kernel
from hsic.kernels.custom import as_kernel, one_each
from hsic.nulls.base import Null, as_null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_level
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads
from hsic.similarity.jackknife import MIN_ROWS


@own_threads()
def sensitivity(
    inputs: Any,
    output: Any,
    *,
    target: Any = None,
    condition: Any = None,
    kernel: Any = Adaptive(),
    estimator: Estimator = "unbiased",
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> SensitivityResult:
    """HSIC sensitivity indices of each input, with p-values and intervals, from one sample of runs.

    Args:
        inputs: A table or array with one row for each run and one column for each input.
        output: One value for each run. Several columns are taken together.
        target: Which inputs bring the output into a region? For each run, whether it is in the region, or a weight
            such as exp(-distance to it); or a function that gives these from the output.
        condition: Which inputs matter within a region? Given in the same way.
        kernel: One kernel, a pair (for the inputs, for the output), or one for each input and then the output's. By
            default the p-values search many scales, and the indices use one that does not depend on units.
        estimator: "unbiased" or "biased".
        null: How the p-values are calibrated.
        alpha: The level at which `influential` is decided.
        nan_policy: "raise", or "omit" to drop the runs that have missing values.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    require_choice("estimator", estimator, ("unbiased", "biased"))
    if target is not None and condition is not None:
        raise ValueError("target and condition ask different questions. Leave one of them out.")
    null = as_null(null)
    sample, name = _runs(inputs, output, target, condition, null, nan_policy)
    kernels = _kernels(kernel, sample["x"].width)
    trial = run_test(sample, partial(Influences, kernels, estimator), null, rng)
    kind = "target" if target is not None else "conditional" if condition is not None else "global"
    return _result(trial, alpha, kind, name)


def _kernels(kernel: Any, count: int) -> list[Kernel]:
    if isinstance(kernel, tuple | list) and len(kernel) == 2:
        kernel = [kernel[0]] * count + [kernel[1]]
    return [as_kernel(each) for each in one_each(kernel, "kernel", count + 1)]


def _runs(
    inputs: Any, output: Any, target: Any, condition: Any, null: Null, nan_policy: NanPolicy
) -> tuple[Sample, str]:
    """The checked runs as x, y and any weights, and the output's name."""
    data = {"inputs": inputs, "output": output, **null.design()}
    role, region = ("condition", condition) if target is None else ("target", target)
    if region is not None and not callable(region):
        data[role] = region
    if is_partitioned(*data.values()):
        raise TypeError("A sensitivity analysis holds its runs in memory. Call .compute() on Dask collections first.")
    if callable(region):
        data[role] = _applied(region, as_variable(output, "output"))
    sample = as_sample(data, nan_policy, min_rows=MIN_ROWS)
    x, y = (_single_columns(sample[each]) for each in ("inputs", "output"))
    variables = {"x": Variable(tuple(replace(block, name=name) for name, block in by_name(x).items()))}
    variables |= {"y": Variable(tuple(y), "y"), **{each: sample[each] for each in null.design()}}
    runs, name = replace(sample, variables=variables), sample["output"].name
    if region is None:
        return runs, name
    weights = _weights(sample[role])
    if role == "target":
        return replace(runs, variables=variables | {"y": Variable((Block(weights[:, None]),), "y")}), name
    if (inside := np.flatnonzero(weights)).size < MIN_ROWS:
        raise ValueError(f"At least {MIN_ROWS} runs must meet the condition, and {len(inside)} do.")
    if np.ptp(weights[inside]):
        variables["weights"] = Variable((Block(weights[:, None]),), "weights")
    return replace(runs, variables={each: variable.take(inside) for each, variable in variables.items()}), name


def _single_columns(variable: Variable) -> list[Block]:
    return [replace(b, values=b.values[:, j : j + 1]) for b in variable.blocks for j in range(b.values.shape[1])]


def _applied(region: Callable[[Array], Any], output: Variable) -> Any:
    if output.categories:
        raise TypeError("A function for the region needs an output of numbers. Pass its values for each run.")
    return region(output.values[:, 0] if output.width == 1 else output.values)


def _weights(region: Variable) -> Array:
    if region.width > 1 or region.categories or (weights := region.values[:, 0]).min() < 0:
        raise ValueError(f"{region.role} must give each run True or False, or one weight of at least 0.")
    if not weights.any() or (region.role == "target" and region.constant):
        raise ValueError(f"{'Every' if weights.any() else 'No'} run is in the region that {region.role} gives.")
    return weights


def _result(trial: Trial, alpha: float, kind: Any, output: str) -> SensitivityResult:
    sample, statistic, calibration, blocks = trial.sample, trial.statistic, trial.calibration, trial.sample["x"].blocks
    assert isinstance(statistic, Influences)
    *inputs, y = map(statistic.factor, range(len(blocks) + 1))
    indices, intervals, raw = indices_of(inputs, y, statistic.weights, statistic.estimator)
    pvalues, adjusted = statistic.by_input(calibration)
    if trial.series and not trial.null.trusts_rows:
        floors = series_floors(blocks, sample["y"])
        pvalues, adjusted = np.maximum(pvalues, floors), np.maximum(adjusted, np.minimum(floors * len(blocks), 1))
    elif trial.series and trial.null.ordered and trial.series.view != "levels":
        # Shifts of the levels do not hold for these series, so the whole test was of their changes.
        pvalues = np.array([series_test([Variable((block,)), sample["y"]]).pvalue for block in blocks])
        adjusted = np.clip(pvalues * len(blocks), calibration.pvalue, 1)
    names, reject = tuple(str(block.name) for block in blocks), calibration.pvalue <= alpha
    notes = [*sample.notes, *trial.notes, *out_of_reach(calibration.plain.pvalue, calibration.n_resamples, alpha)]
    if sample["y"].constant:
        notes.append(f"{output} is constant, so no input can matter.")
    if not all(factor.representation.exact for factor in (*inputs, y)):
        notes.append("The indices use an approximation of a kernel.")
    # Within a region of the output, the inputs are no longer independent of each other.
    shares = anova(blocks, features_of(y)) if reject and kind != "conditional" else None
    if shares and (pair := correlated(blocks)):
        notes.append(
            f"{names[pair[0]]} and {names[pair[1]]} are correlated. An input may then stand in for another, and the "
            "first-order and total indices, which need independent inputs, do not divide the whole."
        )
    first_order, total, first_order_intervals, total_intervals = (*shares[0], *shares[1]) if shares else [None] * 4
    return SensitivityResult(
        names=names,
        indices=indices,
        intervals=intervals,
        pvalues=pvalues,
        adjusted_pvalues=adjusted,
        influential=tuple(names[j] for j in (-indices).argsort(kind="stable") if adjusted[j] <= alpha),
        hsic=raw,
        first_order=first_order,
        total=total,
        first_order_intervals=first_order_intervals,
        total_intervals=total_intervals,
        pvalue=calibration.pvalue,
        reject=reject,
        undecided=calibration.undecided(alpha),
        shuffle_pvalue=None if trial.null.ordered else calibration.plain.pvalue,
        doubt=calibration.doubt,
        alpha=alpha,
        kind=kind,
        output=output,
        n=sample.n,
        n_dropped=sample.n_dropped,
        n_copies=sample.n_copies,
        estimator=statistic.estimator,
        null=calibration.method,
        n_resamples=calibration.n_resamples,
        notes=tuple(notes),
    )
