"""The files of a folder, and the columns that subfolders named key=value add to them."""

from pathlib import Path

from hsic.inputs.files.errors import ReadError
from hsic.inputs.files.table import listed

_NOT_DATA = (".md", ".json", ".crc", ".yaml", ".yml", ".log")


def files_in(folder: Path) -> tuple[dict[Path, dict[str, str | None]], list[str]]:
    """The files of data in order of their names, each with its keys, and a note on any other files."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    # Arrow only lists the files here: with a schema given, and no fragment inspected, it opens none.
    listing = ds.dataset(str(folder), pa.schema([]), "ipc", ignore_prefixes=["."]).files
    # Writers mark their own files and unfinished work with an underscore.
    inside = {Path(name): Path(name).relative_to(folder).parts for name in sorted(listing)}
    found = [path for path, parts in inside.items() if not any(part[0] == "_" and "=" not in part for part in parts)]
    others = [path for path in found if path.suffix.lower() in _NOT_DATA or path.stem.upper() in ("README", "LICENSE")]
    if not (files := sorted(set(found) - set(others))):
        raise ReadError("the folder holds no files of data.")
    names = dict.fromkeys(part.partition("=")[0] for path in files for part in inside[path][:-1] if "=" in part)
    hive = ds.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    keys = {path: ds.get_partition_keys(hive.parse("/".join(inside[path]))) for path in files}
    notes = [f"Left out {listed([path.name for path in others])}."] if others else []
    return {path: {name: found.get(name) for name in names} for path, found in keys.items()}, notes
