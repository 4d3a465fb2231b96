"""A test's data, with the regions that hold more or fewer rows than independence would."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.engine.report import draw
from hsic.inference.effects.picture import Axis, Picture
from hsic.inference.result import Result
from hsic.presentation.plots import layout
from hsic.presentation.plots.null import plot_null
from hsic.presentation.plots.style import INK, axes, label, literal
from hsic.presentation.words.common import display_width, shortened, strength_words
from hsic.presentation.words.result import verdict
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KEY = {layout.MORE: f"orange: {layout.MORE}", layout.FEWER: "dashed blue: fewer"}


@draw.register(Result)
def plot_result(result: Result, ax: "Axes | None" = None, *, null: bool = False) -> "Axes":
    if null:
        return plot_null(result, ax)
    claim = result.shape if result.reject else verdict(result).partition(". ")[0].removesuffix(".") + "."
    strength = strength_words(result.strength, result.strength_interval)
    return plot_picture(result.picture(), ax, f"{claim}\nStrength {strength}")


@draw.register(Picture)
def plot_picture(picture: Picture, ax: "Axes | None" = None, title: str | None = None) -> "Axes":
    ax = axes(ax, (6.8, 5.0))
    x, y = layout.points(picture)
    size, opacity = (18, 0.7) if len(x) <= 400 else (7, 0.45)
    ax.scatter(_data(picture.x, x), _data(picture.y, y), size, color=INK, alpha=opacity, linewidths=0, zorder=2)
    mark_regions(ax, picture)
    label(ax, title=title)
    return ax


def mark_regions(ax: "Axes", picture: Picture) -> None:
    """Draw the regions, the axes and the key."""
    from matplotlib.patches import Rectangle

    for box in (boxes := layout.boxes(picture)):
        (left, right), (bottom, top) = _data(picture.x, np.array(box.x)), _data(picture.y, np.array(box.y))
        style = "solid" if box.meaning == layout.MORE else "dashed"
        look: Any = {"facecolor": (box.colour, box.opacity), "edgecolor": box.colour, "linestyle": style}
        ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, **look))
    for name, axis in (("x", picture.x), ("y", picture.y)):
        places, texts = zip(*layout.ticks(axis) or [(0.5, "")], strict=True)
        ax.set(**{f"{name}scale": "log"} if axis.scale == "log" else {})
        slanted = name == "x" and len(texts) * (max(map(display_width, texts)) + 2) > 80
        turn: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        line = ax.xaxis if name == "x" else ax.yaxis
        line.set_ticks(_data(axis, np.array(places)), [literal(shortened(text, 28)) for text in texts], **turn)
        line.set_ticks([], minor=True)
        ax.set(**{f"{name}lim": _data(axis, np.array(layout.limits(axis)))})
    # The key goes under the axis label, where it covers no data and every layout leaves room for it.
    key = "".join(f"; {words}" for meaning, words in _KEY.items() if any(box.meaning == meaning for box in boxes))
    x_title, y_title = shortened(layout.title(picture.x), 90), shortened(layout.title(picture.y), 60)
    label(ax, x=x_title, y=y_title)
    below: Any = {"xycoords": ax.xaxis.label, "textcoords": "offset points", "ha": "center", "va": "top"}
    ax.annotate(layout.rows_words(picture) + key, (0.5, 0), (0, -5), fontsize="x-small", wrap=True, **below)


def _data(axis: Axis, places: Array) -> Array:
    """Numbers on a linear or log axis are in their own units, so that a user can draw on top. The rest are places."""
    if axis.kind != "number" or axis.scale == "rank" or not np.abs(axis.knots).max() < 1e150:
        return places
    low, high = np.log(axis.knots) if axis.scale == "log" else axis.knots
    values = low + places * (high - low)
    return np.asarray(np.exp(values) if axis.scale == "log" else values)
