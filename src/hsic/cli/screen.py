"""`hsic screen`."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import hsic
from hsic.cli.options import Names, NullFlags, Switch
from hsic.cli.ordering import ordered_by
from hsic.cli.reading import ReadFlags, load
from hsic.cli.select import select_features
from hsic.cli.streaming import opened
from hsic.cli.terminal import show
from hsic.cli.writing import TABLE_FORMATS, check_destination, check_picture, replacing, write_picture, write_table
from hsic.inference.screening.corrections import Correction
from hsic.inputs.files.table import find_readable, name_key
from hsic.runtime.limits import require_count


def screen(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    target: str | None = None,
    select: int | None = None,
    given: Names = (),
    column: Names = (),
    exclude: Names = (),
    keep: Names = (),
    correction: Correction = "bh",
    time: str | None = None,
    alpha: float = 0.05,
    top: int | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    report: Path | None = None,
    plot: Path | None = None,
    seed: int = 0,
    json: Switch = False,
    scheduler: str | None = None,
    calibrating: NullFlags = NullFlags(),
    reading: ReadFlags = ReadFlags(),
) -> None:
    """Find the dependent pairs of columns in a table. Missing values are dropped pair by pair.

    Parameters
    ----------
    file
        A table (CSV, xlsx, Parquet, JSON Lines, Stata, SPSS and more), a folder of them, or - for standard input.
    target
        Test every column against this one, instead of all pairs.
    select
        Choose this many features that are relevant to the target and not redundant, by the HSIC Lasso.
    given
        Hold this column fixed in every test. Repeat for more.
    column
        Read only this column. Repeat for more.
    exclude
        Do not read this column. Repeat for more.
    keep
        Test this column even if it looks like an identifier. Repeat for more.
    correction
        How p-values are adjusted: bh and by hold the false discovery rate, holm and max-t the family-wise one.
    time
        A column of dates or numbers that puts the rows in order, where they are a time series. Needs them in memory.
    alpha
        The level at which an adjusted p-value counts as dependent.
    top
        How many pairs to print. The default is 20, or all with --json.
    output
        Write all pairs to this .csv, .tsv or .parquet file.
    report
        Write a heatmap and scatter plots to this .html file.
    plot
        Save a picture of the result to this file: PNG, SVG or PDF.
    seed
        The seed of the shuffles.
    json
        Print the whole result as JSON.
    scheduler
        The address of a Dask scheduler whose workers are to read the file or folder.
    """
    if top is not None:
        require_count("--top", top, 0)
    for path, suffixes in ((output, TABLE_FORMATS), (report, (".html", ".htm"))):
        if path is not None:
            check_destination(path, suffixes)
            source = Path(file).expanduser()
            if source.exists() and path.exists() and path.samefile(source):
                raise ValueError(f"Cannot write {path}: it is the file being read.")
            if source.is_dir() and source.resolve() in path.resolve().parents:
                raise ValueError(f"Cannot write {path}: it is in the folder being read, where it would count as data.")
    if plot is not None:
        check_picture(plot)
    targets = [] if target is None else [target]
    labels = [*calibrating.columns, *([time] if time else ())]
    if time and scheduler:
        raise ValueError("--time holds the rows in memory, so it does not run on a --scheduler.")
    wanted = [*column, *targets, *given, *labels] if column else None
    if target in exclude:
        raise ValueError(f"{target!r} is both the --target and excluded.")
    if both := set(given) & set(exclude):
        raise ValueError(f"{both.pop()!r} is both --given and excluded.")
    unread = tuple(name for name in exclude if name_key(name) not in map(name_key, labels))
    options = replace(reading.options(), exclude=unread)
    if select is not None:
        require_count("--select", select)
        if target is None:
            raise ValueError("--select needs a --target to choose features for.")
        others = {
            "given": given,
            "report": report,
            "scheduler": scheduler,
            "top": top,
            "time": time,
            "correction": correction != "bh",
        }
        if unused := [flag for flag, value in (others | vars(calibrating)).items() if value]:
            raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to --select.")
        whole = load(file, wanted, options, set_aside=True)
        select_features(whole, target, select, alpha=alpha, keep=keep, output=output, plot=plot, as_json=json)
        return
    rows = (
        nullcontext(ordered_by(load(file, wanted, options, set_aside=True), time))
        if time
        else opened(file, wanted, options, scheduler, set_aside=True)
    )
    with rows as table:
        left_out = find_readable(labels, table, table.set_aside)
        find_readable([*targets, *given], table, table.set_aside)
        result = hsic.screen(
            table.select([name for name in table if name not in left_out]),
            target,
            given=given,
            correction=correction,
            null=calibrating.chosen(table),
            alpha=alpha,
            keep=keep,
            rng=seed,
        )
    if output is not None:
        write_table(result.flat(), output)
        print(f"Wrote {output}.", file=sys.stderr)
    if report is not None:
        title = "Dependent columns" + ("" if file == "-" else f" in {Path(file).name}")
        html = result.to_html(title)
        with replacing(report) as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")
        print(f"Wrote {report}.", file=sys.stderr)
    if plot is not None:
        write_picture(result.plot(), plot)
    if json:
        print(dumps(result.to_dict(top), allow_nan=False))
    else:
        show(result, as_json=False, top=20 if top is None else top)
