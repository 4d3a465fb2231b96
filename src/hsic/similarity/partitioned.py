"""HSIC and CKA for rows that come in parts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.approximations import ApproximationChoice
from hsic.grams.pair import Alignment
from hsic.grams.summaries.choose import PartitionPlan
from hsic.grams.summaries.survey import Each, FloatColumns, Survey
from hsic.inputs.partitions.variables import Partitioned
from hsic.inputs.variables import NanPolicy, Sample, as_variable
from hsic.kernels.custom import KernelChoice
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.randomness import Seed
from hsic.runtime.remedies import DELTA, LINEAR, NYSTROM, Message
from hsic.similarity.frames import Frame
from hsic.similarity.moments import Cells, Moments

_CELLS = Cells(range(1), range(1, 2))


def partitioned_measure(
    normalised: bool,
    data: Mapping[str, Any],
    kernel: KernelChoice,
    estimator: Estimator,
    approximation: ApproximationChoice,
    nan_policy: NanPolicy,
    rng: Seed,
) -> float | Sample:
    """CKA if `normalised`, else HSIC; or the rows, if they are few enough to be measured in memory."""
    plan = PartitionPlan(Partitioned.of(data), kernel, approximation)
    if not any(plan.approximations) and all(each.linear for each in plan.kernels):
        found = _linear(plan, estimator, nan_policy)
        return found if isinstance(found, Sample) else float((found.cka() if normalised else found.hsic())[0, 0])
    for each, chosen in zip(plan.kernels, plan.approximations, strict=True):
        if chosen is None and not (each.linear or each.searches):
            plan.obstacle = plan.obstacle or (
                Message(f"The exact value for {each} needs all the rows at once. Pass ", NYSTROM, ".")
            )
    sample, pair = plan.pair(estimator, nan_policy, rng)
    if pair is None:
        return sample
    return plan.statistic(pair).measure(normalised)


def _linear(plan: PartitionPlan, estimator: Estimator, nan_policy: NanPolicy) -> Alignment | Sample:
    """Exact, in one pass: any origin near the data will do, so the pilot's is used."""
    if (sample := plan.gather(nan_policy)) is not None:
        return sample
    places = [plan.data.places(role) for role in "xy"]
    size = _CELLS.moment_bytes([len(own) for own in places])
    require_memory(12 * size, "The cross-products of these columns", "Pool them, or use fewer.")
    frames: list[Frame] = []

    def summary(reading: FloatColumns) -> Callable[[list[Array]], Each]:
        _require_numbers(reading)
        columns = reading.complete(plan.pilot)
        layers = _layers(places, columns if len(columns[0]) else [np.zeros(1)] * len(columns))
        frames[:] = [Frame.of(as_variable(layer)) for layer in layers]
        return partial(_sums, list(frames), places)

    survey = Survey.of(plan.data.source, plan.reading(), summary)
    _require_numbers(survey.reading)
    if (sample := plan.described(survey, nan_policy)).n:
        return sample
    moments = Moments(frames, _CELLS)
    moments.n, moments.sums = survey.n, dict(zip(_CELLS.pairs(), survey.found, strict=True))
    alignment = moments.alignment(estimator)
    alignment.x.scale = alignment.y.scale = frames[0].unit * frames[1].unit
    return alignment


def _require_numbers(reading: FloatColumns) -> None:
    for coding in reading.codings:
        if coding.labels:
            raise TypeError(
                Message(f"{coding.where} holds categories, and ", LINEAR, " needs numbers. Use ", DELTA, " for it.")
            )


def _layers(places: Sequence[Sequence[int]], columns: list[Array]) -> list[Array]:
    return [np.array([columns[i] for i in own]).T for own in places]


def _sums(frames: Sequence[Frame], places: Sequence[Sequence[int]], columns: list[Array]) -> Each:
    moments = Moments(frames, _CELLS)
    moments.add(_layers(places, columns))
    return Each(moments.sums[pair] for pair in _CELLS.pairs())
