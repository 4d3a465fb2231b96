"""Questions about the columns of one table, as a causal search asks them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.approximations import Approximation, as_approximation
from hsic.inference.conditional.columns import has_no_columns
from hsic.inference.conditional.holding import Measure
from hsic.inference.conditional.many import PairsGiven, Settings
from hsic.inputs.columns import Block
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.custom import KernelLike, as_kernel
from hsic.nulls.base import Null, as_null
from hsic.nulls.permutation import Permutation
from hsic.runtime.limits import require_choice
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads

_KEPT_ROWS = 50_000
"""Fits are kept for as many sets of given columns as have this many rows between them."""


class Answer(NamedTuple):
    pvalue: float
    cka: float


def settings_of(
    *,
    kernel: KernelLike = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: Approximation = None,
    null: Null | None = None,
    regressor: Any = None,
    rng: Seed = 0,
) -> Settings:
    """Left out, the null takes the rows to be independent draws, as the searches do, and has no floor."""
    require_choice("estimator", estimator, ("unbiased", "biased"))
    measure, seed = Measure(as_kernel(kernel), as_approximation(approximation)), int(split(rng, 1)[0].integers(2**63))
    return Settings(Permutation() if null is None else as_null(null), null is None, seed, measure, estimator, regressor)


def _answer(tests: PairsGiven, i: int, j: int, seed: Sequence[int]) -> Answer:
    if (trial := tests.trial(i, j, seed)) is None:
        return Answer(1.0, 0.0)
    return Answer(trial.calibration.pvalue, trial.statistic.candidate(trial.calibration.best).cka)


@own_threads()
def answer_of(x: Any, y: Any, z: Any = None, *, nan_policy: NanPolicy = "raise", **options: Any) -> Answer:
    """One question about variables that may each have several columns."""
    settings = settings_of(**options)
    sample = as_sample(
        {"x": x, "y": y, **({} if has_no_columns(z) else {"z": z}), **settings.null.design()}, nan_policy
    )
    design = replace(
        sample, variables={role: each for role, each in sample.variables.items() if role not in ("x", "y")}
    )
    return _answer(PairsGiven([sample["x"], sample["y"]], design, settings), 0, 1, ())


def pvalue_of(x: Any, y: Any, z: Any = None, **options: Any) -> float:
    return answer_of(x, y, z, **options).pvalue


def as_labels(block: Block) -> Block:
    """One column, with its numbers taken as categories."""
    missing, codes = block.missing(), np.unique(block.values, return_inverse=True)[1].reshape(-1, 1)
    return Block(codes if missing is None else np.where(missing[:, None], -1, codes), block.name, categorical=True)


class ColumnTests:
    """P-values for the columns of one table, by position.

    A question gets the same answer whenever and however it is asked, so a search does not depend on its own order.
    """

    def __init__(
        self, data: Any, *, categorical: Iterable[int] = (), nan_policy: NanPolicy = "raise", **options: Any
    ) -> None:
        self.settings, self.nan_policy = settings_of(**options), nan_policy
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
        blocks = [as_labels(block) if j in labelled else block for j, block in enumerate(blocks)]
        self.blocks = [replace(block, name=block.name or str(j)) for j, block in enumerate(blocks)]
        as_sample({"data": Variable(tuple(self.blocks))}, nan_policy, min_rows=0)
        self._answers: dict[tuple[int, ...], Answer] = {}
        self._given: dict[tuple[int, ...], PairsGiven] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_given": {}}

    def __call__(self, x: int, y: int, given: Iterable[int] | None = None) -> float:
        return self.answer(x, y, given).pvalue

    @own_threads()
    def answer(self, x: int, y: int, given: Iterable[int] | None = None) -> Answer:
        key = (*sorted((int(x), int(y))), *sorted({int(j) for j in (() if given is None else given)}))
        if len(set(key)) < len(key) or not all(0 <= j < len(self.blocks) for j in key):
            raise ValueError(f"The columns must differ and lie between 0 and {len(self.blocks) - 1}, not {key}.")
        if key not in self._answers:
            self._answers[key] = _answer(self._tests(key[2:]), key[0], key[1], (len(key), *key))
        return self._answers[key]

    def _tests(self, given: tuple[int, ...]) -> PairsGiven:
        """The tests given these columns. Those that were used last are kept, with their fits."""
        n, tests = len(self.blocks[0].values), self._given.pop(given, None)
        if tests is None:
            z = {"z": Variable(tuple(self.blocks[j] for j in given), "z")} if given else {}
            roles = dict(
                as_sample({"rows": np.arange(n), **z, **self.settings.null.design()}, self.nan_policy).variables
            )
            rows = next(roles.pop("rows").numeric_columns())
            variables = [Variable((block,)).take(rows if len(rows) < n else slice(None)) for block in self.blocks]
            tests = PairsGiven(variables, Sample(roles), self.settings)
        self._given = dict([(given, tests), *self._given.items()][: _KEPT_ROWS // n + 1])
        return tests


class PgmpyTest:
    """Called with the names of columns, it says whether they are independent, and keeps what pgmpy reads next."""

    def __init__(self, names: Sequence[Hashable], tests: ColumnTests) -> None:
        self.positions, self.tests = {name: j for j, name in enumerate(names)}, tests

    def __call__(
        self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = (), significance_level: float = 0.05, **_: Any
    ) -> bool:
        x, y, *given = (self.positions[name] for name in (X, Y, *Z))
        answer = self.tests.answer(x, y, given)
        self.p_value_, self.effect_size_ = answer
        return answer.pvalue > significance_level
