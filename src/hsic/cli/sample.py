"""`hsic sample`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from hsic import datasets
from hsic.cli.writing import write_table
from hsic.runtime.limits import require_choice


def sample(
    name: str,
    /,
    *,
    n: Annotated[int | None, Parameter(name=("-n", "--n"))] = None,
    noise: float | None = None,
    seed: int = 0,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> None:
    """Write made-up example data.

    Parameters
    ----------
    name
        A shape with the columns x and y: line, parabola, circle, funnel, cross (or x), sine, checkerboard or
        independent. Or a table: birds (labels and missing values), geyser, stations, pathway (a causal graph), visits
        (repeated measures) or economy (time series).
    n
        The number of rows; 200 for a shape, and a few hundred for a table.
    noise
        The standard deviation of the noise added to a shape's y; 0.1 unless given.
    seed
        The seed of the random numbers.
    output
        A CSV or Parquet file. The default is CSV on standard output.
    """
    name = "cross" if name in ("x", "X") else name
    require_choice("the sample's name", name, datasets.SHAPES | datasets.TABLES)
    options: dict[str, Any] = {key: value for key, value in {"n": n, "noise": noise}.items() if value is not None}
    if name in datasets.SHAPES:
        x, y = datasets.sample(name, **options, rng=seed)
        write_table({"x": x, "y": y}, output)
    elif noise is None:
        write_table(datasets.TABLES[name](**options, rng=seed), output)
    else:
        raise ValueError(f"--noise is for shapes, and {name} is a table.")
