"""Opening a table that may be too large to hold, here or on a Dask cluster."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hsic.cli.reading import load
from hsic.cli.terminal import say
from hsic.inputs.files import ReadOptions, Table
from hsic.runtime.extras import require_extra

if TYPE_CHECKING:
    from hsic.inputs.partitions.files import FileSource

_CONNECT_SECONDS = 10


@contextmanager
def opened(
    file: str,
    columns: Sequence[str] | None,
    options: ReadOptions,
    scheduler: str | None = None,
    *,
    set_aside: bool = False,
) -> Iterator["Table | FileSource"]:
    """The table in memory, or a source of its parts if it is a folder, is large, or is to be read by a cluster."""
    from hsic.inputs.partitions.files import FileSource, is_large

    path = Path(file).expanduser()
    if scheduler is None and (file == "-" or not is_large(path, columns)):
        yield load(file, columns, options, set_aside=set_aside)
        return
    if file == "-":
        raise ValueError("A cluster cannot read standard input. Name a file or folder that its workers can see.")
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(_connect(scheduler))
        source = FileSource(path, columns, options, client, set_aside=set_aside)
        say(source.description, *source.notes)
        yield source


def _connect(address: str) -> Any:
    distributed = require_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ValueError(f"No Dask scheduler answers at {address}. Start one with: dask scheduler") from None
    if not client.nthreads():
        print(f"Waiting for workers. Start one with: dask worker {address}", file=sys.stderr)
    return client
