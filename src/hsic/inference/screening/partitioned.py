"""A screen of rows that come in parts: two passes find each column's levels, and a third counts every pair's table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.grams.summaries.histograms import Grid
from hsic.grams.summaries.margins import Margin, margins_of
from hsic.grams.summaries.samples import RowSample
from hsic.grams.summaries.survey import Each, FloatColumns, Survey
from hsic.inference.screening.columns import BINS, MISSING, BinnedColumn, label_levels, reason_to_set_aside
from hsic.inference.screening.corrections import Correction
from hsic.inference.screening.counting import pair_tables
from hsic.inference.screening.from_counts import screen_counts
from hsic.inference.screening.ranking import ScreenPlan
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.columns import Block
from hsic.inputs.files.table import distinct_names, find, find_all
from hsic.inputs.levels import Levels
from hsic.inputs.partitions.coding import MAX_LABELS, absent, complete_rows
from hsic.inputs.partitions.source import Batch, first_rows
from hsic.inputs.partitions.variables import Partitioned, too_many_rows
from hsic.inputs.variables import MIN_ROWS
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory
from hsic.runtime.remedies import message_of

CROWDED = f"more than {MAX_LABELS:,} labels"
_KEY_SAMPLE = 10_000


@dataclass(frozen=True)
class Gathered:
    """The arguments for a screen in memory. With a `result`, the work is done and `table` holds only some rows."""

    table: dict[str, Block]
    target: Any
    null: Null | None
    result: ScreenResult | None = None


def partitioned_screen(
    table: Any,
    target: Any,
    null: Null | None,
    keep: Collection[str],
    correction: Correction,
    alpha: float,
    *,
    whole: bool = False,
) -> Gathered:
    """With `whole`, the rows are gathered, or refused if they are too many."""
    design, by_name = null.design() if null else {}, target is None or isinstance(target, str | Integral)
    data = Partitioned.of({"table": table, **({} if by_name else {"target": target}), **design}, "table").narrowed()
    names, target_name = _names(data, target)
    unreadable = {name: message_of(error) for name, error in data.source.set_aside.items()}
    resampling = bool(null and null.n_resamples)
    most = planner.WHOLE_CELLS // len(data.wheres)
    if not (resampling or whole):
        most = min(most, max(planner.BINNED_ROWS, min(planner.TABLE_ROWS, planner.FEATURE_CELLS // len(data.wheres))))
    batches, complete = data.source.head(most)
    if complete:
        found = data.gather(batches)
        null = null and null.with_design(found)
        blocks = dict(zip(names, found["table"].blocks, strict=False))
        blocks |= {name: Block.unusable(found["table"].n, name, why) for name, why in unreadable.items()}
        return Gathered(blocks, found.get("target", target), null)
    if whole:
        raise too_many_rows(most, "Holding columns fixed needs all rows at once. Screen a sample, or fewer columns.")
    if resampling:
        raise too_many_rows(most, 'Resampling would move rows between parts. Leave out the null, and "max-t".')

    kept = [*find_all(keep, names), *([] if target_name is None else [target_name])]
    pilot, positions = first_rows(batches), dict(zip(names, data.wheres, strict=True))
    batches = first_rows(batches, planner.BINNED_ROWS)
    # Identifiers stored as text are by far the slowest columns to read, so they are not read again.
    codings = FloatColumns.of(pilot, data.wheres).codings
    usable = {name: i for (name, i), coding in zip(positions.items(), codings, strict=True) if not coding.crowded}
    set_aside = {name: CROWDED for name in names if name not in usable} | unreadable
    if len(usable) < 2:
        ScreenPlan.of([], set_aside, target_name, most, correction, alpha)
    pilot = [[batch[i] for i in usable.values()] for batch in pilot]
    reading = FloatColumns.of(pilot, dict(enumerate(data.wheres[i] for i in usable.values())), together=False)
    survey = Survey.with_histograms(data.source.subset(list(usable.values())), reading, pilot)
    head = _blocks(survey, list(usable), [[batch[i] for i in usable.values()] for batch in batches])
    result = _from_survey(survey, head, set_aside, target_name, kept, correction, alpha)
    ordered = {name: result.set_aside[name] for name in names if name in result.set_aside} | unreadable
    return Gathered(_blocks(survey, list(usable), pilot), target, null, replace(result, set_aside=ordered))


def _names(data: Partitioned, target: Any) -> tuple[list[str], str | None]:
    """Those of the table's columns, and of the target after them if it is not among them."""
    stored = [data.source.names[i] for i in data.roles["table"]]
    names = [str(i) if name is None else name for i, name in enumerate(stored)]
    names = names if len(set(names)) == len(names) else distinct_names(names)
    if "target" not in data.roles:
        return names, None if target is None else find(str(target), names)
    if (width := len(data.roles["target"])) > 1:
        raise ValueError(f"target must be one column, not {width}. For several, use independence_test.")
    name = data.source.names[data.roles["target"][0]] or "target"
    name += " (target)" * (name in names)
    return [*names, name], name


