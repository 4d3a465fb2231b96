"""Many pairs of Gaussian kernels, calibrated as one search."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsic.grams.approximations import ApproximationChoice, Exact
from hsic.grams.choose import DENSE_SEARCH_ROWS, DENSE_TEST_ROWS, pair_of
from hsic.grams.factor_pair import FactorPair
from hsic.grams.gram import Estimator
from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample, Variable
from hsic.kernels.base import Bank, Kernel
from hsic.kernels.custom import one_each
from hsic.kernels.radial import Gaussian
from hsic.nulls.base import Calibration, Null, resampling_pvalue
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.runtime.arrays import Array
from hsic.runtime.progress import track
from hsic.runtime.randomness import split

_STORED_CELLS = 8e7
"""How many entries of dense Gram matrices a sweep may hold at once."""


@dataclass(frozen=True)
class Gaussians(Kernel):
    bandwidths: tuple[float, ...]

    def bank(self, x: Variable, width: int | None = None) -> Bank:
        kernels = tuple(map(Gaussian, self.bandwidths))
        return Bank(kernels, tuple(kernel.part(x)[0] for kernel in kernels), np.ones(len(kernels)))


@dataclass(frozen=True)
class Block:
    """Kernels for x and for y, and which of their pairs count."""

    x: Kernel
    y: Kernel
    rows: tuple[int, ...] = (0,)
    columns: tuple[int, ...] = (0,)


def gaussian_blocks(
    x: Array, y: Array, *, grid: bool, n: int, null: Null, approximation: ApproximationChoice
) -> list[Block]:
    """Every pair of the bandwidths `x` and `y`, or the pairs in step, grouped in the cheaper of two ways.

    Two banks of dense matrices give all their pairs at once. A pair on its own can use a small factor.
    """
    rows, columns = np.indices((len(x), len(y))).reshape(2, -1) if grid else (np.arange(len(x)),) * 2
    fits = n <= (DENSE_SEARCH_ROWS if grid else 120) and (len(x) + len(y)) * n * n <= _STORED_CELLS
    if fits and approximation is None and _resamples(null) and len(x) * len(y) <= 1000:
        return [Block(Gaussians(tuple(x)), Gaussians(tuple(y)), tuple(rows), tuple(columns))]
    return [Block(Gaussian(x[i]), Gaussian(y[j])) for i, j in zip(rows, columns, strict=True)]


def _resamples(null: Null) -> bool:
    return isinstance(null, Permutation | Shift)


class Sweep(Pair):
    """The chosen pairs of several blocks as one column of a `Pair`, so that a null gives them all the same pairings.

    Blocks are built as they are scored and then let go. What they say of the data is known once a null has run.
    """

    def __init__(
        self,
        blocks: list[Block],
        sample: Sample,
        null: Null,
        estimator: Estimator,
        approximation: ApproximationChoice,
        rng: np.random.Generator,
    ) -> None:
        self.blocks, self.sample, self.null, self.n = blocks, sample, null, sample.n
        self.estimator, self.approximation = estimator, approximation
        self.gram_rng, self.null_rng = split(rng, 2)
        self.facts: dict[str, Array] = {}
        """One value for each pair of kernels."""
        self.slack = 0.0
        """How far below a score a resample may be and still tie with it."""

    def _pairs(self) -> Iterator[tuple[Block, Pair]]:
        x, y, job, found = self.sample["x"], self.sample["y"], self.null.job(self.n), []
        for block in track(self.blocks, "Bandwidths", len(self.blocks)):
            pair = pair_of(x, y, (block.x, block.y), self.approximation, self.estimator, self.gram_rng, job)
            exact = np.full(pair.scores.shape, pair.x.representation.exact and pair.y.representation.exact)
            facts = {"hsic": pair.hsic(), "cka": pair.cka(), "scores": pair.scores, "exact": exact}
            facts |= {"deviation": pair.deviation, "tolerance": pair.tolerance()}
            found.append({name: values[block.rows, block.columns] for name, values in facts.items()})
            yield block, pair
        self.facts = {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def _scored(self, score: Callable[[Pair], Array]) -> Array:
        scores = [score(pair)[..., block.rows, block.columns] for block, pair in self._pairs()]
        return np.concatenate(scores, axis=-1)[..., None]

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        return self._scored(lambda pair: pair.crossed(x_orders, y_orders))

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        return self._scored(lambda pair: pair.rotated(x_orders, y_order, period, still))

    def period(self, count: int) -> int:
        exact = any(isinstance(each, Exact) for each in one_each(self.approximation, "approximation"))
        # Dense matrices can only be shifted in all n ways. The period of a factor depends on n alone.
        return self.n if exact or self.n <= DENSE_TEST_ROWS else FactorPair.period(self, count)  # type: ignore[arg-type]

    def prefers_rotation(self, count: int) -> bool:
        return self.n >= 80

    def tolerance(self) -> Array:
        return self.facts["tolerance"][:, None]

    @cached_property
    def scores(self) -> Array:
        return self.facts["scores"][:, None]

    @cached_property
    def deviation(self) -> Array:
        return self.facts["deviation"][:, None]

    @property
    def priors(self) -> Array:
        return np.ones_like(self.scores)

    @property
    def searching(self) -> bool:
        return True

    def calibrate(self) -> tuple[Calibration, Array]:
        """The search as a whole, and each pair's p-value allowing for it. A collapsed null has evidence -inf."""
        if _resamples(self.null):
            null = replace(self.null, estimate_tail=False) if isinstance(self.null, Permutation) else self.null
            whole = null.calibrate(self, self.sample, self.null_rng)
            assert whole.resampled is not None
            evidence = np.where(self.deviation > 0, whole.evidence, -np.inf)
            # The null settled the ties of the best pair. The others need the same allowance for rounding.
            self.slack = float(self.facts["tolerance"][evidence.argmax()])
            pvalues = resampling_pvalue(evidence[:, 0], whole.resampled, self.slack)
            pvalues[evidence[:, 0] == evidence.max()] = whole.pvalue
            return replace(whole, evidence=evidence), pvalues
        # An analytic null knows each pair's law but not their joint one, which leaves Bonferroni's bound.
        each = [self.null.calibrate(pair, self.sample, self.null_rng) for _, pair in self._pairs()]
        live = self.deviation > 0
        logs = np.minimum(np.array([one.log_pvalue for one in each]) + math.log(max(live.sum(), 1)), 0)
        logs[~live[:, 0]] = 0
        whole = Calibration.analytic(
            each[0].method + ", Bonferroni" * (len(each) > 1),
            float(logs.min()),
            np.where(live, self.scores, -np.inf),
            notes=each[logs.argmin()].notes,
        )
        return whole, np.maximum(np.exp(logs), math.ulp(0.0))
