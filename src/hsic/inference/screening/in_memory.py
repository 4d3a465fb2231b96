"""Which columns of a table are related?"""

import math
import sys
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.inference.effects.keeping import clusters_of, strata_name
from hsic.inference.screening import spearman
from hsic.inference.screening.columns import BinnedColumn, encode, named_blocks
from hsic.inference.screening.corrections import CORRECTIONS, Correction
from hsic.inference.screening.counting import counter_of_codes, pair_tables
from hsic.inference.screening.effects import Columns, HeldFixed, Relations
from hsic.inference.screening.fine import add_fine
from hsic.inference.screening.from_counts import screen_counts
from hsic.inference.screening.given import screen_given
from hsic.inference.screening.overlaps import coarse_note, narrow_pairs
from hsic.inference.screening.ranking import ANALYTIC, ScreenPlan, floor_note
from hsic.inference.screening.resampling import Resampler
from hsic.inference.screening.result import ScreenResult
from hsic.inference.screening.rows import allowing_for_parts, allowing_for_series, each_row_once
from hsic.inference.screening.scores import score_pairs
from hsic.inference.screening.within import cka_within
from hsic.inputs.codes import shared_code_notes
from hsic.inputs.columns import Block, pandas_indexes
from hsic.inputs.files.table import counted, find, find_all
from hsic.inputs.levels import row_codes
from hsic.inputs.partitions.source import is_partitioned
from hsic.inputs.variables import MIN_ROWS, Sample, Variable, as_sample, as_variable
from hsic.nulls.auto import Auto
from hsic.nulls.base import Null, Resampling, as_null
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import require_choice, require_level
from hsic.runtime.randomness import Seed, split
from hsic.runtime.remedies import HOLM, Message
from hsic.runtime.threads import own_threads, parallel

_REBINNING_SECONDS = 60.0
"""An estimate, not a measurement, so that results do not depend on the machine."""


@own_threads()
def screen(
    table: Any,
    target: Any = None,
    *,
    given: Collection[Any] | str | None = None,
    correction: Correction = "bh",
    null: Null | None = None,
    alpha: float = 0.05,
    keep: Collection[str] = (),
    rng: Seed = None,
) -> ScreenResult:
    """Run the adaptive test on every pair of columns, or on every column against one, and rank the pairs.

    Missing and infinite values are dropped pair by pair. Constant, empty and identifier columns are set aside.

    Args:
        table: A pandas, polars, Arrow or Dask table, a mapping of names to columns, or a 2-D array.
        target: The name of a column, or a column's worth of values.
        given: The names of columns to hold fixed. Every other pair then gets `conditional_test`, and each column is
            fitted on them once. Rows that lack one of them are dropped.
        correction: "bh" (Benjamini-Hochberg), "by" (Benjamini-Yekutieli), "holm" or "max-t".
        null: Left out, p-values come from an analytic tail, and from permutations where those are cheap.
            Copied rows then count once, and pairs of time series must pass the series test too.
            `Permutation(...)` and `Shift()` resample every pair; `Spectral()` none.
        alpha: The level at which adjusted p-values count as dependent.
        keep: Columns to test even if they look like identifiers.
        rng: A seed or a NumPy generator.
    """
    require_level("alpha", alpha)
    require_choice("correction", correction, CORRECTIONS)
    null = _checked(null, correction)
    given = [] if given is None else [str(each) for each in ([given] if isinstance(given, str | Integral) else given)]
    if is_partitioned(table, target, *(null.design().values() if null else ())):
        from hsic.inference.screening.partitioned import partitioned_screen

        found = partitioned_screen(table, target, null, keep, correction, alpha, whole=bool(given))
        if found.result is not None:
            return allowing_for_parts(found.result, found.table, null, partial(screen, keep=keep, rng=rng))
        table, target, null = found.table, found.target, found.null
    seed = int(split(rng, 1)[0].integers(2**63))
    blocks, name, design, given = _rows(table, target, null, given)
    blocks, design = each_row_once(blocks, design, null)
    columns, codes, set_aside = encode_all(blocks, [*find_all(keep, blocks), *([] if name is None else [name])])
    plan = ScreenPlan.of(columns, set_aside, name, design.n, correction, alpha)
    tested = [blocks[column.name] for column in columns]
    if given:
        return replace(screen_given(plan, tested, design, null, seed), given=tuple(given), n_copies=design.n_copies)
    narrow, most = narrow_pairs(columns, codes, plan.target), int(_REBINNING_SECONDS / (2e-3 + 4e-8 * design.n)) + 1
    if len(narrow) > most:
        design = replace(design, notes=(*design.notes, coarse_note(len(narrow) - most)))
    if design.n >= planner.BINNED_ROWS and not narrow and not (null and null.n_resamples):
        wanted = [ij for ij in combinations(range(len(columns)), 2) if plan.target is None or plan.target in ij]
        tables = dict(zip(wanted, pair_tables(columns, codes, wanted), strict=True))
        options: dict[str, Any] = {"target": name, "set_aside": set_aside, "correction": correction, "alpha": alpha}
        columns = [column.meaning(block, _label_counts(block)) for column, block in zip(columns, tested, strict=True)]
        result = screen_counts(columns, lambda i, j: tables[i, j], design.n, notes=design.notes, rows=tested, **options)
    else:
        result = _screen_rows(plan, Resampler(columns, codes, design, seed, tested, set(narrow[:most])), null)
    return allowing_for_series(replace(result, n_copies=design.n_copies), blocks, null, design.variables.get("strata"))


def _label_counts(block: Block) -> Array | None:
    return np.bincount(block.values[:, 0] + 1)[1:] if block.categorical else None


