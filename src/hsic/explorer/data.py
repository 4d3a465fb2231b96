"""The two variables that parts 1 to 4 show: an example, drawn points or two columns of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from hsic import datasets
from hsic.diagnostics.common import some_rows
from hsic.inference.independence import independence_test
from hsic.inference.result import Result
from hsic.inputs.files import ReadOptions, Table
from hsic.inputs.files.table import counted
from hsic.inputs.variables import MIN_ROWS, as_sample
from hsic.kernels.custom import KernelChoice
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array

UPLOAD_BYTES = 50 * 10**6
DRAWN_ROWS = 1000
SHUFFLES = 499
SEED = 0
CLASSIC: dict[str, Any] = {"estimator": "biased", "null": Permutation(SHUFFLES), "rng": SEED}
"""With the biased estimator the linear test is Pearson's, and HSIC is the mean of the product of two tables."""


def classic_test(x: Any, y: Any, kernel: KernelChoice) -> Result:
    return independence_test(x, y, kernel=kernel, **CLASSIC)


@dataclass(frozen=True)
class Data:
    """Complete rows, with the Python that gives them as `x` and `y`."""

    x: Array
    y: Array
    code: str
    names: tuple[str, str] = ("x", "y")
    notes: tuple[str, ...] = ()
    reach: float | None = None
    """How far the axes of a scatter go from 0, where that should not follow the points."""

    @property
    def n(self) -> int:
        return len(self.x)

    @property
    def enough(self) -> bool:
        return self.n >= MIN_ROWS

    def some(self, most: int = DRAWN_ROWS) -> tuple[Array, Array]:
        rows = some_rows(self.n, most, SEED)
        return self.x[rows], self.y[rows]

    @cached_property
    def linear(self) -> Result:
        return classic_test(self.x, self.y, Linear())

    @cached_property
    def median(self) -> Result:
        return classic_test(self.x, self.y, Gaussian())

    @cached_property
    def adaptive(self) -> Result:
        return independence_test({self.names[0]: self.x}, {self.names[1]: self.y}, rng=SEED)

    def python(self) -> str:
        """A script that gives the two verdicts of part 4."""
        return (
            f"import hsic\n\n{self.code}\n\n"
            f'adaptive = hsic.independence_test(x, y, nan_policy="omit", rng={SEED})\n'
            "median = hsic.independence_test(\n"
            '    x, y, kernel=hsic.Gaussian(), estimator="biased",\n'
            f'    null=hsic.Permutation({SHUFFLES}), nan_policy="omit", rng={SEED},\n'
            ")\n"
            'print(adaptive, median, sep="\\n")'
        )


def example(shape: str, n: int, noise: float, seed: int) -> Data:
    x, y = datasets.sample(shape, n, noise=noise, rng=seed)
    return Data(x, y, f"x, y = hsic.datasets.sample({shape!r}, {n}, noise={noise}, rng={seed})")


def drawn(points: Sequence[tuple[float, float]]) -> Data:
    x, y = np.array(points, dtype=float).reshape(-1, 2).T
    return Data(x, y, f"x = {x.tolist()}\ny = {y.tolist()}", reach=1.0)


@dataclass(frozen=True)
class Source:
    """A table, with the name and options that it was read by."""

    table: Table
    name: str
    options: ReadOptions

    def __post_init__(self) -> None:
        if len(self.columns) < 2:
            raise ValueError(
                f"{self.name}: the explorer needs two columns of numbers or dates, and found {len(self.columns)}. "
                "For categories, use the command hsic test."
            )

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.table if self.table.kind(name) != "category"]

    def _notes(self, *chosen: str) -> list[str]:
        """What was read, without what concerns other columns only."""
        others = {note for name, column in self.table.columns.items() if name not in chosen for note in column.notes}
        labels = len(self.table) - len(self.columns)
        left_out = [f"Left out {counted(labels, 'column')} of categories."] * bool(labels)
        return [self.table.description, *left_out, *(note for note in self.table.notes if note not in others)]

    def pair(self, x: str, y: str) -> Data:
        sample = as_sample({"x": self.table[x], "y": self.table[y]}, "omit", min_rows=0)
        chosen = {f.name: value for f in fields(self.options) if (value := getattr(self.options, f.name)) != f.default}
        settings = ", ".join(f"{name}={value!r}" for name, value in chosen.items())
        options = f", options=hsic.ReadOptions({settings})" * bool(chosen)
        code = f"table = hsic.read_table({self.name!r}{options})\nx, y = table[{x!r}], table[{y!r}]"
        notes = (*self._notes(x, y), *sample.notes)
        return Data(sample["x"].values[:, 0], sample["y"].values[:, 0], code, (x, y), notes)
