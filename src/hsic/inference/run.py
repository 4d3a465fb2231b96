"""The steps that every test shares. A named test only says how its statistic is built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.search import Calibration
from hsic.engine.statistic import Statistic
from hsic.inference.checks import doubts
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null, as_null
from hsic.runtime.randomness import Seed, split

Build: TypeAlias = Callable[[Sample, Job, np.random.Generator], Statistic]
"""From checked rows, what the null will ask of them, and a generator for approximations."""


@dataclass(frozen=True)
class Trial:
    """A calibrated statistic. `sample` holds the rows that were used, and `calibration` allows for any doubt."""

    sample: Sample
    null: Null
    statistic: Statistic
    calibration: Calibration
    notes: tuple[str, ...] = ()
    shift_pvalue: float | None = None
    some_rows: Sequence[Variable] = ()
    """Where the rows came in parts and were summed, a random sample of the variables."""

    @property
    def variables(self) -> list[Variable]:
        return tested(self.sample)


def tested(sample: Sample) -> list[Variable]:
    """The variables, without a null's labels."""
    return [variable for role, variable in sample.variables.items() if role not in ("strata", "clusters")]


def run_test(sample: Sample, build: Build, null: Null | None, rng: Seed) -> Trial:
    """Keep the rows that the null can use, build the statistic, calibrate it, and check what the null assumes."""
    null = as_null(null)
    gram_rng, null_rng = split(rng, 2)
    sample = null.usable(sample)
    statistic = build(sample, null.job(sample.n), gram_rng)
    calibration = null.calibrate(statistic, sample, null_rng)
    notes, shift_pvalue = doubts(statistic, tested(sample), sample, null, null_rng)
    calibration = calibration.doubting(statistic.doubt(calibration.pvalue))
    return Trial(sample, null, statistic, calibration, (*calibration.notes, *notes), shift_pvalue)