def _checked(null: Null | None, correction: str) -> Null | None:
    if null is None:
        return Auto() if correction == "max-t" else None
    if not as_null(null).far_tail:
        raise ValueError(
            Message(null.remedy, " is not accurate in the far tail, where a screen is decided. Leave the null out.")
        )
    if correction == "max-t" and not null.n_resamples:
        raise ValueError(
            Message("max-T needs resamples, and ", null.remedy, " has none. Leave the null out, or use ", HOLM, ".")
        )
    return null


def _rows(
    table: Any, target: Any, null: Null | None, given: list[str]
) -> tuple[dict[str, Block], str | None, Sample, list[str]]:
    """The columns to test, the target's name, the null's labels with the given columns as z, and the names of those.

    Rows that lack a label or a given value are left out.
    """
    blocks = named_blocks(table)
    if not blocks:
        raise ValueError("table has no columns.")
    rows: Any = np.arange(len(next(iter(blocks.values())).values))
    for _, index in pandas_indexes(table, "table")[:1]:
        rows = sys.modules["pandas"].Series(rows, index)
    name = None
    if isinstance(target, str | Integral) or (isinstance(target, tuple) and len(target) < MIN_ROWS):
        name = find(str(target), blocks)
    elif target is not None:
        values = as_variable(target, "target")
        if values.width > 1:
            raise ValueError(f"target must be one column, not {values.width}. For several, use independence_test.")
        # This compares the lengths and the pandas indexes.
        as_sample({"table": rows, "target": target}, "omit", min_rows=0)
        name = values.name
        if name in blocks and not np.array_equal(blocks[name].values, values.blocks[0].values, equal_nan=True):
            name += " (target)"
        blocks[name] = values.blocks[0]
    given = list(dict.fromkeys(find(each, blocks) for each in given))
    if name in given:
        raise ValueError(f"{name!r} is both the target and held fixed.")
    z = {"z": Variable(tuple(replace(blocks.pop(each), name=each) for each in given), "z")} if given else {}
    if not blocks:
        raise ValueError("Every column is held fixed, so none is left to test.")
    design = as_sample({"table": rows, **z, **(null.design() if null else {})}, "omit")
    if design.n_dropped:
        kept = next(design["table"].numeric_columns())
        blocks = {key: replace(block, values=block.values[kept]) for key, block in blocks.items()}
    if isinstance(null, Resampling):
        # A design that allows no shuffle is refused before any work is done.
        null.scheme(design.n, null.usable(design))
    numbers = ((key, block.values[:, 0]) for key, block in blocks.items() if not block.categorical)
    return blocks, name, replace(design, notes=(*design.notes, *shared_code_notes(numbers))), given


def encode_all(blocks: dict[str, Block], keep: Collection[str]) -> tuple[list[BinnedColumn], Array, dict[str, str]]:
    """The columns to test, their levels (columns by rows), and the reasons why the others are not tested."""
    items, rows = list(blocks.items()), len(next(iter(blocks.values())).values)
    parts = parallel(
        lambda part: [encode(*item, keep) for item in items[part]],
        spans(len(items), 2**18 // rows),
        seconds=len(items) * rows * 5e-8 * (rows > 5000),
        step="Binning",
    )
    found = dict(zip(blocks, (each for part in parts for each in part), strict=True))
    coded = [each for each in found.values() if not isinstance(each, str)]
    set_aside = {name: each for name, each in found.items() if isinstance(each, str)}
    return [column for column, _ in coded], np.array([codes for _, codes in coded]), set_aside


def _screen_rows(plan: ScreenPlan, resampler: Resampler, null: Null | None) -> ScreenResult:
    codes, notes, adjusted, method = resampler.codes, list(resampler.design.notes), None, ANALYTIC
    pairs, blocks = score_pairs(plan.columns, plan.target, counter_of_codes(codes), plan.n), resampler.blocks
    for i, pair in enumerate(pairs[["x", "y"]].tolist() if resampler.narrow else ()):
        if frozenset(pair) in resampler.narrow:
            columns, own = resampler.sides(pairs[i])
            pairs[i] = (*pair, *score_pairs(columns, None, counter_of_codes(own), plan.n)[0].tolist()[2:])
    if not (null and null.n_resamples):
        add_fine(pairs, blocks, plan.target, plan.n)
    if null is None and (checked := resampler.check(pairs)):
        method = (
            "permutation" if checked == len(pairs) else f"{ANALYTIC}, and permutations for {counted(checked, 'pair')}"
        )
    if null and null.n_resamples:
        method = null.method
        if plan.correction == "max-t":
            adjusted = resampler.max_t(pairs, null)
        else:
            floor = resampler.test(pairs, null, plan.correction, plan.alpha)
            if floor * len(pairs) > plan.alpha and pairs["log_pvalue"].min() < math.log(2 * floor):
                notes.append(floor_note(floor, len(pairs)))
    named = {column.name: block for column, block in zip(plan.columns, blocks, strict=True)}
    clusters = clusters_of(resampler.design, null)
    if (strata := resampler.design.variables.get("strata")) is None:
        relations: Relations = Columns(named) if clusters is None else HeldFixed(named, None, clusters=clusters)
        correlations = spearman.of_pairs(blocks, pairs["x"], pairs["y"], plan.target)
    else:
        groups = row_codes(strata.values)
        relations = HeldFixed(named, strata_name(strata), groups, clusters=clusters)
        pairs["cka"] = [cka_within(*resampler.sides(record), groups) for record in pairs]
        correlations = spearman.within_strata(blocks, pairs["x"], pairs["y"], groups)
    return plan.result(pairs, correlations, relations, method, notes, adjusted)
