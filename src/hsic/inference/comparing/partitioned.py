"""Samples that come in parts. Two passes find each column's levels, and a third adds up the blocks' features."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa

from hsic.engine import planner
from hsic.grams.summaries.histograms import Grid
from hsic.grams.summaries.margins import Margin, margins_of
from hsic.grams.summaries.survey import Each, FloatColumns, Survey
from hsic.inference.comparing.pooled import Pooled, level_names
from hsic.inference.comparing.report import result_of
from hsic.inference.comparing.result import TwoSampleResult
from hsic.inference.comparing.series import allowing_for_series, run_lengths
from hsic.inference.comparing.stacking import compared_columns, require_rows, stacked
from hsic.inference.comparing.statistic import Comparison, pieces_of, unit_sums, views_of
from hsic.inference.comparing.units import block_size
from hsic.inference.comparing.views import Layout, Rows, View
from hsic.inference.run import Trial
from hsic.inference.screening.columns import BINS, by_name, label_levels, named_blocks
from hsic.inference.screening.partitioned import CROWDED, binned_column, level_codes
from hsic.inputs.columns import Block
from hsic.inputs.partitions.coding import Coding
from hsic.inputs.partitions.source import Batch, Source, first_rows, is_partitioned, total
from hsic.inputs.partitions.variables import Partitioned, too_many_rows
from hsic.inputs.variables import Sample, Variable, dropped_note, missing_error
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import message_of

_KEPT_CELLS = 2**22
"""How many values of each sample are kept, at random and in their order, for medians and for the check of series."""


@dataclass(frozen=True)
class Opened:
    """A sample's first rows, which are all of them if it has no `source`."""

    head: dict[str, Block]
    source: Source | None = None

    @classmethod
    def of(cls, sample: Any, name: str) -> "Opened":
        if not is_partitioned(sample):
            return cls(named_blocks(sample, name))
        data = Partitioned.of({name: sample}, name).narrowed()
        batches, whole = data.source.head(min(planner.TABLE_ROWS, planner.FEATURE_CELLS // 2 // len(data.wheres)))
        found = data.gather(batches if whole else first_rows(batches))[name]
        head = by_name(found.blocks)
        for key, error in data.source.set_aside.items():
            head[key] = Block.unusable(found.n, key, message_of(error))
        return cls(head, None if whole else data.source)


@dataclass(frozen=True)
class _Stack:
    """The samples as one source, with the columns that each calls `spellings`, and then the sample's number."""

    samples: Sequence[Opened]
    spellings: Sequence[Sequence[str]]

    def heads(self) -> list[Batch]:
        columns = ([_as_arrow(sample.head[own[k]]) for own in self.spellings] for k, sample in enumerate(self.samples))
        return [_numbered(list, range(len(self.spellings)), k, batch) for k, batch in enumerate(columns)]

    def summarise(self, summary: Callable[[Batch], Any], step: str) -> Any:
        def of_sample(k: int, sample: Opened, head: Batch) -> Any:
            if sample.source is None:
                return summary(head)
            positions = [list(sample.head).index(own[k]) for own in self.spellings]
            used = sorted(positions)
            task = partial(_numbered, summary, [used.index(i) for i in positions], k)
            return sample.source.subset(used).summarise(task, step)

        return total(map(of_sample, range(len(self.samples)), self.samples, self.heads()))


def _numbered(summary: Callable[[Batch], Any], positions: Sequence[int], number: int, batch: Batch) -> Any:
    return summary([*(batch[i] for i in positions), _labels(np.zeros(len(batch[0]), int), [f"{number:09}"])])


def _labels(codes: Array, labels: Sequence[str]) -> Any:
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int32(), codes < 0), pa.array(labels, pa.string()))


def _as_arrow(block: Block) -> Any:
    values = block.values[:, 0]
    if block.categorical:
        return _labels(values, block.labels or ())
    if np.isnan(values := values.astype(float)).all():
        return pa.nulls(len(values))
    if block.origin is None:
        return pa.array(values + block.least)
    return pa.array(block.origin.astype("M8[us]") + (values * 1e6).round().astype("m8[us]"))


