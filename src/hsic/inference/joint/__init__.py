"""Are several variables mutually independent?"""

from hsic.inference.joint.compose import joint_test

__all__ = ["joint_test"]
