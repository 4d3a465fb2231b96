"""Keeping the rows of Dask collections paired.

Dask optimises each collection by itself. Two columns of one merged or sorted frame then get a shuffle each, and a
shuffle leaves the rows of a partition in the order in which they happened to arrive.
"""

import re
from collections.abc import Mapping
from typing import Any

from dask.task_spec import Task

_SHUFFLE = re.compile(r"(?:disk|task|simple|p2p)shuffle|hashjoinp2p|shuffle[-_](?:transfer|p2p)")


def is_frame(data: Any) -> bool:
    """Whether `data` is a Dask data frame or series."""
    return hasattr(data, "divisions")


def frame_partitions(data: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The delayed partitions of each frame, in graphs that share every step which could reorder rows."""
    frames = {role: value for role, value in data.items() if is_frame(value)}
    if len(frames) < 2 or all(map(_keeps_order, frames.values())):
        return {role: list(frame.to_delayed()) for role, frame in frames.items()}
    return {role: list(frame.to_delayed(optimize_graph=False)) for role, frame in _narrowed(frames).items()}


def _keeps_order(frame: Any) -> bool:
    from dask.dataframe.dask_expr._expr import Elemwise, Filter

    sources = ("FromPandas", "FromGraph", "ReadParquet")
    return all(
        isinstance(step, Elemwise | Filter) or type(step).__name__.startswith(sources) for step in frame.expr.walk()
    )


def _narrowed(frames: dict[str, Any]) -> dict[str, Any]:
    """Plain columns of one frame are optimised together, so that its other columns are neither read nor shuffled."""
    from dask.dataframe.dask_expr import new_collection

    steps = {role: frame.expr for role, frame in frames.items()}
    parents = {step.frame._name if type(step).__name__ == "Projection" else role for role, step in steps.items()}
    parent = getattr(next(iter(steps.values())), "frame", None)
    if len(parents) > 1 or parent is None or parent.ndim < 2:
        return frames
    used = list(dict.fromkeys(column for step in steps.values() for column in step.columns))
    shared = new_collection(parent)[used].optimize()
    return {role: shared[step.operand("columns")] for role, step in steps.items()}


def shuffles_of(partition: Any) -> frozenset[str]:
    """The names of the shuffles that a delayed partition still has to go through."""
    graph = getattr(partition, "dask", {})
    keys = (key for key in graph if isinstance(key, tuple) and _SHUFFLE.search(key[0]))
    # What persist() leaves under the same keys is data, or a future.
    return frozenset(key[0] for key in keys if isinstance(graph[key], Task | tuple))


def unknown_pairing(roles: list[str]) -> ValueError:
    return ValueError(
        f"It is unknown which rows of {' and '.join(roles)} are paired, because Dask shuffles or cuts them apart from "
        "each other (as in set_index, merge or sort_values). Pass columns of one data frame, or persist() it first."
    )
