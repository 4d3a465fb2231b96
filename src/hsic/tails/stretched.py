"""A nearly normal score, stretched so that it can compete with chi-squared ones in the far tail too.

A search compares scores in standard deviations. A score of 7 has a chance of 1e-3 under one chi-squared term and 1e-12
under a normal law, so without the stretch a normal score would need far more evidence to win.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsic.tails.laws import ChiSquareSum

_EXTRA_SLOPE = 2.0
_LENGTH = 8.0
"""After this many deviations the stretch ends. The p-value is below 1e-9 by then, and plain scores rank the scales."""


def gamma_quantile(normal: Any, skewness: Any) -> Any:
    """The standardised gamma score that is as rare as a `normal` one (Wilson and Hilferty 1931)."""
    return 2 / skewness * ((1 + skewness * normal / 6 - skewness**2 / 36) ** 3 - 1)


def stretch(score: Any, knee: Any) -> Any:
    return score + _EXTRA_SLOPE * (score - knee).clip(0, _LENGTH)


def unstretch(stretched: Any, knee: Any) -> Any:
    return stretched - _EXTRA_SLOPE * np.clip((stretched - knee) / (1 + _EXTRA_SLOPE), 0, _LENGTH)


@dataclass(frozen=True)
class StretchedGamma:
    """The tail of a gamma score of this `skewness`, which is stretched from `knee` on and is 0 below `least`."""

    skewness: float
    knee: float
    least: float = -np.inf

    def log_sf(self, score: float) -> float:
        threshold = max(float(unstretch(score, self.knee)), self.least)
        return ChiSquareSum(np.ones(1), 8 / self.skewness**2).log_sf(threshold)
