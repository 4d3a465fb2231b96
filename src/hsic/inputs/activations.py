"""Named arrays from .npy, .npz and .safetensors files. Nothing is ever unpickled."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory

_REMEDY = "Save the activations with numpy.save, numpy.savez or safetensors."


def read_activations(path: Path) -> dict[str, Array]:
    """A .npy file is one array, named after the file and mapped into memory."""
    suffix = path.suffix.lower()
    if suffix not in (".npy", ".npz", ".safetensors"):
        raise ValueError(f"{path} is not a .npy, .npz or .safetensors file. {_REMEDY}")
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    arrays = _safetensors(path) if suffix == ".safetensors" else _numpy(path)
    if not arrays:
        raise ValueError(f"{path} holds no arrays.")
    return arrays


def _numpy(path: Path) -> dict[str, Array]:
    try:
        found = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(found, np.ndarray):
            return {path.stem: found}
        with found:
            size = sum(member.file_size for member in found.zip.infolist())
            require_memory(size, f"Reading {path}", "Save fewer layers or rows in it.")
            arrays = dict(found)
    except MemoryError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        pickled = re.search("pickle|object", str(error), re.IGNORECASE)
        cause = "it holds Python objects, which are never unpickled, or is no NumPy file" if pickled else error
        raise ValueError(f"{path} cannot be read: {cause}. {_REMEDY}") from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError(f"{path} is a zip file of something other than NumPy arrays. {_REMEDY}")
    return arrays


def _safetensors(path: Path) -> dict[str, Array]:
    """The format keeps no order, so the names are sorted, with layer2 before layer10."""
    from safetensors import SafetensorError, deserialize

    require_memory(3.0 * path.stat().st_size, f"Reading {path}", "Save fewer layers or rows in it.")
    try:
        # The library's NumPy loader has no bfloat16.
        entries = dict(deserialize(path.read_bytes()))
    except SafetensorError as error:
        raise ValueError(f"{path} cannot be read: {error}. {_REMEDY}") from None
    return {name: _array(entries.pop(name), f"{name!r} in {path}") for name in sorted(entries, key=_natural)}


def _array(entry: dict[str, Any], where: str) -> Array:
    kind, data, shape = entry["dtype"], entry["data"], entry["shape"]
    if kind == "BF16":
        # A bfloat16 is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if kind == "BOOL":
        return np.frombuffer(data, bool).reshape(shape)
    if not re.fullmatch("F(16|32|64)|[IU](8|16|32|64)", kind):
        raise TypeError(f"{where} holds {kind} values. Save it as float16, bfloat16, float32 or float64.")
    return np.frombuffer(data, f"<{kind[0].lower()}{int(kind[1:]) // 8}").reshape(shape)


def _natural(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
