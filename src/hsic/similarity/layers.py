"""Named layers, checked, and how they form a grid."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hsic.inputs.variables import MIN_ROWS, NanPolicy, Sample, as_sample
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice
from hsic.similarity.alignment import fixed_kernels
from hsic.similarity.moments import Cells


@dataclass(frozen=True)
class Layout:
    """The names of the layers of A and of B. Without B, A is compared with itself."""

    a: tuple[str, ...]
    b: tuple[str, ...] | None

    @property
    def cells(self) -> Cells:
        rows = range(len(self.a))
        return Cells(rows, rows if self.b is None else range(len(self.a), len(self.a) + len(self.b)))

    @property
    def roles(self) -> list[str]:
        """What messages call each layer."""
        return [f"layer {name!r} of {side}" for side, names in (("A", self.a), ("B", self.b or ())) for name in names]

    def kernels(self, kernel: KernelChoice) -> list[Kernel]:
        left, right = fixed_kernels(kernel)
        if self.b is None and left != right:
            raise ValueError("Two different kernels need two sets of layers. Pass layers_b too.")
        return [left] * len(self.a) + [right] * len(self.b or ())

    def sample(self, layers: Sequence[Any], nan_policy: NanPolicy, min_rows: int = MIN_ROWS) -> Sample:
        return as_sample(dict(zip(self.roles, layers, strict=True)), nan_policy, min_rows=min_rows)


def laid_out(layers_a: Any, layers_b: Any) -> tuple[Layout, list[Any]]:
    """The layout, and the layers of A followed by those of B."""
    a = _named(layers_a, "layers_a")
    if layers_b is None:
        return Layout(tuple(a), None), list(a.values())
    b = _named(layers_b, "layers_b")
    return Layout(tuple(a), tuple(b)), [*a.values(), *b.values()]


def _named(layers: Any, argument: str) -> dict[str, Any]:
    if hasattr(layers, "shape"):
        if len(layers.shape) == 3:
            raise ValueError(
                f"{argument} is one array of shape {tuple(layers.shape)}, whose first axis could be layers or rows. "
                f"Pass list({argument}) for the first, or [{argument}] for the second."
            )
        layers = [layers]
    if isinstance(layers, str | bytes) or not isinstance(layers, Iterable):
        raise TypeError(f"{argument} must be a list of arrays or a mapping from names to arrays, not {layers!r}.")
    items = list(layers.items() if isinstance(layers, Mapping) else enumerate(layers))
    named = {str(name): layer for name, layer in items}
    if not named:
        raise ValueError(f"{argument} holds no layers.")
    if len(named) < len(items):
        raise ValueError(f"Two layers of {argument} have names that read the same. Rename one.")
    return named


def select(names: Sequence[str], patterns: str | Iterable[str], owner: str) -> list[str]:
    """The `names` that match each pattern in turn. A * stands for anything but a dot."""
    chosen: list[str] = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not isinstance(pattern, str):
            raise TypeError(f"A layer of {owner} must be given by its name, not as {pattern!r}.")
        expression = re.compile("[^.]*".join(map(re.escape, re.split(r"\*+", pattern))))
        found = [pattern] if pattern in names else [name for name in names if name and expression.fullmatch(name)]
        if not found:
            from difflib import get_close_matches

            near = get_close_matches(pattern, names, 5) or [name for name in names if name][:8]
            raise ValueError(
                f"{owner} has no layer that matches {pattern!r}. Among its layers: {', '.join(map(repr, near))}."
            )
        chosen += found
    if not chosen:
        raise ValueError(f"No layer of {owner} is named.")
    return list(dict.fromkeys(chosen))
