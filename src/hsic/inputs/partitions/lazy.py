"""Dask arrays, series and data frames as one source whose rows line up."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import dask
import numpy as np
import pyarrow as pa

from hsic.inputs.columns import UnusableColumnError
from hsic.inputs.partitions.coding import labelled, standard
from hsic.inputs.partitions.pairing import frame_partitions, is_frame, shuffles_of, unknown_pairing
from hsic.inputs.partitions.source import Batch, Part, Selection, Source, batch_rows, reduce_on_dask
from hsic.inputs.variables import Variable, as_variable
from hsic.runtime.arrays import spans

S = TypeVar("S")


class _MisalignedError(ValueError):
    """Partitions with the same number hold different numbers of rows."""


def select_lazily(data: Mapping[str, Any], lenient: str | None = None) -> dict[str, Selection]:
    """Variables by role, of which some are Dask collections, as columns of one source.

    The columns of the role `lenient` are set aside if they cannot be used.
    """
    data = {role: v if dask.is_dask_collection(v) else as_variable(v, role) for role, v in data.items()}
    set_aside = _unusable(data[lenient]) if lenient else {}
    if lenient and set_aside:
        data[lenient] = data[lenient].drop(columns=list(set_aside))
    source = DaskSource(data)
    source.set_aside = {str(name): error for name, error in set_aside.items()}
    edges = np.cumsum([0, *source.widths]).tolist()
    return {role: Selection(source, tuple(range(*span))) for role, span in zip(data, pairwise(edges), strict=True)}


def _unusable(data: Any) -> dict[Any, Exception]:
    """The columns of objects or text that the first partition of a frame shows to be of no use."""
    if not (is_frame(data) and data.ndim == 2):
        return {}
    names = [name for name, dtype in data.dtypes.items() if dtype.kind in "OU" and dtype.name != "category"]
    errors: dict[Any, Exception] = {}
    for name, column in data[names].partitions[0].compute().items() if names else ():
        try:
            standard(column, f"table (column {name!r})")
        except UnusableColumnError as error:
            errors[name] = error
    return errors


class DaskSource(Source):
    """Rows are paired by position. Where the variables are cut differently, they are cut again; nothing is shuffled."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data, self.roles = data, list(data)
        partitions = frame_partitions(data)
        found = (_blocks(value, role, partitions.get(role)) for role, value in data.items())
        names, self.blocks, self.lengths = zip(*found, strict=True)
        self.shuffles = {shuffles_of(blocks[0]) for blocks in self.blocks}
        if len(self.shuffles) > 1 and len(partitions) < len(data):
            raise unknown_pairing(self.roles)
        self.names, self.widths = tuple(name for each in names for name in each), [len(each) for each in names]
        # Partitions of unknown length nearly always line up, and counting their rows would cost a pass.
        hopeful = None in self.lengths and len(set(map(len, self.blocks))) == 1
        if hopeful and all(map(dask.is_dask_collection, data.values())):
            self.parts = [self._part(blocks) for blocks in zip(*self.blocks, strict=True)]
        else:
            self.parts = self._aligned()

    def subset(self, positions: Sequence[int]) -> "DaskSource":
        if len(positions) == len(self.names):
            return self
        data, start = {}, 0
        for (role, value), width in zip(self.data.items(), self.widths, strict=True):
            own = [i - start for i in positions if start <= i < start + width]
            start += width
            if own:
                data[role] = value if len(own) == width else _some_columns(value, own)
        source = DaskSource(data)
        source.set_aside = self.set_aside
        return source

    def reduce(self, task: Callable[[Part], S], parts: Sequence[int], step: str) -> S | None:
        return reduce_on_dask(task, [self.parts[i] for i in parts], step)

    def summarise(self, summary: Callable[[Batch], S], step: str) -> S | None:
        return self._realigning(partial(super().summarise, summary, step))

    def head(self, rows: int) -> tuple[list[Batch], bool]:
        return self._realigning(partial(super().head, rows))

    def _realigning(self, work: Callable[[], S]) -> S:
        try:
            return work()
        except _MisalignedError:
            self.parts = self._aligned()
            return work()

    def _part(self, blocks: Sequence[Any]) -> Any:
        return dask.delayed(partial)(_batches, self.roles, len(self.shuffles) > 1, *blocks)

    def _aligned(self) -> list[Any]:
        sizes = zip(self.blocks, self.lengths, strict=True)
        (lengths,) = dask.compute([known or [dask.delayed(len)(each) for each in blocks] for blocks, known in sizes])
        edges = [np.cumsum([0, *each]) for each in lengths]
        for role, own in zip(self.roles, edges, strict=True):
            if own[-1] != edges[0][-1]:
                raise ValueError(
                    f"{self.roles[0]} has {edges[0][-1]} rows and {role} has {own[-1]}. They must be paired row by row."
                )
            if any(self.shuffles) and not np.array_equal(np.unique(own), np.unique(edges[0])):
                raise unknown_pairing(self.roles)
        parts = []
        for start, stop in pairwise(np.unique(np.concatenate(edges)).tolist()):
            pieces = []
            for blocks, own in zip(self.blocks, edges, strict=True):
                i = int(own.searchsorted(start, side="right")) - 1
                cut = dask.delayed(_rows) if dask.is_dask_collection(blocks[i]) else _rows
                pieces.append(cut(blocks[i], start - int(own[i]), stop - int(own[i])))
            parts.append(self._part(pieces))
        return parts


