"""Passes over partitioned columns: a survey of what they hold, and then exact order statistics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hsic.grams.summaries.histograms import Grid, Histogram
from hsic.grams.summaries.tallies import Ruler, Tally
from hsic.inputs.levels import Quantiles, quantile_ranks
from hsic.inputs.partitions.coding import Coding, absent, complete_rows
from hsic.inputs.partitions.source import Batch, Source, total
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel

S = TypeVar("S")

_CHANGED = "The data changed between two passes over them. Finish writing the files, or persist() the Dask collection."


class Each(tuple[Any, ...]):
    """Summaries side by side, which add up one by one."""

    def __add__(self, other: tuple[Any, ...]) -> "Each":  # type: ignore[override]
        return Each(total(pair) for pair in zip(self, other, strict=True))


@dataclass(frozen=True)
class Gaps:
    """How many of `rows` rows have a missing or infinite value, and the first that does."""

    rows: int
    count: int = 0
    first: int = 0
    infinite: bool = False

    @classmethod
    def of(cls, values: Array) -> "Gaps":
        if (rows := absent(values)) is None:
            return cls(len(values))
        return cls(len(values), int(rows.sum()), int(rows.argmax()), bool(np.isinf(values).any()))

    def __add__(self, other: "Gaps") -> "Gaps":
        first = self.first if self.count else self.rows + other.first
        return Gaps(self.rows + other.rows, self.count + other.count, first, self.infinite or other.infinite)


@dataclass(frozen=True)
class FloatColumns:
    """How a batch becomes columns of floats. With `together`, a row that lacks one value is dropped from all."""

    positions: tuple[int, ...]
    codings: tuple[Coding, ...]
    together: bool = True

    @classmethod
    def of(cls, pilot: Sequence[Batch], wheres: Mapping[int, str], *, together: bool = True) -> "FloatColumns":
        """For the columns at the positions in `wheres`, which says what messages call them."""
        found = total(Each(Coding.of(batch[i], where) for i, where in wheres.items()) for batch in pilot)
        return cls(tuple(wheres), tuple(found or ()), together)

    def floats(self, batch: Batch) -> list[Array]:
        return [coding.floats(batch[i]) for i, coding in zip(self.positions, self.codings, strict=True)]

    def complete(self, batches: Sequence[Batch]) -> list[Array]:
        """The columns of these batches, joined, without the rows that lack a value."""
        return complete_rows([np.concatenate(pieces) for pieces in zip(*map(self.floats, batches), strict=True)])

    def then(self, summary: Callable[[list[Array]], S], batch: Batch) -> Each:
        columns = complete_rows(self.floats(batch)) if self.together else self.floats(batch)
        return Each((len(columns[0]), summary(columns) if len(columns[0]) else None))

    def survey(self, summary: Callable[[list[Array]], S], batch: Batch) -> Each:
        codings = Each(c + Coding.of(batch[i], c.where) for i, c in zip(self.positions, self.codings, strict=True))
        columns = self.floats(batch)
        gaps = Each(map(Gaps.of, columns))
        if self.together and any(each.count for each in gaps):
            columns = complete_rows(columns)
        return Each((codings, gaps, len(columns[0]), summary(columns) if len(columns[0]) else None))


@dataclass(frozen=True)
class Survey:
    """A source after its first pass. Columns are numbered as in `reading`, and `n` counts the rows that are used."""

    source: Source
    reading: FloatColumns
    gaps: tuple[Gaps, ...]
    n: int
    found: Any
    """The sum of the summaries that the first pass made."""
    grids: tuple[Grid, ...] = ()

    @classmethod
    def of(
        cls, source: Source, reading: FloatColumns, plan: Callable[[FloatColumns], Callable[[list[Array]], Any]]
    ) -> "Survey":
        """Survey the columns, and sum the summary that `plan` gives. Labels have no final codes yet in this pass."""
        while True:
            found = source.summarise(partial(reading.survey, plan(reading)), "Surveying")
            if found is None:
                raise ValueError(_CHANGED)
            before, reading = reading, replace(reading, codings=tuple(found[0]))
            # Dates and huge integers are counted from the least of all, which the pilot may not have held.
            if all(a.origin == b.origin for a, b in zip(before.codings, reading.codings, strict=True)):
                return cls(source, reading, tuple(found[1]), found[2], found[3])

    @classmethod
    def with_histograms(cls, source: Source, reading: FloatColumns, pilot: Sequence[Batch]) -> "Survey":
        grids: list[Grid] = []

        def plan(reading: FloatColumns) -> Callable[[list[Array]], Each]:
            some = map(reading.floats, pilot)
            grids[:] = [Grid.around(np.concatenate(pieces)) for pieces in zip(*some, strict=True)]
            numeric = [None if c.kind == "labels" else grid for c, grid in zip(reading.codings, grids, strict=True)]
            return partial(_histograms, numeric, reading.together)

        return replace(cls.of(source, reading, plan), grids=tuple(grids))

    def count(self, column: int) -> int:
        """The rows in which this column is used."""
        return self.n if self.reading.together else self.n - self.gaps[column].count

    def labels(self, column: int) -> int:
        """How many labels the column has; 0 if it is numeric."""
        return len(self.reading.codings[column].labels)

    def summarise(self, summary: Callable[[list[Array]], S], step: str) -> S:
        """Another pass: the sum of `summary` over the columns of every batch."""
        found = self.source.summarise(partial(self.reading.then, summary), step)
        if found is None or found[0] != self.n:
            raise ValueError(_CHANGED)
        return found[1]

    def tally(
        self, groups: Sequence[tuple[int, ...]], bins: Mapping[int, int]
    ) -> tuple[list[Tally], dict[int, Quantiles]]:
        """A tally of each group of one or two columns, and the quantiles that give each numeric one its `bins`."""
        ranks = {i: quantile_ranks(self.count(i), count) for i, count in bins.items()}
        tallies: dict[tuple[int, ...], Tally] = {}
        quantiles, left = {}, list(groups)
        while left:
            found, more = self._at_ranks(left, ranks)
            tallies.update(zip(left, found, strict=True))
            quantiles.update(more)
            finer = {i: each for i in more if (each := more[i].finer_ranks(bins[i])) is not None}
            ranks, left = ranks | finer, [group for group in left if finer.keys() & group]
        return [tallies[group] for group in groups], quantiles

    def _at_ranks(
        self, groups: Sequence[tuple[int, ...]], ranks: Mapping[int, Array]
    ) -> tuple[list[Tally], dict[int, Quantiles]]:
        rulers: dict[int, Ruler | int] = {}
        for i in (i for group in groups for i in group):
            histogram: Histogram = self.found[i]
            rulers[i] = self.labels(i) or Ruler(self.grids[i], self.grids[i].brackets(histogram, ranks[i]))
        done: dict[tuple[int, ...], Tally] = {}
        while left := [group for group in groups if group not in done]:
            tallies = self.summarise(partial(_tallies, dict(rulers), left, self.reading.together), "Counting")
            for group, tally in zip(left, tallies, strict=True):
                if not tally.finer:
                    done[group] = tally
                    continue
                for place, i in enumerate(group):
                    if isinstance(ruler := rulers[i], Ruler):
                        rulers[i] = ruler.narrowed(tally.finer[place], ranks[i])

        def exact(task: tuple[Tally, int, int]) -> tuple[int, Quantiles]:
            tally, place, i = task
            quantiles, ruler = tally.order_statistics(place, ranks[i]), tally.rulers[place]
            if isinstance(ruler, Ruler) and not ruler.brackets.find(quantiles.values)[1].all():
                raise ValueError(_CHANGED)
            return i, quantiles

        tasks = [(done[group], place, i) for group in groups for place, i in enumerate(group) if not self.labels(i)]
        seconds = sum(len(tally.rows[0]) for tally, *_ in tasks) * 5e-8
        return [done[group] for group in groups], dict(parallel(exact, tasks, seconds=seconds, step="Sorting"))


def _histograms(grids: Sequence[Grid | None], complete: bool, columns: list[Array]) -> Each:
    columns = columns if complete else [complete_rows([column])[0] for column in columns]
    return Each(grid and grid.histogram(column) for grid, column in zip(grids, columns, strict=True))


def _tallies(
    rulers: Mapping[int, Ruler | int], groups: Sequence[tuple[int, ...]], complete: bool, columns: list[Array]
) -> Each:
    chosen = ([columns[i] for i in group] for group in groups)
    return Each(
        Tally.of(tuple(rulers[i] for i in group), own if complete else complete_rows(own))
        for group, own in zip(groups, chosen, strict=True)
    )
