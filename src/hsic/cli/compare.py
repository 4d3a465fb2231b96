"""`hsic compare`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import hsic
from hsic.cli.options import Names, Switch
from hsic.cli.reading import ReadFlags
from hsic.cli.streaming import opened
from hsic.cli.terminal import show
from hsic.cli.writing import check_picture, write_picture
from hsic.inputs.files.table import find_all, name_key
from hsic.nulls.auto import Auto
from hsic.runtime.limits import require_count


def compare(
    old: Annotated[str, Parameter(allow_leading_hyphen=True)],
    new: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *more: str,
    column: Names = (),
    exclude: Names = (),
    keep: Names = (),
    null: Literal["permutation", "spectral"] | None = None,
    n_resamples: Annotated[int | None, Parameter(alias="--permutations")] = None,
    alpha: float = 0.05,
    top: int = 20,
    plot: Path | None = None,
    seed: int = 0,
    json: Switch = False,
    scheduler: str | None = None,
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Test whether tables come from one distribution, and say which columns changed and how.

    Columns are matched by name. A change in how often a value is missing counts as a change.

    Parameters
    ----------
    old
        A file or folder of any kind that `hsic test` reads, or - for standard input.
    new
        Another, with any number of rows.
    more
        Further samples.
    column
        Compare only this column. Repeat for more.
    exclude
        Do not compare this column. Repeat for more.
    keep
        Compare this column even if it looks like an identifier. Repeat for more.
    null
        Left out, the test allows for stretches of a time series. Both choices take the rows as independent draws, and
        spectral gives very small p-values.
    n_resamples
        The number of shuffles. The default is 999.
    alpha
        The level of the verdict, and of naming any column falsely.
    top
        How many changed columns to print.
    plot
        Draw the columns that differ most in this .png, .svg or .pdf file.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    scheduler
        The address of a Dask scheduler whose workers are to read the files or folders.
    """
    files = [old, new, *more]
    require_count("--top", top, 0)
    if files.count("-") > 1:
        raise ValueError("Standard input can be only one of the samples.")
    if null == "spectral" and n_resamples is not None:
        raise ValueError("--n-resamples does not apply to Spectral.")
    if plot is not None:
        check_picture(plot)
    chosen = {None: Auto, "permutation": hsic.Permutation, "spectral": hsic.Spectral}[null]()
    with ExitStack() as stack:
        wanted, options = column or None, reading.options()
        tables = [stack.enter_context(opened(file, wanted, options, scheduler, set_aside=True)) for file in files]
        # A column that is to be left out need not be in every file.
        unwanted = set(map(name_key, find_all(exclude, {name_key(n): n for table in tables for n in table}.values())))
        result = hsic.two_sample_test(
            *(table.select([name for name in table if name_key(name) not in unwanted]) for table in tables),
            null=chosen if n_resamples is None else chosen.with_resamples(n_resamples),
            alpha=alpha,
            keep=keep,
            names=_names(files),
            rng=seed,
        )
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=json, top=top)


def _names(files: list[str]) -> list[str]:
    """The shortest of the files' names, their paths and their positions that tell them apart."""
    short = ["standard input" if file == "-" else Path(file).name or file for file in files]
    numbered = [f"{name} ({i})" for i, name in enumerate(short, 1)]
    return next(names for names in (short, files, numbered) if len(set(names)) == len(files))
