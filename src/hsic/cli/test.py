"""`hsic test`."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import hsic
from hsic.cli.options import ApproximationFlags, Columns, KernelFlags, NullFlags, Switch
from hsic.cli.ordering import ordered_by
from hsic.cli.reading import ReadFlags, load
from hsic.cli.streaming import opened
from hsic.cli.terminal import show
from hsic.cli.writing import check_picture, write_picture
from hsic.inference.screening.columns import is_identifier
from hsic.inputs.columns import present
from hsic.inputs.files.table import name_key


def test(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    x: Annotated[Columns, Parameter(name=("-x", "--x"))],
    y: Annotated[Columns, Parameter(name=("-y", "--y"))],
    given: Columns | None = None,
    joint: Columns | None = None,
    time: str | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    json: Switch = False,
    plot: Path | None = None,
    scheduler: str | None = None,
    measuring: KernelFlags = KernelFlags(),
    computing: ApproximationFlags = ApproximationFlags(),
    calibrating: NullFlags = NullFlags(),
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Test whether columns of a table are dependent. Rows with missing values are dropped and counted.

    Parameters
    ----------
    file
        A table (CSV, xlsx, Parquet, JSON Lines, Stata, SPSS and more), a folder of them, or - for standard input.
    x
        A column. Repeat the flag for a variable of several columns.
    y
        The column or columns of the other variable.
    given
        A column to hold fixed: is x independent of y given it? Repeat the flag for more.
    joint
        A column that is one more variable: are x, y and it mutually independent? Repeat the flag for more.
    time
        A column of dates or numbers that puts the rows in order, where they are a time series. Needs them in memory.
    alpha
        The level at which the verdict is given.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    plot
        Draw the data, and where they depart from independence, to this .png, .svg or .pdf file.
    scheduler
        The address of a Dask scheduler whose workers are to read the file or folder.
    """
    if plot is not None:
        check_picture(plot)
    if given and joint:
        raise ValueError("--given and --joint ask different questions. Leave one of them out.")
    if (in_memory := given or joint or time) and scheduler:
        raise ValueError("--given, --joint and --time hold the rows in memory, so they do not run on a --scheduler.")
    groups = [x, y, given] if given else [x, y, *([name] for name in joint or ())]
    run: Callable[..., hsic.Result] = hsic.joint_test if joint else hsic.independence_test
    run, count = (hsic.conditional_test, 2) if given else (run, len(groups))
    kernel, approximation = measuring.kernels(count), computing.approximations(count)
    columns = [*(name for group in groups for name in group), *calibrating.columns, *([time] if time else ())]
    options = reading.options()
    source = (
        nullcontext(ordered_by(load(file, columns, options), time))
        if in_memory
        else opened(file, columns, options, scheduler)
    )
    with source as table:
        if isinstance(table, hsic.Table):
            _refuse_identifiers(table.select(name for group in groups for name in group), options.category)
        null = calibrating.chosen(table) or hsic.Auto()
        result = run(
            *map(table.select, groups),
            kernel=kernel,
            estimator=measuring.estimator,
            approximation=approximation,
            null=replace(null, estimate_tail=True) if isinstance(null, hsic.Permutation) else null,
            alpha=alpha,
            nan_policy="omit",
            rng=seed,
        )
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=json)


def _refuse_identifiers(table: hsic.Table, declared: Sequence[str]) -> None:
    """Numbers or dates in a spelling that the reader does not know would otherwise show no dependence at all."""
    for name in table:
        labels = table.labels(name) or ()
        if len(labels) <= 12 or name_key(name) in map(name_key, declared):
            continue
        if is_identifier(len(labels), rows := int(present(table[name]).sum())):
            raise ValueError(
                f"Column {name!r} holds text, such as {labels[0][:60]!r}, and {len(labels):,} of its {rows:,} values "
                "differ, so hardly any dependence can show. If they are numbers or dates, write them as 1234.5 or "
                f"2024-01-31. If they are labels, pass --category {name!r}."
            )
