"""An exact statistic on one block of rows, beside the approximate one on all of them.

Past the size at which dense matrices end, a few hundred features cannot hold every interaction of many columns. The
block keeps what the largest exact test would have found, so that more rows never mean less power.

The two are resampled apart. Under the null their scores rise and fall together, so their largest is below that of two
separate resamples (the Gaussian correlation inequality, Royen 2014), and the p-value errs on the safe side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.engine.schemes import Resamples, Scheme
from hsic.engine.statistic import Candidate, Representation, Statistic
from hsic.inputs.levels import levels_of, row_codes
from hsic.inputs.variables import Sample
from hsic.runtime.arrays import Array

_SMALL_GROUP = 50
"""Strata up to this size join the block whole, since a few rows of each would leave little to shuffle."""


def block_rows(sample: Sample, size: int) -> Array:
    """At most `size` rows in their order: a random choice from a fixed seed, whatever their order and units."""
    rng, roles = np.random.default_rng(0), sample.variables
    for role in ("clusters", "strata"):
        groups = row_codes(sample[role].values) if role in roles else None
        if groups is not None and (role == "clusters" or sample.n <= _SMALL_GROUP * (groups.max() + 1)):
            shuffled = rng.permutation(groups.max() + 1)
            return np.flatnonzero(np.isin(groups, shuffled[np.bincount(groups)[shuffled].cumsum() <= size]))
    firsts = (variable.blocks[0].values[:, 0] for variable in roles.values())
    key = sum(np.sqrt(np.asarray(levels_of(column).codes) + np.pi) for column in firsts)
    return np.sort(np.argsort(key)[rng.choice(sample.n, size, replace=False)])


class WithBlock(Statistic):
    """The candidates of `whole`, and then those of `block`, which is the same statistic of some `rows`."""

    def __init__(self, whole: Statistic, block: Statistic, rows: Array) -> None:
        self.whole, self.block, self.rows = whole, block, rows
        self.n, self.estimator, self.has_rows = whole.n, whole.estimator, whole.has_rows
        self.growth = whole.n / block.n

    def _part(self, index: int) -> tuple[Statistic, int]:
        size = self.whole.scores.size
        return (self.whole, index) if index < size else (self.block, index - size)

    @property
    def scores(self) -> Array:
        return np.append(self.whole.scores, self.block.scores)

    @property
    def search_weights(self) -> Array:
        return np.append(self.whole.search_weights * planner.whole_weight(self.growth), self.block.search_weights)

    @property
    def head_starts(self) -> Array:
        return np.append(self.whole.head_starts, self.block.head_starts)

    @property
    def live(self) -> Array:
        return np.append(self.whole.live, self.block.live)

    @property
    def searching(self) -> bool:
        return self.whole.searching

    def tolerance(self) -> Array:
        return np.append(self.whole.tolerance(), self.block.tolerance())

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        found = self.whole.resample(scheme, count, rng)
        whole, block = (
            each.scores.reshape(len(each.scores), -1)
            for each in (found, self.block.resample(scheme.on(self.rows), count, rng))
        )
        # Shifts, and small groups taken in full, need not give the two equally many resamples.
        others = np.resize(1 + rng.permutation(len(block) - 1), len(whole) - 1)
        return replace(found, scores=np.hstack([whole, block[np.append(0, others)]]), complete=False)

    def members(self) -> Iterator[tuple[Statistic, float]]:
        share = planner.whole_share(self.growth)
        for part, own in ((self.whole, share), (self.block, 1 - share)):
            members = list(part.members())
            yield from ((member, own * each / sum(each for _, each in members)) for member, each in members)

    def candidate(self, index: int) -> Candidate:
        part, own = self._part(index)
        return part.candidate(own)

    def value(self, index: int, scores: Array) -> Array:
        part, own = self._part(index)
        return part.value(own, scores)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return self.whole.representations

    def notes(self, names: Sequence[str]) -> list[str]:
        return [*self.whole.notes(names), f"A block of {self.block.n:,} rows was also tested with no approximation."]
