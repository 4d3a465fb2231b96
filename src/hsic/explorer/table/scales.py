"""A picture's axis on another scale, and any stretch of it."""

from dataclasses import replace

import numpy as np

from hsic.explorer.charts import Ruler
from hsic.inference.effects.picture import Axis
from hsic.presentation.plots import layout
from hsic.runtime.arrays import Array

_RANK_KNOTS = 2001
_LEAST_APART = 0.06
"""The share of an axis that a tick's label needs."""


def scales(axis: Axis) -> dict[str, str]:
    """Those that suit the axis: the value and the label of each choice."""
    if axis.kind == "category":
        return {"auto": "Categories"}
    offered = {"linear": "Dates" if axis.kind == "date" else "Linear", "log": "Log", "rank": "Rank"}
    if axis.kind == "date" or axis.knots[0] <= 0:
        del offered["log"]
    return {"auto": f"Auto: {offered[axis.scale].lower()}", **offered}


def rescaled(axis: Axis, scale: str, values: Array) -> Axis:
    """On a scale of ranks, tied `values` share their middle rank."""
    if scale == "auto" or scale not in scales(axis):
        return axis
    knots, places = axis.knots[[0, -1]], np.array([0.0, 1.0])
    if scale == "rank":
        ordered = np.sort(np.append(values, knots))
        knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, _RANK_KNOTS).round().astype(int)])
        ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots, side="right")
        places = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    moved = replace(axis, scale=scale, knots=knots, places=places)  # type: ignore[arg-type]
    return replace(moved, gap=float(np.diff(moved.place(np.unique(values))).min(initial=1))) if axis.gap else moved


def stretch(axis: Axis, begin: float, end: float) -> Ruler:
    """The places between two shares of the whole frame, with ticks of their own."""
    low, high = np.interp([begin, end], [0, 1], layout.limits(axis)).tolist()
    ticks = layout.ticks(axis) if axis.kind == "category" else _ticks_within(axis, low, high)
    return Ruler(layout.title(axis), low, high, ticks)


def _ticks_within(axis: Axis, low: float, high: float) -> list[tuple[float, str]]:
    first, last = np.clip([low, high], 0, 1)
    places = np.r_[first, axis.places[(first < axis.places) & (axis.places < last)], last]
    if axis.scale == "log":
        knots = np.exp(np.interp(places, axis.places, np.log(axis.knots)))
    else:
        knots = np.interp(places, axis.places, axis.knots)
    if not knots[0] < knots[-1]:
        return []
    # The part is laid out from 0 to 1, as every axis is, and its ticks are then put back.
    span = last - first
    part = replace(axis, knots=knots, places=(places - first) / span, gap=min(axis.gap / span, 1))
    kept: list[tuple[float, str]] = []
    for place, text in layout.ticks(part):
        if not kept or place - kept[-1][0] >= _LEAST_APART:
            kept.append((place, text))
    return [(first + span * place, text) for place, text in kept]
