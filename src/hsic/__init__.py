"""Are these variables dependent, how strongly, and at what scale? Start with `independence_test`."""

from hsic import datasets
from hsic.grams.approximations import Binned, Exact, Nystrom, RandomFeatures
from hsic.grams.factor import Factor
from hsic.inference.independence import independence_test
from hsic.inference.result import Result
from hsic.inputs.files import ReadOptions, Table, read_table
from hsic.kernels.adaptive import Adaptive, Scale
from hsic.kernels.base import Kernel
from hsic.kernels.custom import Precomputed
from hsic.kernels.radial import Gaussian, Laplace, Matern
from hsic.kernels.simple import Delta, Distance, Linear, Polynomial
from hsic.nulls.chi2 import weighted_chi2_logsf, weighted_chi2_sf
from hsic.nulls.gamma import Gamma
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.nulls.spectral import Spectral
from hsic.runtime.limits import TooLargeError
from hsic.similarity.measures import cka, factor, statistic

__all__ = [
    "Adaptive",
    "Binned",
    "Delta",
    "Distance",
    "Exact",
    "Factor",
    "Gamma",
    "Gaussian",
    "Kernel",
    "Laplace",
    "Linear",
    "Matern",
    "Nystrom",
    "Permutation",
    "Polynomial",
    "Precomputed",
    "RandomFeatures",
    "ReadOptions",
    "Result",
    "Scale",
    "Shift",
    "Spectral",
    "Table",
    "TooLargeError",
    "cka",
    "datasets",
    "factor",
    "independence_test",
    "read_table",
    "statistic",
    "weighted_chi2_logsf",
    "weighted_chi2_sf",
]
