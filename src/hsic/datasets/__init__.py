"""Seeded examples: shapes of two variables, and made-up tables as dictionaries of columns."""

from hsic.datasets.clouds import cloud, distort
from hsic.datasets.shapes import SHAPES, checkerboard, circle, cross, funnel, independent, line, parabola, sample, sine
from hsic.datasets.tables import TABLES, birds, economy, geyser, pathway, stations, visits

__all__ = [
    "SHAPES",
    "TABLES",
    "birds",
    "checkerboard",
    "circle",
    "cloud",
    "cross",
    "distort",
    "economy",
    "funnel",
    "geyser",
    "independent",
    "line",
    "parabola",
    "pathway",
    "sample",
    "sine",
    "stations",
    "visits",
]
