"""Many tests given one z, for a screen or a causal search. Each variable is fitted once, for all its pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from hsic.engine.planner import Job
from hsic.engine.statistic import Estimator, Statistic
from hsic.inference.conditional.holding import MIN_REGRESSION_ROWS, Conditioning, Measure
from hsic.inference.conditional.residuals import Residual
from hsic.inference.independence import hsic_of
from hsic.inference.run import Build, Trial, run_test
from hsic.inputs.variables import MIN_ROWS, Sample, Variable
from hsic.nulls.base import Null
from hsic.nulls.spectral import Spectral
from hsic.runtime.arrays import Array

_FIRST_LOOK = 99
_NO_NEED_TO_LOOK_AGAIN = 0.155
"""A p-value above this after the first look is over three standard errors above 0.05."""


@dataclass(frozen=True)
class Settings:
    """What the tests share."""

    null: Null
    extended: bool
    """Whether to fit the resamples to the p-value: fewer where it is large, and the analytic tail below their floor."""
    seed: int
    measure: Measure = field(default_factory=Measure)
    estimator: Estimator = "unbiased"
    regressor: Any = None


class PairsGiven:
    """Tests between `variables`, which may have gaps. `design` has z, if any, and the null's labels, with no gaps."""

    def __init__(self, variables: Sequence[Variable], design: Sample, settings: Settings) -> None:
        self.variables, self.design, self.settings = variables, design, settings
        self.held = Conditioning.of(design, settings.null, settings.estimator, settings.regressor)
        self._fits: dict[int, Residual] = {}

    @property
    def regresses(self) -> bool:
        return self.held is not None and self.held.strata is None

    def known(self, i: int) -> Array:
        """The rows in which variable i has a value."""
        gaps = [rows for block in self.variables[i].blocks if (rows := block.missing()) is not None]
        return ~np.any(gaps, axis=0) if gaps else np.ones(self.variables[i].n, bool)

    def residual(self, i: int) -> Residual:
        """Variable i with z taken out, on the rows where it is known."""
        if i not in self._fits:
            assert self.held is not None
            known, rng = self.known(i), np.random.default_rng([self.settings.seed, i])
            self._fits[i] = self.held.take(known).residual(self.variables[i].take(known), self.settings.measure, rng)
        return self._fits[i]

    def trial(self, i: int, j: int, seed: Sequence[int]) -> Trial | None:
        """The test of two variables on the rows that they share; None if those leave nothing to compare."""
        shared = self.known(i) & self.known(j)
        if shared.sum() < (MIN_REGRESSION_ROWS if self.regresses else MIN_ROWS):
            return None
        roles = {"x": replace(self.variables[i], role="x"), "y": replace(self.variables[j], role="y")}
        roles |= self.design.variables
        sample = Sample(roles if shared.all() else {role: each.take(shared) for role, each in roles.items()})
        if sample["x"].constant or sample["y"].constant:
            return None
        measure, held = self.settings.measure, self.held
        if held is None:
            plain = hsic_of(measure.kernel, measure.approximation, self.settings.estimator)
            sample = Sample({role: each for role, each in sample.variables.items() if role != "z"})
            return self._calibrated(sample, plain, plain if self.settings.null.free else None, self.settings.null, seed)
        held = held.take(shared)
        if held.strata is not None and held.strata.max() == sample.n - 1:
            return None

        @cache
        def on_all(shuffled: bool) -> Statistic:
            if held.strata is not None and not shared.all():
                # Shuffles need features that are centred within the rows of each stratum that take part.
                return held.fitted(sample, [measure] * 2, np.random.default_rng(seed), shuffled)
            x, y = (self.residual(k).take(shared[self.known(k)]) for k in (i, j))
            return held.statistic(x, y, measure.kernel.searches, shuffled)

        def build(rows: Sample, job: Job, rng: np.random.Generator) -> Statistic:
            shuffled = held.shuffled and not job.analytic
            if rows.n == sample.n:
                return on_all(shuffled)
            return held.on(rows).fitted(rows, [measure] * 2, rng, shuffled)

        analytic = None if "clusters" in sample.variables else build
        return self._calibrated(held.labelled(sample), build, analytic, held.null, seed)

    def _calibrated(
        self, sample: Sample, build: Build, analytic: Build | None, null: Null, seed: Sequence[int]
    ) -> Trial:
        rng = np.random.default_rng([self.settings.seed, *seed])
        if not self.settings.extended:
            return run_test(sample, build, null, rng)
        trial = run_test(sample, build, null.with_resamples(_FIRST_LOOK), rng)
        if trial.calibration.plain.pvalue > _NO_NEED_TO_LOOK_AGAIN:
            return trial
        trial = run_test(sample, build, null, rng)
        if analytic is None or not trial.calibration.at_floor:
            return trial
        beyond = run_test(trial.sample, analytic, Spectral(), rng).calibration
        beyond = beyond.doubting(trial.series.doubt if trial.series and not null.trusts_rows else None)
        return replace(trial, calibration=beyond) if beyond.pvalue < trial.calibration.pvalue else trial
