"""The two-moment gamma null of other tools."""

from dataclasses import dataclass
from typing import Literal

from hsic.engine.search import Calibration
from hsic.engine.statistic import Statistic
from hsic.nulls.base import Analytic
from hsic.runtime.limits import require_choice
from hsic.runtime.remedies import ADAPTIVE, GAMMA, GAUSSIAN, SPECTRAL, Message
from hsic.tails.laws import gamma_logsf

_BIASED = Message(GAMMA, " calibrates the biased statistic, whichever one is reported.")


@dataclass(frozen=True)
class Gamma(Analytic):
    """A gamma distribution for the biased statistic, with the moments that R's dHSIC or Python's lingam uses.

    It is here to reproduce their numbers. Its small p-values are too small, by up to 50 times: prefer `Spectral`.
    """

    moments: Literal["dhsic", "lingam"] = "dhsic"
    far_tail = False

    def __post_init__(self) -> None:
        require_choice("moments", self.moments, ("dhsic", "lingam"))

    def calibrate_member(self, statistic: Statistic) -> Calibration:
        if statistic.searching:
            problem = Message(GAMMA, " describes fixed kernels, not the search that ", ADAPTIVE, " makes. ")
            raise ValueError(Message(problem, "Name a kernel, such as ", GAUSSIAN, ", or use ", SPECTRAL, "."))
        value, mean, variance = statistic.gamma_moments(self.moments)
        if mean <= 0 or variance <= 0 or not statistic.live.any():
            return Calibration.analytic(self.method, 0.0, statistic.evidence())
        notes = () if statistic.estimator == "biased" else (_BIASED,)
        return Calibration.analytic(self.method, gamma_logsf(value, mean, variance), statistic.evidence(), notes=notes)
