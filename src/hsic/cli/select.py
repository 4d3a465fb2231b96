"""`hsic screen --select`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hsic.cli.terminal import say, show
from hsic.cli.writing import write_picture, write_table
from hsic.inference.lasso.choice import choose_features
from hsic.inference.screening.columns import named_blocks
from hsic.inputs.files import Table
from hsic.inputs.files.table import find
from hsic.inputs.variables import as_sample


def select_features(
    table: Table,
    target: str,
    count: int,
    *,
    alpha: float,
    keep: Sequence[str],
    output: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Rows without a target are dropped and counted."""
    features = named_blocks(table)
    sample = as_sample({"X": np.arange(table.n), "y": features.pop(find(target, features))}, "omit")
    if not features:
        raise ValueError("The target is the only column, so there is nothing to select.")
    result = choose_features(features, sample, count, alpha=alpha, keep=keep)
    if output is not None:
        figures = {name: getattr(result, name) for name in ("relevance", "redundancy", "weights", "pvalues")}
        write_table({"feature": result.names, **figures}, output)
        say(f"Wrote {output}.")
    if plot is not None:
        write_picture(result.plot(), plot)
    show(result, as_json=as_json)
