"""Charts as SVG. Places are percentages, so the style sheet sets every size and colour, and no script draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from hsic.explorer.markup import pieces
from hsic.inference.effects.picture import Axis
from hsic.presentation.plots import layout
from hsic.presentation.words.common import display_width
from hsic.runtime.arrays import Array

_LETTERS_ACROSS = 40
_SHADES = 24
"""Steps of colour on each side of zero, about as many as the eye tells apart."""


@dataclass(frozen=True)
class Ruler:
    """One side of a chart's frame."""

    name: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()

    @classmethod
    def between(cls, name: str, low: float, high: float, origin: np.datetime64 | None = None) -> "Ruler":
        """With round numbers as ticks, or round dates if the values are seconds since `origin`."""
        knots, kind = np.array([low, high]), "number" if origin is None else "date"
        axis = Axis(name, kind, "linear", knots, np.array([0.0, 1.0]), origin=origin)  # type: ignore[arg-type]
        return cls(name, low, high, [(low * (1 - at) + high * at, text) for at, text in layout.ticks(axis, 5)])

    @classmethod
    def around(cls, name: str, *values: Any, origin: np.datetime64 | None = None) -> "Ruler":
        """One that holds all the values, with some room."""
        joined = np.hstack(values)
        low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 0.0)
        room = 0.06 * high - 0.06 * low or abs(high) or 1.0
        return cls.between(name, low - room, high + room, origin)

    def share(self, values: Any) -> Array:
        """Where values lie, from 0 to 1."""
        return (np.asarray(values, dtype=float) / 2 - self.low / 2) / (self.high / 2 - self.low / 2)

    def holds(self, values: Array) -> Array:
        return (self.low <= values) & (values <= self.high)

    def labels(self) -> list[tuple[float, str]]:
        """The ticks that are in view, at percentages."""
        shares = [(float(self.share(at)), text) for at, text in self.ticks]
        return [(round(100 * share, 2), text) for share, text in shares if 0 <= share <= 1]

    def widest(self) -> str:
        return max((text for _, text in self.labels()), key=display_width, default="")

    def crowded(self) -> bool:
        """Whether the labels would run together side by side, on a phone."""
        return len(self.labels()) * (display_width(self.widest()) + 1) > _LETTERS_ACROSS


@dataclass
class Chart:
    """Marks on two axes. A mark's `look` is its class in the style sheet."""

    about: str
    x: Ruler
    y: Ruler
    look: str = ""
    marks: list[str] = field(default_factory=list)

    def _places(self, x: Any, y: Any) -> list[tuple[float, float]]:
        """Percentages from the left and from the top. A mark far outside need only be out of sight."""
        places = np.column_stack(np.broadcast_arrays(self.x.share(x), 1 - self.y.share(y)))
        return (100 * places.clip(-9, 10)).round(2).tolist()

    def dots(self, x: Any, y: Any, look: str = "dot", radius: float = 3.2) -> "Chart":
        circles = "".join(f'<circle cx="{a}%" cy="{b}%" r="{radius}"/>' for a, b in self._places(x, y))
        self.marks.append(f'<g class="{look}">{circles}</g>')
        return self

    def boxes(self, left: Any, right: Any, bottom: Any, top: Any, look: str) -> "Chart":
        corners = zip(self._places(left, top), self._places(right, bottom), strict=True)
        boxes = "".join(
            f'<rect x="{a}%" y="{b}%" width="{c - a:.2f}%" height="{d - b:.2f}%"/>' for (a, b), (c, d) in corners
        )
        self.marks.append(f'<g class="{look}">{boxes}</g>')
        return self

    def line(self, x: Any, y: Any, look: str) -> "Chart":
        points = " ".join(f"{a},{b}" for a, b in self._places(x, y))
        self.marks.append(_stretched(100, f'<polyline class="{look}" points="{points}"/>'))
        return self

    def level(self, y: float, look: str) -> "Chart":
        return self.line([self.x.low, self.x.high], y, look)

    def html(self) -> Markup:
        return pieces.chart(self, Markup("".join(self.marks)))


def shaded(values: Array, limit: float) -> Markup:
    """A square table as cells of colour, full at plus and minus `limit`. The cells of one shade are one path."""
    shades = np.rint(_SHADES * np.clip(values / limit, -1, 1))
    paths = []
    for shade in np.unique(shades[shades != 0]):
        cells = "".join(f"M{j} {i}h1v1h-1z" for i, j in np.argwhere(shades == shade).tolist())
        paths.append(
            f'<path class="{"more" if shade > 0 else "less"}" opacity="{abs(shade) / _SHADES:.2f}" d="{cells}"/>'
        )
    return Markup(_stretched(len(values), "".join(paths)))


def _stretched(side: int, content: str) -> str:
    return f'<svg viewBox="0 0 {side} {side}" preserveAspectRatio="none">{content}</svg>'
