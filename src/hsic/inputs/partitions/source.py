"""Columns that are read in parts, as often as needed, on this machine's threads or on a Dask scheduler."""

import operator
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

from hsic.runtime.progress import track
from hsic.runtime.threads import own_threads, stream

S = TypeVar("S")
Batch: TypeAlias = list[Any]
"""Some rows, as one Arrow array for each column, in the types that `standard` gives."""
Part: TypeAlias = Callable[[], Iterator[Batch]]
"""Reads the batches of one part, wherever it is called."""

BATCH_CELLS = 2**22
PILOT_ROWS = 20_000
_FAN_IN = 8


def batch_rows(width: int) -> int:
    return max(BATCH_CELLS // max(width, 2), 1024)


def is_partitioned(*values: Any) -> bool:
    """Whether any of `values` is a Dask collection or columns of a `Source`."""
    dask = sys.modules.get("dask")
    return any(isinstance(value, Selection) or (dask and dask.is_dask_collection(value)) for value in values)


class Source(ABC):
    """`names` has an entry for each column, None where it has no name."""

    names: tuple[str | None, ...]
    parts: list[Any]
    set_aside: Mapping[str, Exception] = {}
    """The columns that are not among `names` because they cannot be read."""

    @property
    def n_parts(self) -> int:
        return len(self.parts)

    @abstractmethod
    def subset(self, positions: Sequence[int]) -> "Source":
        """A source that reads only these columns, whose positions rise."""

    @abstractmethod
    def reduce(self, task: Callable[[Part], S], parts: Sequence[int], step: str) -> S | None:
        """The sum, in order, of `task` over these parts. A result of None adds nothing."""

    def summarise(self, summary: Callable[[Batch], S], step: str) -> S | None:
        """One pass over all rows: the sum, in order, of the summaries of all batches."""
        return self.reduce(partial(_summarise, summary, step if self.n_parts == 1 else None), range(self.n_parts), step)

    def head(self, rows: int) -> tuple[list[Batch], bool]:
        """All batches in order and True, if there are at most `rows` rows. Otherwise more than that many and False.

        Reading starts at the middle part, which is the most typical one of a sorted table.
        """
        halves: tuple[list[Batch], list[Batch]] = ([], [])
        middle, count = self.n_parts // 2, 1
        for half, parts in zip(halves, (range(middle, self.n_parts), range(middle)), strict=True):
            while parts:
                found = self.reduce(partial(_head, rows + 1), parts[:count], "Reading") or []
                half += found
                rows -= sum(len(batch[0]) for batch in found)
                if rows < 0:
                    return halves[0] + halves[1], False
                parts, count = parts[count:], min(4 * count, 16)
        return halves[1] + halves[0], True


@dataclass(frozen=True)
class Selection:
    """Some columns of a source, by position, to be passed as one variable."""

    source: Source
    columns: tuple[int, ...]


def total(summaries: Iterable[S | None]) -> S | None:
    found = (summary for summary in summaries if summary is not None)
    first = next(found, None)
    return None if first is None else reduce(operator.add, found, first)


def _summarise(summary: Callable[[Batch], S], step: str | None, part: Part) -> S | None:
    """With a `step`, progress is shown batch by batch."""
    with own_threads():
        return total(summary(batch) for batch in (track(part(), step, None) if step else part()) if len(batch[0]))


def first_rows(batches: Iterable[Batch], rows: int = PILOT_ROWS) -> list[Batch]:
    import pyarrow as pa

    found = []
    for batch in batches:
        if len(batch[0]) > rows:
            # A slice would keep, and send, the whole batch.
            batch = [pa.concat_arrays([column[:rows]]) for column in batch]
        found += [batch] if len(batch[0]) else []
        if (rows := rows - len(batch[0])) <= 0:
            break
    return found


def _head(rows: int, part: Part) -> list[Batch]:
    with closing(part()) as batches:  # type: ignore[type-var]
        return first_rows(batches, rows)


def reduce_here(task: Callable[[Any], S], parts: Sequence[Any], step: str) -> S | None:
    return total(stream(task, parts, seconds=1.0, step=step))


def reduce_on_dask(task: Callable[[Part], S], parts: Sequence[Any], step: str, client: Any = None) -> S | None:
    """`parts` may be Dask's delayed values. Summaries are added up in a tree on the workers, and one comes back."""
    import dask

    # The task goes into the graph once, not once for each part.
    shared = dask.delayed(partial(task), traverse=False)
    level = [dask.delayed(operator.call)(shared, part) for part in parts]
    if client is None:
        while len(level) > 1:
            level = [dask.delayed(total)(group) for group in _groups(level)]
        return level[0].compute()
    from distributed import as_completed

    futures = client.compute([dask.delayed(total)(group) for group in _groups(level)])
    # Holding the summaries' own futures would keep them all in the workers' memory.
    done = as_completed(client.map(callable, futures), loop=client.loop)
    try:
        while len(futures) > 1:
            futures = [client.submit(total, group) for group in _groups(futures)]
        for future in track(done, step, -(-len(parts) // _FAN_IN)):
            future.result()
        return futures[0].result()
    finally:
        client.cancel(futures)


def _groups(items: list[Any]) -> list[list[Any]]:
    return [items[i : i + _FAN_IN] for i in range(0, len(items), _FAN_IN)]
