"""The steps that every test shares. A named test only says how its statistic is built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.search import Calibration
from hsic.engine.statistic import Statistic
from hsic.inference.rows.copies import without_copies
from hsic.inference.rows.judge import as_series, inspectable, judged
from hsic.inference.rows.series import SeriesTest
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null, as_null
from hsic.nulls.shift import Shift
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
    series: SeriesTest | None = None
    """The series test, where the rows may be a time series."""
    some_rows: Sequence[Variable] = ()
    """Where the rows came in parts and were summed, a random sample of the variables."""

    @property
    def variables(self) -> list[Variable]:
        return tested(self.sample)


def tested(sample: Sample) -> list[Variable]:
    """The variables, without a null's labels."""
    return [variable for role, variable in sample.variables.items() if role not in ("strata", "clusters")]


def run_test(sample: Sample, build: Build, null: Null | None, rng: Seed) -> Trial:
    """Keep the rows that the null can use, build the statistic, calibrate it, and allow for what the rows are.

    Unless the null trusts the rows, copies count once, and a time series must pass the series test too.
    """
    null = as_null(null)
    gram_rng, null_rng = split(rng, 2)
    if not null.trusts_rows and "clusters" not in null.design():
        sample = without_copies(sample)
    sample = null.usable(sample)
    statistic = build(sample, null.job(sample.n), gram_rng)
    calibration = null.calibrate(statistic, sample, null_rng)
    found = None
    if inspectable(statistic, null) and null.ordered:
        found = as_series(statistic, sample, lambda: calibration, declared=True)
        if isinstance(found, SeriesTest) and found.view != "levels":
            calibration = Calibration.analytic(f"{null.method} of {found.view}", found.log_pvalue, statistic.evidence())
            calibration = replace(calibration, pvalue=found.pvalue)
    elif inspectable(statistic, null):
        found = as_series(statistic, sample, lambda: Shift().calibrate(statistic, sample, null_rng))
        calibration = judged(calibration, found, null, list(sample.variables.values()))
    calibration = calibration.doubting(statistic.doubt(calibration.plain.pvalue))
    series = found if isinstance(found, SeriesTest) else None
    return Trial(sample, null, statistic, calibration, calibration.notes, series)
