"""From scored pairs to a result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hsic.inference.screening.columns import MAX_LEVELS, BinnedColumn
from hsic.inference.screening.corrections import CORRECTIONS, adjust, adjust_unsorted
from hsic.inference.screening.effects import Pairs, Relations
from hsic.inference.screening.result import ScreenResult
from hsic.inputs.files.table import counted, listed
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_level, require_memory
from hsic.runtime.remedies import Message, Remedy, joined

ANALYTIC = "analytic permutation tail"
MAX_T = Remedy("correction", "max-t")


def floor_note(floor: float, pairs: int) -> str:
    return (
        f"This null gives no p-value below {floor:.2g}, so a lone dependent pair among {pairs:,} "
        "cannot survive the correction. Test fewer pairs, or use " + Message(MAX_T, ".")
    )


@dataclass(frozen=True)
class ScreenPlan:
    """What a screen tests: `columns` in all pairs, or each against the one at position `target`."""

    columns: Sequence[BinnedColumn]
    set_aside: Mapping[str, str]
    target: int | None
    n: int
    correction: str
    alpha: float

    @classmethod
    def of(
        cls,
        columns: Sequence[BinnedColumn],
        set_aside: Mapping[str, str],
        target: str | None,
        n: int,
        correction: str,
        alpha: float,
    ) -> "ScreenPlan":
        require_level("alpha", alpha)
        require_choice("correction", correction, CORRECTIONS)
        if n < MIN_ROWS:
            raise ValueError(f"At least {MIN_ROWS} rows are needed, and there are {n}.")
        if target is not None and target in set_aside:
            raise ValueError(f"The target {target!r} cannot be tested (" + set_aside[target] + ").")
        if len(columns) < 2:
            reasons = joined(", ", [f"{name} (" + why + ")" for name, why in list(set_aside.items())[:12]])
            aside = " Set aside: " + reasons + "." if set_aside else ""
            raise ValueError(f"At least 2 columns that vary are needed, and there are {len(columns)}." + aside)
        if target is None:
            count = math.comb(len(columns), 2)
            require_memory(250.0 * count, f"The results for {count:,} pairs", "Choose a target, or fewer columns.")
        position = None if target is None else [column.name for column in columns].index(target)
        return cls(columns, set_aside, position, n, correction, float(alpha))

    def result(
        self,
        pairs: Array,
        spearman: Array,
        relations: Relations,
        null: str = ANALYTIC,
        notes: Sequence[str] = (),
        adjusted: Array | None = None,
        undoubted: Array | None = None,
    ) -> ScreenResult:
        """Rank PAIR records and, unless `adjusted` is given, correct their p-values.

        `undoubted` holds their p-values before any doubt raised them.
        """
        columns, notes = self.columns, list(notes)
        if short := int(np.count_nonzero(pairs["n"] < MIN_ROWS)):
            notes.append(f"{counted(short, 'pair')} with fewer than {MIN_ROWS} rows in common got a p-value of 1.")
        if folded := [column.name for column in columns if column.categorical and len(column) == MAX_LEVELS]:
            notes.append(f"Labels were pooled into {MAX_LEVELS} groups for the test of {listed(folded)}.")
        order = np.lexsort((-pairs["score"], pairs["log_pvalue"], *([] if adjusted is None else [adjusted])))
        pairs, spearman = pairs[order], spearman[order]
        x, y = pairs["x"], pairs["y"]
        if self.target is None:
            x, y = np.minimum(x, y), np.maximum(x, y)
        unordered = np.array([column.categorical and len(column) > 2 for column in columns])
        spearman[unordered[x] | unordered[y]] = np.nan
        # Rounded, so that a p-value of 1 / 20 comes back from its logarithm as 0.05.
        pvalues = np.maximum(np.exp(pairs["log_pvalue"]), math.ulp(0.0))
        pvalues = np.where(np.abs(pvalues.round(8) - pvalues) < 1e-14 * pvalues, pvalues.round(8), pvalues)
        adjusted = adjust(pvalues, self.correction) if adjusted is None else np.maximum(adjusted[order], pvalues)
        reject = adjusted <= self.alpha * (1 + 1e-12)
        plain = pvalues if undoubted is None else undoubted[order]
        method = "holm" if self.correction == "max-t" else self.correction
        undecided = (plain < pvalues * (1 - 1e-9)) & ~reject
        if undecided.any():
            undecided &= adjust_unsorted(plain, method) <= self.alpha
        names = np.array([column.name for column in columns], object)
        fields = {
            "x": names[x],
            "y": names[y],
            "n": pairs["n"].copy(),
            "cka": pairs["cka"].copy(),
            "spearman": spearman,
            "pvalue": pvalues,
            "adjusted_pvalue": adjusted,
            "reject": reject,
            "undecided": undecided,
            "shuffle_pvalue": plain,
            "log_pvalue": pairs["log_pvalue"].copy(),
        }
        return ScreenResult(
            # A target is what depends, so sentences and pictures have it as their y.
            pairs=Pairs(fields, relations, *((x, y) if self.target is None else (y, x))),
            columns=tuple(names),
            categorical=tuple(column.name for column in columns if column.categorical),
            set_aside=dict(self.set_aside),
            target=None if self.target is None else names[self.target],
            n=self.n,
            null=null,
            correction=self.correction,
            alpha=self.alpha,
            notes=tuple(notes),
        )
