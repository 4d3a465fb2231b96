"""Our tests, for the constraint-based searches of causal-learn (PC, FCI and CD-NOD)."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.approximations import Approximation, as_approximation
from hsic.grams.choose import Side, join, side_of
from hsic.inference.conditional.columns import columns_of
from hsic.inference.conditional.independence import on_sample
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelLike, as_kernel
from hsic.nulls.base import Null, as_null
from hsic.nulls.permutation import Permutation
from hsic.runtime.extras import require_extra
from hsic.runtime.limits import require_choice
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads


class ColumnTests:
    """P-values for the columns of one table, by position. What depends on a column alone is computed once.

    A question gets the same answer whenever and however it is asked, so a search does not depend on its own order.
    """

    def __init__(
        self,
        data: Any,
        *,
        categorical: Iterable[int] = (),
        kernel: KernelLike = Adaptive(),
        estimator: Estimator = "unbiased",
        approximation: Approximation = None,
        null: Null = Permutation(),
        nan_policy: NanPolicy = "raise",
        rng: Seed = 0,
    ) -> None:
        require_choice("estimator", estimator, ("unbiased", "biased"))
        self.kernel, self.approximation = as_kernel(kernel), as_approximation(approximation)
        self.estimator, self.null, self.nan_policy = estimator, as_null(null), nan_policy
        self.seed = int(split(rng, 1)[0].integers(2**63))
        blocks = [
            replace(block, values=block.values[:, j : j + 1])
            for block in as_variable(data, "data").blocks
            for j in range(block.values.shape[1])
        ]
        labelled = set(categorical)
        if not labelled <= set(range(len(blocks))):
            raise ValueError(
                f"categorical must hold positions of columns, from 0 to {len(blocks) - 1}, not {labelled}."
            )
        for j in labelled:
            missing, codes = blocks[j].missing(), np.unique(blocks[j].values, return_inverse=True)[1].reshape(-1, 1)
            codes = codes if missing is None else np.where(missing[:, None], -1, codes)
            blocks[j] = replace(blocks[j], values=codes, categorical=True)
        self.blocks = [replace(block, name=block.name or str(j)) for j, block in enumerate(blocks)]
        as_sample({"data": Variable(tuple(self.blocks))}, nan_policy, min_rows=0)
        self._columns = cache(lambda j: columns_of(Variable((self.blocks[j],))))
        self._sides: dict[int, Side] = {}
        self._pvalues: dict[tuple[int, ...], float] = {}

    def __call__(self, x: int, y: int, given: Iterable[int] | None = None) -> float:
        key = (*sorted((int(x), int(y))), *sorted({int(j) for j in (() if given is None else given)}))
        if len(set(key)) < len(key) or not all(0 <= j < len(self.blocks) for j in key):
            raise ValueError(f"The columns must differ and lie between 0 and {len(self.blocks) - 1}, not {key}.")
        if key not in self._pvalues:
            self._pvalues[key] = self._test(key)
        return self._pvalues[key]

    @own_threads()
    def _test(self, key: tuple[int, ...]) -> float:
        roles = {role: js for role, js in {"x": key[:1], "y": key[1:2], "z": key[2:]}.items() if js}
        data = {role: Variable(tuple(self.blocks[j] for j in js), role) for role, js in roles.items()}
        sample = as_sample({**data, **self.null.design()}, self.nan_policy)
        rng = np.random.default_rng([self.seed, len(key), *key])
        if len(key) == 2:
            return self._unconditional(self.null.usable(sample), key, rng)
        known = {} if sample.n_dropped else {r: [c for j in js for c in self._columns(j)] for r, js in roles.items()}
        return on_sample(sample, known, self.kernel, self.estimator, self.approximation, self.null, 0.05, rng).pvalue

    def _unconditional(self, sample: Sample, key: tuple[int, ...], rng: np.random.Generator) -> float:
        job = replace(self.null.job(sample.n), searching=not self.kernel.pointwise)
        sides = {} if sample.n_dropped else self._sides
        for role, j in zip("xy", key, strict=True):
            if j not in sides:
                sides[j] = side_of(
                    sample[role], self.kernel, self.approximation, np.random.default_rng([self.seed, j]), job
                )
        return self.null.calibrate(join(sides[key[0]], sides[key[1]], self.estimator, job), sample, rng).pvalue


def register_causal_learn(name: str = "hsic") -> str:
    """Make our tests known to causal-learn, and return the name to pass as its `indep_test`.

    The search's further keywords (`categorical`, `kernel`, `estimator`, `approximation`, `null`, `nan_policy` and
    `rng`) reach the tests.
    """
    require_extra("causallearn", "causal")
    from causallearn.utils.cit import CIT_Base, register_ci_test

    class Adapter(CIT_Base):
        def __init__(self, data: Any, **options: Any) -> None:
            self.tests = ColumnTests(data, **options)
            super().__init__(np.asarray(data))
            self.method = name

        def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
            return self.tests(X, Y, condition_set)

    register_ci_test(name, Adapter)
    return name
