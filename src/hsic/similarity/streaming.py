"""CKA of activations that arrive in batches."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.inputs.variables import MIN_ROWS, NanPolicy, Variable, as_variable
from hsic.kernels.custom import KernelChoice
from hsic.kernels.simple import Linear
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_choice, require_positive
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads
from hsic.similarity.alignment import Aligned, align, fixed_kernels
from hsic.similarity.frames import Frame, stored
from hsic.similarity.grid import cka_matrix, matrix_of, require_settings
from hsic.similarity.influence import influence_notes
from hsic.similarity.layers import Layout, laid_out
from hsic.similarity.minibatch import Minibatches
from hsic.similarity.moments import Moments
from hsic.similarity.results import CKAMatrix

EXACT_ROWS = 20_000
"""The most rows that are kept for comparing all their pairs."""
BLOCK_ROWS = (32, 2048)
"""The least and the most rows in a block of the minibatch estimator."""
INFLUENCE_ROWS = 512
"""Where rows are not kept, this many are checked for a few that decide the result."""


class CKAAccumulator:
    """Feed it batches with `update`, and ask for the grid with `result`. The batching never changes the answer.

    Rows are kept while they fit in `memory` bytes, and the answer is then that of `cka_matrix`. Beyond that the linear
    kernel stays exact if the products of the layers' features fit. Otherwise the answer is the minibatch estimator
    of Nguyen et al. (2021) on blocks of consecutive rows, and says so. Working on what is kept can briefly take three
    times `memory`.

    The other arguments are those of `cka_matrix`. Intervals and p-values need all the rows to fit.
    """

    def __init__(
        self,
        kernel: KernelChoice = Linear(),
        estimator: Estimator = "unbiased",
        *,
        memory: float = 2**30,
        confidence_level: float | None = None,
        n_resamples: int | None = None,
        nan_policy: NanPolicy = "raise",
        rng: Seed = None,
    ) -> None:
        require_settings(estimator, confidence_level, n_resamples)
        require_positive("memory", memory)
        require_choice("nan_policy", nan_policy, ("raise", "omit"))
        if ranked := [each for each in fixed_kernels(kernel) if not each.pointwise]:
            raise ValueError(f"{ranked[0]!r} is defined by all the rows at once. Pass them to cka_matrix.")
        if any(not each.takes_rows for each in fixed_kernels(kernel)):
            raise ValueError("Precomputed() needs the whole matrix at once. Use cka_matrix for it.")
        self.kernel, self.estimator, self.memory, self.nan_policy = kernel, estimator, memory, nan_policy
        self.confidence_level, self.n_resamples, self.rng = confidence_level, n_resamples, rng
        self.n = self.n_dropped = 0
        self._layout: Layout | None = None
        self._rows = _Rows()
        self._notes: list[str] = []
        self._moments: Moments | None = None
        self._minibatches: Minibatches | None = None

    @own_threads()
    def update(self, layers_a: Any, layers_b: Any = None) -> None:
        """Add a batch: one array for each model, or the same list or mapping of layers as in every other batch."""
        layout, layers = laid_out(layers_a, layers_b)
        if self._layout not in (None, layout):
            raise ValueError(f"This batch has {_listed(layout)}, and the first had {_listed(self._layout)}.")
        try:
            sample = layout.sample(layers, self.nan_policy, min_rows=0)
        except ValueError as error:
            raise ValueError(f"In the batch that starts at row {self.n + self.n_dropped}: {error}") from None
        batch = list(map(_copied, sample.variables.values()))
        if self._layout is None:
            self._plan(layout, batch)
        for role, values, width in zip(layout.roles, batch, self._widths, strict=True):
            if values.shape[1] != width:
                raise ValueError(
                    f"The rows of {role} have {values.shape[1]:,} values in this batch and had {width:,} in the first. "
                    "Pad the examples to one size, or pool over the axis that varies."
                )
        if self.n + sample.n > self._capacity:
            self._require_no_rows()
        self._rows.push(batch)
        self.n, self.n_dropped = self.n + sample.n, self.n_dropped + sample.n_dropped
        # Some rows are always left, so that the last block has enough for an estimate.
        while self.n > self._capacity and self._rows.count >= self._block + MIN_ROWS:
            self._absorb(layout, self._rows.pop(self._block))

    @own_threads()
    def result(self) -> CKAMatrix:
        """The grid for the rows so far. More batches may follow."""
        layout = self._layout
        if layout is None or self.n < MIN_ROWS:
            raise ValueError(f"At least {MIN_ROWS} rows are needed, and there are {self.n}.")
        if self._moments is not None:
            if self._rows.count:
                self._absorb(layout, self._rows.pop(self._rows.count))
            grid = matrix_of(layout, self._moments.alignment(self.estimator), self._kernels, layout.roles, self.n)
        elif self._minibatches is not None:
            last = Minibatches.of(self._aligned(layout, self._rows.joined()), layout.cells)
            alignment = Minibatches.total([self._minibatches, last], layout.cells).alignment(layout.cells, self.n)
            grid = matrix_of(layout, alignment, self._kernels, layout.roles, self.n)
            note = (
                "There was too much to keep, so this is the minibatch estimator of Nguyen et al. (2021) on blocks of "
                f"{self._block:,} consecutive rows. It is near the exact value only for rows in random order."
            )
            grid = replace(grid, exact=False, notes=(note, *grid.notes))
        else:
            layers = self._rows.joined()
            grid = cka_matrix(
                dict(zip(layout.a, layers, strict=False)),
                None if layout.b is None else dict(zip(layout.b, layers[len(layout.a) :], strict=True)),
                self.kernel,
                self.estimator,
                confidence_level=self.confidence_level,
                n_resamples=self.n_resamples,
                rng=self.rng,
            )
        dropped = f"Dropped {self.n_dropped} of {self.n + self.n_dropped} rows for missing or infinite values."
        notes = (*grid.notes, *self._notes)
        return replace(grid, n_dropped=self.n_dropped, notes=(dropped, *notes) if self.n_dropped else notes)

    def _plan(self, layout: Layout, batch: list[Array]) -> None:
        """Decide from the widths alone how many rows to keep, and what to do with more."""
        self._kernels = layout.kernels(self.kernel)
        self._layout, self._widths = layout, [values.shape[1] for values in batch]
        self._row_bytes = sum(values.shape[1] * values.itemsize for values in batch)
        fitting, sums = int(self.memory // self._row_bytes), layout.cells.moment_bytes(self._widths)
        self._summable = sums <= self.memory and all(each.linear for each in self._kernels)
        self._inference = self.confidence_level is not None or self.n_resamples is not None
        if self._summable:
            # Once the sums are smaller than the rows, they are also the cheaper way.
            self._block = max(min(fitting, max(sums, 2**22) // self._row_bytes), BLOCK_ROWS[0])
            most = self._block
        else:
            self._block = int(np.clip(fitting - MIN_ROWS, *BLOCK_ROWS))
            most = min(fitting, EXACT_ROWS) if self.estimator == "unbiased" else fitting
        self._capacity = max(fitting if self._inference else most, self._block + MIN_ROWS - 1)

    def _require_no_rows(self) -> None:
        if self._inference or (self.estimator == "biased" and not self._summable):
            what = "Intervals and p-values need" if self._inference else "With these layers the biased estimator needs"
            raise TooLargeError(
                f"{what} all the rows at once, and only {self._capacity:,} rows of {self._row_bytes:,} bytes fit in "
                f"memory={self.memory:,.0f}. Raise memory, pool the activations, or leave that option out."
            )

    def _absorb(self, layout: Layout, block: list[Array]) -> None:
        if self._moments is None and self._minibatches is None and all(each.linear for each in self._kernels):
            first = [values[:INFLUENCE_ROWS] for values in block]
            found = self._aligned(layout, first)
            self._notes = influence_notes(found, _variables(layout, first), layout.cells, "leading rows")
        if self._summable:
            if self._moments is None:
                self._moments = Moments([Frame.of(as_variable(values)) for values in block], layout.cells)
            self._moments.add(block)
            return
        found = self._aligned(layout, block)
        # The bandwidths of the first block serve for all, so that every block estimates the same thing.
        self._kernels = list(found.kernels)
        parts = [Minibatches.of(found, layout.cells), *filter(None, [self._minibatches])]
        self._minibatches = Minibatches.total(parts, layout.cells)

    def _aligned(self, layout: Layout, block: list[Array]) -> Aligned:
        return align(_variables(layout, block), layout.cells, self._kernels, "unbiased")


def _variables(layout: Layout, block: list[Array]) -> list[Variable]:
    return [as_variable(values, role) for values, role in zip(block, layout.roles, strict=True)]


class _Rows:
    """A queue of rows, each with a part in every layer."""

    def __init__(self) -> None:
        self.batches: deque[list[Array]] = deque()
        self.count = 0

    def push(self, batch: list[Array]) -> None:
        self.batches.append(batch)
        self.count += len(batch[0])

    def pop(self, count: int) -> list[Array]:
        self.count -= count
        taken = []
        while count > 0:
            batch = self.batches.popleft()
            if len(batch[0]) > count:
                self.batches.appendleft([values[count:] for values in batch])
            taken.append([values[:count] for values in batch])
            count -= len(batch[0])
        return [np.concatenate(parts) for parts in zip(*taken, strict=True)]

    def joined(self) -> list[Array]:
        """All the rows, which stay in the queue."""
        layers = self.pop(self.count)
        self.push(layers)
        return layers


def _copied(x: Variable) -> Array:
    """The caller may reuse its buffers."""
    # Labels are coded, and dates counted, within a batch, so the numbers of two batches would not agree.
    if any(block.categorical or block.from_least for block in x.blocks):
        raise TypeError(
            f"The accumulator needs plain numbers, and {x.role} holds labels, dates or integers past 2**53. "
            "Convert them first, counting from one origin in all batches."
        )
    return np.array(stored(x))


def _listed(layout: Layout | None) -> str:
    assert layout is not None
    return f"the layers {list(layout.a)}" + ("" if layout.b is None else f" and {list(layout.b)}")
