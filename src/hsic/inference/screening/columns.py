"""Each column as at most 60 levels, and the columns that there is no point in testing."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.inputs.columns import Block, blocks_of, present
from hsic.inputs.files.table import Table, distinct_names
from hsic.inputs.levels import Bins, Levels, fold_labels
from hsic.inputs.variables import MIN_ROWS
from hsic.kernels.adaptive import column_kernels, positions
from hsic.kernels.base import Features, KernelSet
from hsic.kernels.simple import Delta
from hsic.runtime.arrays import Array

BINS = 56
"""The argument to `quantile_ranks`, which adds four more bins in the tails."""
MAX_LEVELS = BINS + 4
MISSING = 255
"""The code of a row that has no value."""

_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|idx|index|key|no|nr|uid|uuid)[\W_]*$|^id[\W_]|^unnamed|^#$"
    r"|^(row|record|obs|observation|case|subject|sample|patient|participant|serial)[\W_]*(id|num|number|names?)?$)"
    r"|[a-z](Id|ID)$"
)


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """A column's levels, counted over all the rows where it has a value.

    The levels are its distinct values, its bins or its categories; some may be empty.
    """

    name: str
    levels: Levels
    categorical: bool = False
    source: Block | None = None
    """For its unit and the origin of its dates; its labels are by level."""

    @property
    def block(self) -> Block:
        """What the levels stand for, with no rows."""
        return replace(self.source or Block(np.zeros((0, 1))), name=self.name, categorical=self.categorical)

    def meaning(self, block: Block, used: Array | None = None) -> "BinnedColumn":
        """With the `source` of a column whose labels, by their codes, occur `used` times."""
        labels = None
        if block.labels and used is not None:
            codes = np.flatnonzero(used)
            levels, order = label_levels(used[codes]), (-used[codes]).argsort(kind="stable")
            first, sizes = np.unique(levels[order], return_index=True, return_counts=True)[1:]
            named = zip(codes[order[first]].tolist(), sizes.tolist(), strict=True)
            labels = tuple(block.labels[code] + f" (with {size - 1} more)" * (size > 1) for code, size in named)
        return replace(self, source=replace(block, values=block.values[:0].copy(), labels=labels))

    def __len__(self) -> int:
        return len(self.levels.counts)

    @cached_property
    def kernel_set(self) -> KernelSet:
        """The adaptive test's kernels, as features of the levels."""
        counts = self.levels.counts
        # On two values every kernel is the same one.
        if not self.categorical and np.count_nonzero(counts) > 2:
            return column_kernels(Levels(self.levels.values, counts))
        return KernelSet((Delta(),), (Features(np.eye(len(self)), np.ones((1, len(self)))),), np.ones(1), counts)

    @property
    def features(self) -> Features:
        form = self.kernel_set.forms[0]
        assert isinstance(form, Features)
        return form


def named_blocks(table: Any, role: str = "table") -> dict[str, Block]:
    """One block for each column. The columns of a bare array are named by their position, from 0."""
    blocks = blocks_of(table, role)
    if isinstance(table, Mapping) and len(blocks) == len(table):
        for block in blocks:
            if block.values.shape[1] != 1:
                raise ValueError(f"Column {block.name!r} must hold one value in each row.")
    split = [
        replace(block, values=block.values[:, j : j + 1]) for block in blocks for j in range(block.values.shape[1])
    ]
    split += table.unreadable() if isinstance(table, Table) else []
    return by_name(split)


def by_name(columns: Sequence[Block]) -> dict[str, Block]:
    names = [str(i) if block.name is None else block.name for i, block in enumerate(columns)]
    return dict(zip(names if len(set(names)) == len(names) else distinct_names(names), columns, strict=True))


def is_identifier(labels: int, rows: int) -> bool:
    return labels > 0.95 * rows


def reason_to_set_aside(name: str, rows: int, distinct: int, categorical: bool, whole: bool = False) -> str | None:
    """Why a column with so many known values, and distinct ones, is not tested. `whole` means whole numbers."""
    if rows < MIN_ROWS:
        return "empty" if rows == 0 else "too few values"
    if distinct == 1:
        return "constant"
    if is_identifier(distinct, rows) if categorical else whole and distinct == rows and _KEY_NAME.search(name):
        return "identifier"
    return None


def label_levels(counts: Array) -> Array:
    """The level of each label. Where there are too many labels, the rarer ones share levels."""
    return np.arange(len(counts)) if len(counts) <= MAX_LEVELS else fold_labels(counts, MAX_LEVELS)


def encode(name: str, block: Block, keep: Collection[str] = ()) -> tuple[BinnedColumn, Array] | str:
    """The column and each row's level, or the reason to set it aside. Those in `keep` are never identifiers."""
    if block.problem:
        return block.problem
    known = present(block)
    values = np.asarray(block.values[:, 0][known], dtype=np.intp if block.categorical else float)
    ordered = np.sort(values)
    first = np.flatnonzero(np.append(len(values) > 0, ordered[1:] != ordered[:-1]))
    whole = len(first) == len(values) and bool((ordered == np.rint(ordered)).all())
    reason = reason_to_set_aside(name, len(values), len(first), block.categorical, whole)
    if reason and not (reason == "identifier" and name in keep):
        return reason
    codes = np.full(len(known), MISSING, np.uint8)
    if block.categorical:
        level_of = np.zeros(ordered[-1] + 1, np.uint8)
        level_of[ordered[first]] = label_levels(np.diff(first, append=len(values)))
        codes[known] = found = level_of[values]
        counts = np.bincount(found)
        return BinnedColumn(name, Levels(np.arange(len(counts)), counts), categorical=True), codes
    # Quantiles can be found in partitions too, so that a tall table gives one result however it is held.
    if len(known) >= planner.BINNED_ROWS:
        bins = Bins.of_sorted(ordered, BINS)
        codes[known] = found = bins.codes(values)
        return BinnedColumn(name, bins.levels(np.bincount(found, minlength=len(bins)))), codes
    if len(first) > MAX_LEVELS:
        first = first[_cell_starts(Levels(ordered[first], np.diff(first, append=len(values))))]
    cuts = ordered[first[1:]]
    if len(values) < planner.COUNTED_CUTS_ROWS:
        codes[known] = cuts.searchsorted(values, side="right")
    else:
        codes[known] = (values >= cuts[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    counts = np.diff(first, append=len(values))
    middles = ordered[first + (counts - 1) // 2] / 2 + ordered[first + counts // 2] / 2
    return BinnedColumn(name, Levels(middles, counts)), codes


def _cell_starts(levels: Levels) -> Array:
    """The first level in each of the equal cells that cut the interval on which the adaptive kernels lie."""
    # Just short of a whole number of cells, so that rounding does not decide the cell of an evenly spaced value.
    cells = np.rint((positions(levels)[0] - 0.5) * (MAX_LEVELS - 1.003))
    return np.flatnonzero(np.diff(cells, prepend=-np.inf))
