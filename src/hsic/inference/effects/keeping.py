"""What a result keeps of its data, so that the strength can wait: a table if the test has one, and else a copy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inference.effects.relation import POINTS, Counted, Relation, Rows, single_columns
from hsic.inference.run import Trial
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, row_codes
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array


def relation_of(trial: Trial) -> Relation:
    sample, statistic = trial.sample, trial.statistic
    roles, variables = sample.variables, [each for each in trial.variables if each.role != "z"]
    if "z" in roles or "strata" in roles:
        return _holding(trial, variables)
    single = [variable.width for variable in variables] == [1, 1]
    if single and statistic.n >= planner.BINNED_ROWS and (counted := statistic.counted()) is not None:
        x, y, counts = _with_values(counted[0], variables[0]), _with_values(counted[1], variables[1]), counted[2]
        x_block, y_block = (named(variable, some(sample.n, POINTS))[0] for variable in variables)
        points = (x_block.values[:, 0].astype(float), y_block.values[:, 0].astype(float)) if sample.n else None
        return Counted(Crossed(Levelled.of_levels(x_block, x), Levelled.of_levels(y_block, y), counts), points)
    variables = list(trial.some_rows or variables)
    rows = some(variables[0].n, planner.kept_rows(sum(variable.width for variable in variables)))
    numbered = rows is None and not sample.n_dropped and not trial.some_rows
    return Rows([named(variable, rows) for variable in variables], numbered=numbered)


def _with_values(levels: Levels, variable: Variable) -> Levels:
    if len(levels.values):
        return levels
    values = np.empty(len(levels.counts))
    values[levels.codes] = variable.blocks[0].values[:, 0]
    return Levels(values, levels.counts)


def _holding(trial: Trial, variables: Sequence[Variable]) -> Relation:
    """Within the strata; or, where z was regressed out, between what that left of x and y."""
    roles = trial.sample.variables
    held = roles["z" if "z" in roles else "strata"]
    name = strata_name(held)
    rows = some(held.n, planner.kept_rows(sum(variable.width for variable in (*variables, held))))
    if "strata" in roles and ("z" not in roles or roles["strata"].name == "strata"):
        strata = row_codes(roles["strata"].values[slice(None) if rows is None else rows])
        return Rows([named(variable, rows) for variable in variables], strata=strata, held=name)
    left = [
        [Block(block.values, variable.name) for block in named(residuals, rows)]
        for variable, residuals in zip(variables, trial.statistic.residuals or variables, strict=True)
    ]
    return Rows(left, given=single_columns(named(held, rows)), held=name)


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
