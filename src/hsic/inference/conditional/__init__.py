"""Is x independent of y given z?"""

from hsic.inference.conditional.independence import conditional_test

__all__ = ["conditional_test"]
