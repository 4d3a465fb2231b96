"""The look that every picture shares. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.extras import require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.image import AxesImage

BLUE, ORANGE, RED = "#0072B2", "#E69F00", "#D55E00"
GREY, INK = "#B4BAC2", "#22272E"
DIVERGING = ("#A85200", ORANGE, "#F7F7F7", "#56B4E9", "#005A8F")
"""From negative through zero to positive."""
SEQUENTIAL = ("#F7F7F7", "#56B4E9", BLUE, "#00304D")

_MOST_TICKS = 40
_MOST_VALUES = 12


def axes(ax: "Axes | None" = None, size: tuple[float, float] = (6.4, 4.2)) -> "Axes":
    """`ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        ax = require_extra("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, most: int | None = None) -> str:
    """`text`, cut to `most` characters, such that matplotlib does not read its dollar signs as mathematics."""
    # A warning about a missing glyph would carry a control character to the terminal.
    text = "".join(each if each.isprintable() or each == "\n" else " " for each in str(text))
    if most is not None and len(text) > most:
        text = text[: most - 1] + "…"
    return text.replace("$", r"\$")


def label(ax: "Axes", *, title: str | None = None, x: str | None = None, y: str | None = None) -> None:
    """Set the title and the axis labels as literal text."""
    if title is not None:
        ax.set_title(literal(title), fontsize="medium", wrap=True)
    if x is not None:
        ax.set_xlabel(literal(x))
    if y is not None:
        ax.set_ylabel(literal(y))


def colour_map(*, diverging: bool = False) -> "Colormap":
    colours = require_extra("matplotlib.colors", "plot")
    shades = colours.LinearSegmentedColormap.from_list("hsic", DIVERGING if diverging else SEQUENTIAL)
    return shades.with_extremes(bad=GREY)


def heatmap(
    ax: "Axes",
    values: Array,
    rows: Sequence[object] = (),
    columns: Sequence[object] = (),
    *,
    limits: tuple[float, float] | None = None,
    diverging: bool = False,
    legend: str | None = None,
    digits: int | None = 2,
    **image_options: Any,
) -> "AxesImage":
    """Draw a table with named `rows` and `columns`, the first row on top and NaN in grey.

    `legend` labels a colour bar; without it there is none. A small table also shows its values, to `digits` decimals.
    """
    values = np.asarray(values, dtype=float)
    if limits is None:
        largest = float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0
        limits = (-largest if diverging else 0.0, largest)
    options = {"aspect": "auto", "interpolation": "nearest", **image_options}
    image = ax.imshow(values, cmap=colour_map(diverging=diverging), vmin=limits[0], vmax=limits[1], **options)
    for axis, names in ((ax.yaxis, rows), (ax.xaxis, columns)):
        shown = range(0, len(names), -(-len(names) // _MOST_TICKS) or 1)
        texts = [literal(names[i], 28) for i in shown]
        slanted = axis is ax.xaxis and sum(len(text) + 2 for text in texts) > 50
        turn: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axis.set_ticks(shown, texts, fontsize="small" if len(texts) <= 20 else "x-small", **turn)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if digits is not None and max(values.shape) <= _MOST_VALUES:
        lightness = image.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11]
        for i, j in np.argwhere(np.isfinite(values)):
            colour = INK if lightness[i, j] > 0.5 else "white"
            ax.text(j, i, f"{values[i, j]:z.{digits}f}", ha="center", va="center", color=colour, fontsize="small")
    if legend is not None:
        ax.figure.colorbar(image, ax=ax, label=literal(legend)).outline.set_visible(False)
    return image
