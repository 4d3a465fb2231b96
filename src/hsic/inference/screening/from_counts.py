"""A screen from tables of counts alone, wherever they were counted."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hsic.inference.screening import spearman
from hsic.inference.screening.columns import BinnedColumn
from hsic.inference.screening.corrections import Correction
from hsic.inference.screening.counting import counter_of_tables
from hsic.inference.screening.effects import CountedAlready
from hsic.inference.screening.fine import add_fine
from hsic.inference.screening.overlaps import coarse_note, is_narrow
from hsic.inference.screening.ranking import ScreenPlan
from hsic.inference.screening.result import ScreenResult
from hsic.inference.screening.scores import score_pairs
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import HOLM, Message
from hsic.runtime.threads import own_threads


@own_threads()
def screen_counts(
    columns: Sequence[BinnedColumn],
    table: Callable[[int, int], Array],
    n: int,
    *,
    target: str | None = None,
    set_aside: Mapping[str, str] | None = None,
    correction: Correction = "bh",
    alpha: float = 0.05,
    notes: Sequence[str] = (),
    rows: Sequence[Block] = (),
) -> ScreenResult:
    """Screen a table of `n` rows that need not be at hand. `screen` does this for a tall table in memory.

    Args:
        columns: The columns to test. A number's levels are its `Bins`, and a category's
            come from `label_levels`. Leave out those for which `reason_to_set_aside` gives a reason.
        table: For positions i < j in `columns`, the counts of i's levels by j's, over the rows that have both.
        rows: Some rows of each column, in which to look for structure that is finer than its levels.
    """
    if correction == "max-t":
        raise ValueError(Message("max-T shuffles the rows, and only their counts are at hand. Use ", HOLM, "."))
    plan = ScreenPlan.of(columns, set_aside or {}, target, n, correction, alpha)

    def either_way(i: int, j: int) -> Array:
        return table(i, j) if i < j else table(j, i).T

    pairs = score_pairs(columns, plan.target, counter_of_tables(columns, either_way), None)
    if rows:
        add_fine(pairs, rows, plan.target, n)
    positions = pairs[["x", "y"]].tolist()
    correlations = np.array([spearman.of_table(either_way(i, j)) for i, j in positions])
    if coarse := sum(is_narrow(columns[i], columns[j], either_way(i, j)) for i, j in positions):
        notes = [*notes, coarse_note(coarse)]
    tables = {(min(pair), max(pair)): table(min(pair), max(pair)) for pair in positions}
    return plan.result(pairs, correlations, CountedAlready(columns, tables), notes=notes)
