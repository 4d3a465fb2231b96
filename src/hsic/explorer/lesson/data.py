"""The two variables that parts 1 to 4 show: an example, drawn points or the table's open pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hsic import datasets
from hsic.diagnostics.common import some_rows
from hsic.explorer.charts import Chart, Ruler
from hsic.explorer.controls import Controls
from hsic.explorer.memo import remembered
from hsic.explorer.table.question import SEED, Question
from hsic.inference.independence import independence_test
from hsic.inference.result import Result
from hsic.inputs.variables import MIN_ROWS, as_sample
from hsic.kernels.custom import KernelChoice
from hsic.kernels.radial import Gaussian
from hsic.kernels.simple import Linear
from hsic.nulls.permutation import Permutation
from hsic.runtime.arrays import Array

DRAWN_ROWS = 1000
SHUFFLES = 499
CLASSIC: dict[str, Any] = {"estimator": "biased", "null": Permutation(SHUFFLES), "rng": SEED}
"""With the biased estimator the linear test is Pearson's, and HSIC is the mean of the product of two tables."""


def classic_test(x: Any, y: Any, kernel: KernelChoice) -> Result:
    return independence_test(x, y, kernel=kernel, **CLASSIC)


@dataclass(frozen=True, eq=False)
class Data:
    """Complete rows, with the Python that gives them as `x` and `y`."""

    x: Array
    y: Array
    code: str
    names: tuple[str, str] = ("x", "y")
    reach: float = 1.0
    """How far both axes go from 0, where x and y share a unit. That keeps a circle round."""
    from_table: bool = False
    origins: tuple[np.datetime64 | None, ...] = (None, None)
    """For a column of dates, the one that its seconds count from."""
    notes: tuple[str, ...] = ()

    @property
    def n(self) -> int:
        return len(self.x)

    @property
    def enough(self) -> bool:
        return self.n >= MIN_ROWS

    def some(self, most: int = DRAWN_ROWS) -> tuple[Array, Array]:
        rows = some_rows(self.n, most, SEED)
        return self.x[rows], self.y[rows]

    def frame(self, about: str, x: Array, y: Array) -> Chart:
        """An empty chart that these points fit into."""
        if self.from_table:
            sides = zip(self.names, (x, y), self.origins, strict=True)
            across, up = (Ruler.around(name, values, origin=origin) for name, values, origin in sides)
        else:
            across, up = (Ruler.between(name, -self.reach, self.reach) for name in self.names)
        return Chart(about, across, up, "square")

    @cached_property
    def linear(self) -> Result:
        return classic_test(self.x, self.y, Linear())

    @cached_property
    def median(self) -> Result:
        return classic_test(self.x, self.y, Gaussian())

    @cached_property
    def adaptive(self) -> Result:
        """The order of a table's rows may mean something. The order in which points were clicked does not."""
        null = None if self.from_table else Permutation()
        return independence_test({self.names[0]: self.x}, {self.names[1]: self.y}, null=null, rng=SEED)

    @property
    def doubted(self) -> bool:
        """Whether the default test found a reason, such as a time series, not to go by the shuffles."""
        return self.from_table and self.adaptive.doubt is not None

    def python(self, bandwidth_x: float, bandwidth_y: float) -> str:
        """A script for the default test, and for the test at two bandwidths."""
        null = "" if self.from_table else "null=hsic.Permutation(), "
        return (
            f"import hsic\n\n{self.code}\n\n"
            f'default = hsic.independence_test(x, y, {null}nan_policy="omit", rng={SEED})\n'
            f"kernels = hsic.Gaussian({bandwidth_x:.6g}), hsic.Gaussian({bandwidth_y:.6g})\n"
            "fixed = hsic.independence_test(\n"
            '    x, y, kernel=kernels, estimator="biased",\n'
            f'    null=hsic.Permutation({SHUFFLES}), nan_policy="omit", rng={SEED},\n'
            ")\n"
            'print(default, fixed, sep="\\n")'
        )


def data_of(controls: Controls) -> Data:
    if controls.data == "table":
        return _columns(Question.of(controls), controls.x, controls.y)
    if controls.data == "drawn":
        return _drawn(controls.points)
    return example(controls.data, controls.n, controls.noise, controls.seed)


@remembered(8)
def example(shape: str, n: int, noise: float, seed: int) -> Data:
    x, y = datasets.sample(shape, n, noise=noise, rng=seed)
    code = f"x, y = hsic.datasets.sample({shape!r}, {n}, noise={noise}, rng={seed})"
    return Data(x, y, code, reach=1.06 * float(np.abs([x, y]).max()))


@remembered(2)
def _drawn(shares: tuple[tuple[float, float], ...]) -> Data:
    # A shape is drawn from one end to the other, and in that order the script would remark on a time series.
    points = np.random.default_rng(SEED).permutation(np.array(shares, dtype=float).reshape(-1, 2))
    x, y = (2 * points.T - 1).round(3)
    return Data(x, y, f"x = {x.tolist()}\ny = {y.tolist()}")


@remembered(1)
def _columns(question: Question | None, x: str, y: str) -> Data:
    if question is None or not question.has_pair(x, y):
        return Data(np.empty(0), np.empty(0), "", notes=("Open a pair under Table, and it is shown here.",))
    table = question.table
    if labels := [name for name in (x, y) if table.kind(name) == "category"]:
        note = f"{labels[0]} holds categories, which have no powers or distances. Open a pair of numbers under Table."
        return Data(np.empty(0), np.empty(0), "", notes=(note,))
    sample = as_sample({"x": table[x], "y": table[y]}, "omit", min_rows=0)
    notes = list(sample.notes)
    if question.given or question.rows not in ("unknown", "independent"):
        notes.append("The lesson tests the two columns alone, without what is held fixed or declared under Table.")
    code = f"{question.reading_code()}\nx, y = table[{x!r}], table[{y!r}]"
    x_values, y_values = (sample[role].values[:, 0].astype(float) for role in "xy")
    origins = table[x].origin, table[y].origin
    return Data(x_values, y_values, code, (x, y), from_table=True, origins=origins, notes=tuple(notes))
