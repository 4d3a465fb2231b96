"""`hsic sample`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hsic import datasets
from hsic.cli.writing import write_table


def sample(
    shape: str,
    /,
    *,
    n: Annotated[int, Parameter(name=("-n", "--n"))] = 200,
    noise: float = 0.1,
    seed: int = 0,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Write example data with the columns x and y.

    Parameters
    ----------
    shape
        One of line, parabola, circle, funnel, cross (or x), sine, checkerboard and independent.
    n
        The number of rows.
    noise
        The standard deviation of the noise added to y.
    seed
        The seed of the random numbers.
    output
        A CSV or Parquet file. The default is CSV on standard output.
    """
    x, y = datasets.sample(shape, n, noise=noise, rng=seed)
    write_table({"x": x, "y": y}, output)
