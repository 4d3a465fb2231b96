"""The two-moment gamma null of other tools."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hsic.grams.pair import Pair
from hsic.inputs.variables import Sample
from hsic.nulls.base import Calibration, Null
from hsic.nulls.chi2 import weighted_chi2_logsf
from hsic.runtime.arrays import spans
from hsic.runtime.limits import TooLargeError, require_choice

_LINGAM_ROWS = 30_000


def gamma_logsf(value: float, mean: float, variance: float) -> float:
    """The log upper tail at `value` of the gamma distribution with these moments."""
    return weighted_chi2_logsf(value, [variance / (2 * mean)], 2 * mean * mean / variance)


@dataclass(frozen=True)
class Gamma(Null):
    """A gamma distribution for the biased statistic, with the moments that R's dHSIC or Python's lingam uses.

    It is here to reproduce their numbers. Its small p-values are too small, by up to 50 times: prefer `Spectral`.
    """

    moments: Literal["dhsic", "lingam"] = "dhsic"

    def __post_init__(self) -> None:
        require_choice("moments", self.moments, ("dhsic", "lingam"))

    def calibrate(self, pair: Pair, sample: Sample, rng: np.random.Generator) -> Calibration:
        if pair.searching:
            raise ValueError(
                "Gamma() describes one fixed kernel, not the search that Adaptive() makes. "
                "Name a kernel, such as kernel=hsic.Gaussian(), or use Spectral()."
            )
        x, y, n = pair.x, pair.y, pair.n
        if n < 6:
            raise ValueError(f"Gamma() needs at least 6 rows, and there are {n}. Use Permutation(), which is exact.")
        traces = float(x.trace[0] * y.trace[0])
        if traces <= 0 or not pair.deviation.any():
            return Calibration.analytic("gamma", 0.0, pair.evidence())
        if self.moments == "dhsic":
            mean, squares = traces / n**3, float(x.norm2("biased")[0] * y.norm2("biased")[0]) / n**4
        else:
            mean, squares = traces / (n * (n - 1) ** 2), _paired_squares(pair) / (n * (n - 1))
        variance = 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3)) * squares
        notes = ("Gamma() calibrates the biased statistic, whichever one is reported.",) * (pair.estimator != "biased")
        log_pvalue = gamma_logsf(float(pair.biased_inner[0, 0]) / n**2, mean, variance)
        return Calibration.analytic("gamma", log_pvalue, pair.evidence(), notes=notes)


def _paired_squares(pair: Pair) -> float:
    """The sum of the squared products of the two centred matrices' off-diagonal entries."""
    if pair.n > _LINGAM_ROWS:
        raise TooLargeError(f"lingam's moments visit all pairs of rows; the limit is {_LINGAM_ROWS:,}. Use Spectral().")
    total = 0.0
    for rows in spans(pair.n, 128):
        products = pair.x.centred_rows(rows) * pair.y.centred_rows(rows)
        total += float(np.vdot(products, products) - np.sum(products.diagonal(rows.start) ** 2))
    return total