def compare_in_parts(
    samples: Mapping[str, Opened], null: Null, alpha: float, nan_policy: str, keep: Collection[str], rng: Seed
) -> TwoSampleResult | tuple[Sample, dict[str, str]]:
    """The result; or, if one sample is so small that more would tell nothing, some rows to compare in memory."""
    if not null.free:
        raise too_many_rows(planner.TABLE_ROWS, "Strata, clusters and shifts would move rows between parts.")
    shared, set_aside = compared_columns({name: sample.head for name, sample in samples.items()}, keep)
    for name, own in shared.items():
        stacked(name, [sample.head[key] for sample, key in zip(samples.values(), own, strict=True)], list(samples))
    stack = _Stack(list(samples.values()), list(shared.values()))
    wheres = dict(enumerate([*(f"Column {name!r}" for name in shared), "the sample"]))
    reading = FloatColumns.of(heads := stack.heads(), wheres, together=nan_policy == "omit")
    survey = Survey.with_histograms(cast(Source, stack), reading, heads)
    for where, gaps in zip(wheres.values(), survey.gaps, strict=True):
        if gaps.count and nan_policy == "raise":
            raise missing_error(f"{where}, over the samples end to end,", gaps.count, gaps.first, gaps.infinite)
    codings, names = survey.reading.codings, list(shared)
    margins = margins_of(survey, {i: BINS for i in wheres if survey.count(i) and not codings[i].crowded})
    sizes = _sizes(margins.pop(len(names), None), len(samples))
    for name, size in zip(samples, sizes, strict=True):
        require_rows(name, size)
    set_aside |= {name: CROWDED if codings[i].crowded else "empty" for i, name in enumerate(names) if i not in margins}
    constant = [i for i, margin in margins.items() if margin.counts.max() == survey.n][: len(margins) - 1]
    set_aside |= {names[i]: "constant" for i in constant}
    margins = {i: margin for i, margin in margins.items() if i not in constant}
    if not margins:
        raise ValueError(f"No column is left to compare: {'; '.join(f'{k!r}: {why}' for k, why in set_aside.items())}.")

    layout = Layout([binned_column(names[i], margin) for i, margin in margins.items()], survey.n)
    rulers, (seeds, null_rng) = {i: (survey.grids[i], margin) for i, margin in margins.items()}, split(rng, 2)
    kept, size = max(_KEPT_CELLS // len(margins), planner.MOST_BLOCKS_IN_PARTS), block_size(sizes)
    views = views_of(layout, null.job(survey.n)) if size * planner.MOST_BLOCKS_IN_PARTS > kept else []
    counts = np.minimum(sizes // size, planner.MOST_BLOCKS_IN_PARTS)
    plan = _Pass(layout, rulers, views, counts, counts * size / sizes, kept / sizes, int(seeds.integers(2**63)))
    *by_sample, rows = survey.summarise(plan.summary, "Comparing")

    def pooled(columns: Sequence[Array]) -> Pooled:
        blocks = [codings[i].block(columns[i], names[i]) for i in margins]
        levels = {j: _level_names(codings[i], margins[i]) for j, i in enumerate(margins) if codings[i].labels}
        return Pooled(layout, blocks, level_codes(rulers, list(columns)), columns[-1].astype(np.intp), levels)

    some = pooled([np.concatenate(pieces) for pieces in zip(*rows, strict=True)])
    dropped, label = survey.gaps[0].rows - survey.n, Block(some.labels[:, None], categorical=True)
    variables = {"x": Variable(tuple(some.blocks)), "y": Variable((label,), "y")}
    notes = [dropped_note(dropped, any(gaps.infinite for gaps in survey.gaps))] if dropped else []
    if not views:
        few = f"Of {survey.n:,} rows, {len(some.labels):,} were drawn: beside the smallest sample, more add little."
        return Sample(variables, dropped, (*notes, few)), set_aside
    tables, unit_sizes, *sums = (np.concatenate(each) for each in zip(*by_sample, strict=True))
    totals, sample = dict(zip(views, sums, strict=True)), Sample(variables, dropped, tuple(notes))
    used, labels = unit_sizes > 0, np.repeat(np.arange(len(sizes)), counts)
    statistic = Comparison(layout, views, lambda view: totals[view][used], labels[used], unit_sizes[used])
    calibration = null.calibrate(statistic, sample, null_rng)
    trial, floors = Trial(sample, null, statistic, calibration, calibration.notes), np.zeros((2, len(margins)))
    if not null.trusts_rows:
        # Rows that are drawn far apart hide a short memory, which the first rows show.
        first = [np.concatenate(pieces) for pieces in zip(*map(survey.reading.floats, heads), strict=True)]
        trial, floors = allowing_for_series(trial, some, null_rng, run_lengths(pooled(first)) > 1)
    by_column = np.split(tables, np.cumsum([len(column) + 1 for column in layout.columns])[:-1], axis=1)
    return result_of(trial, some, by_column, list(samples), set_aside, alpha, floors)


def _sizes(numbers: Margin | None, count: int) -> Array:
    """The rows of each sample, from the margin of the column of their numbers."""
    if numbers is None:
        return np.zeros(count, int)
    return np.bincount(np.asarray(numbers.values, int), numbers.counts, count).astype(int)


def _level_names(coding: Coding, margin: Margin) -> tuple[str, ...]:
    labels = list(coding.codes)
    return level_names([labels[int(i)] for i in np.asarray(margin.values)], margin.counts, label_levels(margin.counts))


@dataclass(frozen=True)
class _Pass:
    """The last pass. For each sample: how many blocks it has, and the shares of its rows that they get and are kept."""

    layout: Layout
    rulers: Mapping[int, tuple[Grid, Margin]]
    views: Sequence[View]
    counts: Array
    used: Array
    kept: Array
    seed: int

    def summary(self, columns: list[Array]) -> Each:
        """For each sample its tables, its blocks' sizes and each view's sums; and then a list of the rows kept."""
        sample, n, codes = int(columns[-1][0]), len(columns[0]), level_codes(self.rulers, columns)
        # The seed follows from the batch, so that the result does not depend on which thread reads it.
        rng = np.random.default_rng([self.seed, sample, zlib.crc32(codes.data)])
        rows, count = rng.permutation(n)[: rng.binomial(n, self.used[sample])], int(self.counts[sample])
        size, over = divmod(len(rows), count)
        whole, left, lucky = rows[over:].reshape(count, size), rows[:over, None], rng.permutation(count)[:over]
        sizes, sums = np.full(count, size), [np.zeros((count, view.weights.shape[1])) for view in self.views]
        sizes[lucky] += 1
        for members, units in ((whole, slice(None)), (left, lucky)):
            pieces = pieces_of(self.layout, codes, members) if members.size and self.views else []
            for view, own in zip(self.views if pieces else (), sums, strict=False):
                own[units] += unit_sums(pieces, view)
        everything = Rows(self.layout, codes, n)
        found = Each((np.hstack([everything.table(j) for j in range(len(codes))]), sizes, *sums))
        keep = rng.random(n) < self.kept[sample]
        return Each((*(found if k == sample else None for k in range(len(self.counts))), [[c[keep] for c in columns]]))
