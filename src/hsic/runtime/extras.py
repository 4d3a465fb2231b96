"""Optional dependencies."""

import importlib
from typing import Any


def require_extra(module: str, extra: str) -> Any:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'This needs {module.partition(".")[0]}. Install it with: pip install ".[{extra}]" (in the hsic folder).'
        ) from error
