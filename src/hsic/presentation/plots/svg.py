"""A picture as inline SVG, which needs no extra, no script and no network."""

from html import escape

import numpy as np

from hsic.inference.effects.picture import Axis, Picture
from hsic.presentation.plots import layout
from hsic.presentation.plots.style import GREY, INK
from hsic.presentation.words.common import display_width, shortened
from hsic.runtime.arrays import Array

_WIDTH, _HEIGHT = 320, 180
"""As wide as the narrowest phones, so that the text is never scaled down much."""
_CELL = 7.0
"""The most that a character of 12 px is wide, on average over a label."""
_LABEL = 18


def scatter(picture: Picture) -> str:
    """The names of the axes are HTML beside it, where they can wrap."""
    y_ticks = [(place, shortened(text, _LABEL)) for place, text in layout.ticks(picture.y, 5)]
    x_ticks = [(place, shortened(text, _LABEL)) for place, text in layout.ticks(picture.x, 4)]
    longest, widest = (max((display_width(text) for _, text in each), default=0) for each in (y_ticks, x_ticks))
    left, top, height = 8 + _CELL * longest, 8, max(_HEIGHT, 14 * len(y_ticks))
    # Categories that do not fit side by side stand upright, and numbers are thinned.
    room = (_WIDTH - left) / (_CELL * widest + 6)
    upright = picture.x.kind == "category" and len(x_ticks) > room
    x_ticks = x_ticks if upright else x_ticks[:: int(np.ceil(len(x_ticks) / max(room - 0.5, 1))) or 1]
    width, bottom = _WIDTH - left - 2, top + height

    def across(places: Array | float) -> Array:
        return left + width * _in_frame(picture.x, places)

    def down(places: Array | float) -> Array:
        return bottom - height * _in_frame(picture.y, places)

    parts = [f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{height}" fill="none" stroke="{GREY}"/>']
    for box in layout.boxes(picture):
        (x0, x1), (y1, y0) = across(np.array(box.x)), down(np.array(box.y))
        dashes = ' stroke-dasharray="4 3"' * (box.meaning == layout.FEWER)
        parts.append(
            f'<rect class="region" x="{x0:.1f}" y="{y0:.1f}" width="{x1 - x0:.1f}" height="{y1 - y0:.1f}" '
            f'fill="{box.colour}" fill-opacity="{box.opacity:.2f}" stroke="{box.colour}"{dashes}/>'
        )
    x, y = layout.points(picture)
    dots = "".join(f'<circle cx="{a:.1f}" cy="{b:.1f}" r="1.7"/>' for a, b in zip(across(x), down(y), strict=True))
    parts.append(f'<g fill="{INK}" fill-opacity=".5">{dots}</g>')
    for place, text in y_ticks:
        parts.append(f'<path d="M{left - 3:.1f} {down(place):.1f}h3" stroke="{INK}"/>')
        parts.append(_text(left - 5, float(down(place)), text, "end"))
    for place, text in x_ticks:
        at, half = float(across(place)), _CELL * display_width(text) / 2
        parts.append(f'<path d="M{at:.1f} {bottom}v3" stroke="{INK}"/>')
        inside = min(max(at, half), _WIDTH - half)
        parts.append(_text(at, bottom + 6, text, "end", -90) if upright else _text(inside, bottom + 13, text, "middle"))
    size = f'viewBox="0 0 {_WIDTH} {bottom + (10 + _CELL * widest if upright else 23):.0f}"'
    name = escape(f"{picture.y.name} against {picture.x.name}")
    return (
        f'<div class="axis">↑ {escape(layout.title(picture.y))}</div>'
        f'<svg {size} role="img" aria-label="{name}">{"".join(parts)}</svg>'
        f'<div class="axis across">{escape(layout.title(picture.x))} →</div>'
    )


def _in_frame(axis: Axis, places: Array | float) -> Array:
    low, high = layout.limits(axis)
    return np.asarray((places - low) / (high - low))


def _text(x: float, y: float, text: str, anchor: str, turn: int = 0) -> str:
    place = f"translate({x:.1f} {y:.1f}) rotate({turn})"
    return f'<text transform="{place}" text-anchor="{anchor}" dominant-baseline="central">{escape(text)}</text>'
