"""What a result keeps of its data, so that the strength can wait: a table if the test has one, and else a copy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.inference.effects.design import stretches
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inference.effects.relation import POINTS, Counted, Relation, Rows, single_columns
from hsic.inference.run import Trial
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, row_codes
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array


def relation_of(trial: Trial) -> Relation:
    sample, statistic = trial.sample, trial.statistic
    roles, variables = sample.variables, [each for each in trial.variables if each.role != "z"]
    free = trial.null.free and "z" not in roles
    single = [variable.width for variable in variables] == [1, 1]
    if free and single and statistic.n >= planner.BINNED_ROWS and (counted := statistic.counted()) is not None:
        x, y, counts = _with_values(counted[0], variables[0]), _with_values(counted[1], variables[1]), counted[2]
        x_block, y_block = (named(variable, some(sample.n, POINTS))[0] for variable in variables)
        points = (x_block.values[:, 0], y_block.values[:, 0]) if sample.n else None
        return Counted(Crossed(Levelled.of_levels(x_block, x), Levelled.of_levels(y_block, y), counts), points)
    if trial.some_rows:
        return copied(trial.some_rows)
    rows = some(sample.n, planner.kept_rows(sum(variable.width for variable in trial.variables)))
    kept = slice(None) if rows is None else rows
    held = roles.get("z") or roles.get("strata")
    options: dict[str, Any] = {
        "held": held and strata_name(held),
        "numbered": rows is None and not (sample.n_dropped or sample.n_copies),
    }
    if (clusters := clusters_of(sample, trial.null)) is not None:
        options["clusters"] = clusters[kept]
    elif trial.series:
        options["suspected"] = stretches(sample.n)[kept]
    if "z" in roles and statistic.residuals and statistic.strata is None:
        left = [_left_of(*each, rows) for each in zip(variables, statistic.residuals, strict=True)]
        return Rows(left, given=single_columns(named(roles["z"], rows)), **options)
    strata = row_codes(roles["strata"].values[kept]) if "strata" in roles else None
    return Rows([named(variable, rows) for variable in variables], strata=strata, **options)


def clusters_of(sample: Sample, null: Null | None) -> Array | None:
    """A code for each row, which is shared by rows that the null does not take to be independent."""
    if "clusters" in sample.variables:
        return row_codes(sample["clusters"].values)
    return stretches(sample.n) if null and null.ordered else None


def copied(variables: Sequence[Variable]) -> Relation:
    """Of independent rows, with nothing held fixed."""
    rows = some(variables[0].n, planner.kept_rows(sum(variable.width for variable in variables)))
    return Rows([named(variable, rows) for variable in variables])


def _left_of(variable: Variable, residuals: Variable, rows: Array | None) -> list[Block]:
    """What a regression left, under the variable's own names. Of a wide variable, it leaves a few features."""
    return named(replace(residuals, role=variable.name), rows)


def _with_values(levels: Levels, variable: Variable) -> Levels:
    if len(levels.values):
        return levels
    values = np.empty(len(levels.counts))
    values[levels.codes] = variable.blocks[0].values[:, 0]
    return Levels(values, levels.counts)


def strata_name(strata: Variable) -> str:
    return "the strata" if strata.name == "strata" else strata.name


def some(n: int, most: int) -> Array | None:
    """None for all of `n` rows, or else `most` of them, which are the same on every call."""
    return None if n <= most else np.sort(np.random.default_rng(0).choice(n, most, replace=False))


def named(variable: Variable, rows: Array | None) -> list[Block]:
    """A copy of the variable's `rows`, in blocks that all have a name."""
    found, start = [], 0
    for block in variable.blocks:
        name = block.name or (variable.role if len(variable.blocks) == 1 else f"{variable.role}[:, {start}]")
        found.append(replace(block, values=block.values.copy() if rows is None else block.values[rows], name=name))
        start += block.values.shape[1]
    return found
