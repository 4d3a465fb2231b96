"""`--time`, for the commands whose tests take the rows in the order in which they come."""

from hsic.cli.terminal import say
from hsic.inference.lags import in_time_order
from hsic.inputs.files.table import Table


def ordered_by(table: Table, time: str | None) -> Table:
    """The table sorted by its `time` column, if one is named. Whatever is uneven about the times is said."""
    if time is None:
        return table
    ordered = in_time_order(table, time)
    if notes := ordered.notes[len(table.notes) :]:
        say(*notes)
    return ordered