def _from_survey(
    survey: Survey,
    head: dict[str, Block],
    set_aside: dict[str, str],
    target: str | None,
    keep: Collection[str],
    correction: Correction,
    alpha: float,
) -> ScreenResult:
    """`head` has the first rows of each column."""
    names, crowded = list(head), [coding.crowded for coding in survey.reading.codings]
    margins = margins_of(survey, {i: BINS for i in range(len(names)) if survey.count(i) >= MIN_ROWS and not crowded[i]})
    columns = {}
    for i, name in enumerate(names):
        levels = len(margins[i].counts) if i in margins else 0
        if reason := CROWDED if crowded[i] else reason_to_set_aside(name, survey.count(i), levels, False):
            set_aside[name] = reason
        else:
            block = survey.reading.codings[i].block(np.zeros(0), name)
            columns[i] = binned_column(name, margins[i]).meaning(block, margins[i].counts)
    tested, places = list(columns.values()), list(columns)
    plan = ScreenPlan.of(tested, set_aside, target, survey.n, correction, alpha)
    pairs = [pair for pair in combinations(range(len(tested)), 2) if plan.target is None or plan.target in pair]
    require_memory(2e5 * len(pairs), f"The tables of {len(pairs):,} pairs", "Choose a target, or fewer columns.")
    suspects = [i for i in columns if not (survey.labels(i) or names[i] in keep) and _is_key(names[i], None)]
    rulers = {i: (survey.grids[i], margins[i]) for i in columns}
    counted, samples = survey.summarise(partial(_count, tested, rulers, pairs, suspects), "Pairing")
    for i, sample in zip(suspects, samples, strict=True):
        if _is_key(names[i], sample):
            set_aside[names[i]] = "identifier"
    left = [k for k, i in enumerate(places) if names[i] not in set_aside]
    tables = dict(zip(pairs, counted, strict=True))
    options: dict[str, Any] = {"target": target, "set_aside": set_aside, "correction": correction, "alpha": alpha}
    options["rows"] = [head[tested[k].name] for k in left]
    return screen_counts([tested[k] for k in left], lambda i, j: tables[left[i], left[j]], survey.n, **options)


def _is_key(name: str, sample: RowSample | None) -> bool:
    """Judged by a sample of the distinct values, each with its full count; without one, by the name alone."""
    unique = sample is None or bool((sample.counts == 1).all() and (sample.rows == np.rint(sample.rows)).all())
    return reason_to_set_aside(name, MIN_ROWS, MIN_ROWS, False, unique) == "identifier"


def binned_column(name: str, margin: Margin) -> BinnedColumn:
    if margin.bins:
        return BinnedColumn(name, margin.bins.levels(margin.counts))
    counts = np.bincount(label_levels(margin.counts), margin.counts).astype(np.int64)
    return BinnedColumn(name, Levels(np.arange(len(counts)), counts), categorical=True)


def level_codes(rulers: Mapping[int, tuple[Grid, Margin]], columns: list[Array]) -> Array:
    """The levels of a batch's rows, for the columns at the positions in `rulers`."""
    codes = np.full((len(rulers), len(columns[0])), MISSING, np.uint8)
    for row, (i, (grid, margin)) in zip(codes, rulers.items(), strict=True):
        known = slice(None) if (gaps := absent(columns[i])) is None else ~gaps
        values = columns[i][known]
        if margin.bins:
            row[known] = grid.codes(values, margin.bins)
        else:
            row[known] = label_levels(margin.counts).take(margin.codes(values), mode="clip")
    return codes


def _count(
    tested: Sequence[BinnedColumn],
    rulers: Mapping[int, tuple[Grid, Margin]],
    pairs: Sequence[tuple[int, int]],
    suspects: Sequence[int],
    columns: list[Array],
) -> Each:
    codes = level_codes(rulers, columns)
    keys = [complete_rows([columns[i]]) for i in suspects]
    samples = Each(RowSample.of(_KEY_SAMPLE, each) if len(each[0]) else None for each in keys)
    return Each((Each(pair_tables(tested, codes, pairs)), samples))


def _blocks(survey: Survey, names: Sequence[str], pilot: Sequence[Batch]) -> dict[str, Block]:
    columns = zip(*map(survey.reading.floats, pilot), strict=True)
    named = zip(names, survey.reading.codings, columns, strict=True)
    return {name: coding.block(np.concatenate(pieces), name) for name, coding, pieces in named}
