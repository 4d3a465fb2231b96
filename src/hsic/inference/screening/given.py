"""A screen with some columns held fixed: the conditional test of every other pair."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from hsic.inference.conditional.holding import MIN_REGRESSION_ROWS
from hsic.inference.conditional.many import PairsGiven, Settings
from hsic.inference.screening import spearman
from hsic.inference.screening.corrections import max_t
from hsic.inference.screening.effects import HeldFixed, Relations
from hsic.inference.screening.ranking import ScreenPlan, floor_note
from hsic.inference.screening.result import ScreenResult
from hsic.inference.screening.scores import PAIR
from hsic.inputs.columns import Block
from hsic.inputs.files.table import counted, listed
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null, as_null
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import TooLargeError, require_memory
from hsic.runtime.threads import parallel

_MOST_SECONDS = 4 * 3600.0
_KEPT_COLUMNS = 60
"""About how many numbers are kept for each row of each fitted column."""


@dataclass
class _Outcome:
    method: str
    reason: str = ""
    """Why the pair is undecided, if it is."""
    resampled: Array | None = None
    at_floor: bool = False
    notes: tuple[str, ...] = ()
    undoubted: float = 1.0


def screen_given(
    plan: ScreenPlan, blocks: Sequence[Block], design: Sample, null: Null | None, seed: int
) -> ScreenResult:
    """`design` holds the given columns as its z."""
    count = len(blocks)
    wanted = [(plan.target, j) for j in range(count) if j != plan.target] if plan.target is not None else None
    seconds = _require_resources(count, count - 1 if wanted else math.comb(count, 2), plan.n)
    named = [Variable((replace(block, name=column.name),)) for block, column in zip(blocks, plan.columns, strict=True)]
    design = replace(design, variables={role: each for role, each in design.variables.items() if role != "table"})
    tests = PairsGiven(named, design, Settings(as_null(null), null is None, seed))
    if tests.held is None:
        raise ValueError(f"{design['z'].name} is constant, so there is nothing to hold fixed.")
    left = parallel(lambda i: _remainder(tests, i), range(count), seconds=0.05 * count, step="Regressing")
    pairs = np.array([(i, j, 0, 0, 0, 0) for i, j in wanted or combinations(range(count), 2)], PAIR)
    shared = plan.correction == "max-t"
    parts = parallel(
        lambda part: [_test(tests, record, plan.alpha, shared) for record in pairs[part]],
        spans(len(pairs), 16),
        seconds=seconds,
        step="Testing",
    )
    outcomes = [outcome for part in parts for outcome in part]
    methods = [method for method in dict.fromkeys(outcome.method for outcome in outcomes) if method]
    method = ", and ".join(sorted(methods, key=lambda name: name == "spectral")).replace("spectral", "an analytic tail")
    notes = [*design.notes, *_notes(plan, pairs, outcomes)]
    adjusted = _max_t(pairs, outcomes) if shared else None
    undoubted = np.array([outcome.undoubted for outcome in outcomes])
    correlations, relations = _effects(tests, left, pairs, plan.target)
    correlations[[not outcome.method for outcome in outcomes]] = np.nan
    return plan.result(pairs, correlations, relations, method or "none", notes, adjusted, undoubted)


def _effects(tests: PairsGiven, left: Sequence[Block], pairs: Array, target: int | None) -> tuple[Array, Relations]:
    """Spearman's correlations and the relations: within the strata of z, or between what its regression has `left`."""
    assert tests.held is not None
    z, strata = tests.design["z"], tests.held.strata
    name = ", ".join(
        [*(str(block.name) for block in z.blocks), *(["the strata"] if "strata" in tests.design.variables else [])]
    )
    if strata is None:
        named = {str(block.name): block for block in left}
        return spearman.of_pairs(left, pairs["x"], pairs["y"], target), HeldFixed(named, name, given=z.blocks)
    columns = {each.name: each.blocks[0] for each in tests.variables}
    return spearman.within_strata(list(columns.values()), pairs["x"], pairs["y"], strata), HeldFixed(
        columns, name, strata
    )


def _require_resources(columns: int, pairs: int, n: int) -> float:
    """Refuse what would not fit or finish. Returns an estimate of the seconds that the pairs take."""
    advice = "Choose a target, fewer columns or fewer rows."
    require_memory(8.0 * _KEPT_COLUMNS * n * columns, f"The fits of {columns:,} columns", advice)
    if (seconds := pairs * (3e-3 + 2e-6 * n)) > _MOST_SECONDS:
        raise TooLargeError(
            f"Testing {pairs:,} pairs with columns held fixed would take about {seconds / 3600:,.0f} hours; the limit "
            f"is {_MOST_SECONDS / 3600:.0f}. {advice}"
        )
    return seconds


def _remainder(tests: PairsGiven, i: int) -> Block:
    """Column i less its trend, with gaps where it has them, or as it is if it is too short to fit."""
    block, known = tests.variables[i].blocks[0], tests.known(i)
    if tests.regresses and known.sum() < MIN_REGRESSION_ROWS:
        return block
    left = tests.residual(i).remainder.blocks[0]
    values = np.full(block.values.shape, -1 if block.categorical else np.nan)
    values[known] = left.values
    return replace(left, values=values)


def _test(tests: PairsGiven, record: np.void, alpha: float, shared: bool) -> _Outcome:
    """Test one PAIR record and update it. With `shared`, pairs on the same rows get the same resamples."""
    i, j = int(record["x"]), int(record["y"])
    trial = tests.trial(i, j, () if shared else (i, j))
    if trial is None:
        record["n"] = np.count_nonzero(tests.known(i) & tests.known(j))
        return _Outcome("")
    statistic, found = trial.statistic, trial.calibration
    record["n"], record["score"], record["log_pvalue"] = statistic.n, found.evidence.max(), found.log_pvalue
    record["cka"] = statistic.candidate(found.best).cka
    reason = found.doubt.reason if found.doubt and found.undecided(alpha) else ""
    notes = (*statistic.notes([each.name for each in trial.variables]), *(trial.notes if found.pvalue <= alpha else ()))
    return _Outcome(
        found.method, reason, found.resampled if shared else None, found.at_floor, notes, found.plain.pvalue
    )


def _notes(plan: ScreenPlan, pairs: Array, outcomes: Sequence[_Outcome]) -> list[str]:
    notes = list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes))
    names = [f"{plan.columns[i].name} and {plan.columns[j].name}" for i, j in pairs[["x", "y"]].tolist()]
    for reason in dict.fromkeys(outcome.reason for outcome in outcomes if outcome.reason):
        which = [name for name, outcome in zip(names, outcomes, strict=True) if outcome.reason == reason]
        notes.append(f"Cannot tell for {counted(len(which), 'pair')}: {listed(which)}. " + reason)
    floor = math.exp(pairs["log_pvalue"].min())
    if plan.correction != "max-t" and any(each.at_floor for each in outcomes) and floor * len(pairs) > plan.alpha:
        notes.append(floor_note(floor, len(pairs)))
    return notes


def _max_t(pairs: Array, outcomes: Sequence[_Outcome]) -> Array:
    drawn = [each.resampled if each.resampled is not None and each.resampled.any() else None for each in outcomes]
    width = min((len(each) for each in drawn if each is not None), default=1)
    resampled = np.array([np.full(width, -np.inf) if each is None else each[:width] for each in drawn])
    return max_t(np.where([each is None for each in drawn], -1e30, pairs["score"]), resampled)
