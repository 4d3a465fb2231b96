"""The files of a folder, and the columns that subfolders named key=value add to them."""

import os
from pathlib import Path
from urllib.parse import unquote

from hsic.inputs.files.errors import ReadError
from hsic.inputs.files.table import listed

_NOT_DATA = (".md", ".json", ".crc", ".yaml", ".yml", ".log")


def files_in(folder: Path) -> tuple[dict[Path, dict[str, str | None]], list[str]]:
    """The files of data in order of their names, each with its keys, and a note on any other files."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_stop, followlinks=True):
        # Writers mark their own files and unfinished work in this way.
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        found += [Path(parent, name) for name in names if name[0] not in "._"]
    others = [path for path in found if path.suffix.lower() in _NOT_DATA or path.stem.upper() in ("README", "LICENSE")]
    if not (files := sorted(set(found) - set(others))):
        raise ReadError("the folder holds no files of data.")
    notes = [f"Left out {listed([path.name for path in others])}."] if others else []
    return dict(zip(files, _keys([path.relative_to(folder) for path in files]), strict=True)), notes


def _stop(error: OSError) -> None:
    raise error


def _keys(paths: list[Path]) -> list[dict[str, str | None]]:
    names = dict.fromkeys(unquote(part.partition("=")[0]) for path in paths for part in path.parts[:-1] if "=" in part)
    if not names:
        return [{} for _ in paths]
    import pyarrow as pa
    import pyarrow.dataset as ds

    hive = ds.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    return [names | ds.get_partition_keys(hive.parse(path.as_posix())) for path in paths]
