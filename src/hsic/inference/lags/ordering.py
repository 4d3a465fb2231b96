"""A table in time order, for the tests that take the rows as they come."""

from dataclasses import replace

import numpy as np

from hsic.inference.lags.clock import Clock
from hsic.inputs.files.table import Table, counted
from hsic.inputs.variables import as_variable


def in_time_order(table: Table, time: str) -> Table:
    """The table sorted by its `time` column. Whatever is uneven about the times is added to its notes."""
    clock = Clock.of(as_variable(table.select([time]), "time"))
    notes = [f"The times in {time} are unevenly spaced."] if clock.notes else []
    if untimed := table.n - len(clock.order):
        notes.append(f"Dropped {counted(untimed, 'row')} with no {time}.")
    if gaps := int((np.diff(clock.steps) > 1).sum()):
        notes.append(f"{time} has {counted(gaps, 'gap')}. This test takes the rows on both sides of one as neighbours.")
    columns = {
        name: replace(column, block=replace(column.block, values=column.block.values[clock.order]))
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns, n=len(clock.order), notes=(*table.notes, *notes))
