"""The regression on z: a fixed basis, learners that add to it, and a ridge that weighs the lot."""

from hsic.inference.conditional.regression.learning import Regression, Trend

__all__ = ["Regression", "Trend"]
