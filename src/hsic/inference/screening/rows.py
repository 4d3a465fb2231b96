"""A screen of rows that may be copies or a time series."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from hsic.engine.search import from_log
from hsic.inference.rows.copies import copied_rows, copies_note, without_copies
from hsic.inference.rows.judge import SERIES_NOTE, kept_copies_note
from hsic.inference.rows.series import CASE, SETTLE
from hsic.inference.rows.table import series_log_pvalues
from hsic.inference.screening.columns import encode
from hsic.inference.screening.corrections import adjust_unsorted
from hsic.inference.screening.effects import Pairs
from hsic.inference.screening.ranking import MAX_T
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.columns import Block
from hsic.inputs.files.table import counted
from hsic.inputs.levels import row_codes
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import PERMUTATION, Message

_HEAD = 2000
_COLUMNS = 64


def _values(blocks: Mapping[str, Block]) -> Variable:
    """The columns that make a row what it is. A copy may have been given a new identifier or row number."""
    step = -(-len(blocks) // _COLUMNS)

    def counts(name: str, block: Block) -> bool:
        head = replace(block, values=block.values[:_HEAD])
        return not (head.values[1:] > head.values[:-1]).all() and not isinstance(encode(name, head), str)

    kept = [block for name, block in list(blocks.items())[::step] if _is_measured(block) or counts(name, block)]
    return Variable(tuple(kept or blocks.values()))


def _is_measured(block: Block) -> bool:
    head = block.values[:8, 0]
    return head.dtype.kind == "f" and bool((head != np.rint(head)).all()) and not (head[1:] > head[:-1]).all()


def each_row_once(blocks: dict[str, Block], design: Sample, null: Null | None) -> tuple[dict[str, Block], Sample]:
    """The table and its design without copied rows; or, if the null trusts the rows, with a note on them."""
    if null and (null.ordered or "clusters" in null.design()):
        return blocks, design
    labels = [role for role in design.variables if role != "table"]
    sample = replace(design, variables={**design.variables, "values": _values(blocks)})
    fewer = without_copies(sample, ["values", *labels])
    if not fewer.n_copies:
        return blocks, design
    if null and null.trusts_rows:
        return blocks, replace(design, notes=(*design.notes, kept_copies_note(fewer.n_copies)))
    kept = np.isin(design["table"].values[:, 0], fewer["table"].values[:, 0])
    blocks = {name: replace(block, values=block.values[kept]) for name, block in blocks.items()}
    return blocks, replace(fewer, variables={role: fewer[role] for role in design.variables})


def allowing_for_series(
    result: ScreenResult, blocks: Mapping[str, Block], null: Null | None, strata: Variable | None = None
) -> ScreenResult:
    """The screen with p-values that hold for any pairs of time series among its columns."""
    declared, logs = bool(null and null.ordered), result.pairs["log_pvalue"]
    trusted = bool(null and null.trusts_rows and not declared)
    # Plain shuffles are how a user says that the order means nothing.
    if null and ("clusters" in null.design() or (trusted and null.free and null.n_resamples)):
        return result
    if not (result.n_dependent or declared):
        return result
    x, y = (result.pairs.x, result.pairs.y) if result.target is None else (result.pairs.y, result.pairs.x)
    groups = None if strata is None else row_codes(strata.values)
    # A pair that shuffles do not find has nothing to lose.
    asked = result.pairs["cka"] != 0 if declared else result.pairs["pvalue"] <= max(result.alpha, 0.05)
    columns, series = [blocks[name] for name in result.columns], np.full(len(logs), np.nan)
    if asked.any():
        series[asked] = series_log_pvalues(columns, x[asked], y[asked], logs[asked], groups, declared=declared)
    if np.isnan(series).all():
        return result
    if declared:
        note = f"For {counted(int(np.isfinite(series).sum()), 'pair')} of series, their changes were tested."
        found = _with_pvalues(result, np.where(np.isnan(series), logs, series))
        fields = {
            **found.pairs.fields,
            "undecided": result.pairs["undecided"],
            "shuffle_pvalue": np.full(len(x), np.nan),
        }
        pairs = Pairs(fields, found.pairs.relations, found.pairs.x, found.pairs.y)
        # The series test has no floor, so what was said of the shifts' floor may no longer hold.
        notes = [
            each for each in result.notes if MAX_T not in Message(each).remedies or np.nanmin(series) >= logs.min()
        ]
        return replace(found, pairs=pairs, notes=(*notes, note))
    found = _with_pvalues(result, np.fmax(logs, series))
    if trusted:
        return replace(result, notes=(*result.notes, SERIES_NOTE)) if found.n_undecided else result
    return _explained(found, f"They are dependent if the rows are independent draws, but not {CASE}. " + SETTLE)


def allowing_for_parts(
    result: ScreenResult, first_rows: Mapping[str, Block], null: Null | None, in_memory: Callable[..., ScreenResult]
) -> ScreenResult:
    """For rows that were counted in parts, of which only the first are at hand, so that no copy can be left out."""
    copies = copied_rows([_values({name: first_rows[name] for name in result.columns})])
    if copies is None:
        return allowing_for_series(result, first_rows, null)
    count = int(copies.sum())
    if null and null.trusts_rows:
        return replace(result, notes=(*result.notes, kept_copies_note(count)))
    first = in_memory({name: first_rows[name] for name in result.columns}, result.target)
    by_pair = dict(
        zip(
            map(frozenset, zip(first.pairs["x"], first.pairs["y"], strict=True)), first.pairs["log_pvalue"], strict=True
        )
    )
    logs = [by_pair.get(frozenset(pair), 0.0) for pair in zip(result.pairs["x"], result.pairs["y"], strict=True)]
    reason = f"Of the first {len(copies):,} rows, {copies_note(count)}, and the others alone are too few to tell. "
    advice = Message("Remove the copies. If they are separate observations, use ", PERMUTATION, ".")
    return _explained(_with_pvalues(result, np.maximum(result.pairs["log_pvalue"], logs)), reason + advice)


def _explained(result: ScreenResult, reason: str) -> ScreenResult:
    if not result.n_undecided:
        return result
    note = Message(f"Cannot tell for {counted(result.n_undecided, 'pair')}. ", reason)
    return replace(result, notes=(note, *result.notes))


def _with_pvalues(result: ScreenResult, logs: Array) -> ScreenResult:
    """Corrected and ranked afresh: first the dependent pairs, then the undecided ones."""
    old, changed = result.pairs, logs != result.pairs["log_pvalue"]
    pvalues = np.where(changed, from_log(logs), old["pvalue"])
    if result.correction == "max-t":
        # The series test has no resamples to share, so its pairs get Bonferroni's bound.
        adjusted = np.where(changed, from_log(np.minimum(logs + math.log(len(logs)), 0)), old["adjusted_pvalue"])
        adjusted = np.where(logs > old["log_pvalue"], np.maximum(adjusted, old["adjusted_pvalue"]), adjusted)
    else:
        adjusted = adjust_unsorted(pvalues, result.correction)
    reject = adjusted <= result.alpha * (1 + 1e-12)
    undecided = old["reject"] & ~reject
    fields = {**old.fields, "pvalue": pvalues, "adjusted_pvalue": adjusted, "log_pvalue": logs}
    fields |= {"reject": reject, "undecided": undecided}
    order = np.lexsort((logs, ~undecided, ~reject))
    pairs = Pairs({name: values[order] for name, values in fields.items()}, old.relations, old.x[order], old.y[order])
    return replace(result, pairs=pairs)
