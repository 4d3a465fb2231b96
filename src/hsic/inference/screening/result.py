"""The ranked pairs of a screen."""

import importlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hsic.engine.report import Report, draw, page
from hsic.inference.effects.picture import Picture
from hsic.inference.screening.effects import Pairs
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ScreenResult(Report):
    """Every tested pair, from the strongest evidence of dependence to the weakest."""

    pairs: Pairs
    """One array for each field: x, y, n, strength, strength_interval, cka, spearman, pvalue, adjusted_pvalue,
    reject, undecided, shuffle_pvalue, log_pvalue, shape and nonmonotone. Strengths and shapes are found when they are
    first read."""
    columns: tuple[str, ...]
    """The columns that were tested, the target among them."""
    categorical: tuple[str, ...]
    set_aside: Mapping[str, str]
    """The reason why each other column was not."""
    target: str | None
    n: int
    null: str
    correction: str
    alpha: float
    notes: tuple[str, ...] = ()
    given: tuple[str, ...] = ()
    """The columns that were held fixed. Effect sizes and pictures are then of what those leave of each column."""
    n_copies: int = 0
    """How many rows were left out as exact copies of others."""

    def __post_init__(self) -> None:
        for array in self.pairs.fields.values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.pairs["x"])

    @property
    def n_dependent(self) -> int:
        """How many pairs have an adjusted p-value of at most `alpha`."""
        return int(np.count_nonzero(self.pairs["reject"]))

    @property
    def n_undecided(self) -> int:
        """How many more would, if the rows were known to be independent draws."""
        return int(np.count_nonzero(self.pairs["undecided"]))

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Plain values, ready for JSON. "pairs" lists all pairs, or the first `top`."""
        if top is not None:
            require_count("top", top, 0)
        fields = {name: self.pairs.at(name, slice(top)).tolist() for name in self.pairs}
        for name in ("spearman", "shuffle_pvalue"):
            fields[name] = [None if math.isnan(value) else value for value in fields[name]]
        return {
            "n": self.n,
            "target": self.target,
            "given": list(self.given),
            "columns": list(self.columns),
            "set_aside": dict(self.set_aside),
            "null": self.null,
            "correction": self.correction,
            "alpha": self.alpha,
            "n_pairs": len(self),
            "n_dependent": self.n_dependent,
            "n_undecided": self.n_undecided,
            "n_copies": self.n_copies,
            "notes": list(self.notes),
            "pairs": [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)],
        }

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """A data frame with a row for each pair."""
        require_choice("library", library, ("pandas", "polars", "pyarrow"))
        module = importlib.import_module(library)
        data = {k: v.tolist() if v.dtype == object or v.ndim > 1 else v.copy() for k, v in self.pairs.items()}
        return module.table(data) if library == "pyarrow" else module.DataFrame(data)

    def flat(self) -> dict[str, Array]:
        """`pairs` for a file, with the interval as strength_low and strength_high."""
        found: dict[str, Array] = {}
        for name, values in self.pairs.items():
            found |= (
                {name: values} if values.ndim == 1 else {"strength_low": values[:, 0], "strength_high": values[:, 1]}
            )
        return found

    def matrix(self, value: str = "cka") -> Array:
        """One field as `columns` by `columns`, or as one row for a target. Pairs that were not tested are NaN."""
        require_choice(
            "value", value, [name for name in self.pairs if name not in ("x", "y", "strength_interval", "shape")]
        )
        places = {name: i for i, name in enumerate(self.columns)}
        x, y = (np.fromiter(map(places.__getitem__, self.pairs[side]), np.intp, len(self)) for side in "xy")
        matrix = np.full((len(places) if self.target is None else 1, len(places)), np.nan)
        if self.target is None:
            matrix[x, y] = matrix[y, x] = self.pairs[value]
        else:
            matrix[0, y] = self.pairs[value]
        return matrix

    def picture(self, place: int, points: int = 600) -> Picture:
        """The pair at this place in the ranking, as plain data. Regions are marked only if it is dependent."""
        return self.pairs.relation(place).picture(self.alpha if self.pairs["reject"][place] else None, points)

    def plot(self, ax: "Axes | None" = None, *, top: int = 40) -> "Axes":
        """Draw a heatmap of the `top` columns with the strongest evidence."""
        return draw(self, ax, top)

    def to_html(self, title: str = "Dependent columns") -> str:
        """One self-contained page with the heatmap, the first pairs and their scatter plots."""
        return page(self, title)

    def __repr__(self) -> str:
        return f"<ScreenResult: {self.n_dependent:,} of {len(self):,} pairs dependent>"