def _blocks(data: Any, role: str, partitions: list[Any] | None) -> tuple[list[str | None], list[Any], list[int] | None]:
    """The names of the columns, the partitions, and their lengths where those are known."""
    if isinstance(data, Variable):
        names = [block.name for block in data.blocks for _ in range(block.values.shape[1])]
        columns = [
            labelled(block.labels or [f"{code:09}" for code in range(values.max(initial=0) + 1)]).take(
                pa.array(values, mask=values < 0)
            )
            if block.categorical
            else pa.array(values)
            for block in data.blocks
            for values in block.values.T
        ]
        return names, [pa.RecordBatch.from_arrays(columns, [""] * len(columns))], [data.n]
    if partitions is not None:
        names = list(map(str, data.columns)) if data.ndim == 2 else [None if data.name is None else str(data.name)]
        blocks, lengths = partitions, None
    elif getattr(data, "chunks", None) and not hasattr(data, "dims"):
        if np.isnan(data.shape[1:]).any():
            data = data.copy().compute_chunk_sizes()
        names = [None] * int(np.prod(data.shape[1:]))
        if any(count > 1 for count in data.numblocks[1:]):
            data = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        blocks, lengths = list(data.to_delayed().ravel()), None if np.isnan(data.shape[0]) else list(data.chunks[0])
    else:
        raise TypeError(f"{role} must be a Dask array, series or data frame with rows, not a {type(data).__name__}.")
    if not names:
        raise ValueError(f"{role} has no columns.")
    return names, blocks, lengths


def _some_columns(data: Any, positions: list[int]) -> Any:
    if isinstance(data, Variable):
        columns = [replace(b, values=values[:, None]) for b in data.blocks for values in b.values.T]
        return Variable(tuple(columns[i] for i in positions), data.role)
    return data.iloc[:, positions] if is_frame(data) else data.reshape(data.shape[0], -1)[:, positions]


def _rows(block: Any, start: int, stop: int) -> Any:
    return getattr(block, "iloc", block)[start:stop]


def _batches(roles: list[str], shuffled_apart: bool, *blocks: Any) -> Iterator[Batch]:
    if len(set(map(len, blocks))) > 1:
        raise _MisalignedError(f"{' and '.join(roles)} differ in length. They must be paired row by row.")
    indexes = [block.index for block in blocks if hasattr(block, "iloc")]
    # A default index starts again in each partition, and says nothing of which rows belong together.
    default = all(type(index).__name__ == "RangeIndex" and index.step == 1 for index in indexes)
    # After separate shuffles, only an index that names each row shows that they still line up.
    if shuffled_apart and len(blocks[0]) and (default or not indexes[0].is_unique):
        raise unknown_pairing(roles)
    if not (default or all(index.equals(indexes[0]) for index in indexes)):
        raise ValueError(
            f"{' and '.join(roles)} have different pandas indexes, so it is unclear which rows are paired. "
            "Align them, or use .to_dask_array() to pair them by position."
        )
    width = sum(int(np.prod(block.shape[1:])) for block in blocks)
    for rows in spans(len(blocks[0]), batch_rows(width)):
        pieces = (_columns(_rows(block, rows.start, rows.stop)) for block in blocks)
        yield [standard(column, role) for role, columns in zip(roles, pieces, strict=True) for column in columns]


def _columns(block: Any) -> list[Any]:
    if isinstance(block, pa.RecordBatch):
        return list(block.columns)
    if hasattr(block, "iloc"):
        return [block] if block.ndim == 1 else [column for _, column in block.items()]
    return list(block.reshape(len(block), -1).T)
