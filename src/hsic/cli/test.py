"""`hsic test`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

import hsic
from hsic.cli.options import ApproximationFlags, Columns, KernelFlags, NullFlags, Switch
from hsic.cli.reading import ReadFlags
from hsic.cli.streaming import opened
from hsic.cli.terminal import show


def test(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    x: Annotated[Columns, Parameter(name=("-x", "--x"))],
    y: Annotated[Columns, Parameter(name=("-y", "--y"))],
    alpha: float = 0.05,
    seed: int = 0,
    json: Switch = False,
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
        A CSV, TSV, xlsx or Parquet file, a folder of CSV or Parquet files, or - for standard input.
    x
        A column. Repeat the flag for a variable of several columns.
    y
        The column or columns of the other variable.
    alpha
        The level at which the verdict is given.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    scheduler
        The address of a Dask scheduler whose workers are to read the file or folder.
    """
    kernel, approximation = measuring.kernels(), computing.approximations()
    with opened(file, [*x, *y, *calibrating.columns], reading, scheduler) as table:
        null = calibrating.chosen(table) or hsic.Permutation()
        result = hsic.independence_test(
            table.select(x),
            table.select(y),
            kernel=kernel,
            estimator=measuring.estimator,
            approximation=approximation,
            null=replace(null, estimate_tail=True) if isinstance(null, hsic.Permutation) else null,
            alpha=alpha,
            nan_policy="omit",
            rng=seed,
        )
    show(result, as_json=json)
