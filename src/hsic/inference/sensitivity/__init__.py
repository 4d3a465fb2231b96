"""Sensitivity analysis: how much each input of a simulator matters to its output."""

from hsic.inference.sensitivity.analysis import sensitivity
from hsic.inference.sensitivity.result import SensitivityResult

__all__ = ["SensitivityResult", "sensitivity"]
