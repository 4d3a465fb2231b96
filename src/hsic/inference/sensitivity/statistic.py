"""Every input against the output, as one family of candidates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from hsic.engine.family import Family, Member
from hsic.engine.planner import Job
from hsic.engine.search import Calibration
from hsic.engine.statistic import Estimator
from hsic.grams.choose import Side, factor_of, join, side_of
from hsic.grams.factor import Factor
from hsic.grams.pair import GramPair
from hsic.grams.weighted import weighted
from hsic.inference.sensitivity.indices import index_factor
from hsic.inputs.variables import Sample, Variable
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array

_OUTPUT_FEATURES = 12


class Influences(Family):
    """Each input is a group of candidates, with an equal share of the level. `kernels` ends with the output's."""

    def __init__(
        self, kernels: Sequence[Kernel], estimator: Estimator, sample: Sample, job: Job, rng: np.random.Generator
    ) -> None:
        self.kernels, self.variables = kernels, [*(Variable((block,)) for block in sample["x"].blocks), sample["y"]]
        self.weights = sample["weights"].values[:, 0] if "weights" in sample.variables else None
        self._factors: dict[int, Factor] = {}
        # Many inputs meet one output, so features cost far less than dense matrices even for few rows.
        job, last = (
            replace(job, searching=not all(kernel.pointwise for kernel in kernels), dense=False),
            len(kernels) - 1,
        )
        y = _coarse(factor_of(sample["y"], kernels[last], None, rng)) if kernels[last].searches else self.factor(last)
        y = y if self.weights is None else weighted(y, self.weights)

        def pair(j: int) -> GramPair:
            x = (
                side_of(self.variables[j], kernels[j], None, 0, job)
                if kernels[j].searches
                else Side(None, self.factor(j))
            )
            return join(x, Side(None, y), estimator, job)

        members = [Member(partial(pair, j), None, j) for j in range(last)]
        super().__init__(members, sample.n, estimator, whole_shifts=False, shares=[1 / last] * last)

    def factor(self, j: int) -> Factor:
        """That of the index, for an input or, last, the output."""
        if j not in self._factors:
            self._factors[j] = index_factor(self.variables[j], self.kernels[j])
        return self._factors[j]

    def by_input(self, calibration: Calibration) -> Array:
        """Each input's own p-value, and that which allows for the other inputs."""
        assert self.groups is not None
        adjusted, found = calibration.pvalues(), np.ones((2, len(self.kernels) - 1))
        own = adjusted if calibration.within_groups is None else calibration.within_groups
        for row, pvalues in zip(found, (own, adjusted), strict=True):
            np.minimum.at(row, self.groups.labels, pvalues)
        return np.maximum(found, calibration.doubt.pvalue) if calibration.doubt else found


def _coarse(output: Factor) -> Factor:
    """Of one column's search, the kernels that need few features.

    One input among several moves the output's distribution broadly. Its finest scales would take most of the time.
    """
    needed = output.weights > 1e-3 * output.weights.max(axis=1, keepdims=True)
    kept = needed.sum(axis=1) <= _OUTPUT_FEATURES
    if kept.all() or not kept.any() or output.codes is None:
        return output
    kernels, used = tuple(compress(output.kernels, kept)), needed[kept].any(axis=0)
    kernel_set = replace(output.kernel_set, kernels=kernels, search_weights=output.search_weights[kept])
    return Factor(kernel_set, output.basis[:, used], output.weights[np.ix_(kept, used)], output.representation)
