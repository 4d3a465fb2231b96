"""HSIC as the agreement of two tables of similarities."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.diagnostics.common import some_rows
from hsic.engine.planner import Job
from hsic.engine.report import Report, draw, plain
from hsic.grams.choose import pair_of
from hsic.grams.dense import pairwise
from hsic.inference.effects.keeping import copied
from hsic.inference.effects.relation import Relation
from hsic.inputs.variables import NanPolicy, Variable, as_sample
from hsic.kernels.adaptive import Adaptive
from hsic.kernels.base import Kernel, KernelSet
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.kernels.distances import centred
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count, require_memory
from hsic.runtime.randomness import Seed
from hsic.runtime.threads import own_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class Agreement(Report):
    """Two centred Gram matrices and their product, cell by cell. Every array has its rows sorted by x."""

    statistic: float
    """The mean of `product`, which is the biased HSIC of these rows."""
    gram_x: Array = field(repr=False)
    gram_y: Array = field(repr=False)
    product: Array = field(repr=False)
    contributions: Array = field(repr=False)
    """The mean of each row of `product`. The dependence lies where these are large."""
    rows: Array = field(repr=False)
    """The position of each row in the data, after any were dropped."""
    x: Array = field(repr=False)
    """The values of x; for several columns, the position along their first principal axis."""
    y: Array = field(repr=False)
    kernel_x: Kernel
    kernel_y: Kernel
    names: tuple[str, str]
    axis_names: tuple[str, str]
    """What the fields `x` and `y` hold."""
    n: int
    notes: tuple[str, ...]
    relation: Relation = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        return {f.name: plain(getattr(self, f.name)) for f in fields(self) if f.name != "relation"}

    def plot(self, ax: "Axes | Sequence[Axes] | None" = None) -> "Axes":
        """Draw the three tables side by side: within one `ax`, or on three, of which the last is returned."""
        return draw(self, ax)

    def plot_scatter(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the points, with the regions that hold more or fewer of them than chance would at the level 0.05."""
        return draw(self, ax, scatter=True)


@own_threads()
def agreement(
    x: Any,
    y: Any,
    kernel: KernelChoice = Adaptive(),
    *,
    max_rows: int = 2000,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Agreement:
    """How alike each pair of rows is in x and in y, and where the two agree.

    By default the tables are those of the pair of scales at which the default test sees most. Past `max_rows`, the
    kernels are fitted to all rows, and the tables are of that many, drawn with `rng`.
    """
    require_count("max_rows", max_rows, 4)
    sample = as_sample({"x": x, "y": y}, nan_policy)
    x, y = sample["x"], sample["y"]
    kernels = [as_kernel(each) for each in one_each(kernel, "kernel")]
    rows = some_rows(sample.n, max_rows, rng)
    require_memory(48.0 * len(rows) ** 2, f"Three tables of {len(rows):,} rows", "Choose a smaller max_rows.")
    if any(each.searches for each in kernels):
        pair = pair_of(x, y, kernel, None, "unbiased", rng, Job(sample.n))
        i, j = divmod(int(pair.evidence().argmax()), len(pair.y.kernels))
        kernels = [pair.x.kernels[i], pair.y.kernels[j]]
    (along_x, x_axis), (along_y, y_axis) = _axis(x, kernels[0], rows), _axis(y, kernels[1], rows)
    order = along_x.argsort(kind="stable")
    kernel_sets = kernels[0].kernel_set(x), kernels[1].kernel_set(y)
    # A linear kernel on values near 1e200 is truly past the range of a float.
    with np.errstate(over="ignore", invalid="ignore"):
        gram_x, gram_y = (_centred_gram(kernel_set, rows[order]) for kernel_set in kernel_sets)
        product = gram_x * gram_y
    if not np.isfinite(product).all():
        raise ValueError("These similarities are too large for a float. Rescale the data, or use a Gaussian kernel.")
    sampled = [f"The tables are of {len(rows):,} of the {sample.n:,} rows, drawn at random."] * (len(rows) < sample.n)
    return Agreement(
        statistic=float(product.mean()),
        gram_x=gram_x,
        gram_y=gram_y,
        product=product,
        contributions=product.mean(axis=1),
        rows=rows[order],
        x=along_x[order],
        y=along_y[order],
        kernel_x=kernel_sets[0].kernels[0],
        kernel_y=kernel_sets[1].kernels[0],
        names=(x.name, y.name),
        axis_names=(x_axis, y_axis),
        n=len(rows),
        notes=(*sample.notes, *sampled),
        relation=copied([x, y]),
    )


def _axis(x: Variable, kernel: Kernel, rows: Array) -> tuple[Array, str]:
    """One number for each row, and what to call it."""
    values = x.take(rows).values
    if x.width == 1:
        return values[:, 0], x.name + " (category number)" * bool(x.categories)
    points, unit = centred(values if kernel.takes_rows else values[:, rows])
    points -= points.mean(axis=0)
    direction = np.linalg.svd(points, full_matrices=False)[2][0]
    return points @ direction * np.copysign(unit, direction.sum()), f"{x.name} (first principal axis)"


def _centred_gram(kernel_set: KernelSet, rows: Array) -> Array:
    formula = next(pairwise(kernel_set.forms[0]))
    points = formula.points[rows if kernel_set.codes is None else kernel_set.codes[rows]]
    gram = np.array(formula.similarity(points, points), dtype=float)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return gram * kernel_set.scale
