"""Words and pictures for results. It holds no statistics.

Importing it registers each result's text, picture and page with `hsic.engine.report`, so results need not import it.
"""

from hsic.presentation.plots import (
    agreement,
    cka,
    comparing,
    distances,
    features,
    lags,
    lasso,
    report,
    result,
    scan,
    screen,
    sensitivity,
)
from hsic.presentation.words import cka as cka_words
from hsic.presentation.words import diagnostics, shape
from hsic.presentation.words import lags as lags_words
from hsic.presentation.words import scan as scan_words

__all__ = [
    "agreement",
    "cka",
    "cka_words",
    "comparing",
    "diagnostics",
    "distances",
    "features",
    "lags",
    "lags_words",
    "lasso",
    "report",
    "result",
    "scan",
    "scan_words",
    "screen",
    "sensitivity",
    "shape",
]
