"""The heatmap of a screen."""

from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import draw
from hsic.inference.screening.result import ScreenResult
from hsic.presentation.plots import style
from hsic.presentation.words.screen import verdict
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEY = "A dot marks a dependent pair, and a ring one that is not monotone."


@dataclass(frozen=True)
class Grid:
    """The columns that a heatmap shows, and each cell's place in the ranking, or -1."""

    rows: list[str]
    columns: list[str]
    places: Array

    @classmethod
    def of(cls, result: ScreenResult, top: int) -> "Grid":
        require_count("top", top, 2)
        x, y = result.pairs["x"].tolist(), result.pairs["y"].tolist()
        if result.target is not None:
            return cls(y[:top], [result.target], np.arange(len(y[:top]))[:, None])
        leading = list(dict.fromkeys(chain.from_iterable(zip(x, y, strict=True))))[:top]
        names = list(result.columns) if len(result.columns) <= top else leading
        position = {name: i for i, name in enumerate(names)}
        places = np.full((len(names), len(names)), -1)
        for place, (a, b) in enumerate(zip(x, y, strict=True)):
            if a in position and b in position:
                places[position[a], position[b]] = places[position[b], position[a]] = place
        return cls(names, names, places)

    def values(self, result: ScreenResult, name: str) -> Array:
        found = np.full(self.places.shape, np.nan)
        found[self.places >= 0] = result.pairs.at(name, self.places[self.places >= 0])
        return found

    def scope(self, result: ScreenResult) -> str:
        """A sentence on the columns that are not shown, if there are any."""
        total = len(result.columns) - (result.target is not None)
        return f" The {len(self.rows)} of {total:,} columns with the strongest evidence." * (len(self.rows) < total)


@draw.register(ScreenResult)
def plot_screen(result: ScreenResult, ax: "Axes | None" = None, top: int = 40) -> "Axes":
    grid = Grid.of(result, top)
    ax = style.axes(ax, (7.6, 6.6) if result.target is None else (6.4, 1.8 + 0.17 * len(grid.rows)))
    style.heatmap(ax, grid.values(result, "strength"), grid.rows, grid.columns, limits=(0, 1), legend="Strength")
    dependent, odd = grid.values(result, "reject") == 1, grid.values(result, "nonmonotone") == 1
    # Beside the value, in the small tables that show it.
    aside = 0.32 * (len(ax.texts) > 0)
    for marked, face, edge in ((dependent & ~odd, style.RED, "white"), (odd, "white", style.RED)):
        rows, columns = np.nonzero(marked)
        size = min(28, 600 / len(grid.rows))
        ax.scatter(columns + aside, rows - aside * (result.target is None), size, color=face, edgecolors=edge)
    style.label(ax, title=verdict(result), x=KEY + grid.scope(result).replace(" ", "\n", 1))
    return ax
