"""Comparing samples: HSIC between the rows and the label of the sample that each came from, which is MMD."""

from hsic.inference.comparing.result import ColumnChange, PairChange, TwoSampleResult
from hsic.inference.comparing.samples import two_sample_test

__all__ = ["ColumnChange", "PairChange", "TwoSampleResult", "two_sample_test"]
