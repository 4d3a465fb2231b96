"""`hsic scan`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import hsic
from hsic.cli.options import ApproximationFlags, Columns, NullFlags, Switch
from hsic.cli.reading import ReadFlags, load
from hsic.cli.terminal import show
from hsic.cli.writing import check_picture, write_picture


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{flag} takes numbers with commas between them, such as 0.1,0.5,2, not {text!r}.") from None


def scan(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    x: Annotated[Columns, Parameter(name=("-x", "--x"))],
    y: Annotated[Columns, Parameter(name=("-y", "--y"))],
    grid: Switch = False,
    in_step: Switch = False,
    multiples: str | None = None,
    bandwidths_x: str | None = None,
    bandwidths_y: str | None = None,
    estimator: Literal["unbiased", "biased"] = "unbiased",
    alpha: float = 0.05,
    seed: int = 0,
    json: Switch = False,
    plot: Path | None = None,
    computing: ApproximationFlags = ApproximationFlags(),
    calibrating: NullFlags = NullFlags(),
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Show the evidence for dependence at many bandwidths. Rows with missing values are dropped and counted.

    Parameters
    ----------
    file
        A table (CSV, xlsx, Parquet, JSON Lines, Stata, SPSS and more), a folder of them, or - for standard input.
    x
        A column of numbers. Repeat the flag for a variable of several columns.
    y
        The column or columns of the other variable.
    grid
        Try every bandwidth of x with every bandwidth of y. That is the default, unless you give the bandwidths.
    in_step
        Move the two bandwidths in step, which gives a curve.
    multiples
        The bandwidths in median distances, such as 0.1,0.5,2. By default from a few rows' spacing to 8.
    bandwidths_x
        The bandwidths of x in its own units instead.
    bandwidths_y
        The bandwidths of y in its own units.
    estimator
        The estimator of HSIC.
    alpha
        The level at which the verdict is given.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    plot
        Save a picture of the evidence to this file: PNG, SVG or PDF.
    """
    if grid and in_step:
        raise ValueError("Give --grid or --in-step, not both.")
    if (bandwidths_x is None) != (bandwidths_y is None):
        raise ValueError("Give both --bandwidths-x and --bandwidths-y, or use --multiples.")
    bandwidths = _numbers("--bandwidths-x", bandwidths_x), _numbers("--bandwidths-y", bandwidths_y)
    steps, approximations = _numbers("--multiples", multiples), computing.approximations()
    if plot is not None:
        check_picture(plot)
    table = load(file, [*x, *y, *calibrating.columns], reading.options())
    result = hsic.bandwidth_scan(
        table.select(x),
        table.select(y),
        grid=grid if grid or in_step else None,
        multiples=steps,
        bandwidths=None if bandwidths_x is None else bandwidths,
        estimator=estimator,
        approximation=approximations if any(approximations) else None,
        null=calibrating.chosen(table),
        alpha=alpha,
        nan_policy="omit",
        rng=seed,
    )
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=json)
