"""Are several variables mutually independent?"""

from hsic.inference.joint.mutual import joint_test

__all__ = ["joint_test"]
