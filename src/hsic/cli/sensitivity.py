"""`hsic sensitivity`."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

import hsic
from hsic.cli.options import Columns, KernelFlags, Names, NullFlags, Switch
from hsic.cli.reading import ReadFlags, load
from hsic.cli.terminal import say, show
from hsic.cli.writing import check_picture, write_picture
from hsic.inference.screening.columns import encode
from hsic.inputs.files.table import find_all
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count


def sensitivity(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    y: Annotated[Columns, Parameter(name=("-y", "--y", "--output"))],
    x: Annotated[Names, Parameter(name=("-x", "--x", "--input"))] = (),
    exclude: Names = (),
    above: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    below: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    conditional: Switch = False,
    alpha: float = 0.05,
    top: int = 20,
    plot: Path | None = None,
    seed: int = 0,
    json: Switch = False,
    measuring: KernelFlags = KernelFlags(),
    calibrating: NullFlags = NullFlags(),
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Find the inputs of a simulator that matter to its output. Runs with missing values are dropped and counted.

    Parameters
    ----------
    file
        A table with one row for each run, or - for standard input.
    y
        The output. Repeat for several, which are taken together.
    x
        An input. Repeat for more. The default is every other column but identifiers.
    exclude
        A column that is no input. Repeat for more.
    above
        Ask which inputs bring the output above this value.
    below
        Ask which inputs bring it below this value; with --above, between the two.
    conditional
        Ask instead which inputs matter among the runs in that region.
    alpha
        The level at which an input counts as influential, corrected for their number.
    top
        How many inputs to print.
    plot
        Save a picture of the indices to this file: PNG, SVG or PDF.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    """
    require_count("--top", top, 0)
    if conditional and above is None and below is None:
        raise ValueError("--conditional needs a region of the output. Give it with --above or --below.")
    if plot is not None:
        check_picture(plot)
    table = load(file, [*x, *y, *calibrating.columns] if x else None, reading.options(), set_aside=not x)
    output = table.select(y)
    inputs = find_all(x, table) or _other_columns(table, [*y, *exclude, *calibrating.columns])
    if both := [name for name in inputs if name in list(output)]:
        raise ValueError(f"{both[0]!r} is both an input and an output.")
    region = None if above is None and below is None else _region(output, above, below)
    result = hsic.sensitivity(
        table.select(inputs),
        output,
        target=None if conditional else region,
        condition=region if conditional else None,
        kernel=measuring.kernels(),
        estimator=measuring.estimator,
        null=calibrating.chosen(table),
        alpha=alpha,
        nan_policy="omit",
        rng=seed,
    )
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=json, top=top)


def _other_columns(table: hsic.Table, used: list[str]) -> list[str]:
    taken, inputs = find_all(used, [*table, *(str(block.name) for block in table.unreadable())]), []
    for name in (name for name in table if name not in taken):
        if isinstance(reason := encode(name, table[name]), str):
            say(f"Set aside {name!r} ({reason}).")
        else:
            inputs.append(name)
    if not inputs:
        raise ValueError("No column is left to be an input.")
    return inputs


def _region(output: hsic.Table, above: float | None, below: float | None) -> Array:
    name, *others = output
    if others or output.kind(name) != "number":
        raise ValueError("--above and --below need one output, of numbers.")
    values = output[name].values[:, 0] + output[name].least
    inside = (values > (-math.inf if above is None else above)) & (values < (math.inf if below is None else below))
    return np.asarray(inside)
