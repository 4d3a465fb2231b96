"""The features that the HSIC Lasso chooses, and why."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import Report, draw
from hsic.inference.lasso.alignments import Alignments
from hsic.inference.lasso.path import NEAR_COPY, lasso_path
from hsic.inference.screening.counting import counter_of_codes
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.scores import score_pairs
from hsic.inputs.columns import Block
from hsic.inputs.files.table import counted, find_all, listed
from hsic.inputs.variables import Sample
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count, require_level
from hsic.runtime.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLAUSIBLE = 2.5
"""The score, in null deviations, from which a feature may be a signal, and so comes before any near-copy."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection(Report):
    """The chosen features, in the order of their choice. Every array has one entry for each of `names`."""

    names: tuple[str, ...]
    positions: Array
    """Among the features that were given, from 0."""
    relevance: Array
    """CKA with the target."""
    redundancy: Array
    """The largest CKA with a feature that was chosen earlier."""
    weights: Array
    """The Lasso's coefficients; 0 for a feature that was added to reach the number asked for."""
    pvalues: Array
    """The screen's p-value with the target for independent rows, times the number of features (Bonferroni)."""
    near_copies: dict[str, tuple[str, ...]]
    """For each chosen feature, those passed over as too like it."""
    alpha: float
    target: str
    n: int
    n_candidates: int
    set_aside: dict[str, str]
    notes: tuple[str, ...]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each chosen feature's relevance, and how much of it the Lasso finds new."""
        return draw(self, ax)


@own_threads()
def choose_features(
    features: Mapping[str, Block], rows: Sample, count: int, *, alpha: float = 0.05, keep: Collection[str] = ()
) -> Selection:
    """`rows` has the target as y, and as X the positions of the rows in which it has a value.

    A missing value of a feature is neither like nor unlike any other value.
    """
    if rows["y"].width > 1:
        raise ValueError(f"y must be one column, not {rows['y'].width}.")
    if rows.n_dropped:
        kept = next(rows["X"].numeric_columns())
        features = {name: replace(block, values=block.values[kept]) for name, block in features.items()}
    target = rows["y"].blocks[0]
    require_count("n_features", count)
    require_level("alpha", alpha)
    name = target.name or "y"
    key = name + " (target)" * (name in features)
    columns, codes, set_aside = encode_all({key: target, **features}, [key, *find_all(keep, features)])
    if key in set_aside:
        raise ValueError(f"No feature can be chosen for {name}: it is set aside ({set_aside[key]}).")
    if len(columns) == 1:
        raise ValueError(f"Every feature is set aside: {listed(sorted(set(set_aside.values())))}.")
    names, alignments, n = [column.name for column in columns[1:]], Alignments(columns, codes), codes.shape[1]
    relevance, similarity = alignments.with_target(), cache(alignments.with_feature)
    plausible = relevance * math.sqrt(n * (n - 3) / 2) > _PLAUSIBLE
    weights = lasso_path(relevance, similarity, plausible, count)

    chosen, nearest, redundancy = list(weights), np.zeros(len(names)), []
    for place in range(min(count, len(names))):
        if place == len(chosen):
            # The path has ended: other signals come first, then near-copies of signals, then the rest.
            ranks = 2 * ~plausible + (nearest >= NEAR_COPY)
            ranks[chosen] = 4
            chosen.append(int(np.lexsort((-relevance * (1 - nearest), ranks))[0]))
        redundancy.append(nearest[chosen[place]])
        nearest = np.maximum(nearest, similarity(chosen[place]))

    used = [0, *(j + 1 for j in chosen)]
    pairs = score_pairs([columns[i] for i in used], 0, counter_of_codes(codes[used]), n)
    pvalues = np.minimum(np.exp(np.sort(pairs, order="y")["log_pvalue"]) * len(names), 1).clip(math.ulp(0.0))
    notes = []
    if len(chosen) < count:
        aside = f", as {counted(len(set_aside), 'other')} had to be set aside" if set_aside else ""
        notes.append(f"{count:,} features were asked for, and there are only {len(chosen):,}{aside}.")
    if copies := [names[j] for j, own in zip(chosen, redundancy, strict=True) if own >= NEAR_COPY]:
        notes.append(f"No other signal was left, so near-copies of earlier features were taken: {listed(copies)}.")
    if weak := [names[j] for j, pvalue in zip(chosen, pvalues, strict=True) if pvalue > alpha]:
        notes.append(
            f"Among {counted(len(names), 'feature')}, chance alone could give the relevance of {listed(weak)}."
        )
    places = {each: place for place, each in enumerate(features)}
    return Selection(
        names=tuple(names[j] for j in chosen),
        positions=np.array([places[names[j]] for j in chosen]),
        relevance=relevance[chosen],
        redundancy=np.array(redundancy),
        weights=np.array([weights.get(j, 0.0) for j in chosen]),
        pvalues=pvalues,
        near_copies={
            names[j]: tuple(names[i] for i in np.flatnonzero(similarity(j) >= NEAR_COPY) if i not in chosen)
            for j in chosen
        },
        alpha=alpha,
        target=name,
        n=n,
        n_candidates=len(names),
        set_aside=set_aside,
        notes=(*notes, *rows.notes),
    )
