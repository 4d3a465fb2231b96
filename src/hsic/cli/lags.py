"""`hsic lags`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import hsic
from hsic.cli.options import Columns, KernelFlags, Switch
from hsic.cli.reading import ReadFlags, load
from hsic.cli.terminal import show
from hsic.cli.writing import check_picture, write_picture


def lags(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    x: Annotated[Columns, Parameter(name=("-x", "--x"))],
    y: Annotated[Columns | None, Parameter(name=("-y", "--y"))] = None,
    max_lag: int | None = None,
    time: str | None = None,
    n_resamples: int = 999,
    alpha: float = 0.05,
    seed: int = 0,
    json: Switch = False,
    plot: Path | None = None,
    measuring: KernelFlags = KernelFlags(),
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Find the lags at which two series are related, or at which one depends on its own past.

    Parameters
    ----------
    file
        A table (CSV, xlsx, Parquet, JSON Lines, Stata, SPSS and more), a folder of them, or - for standard input.
    x
        A column. Repeat the flag for a series of several columns.
    y
        The other series. A positive lag means that x comes first. Left out, x is tested against its own past.
    max_lag
        The longest lag. By default 10 log10 of the rows, and at most a quarter of them.
    time
        A column of dates or numbers that orders the rows and shows the gaps. Left out, the rows are even steps.
    n_resamples
        The number of shuffles.
    alpha
        The level at which the verdict is given.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    plot
        Save a picture of the evidence at each lag to this file: PNG, SVG or PDF.
    """
    if measuring.estimator != "unbiased":
        raise ValueError("A test over lags uses the unbiased estimator. Leave --estimator out.")
    if plot is not None:
        check_picture(plot)
    table = load(file, [*x, *(y or ()), *([time] if time else ())], reading.options())
    options: dict[str, Any] = {"kernel": measuring.kernels(), "n_resamples": n_resamples, "alpha": alpha, "rng": seed}
    options |= {"time": table.select([time]) if time else None, "nan_policy": "omit"}
    if y:
        result = hsic.lag_test(table.select(x), table.select(y), max_lag, **options)
    else:
        result = hsic.serial_test(table.select(x), max_lag, **options)
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=json)
