"""Are these variables dependent, how strongly, and at what scale? Start with `independence_test`."""

from typing import TYPE_CHECKING, Any

from hsic import datasets, presentation  # noqa: F401  (gives results their words and pictures)
from hsic.diagnostics.distances import DistanceSummary, distance_summary
from hsic.diagnostics.features import FeatureCorrelations, feature_correlations
from hsic.diagnostics.scan import Scan, bandwidth_scan
from hsic.diagnostics.tables import Agreement, agreement
from hsic.grams.approximations import Binned, Exact, Nystrom, RandomFeatures
from hsic.grams.factor import Factor
from hsic.inference.bootstrap import bootstrap_test
from hsic.inference.causal import dowhy_test, pgmpy_test, register_causal_learn, tigramite_test
from hsic.inference.comparing import ColumnChange, PairChange, TwoSampleResult, two_sample_test
from hsic.inference.conditional import conditional_test
from hsic.inference.independence import independence_test
from hsic.inference.joint import joint_test
from hsic.inference.lags import LagResult, in_time_order, lag_test, serial_test
from hsic.inference.lasso.choice import Selection
from hsic.inference.residual import residual_test
from hsic.inference.result import Result
from hsic.inference.screening import ScreenResult, feature_scores, screen
from hsic.inference.sensitivity import SensitivityResult, sensitivity
from hsic.inputs.files import ReadError, ReadOptions, Table, read_table
from hsic.kernels.adaptive import Adaptive, Scale
from hsic.kernels.base import Kernel
from hsic.kernels.custom import Precomputed
from hsic.kernels.radial import Gaussian, Laplace, Matern
from hsic.kernels.simple import Delta, Distance, Linear, Polynomial
from hsic.nulls.auto import Auto
from hsic.nulls.gamma import Gamma
from hsic.nulls.permutation import Permutation
from hsic.nulls.shift import Shift
from hsic.nulls.spectral import Spectral
from hsic.runtime.extras import require_extra
from hsic.runtime.limits import TooLargeError
from hsic.similarity.grid import cka_matrix, cka_test
from hsic.similarity.measures import cka, factor, statistic
from hsic.similarity.models import cka_models
from hsic.similarity.results import CKAMatrix, CKAResult
from hsic.similarity.streaming import CKAAccumulator
from hsic.tails.chi2 import weighted_chi2_logsf, weighted_chi2_sf

if TYPE_CHECKING:
    from hsic.inference.lasso.estimator import HSICLasso

__all__ = [
    "Adaptive",
    "Agreement",
    "Auto",
    "Binned",
    "CKAAccumulator",
    "CKAMatrix",
    "CKAResult",
    "ColumnChange",
    "Delta",
    "Distance",
    "DistanceSummary",
    "Exact",
    "Factor",
    "FeatureCorrelations",
    "Gamma",
    "Gaussian",
    "HSICLasso",
    "Kernel",
    "LagResult",
    "Laplace",
    "Linear",
    "Matern",
    "Nystrom",
    "PairChange",
    "Permutation",
    "Polynomial",
    "Precomputed",
    "RandomFeatures",
    "ReadError",
    "ReadOptions",
    "Result",
    "Scale",
    "Scan",
    "ScreenResult",
    "Selection",
    "SensitivityResult",
    "Shift",
    "Spectral",
    "Table",
    "TooLargeError",
    "TwoSampleResult",
    "agreement",
    "bandwidth_scan",
    "bootstrap_test",
    "cka",
    "cka_matrix",
    "cka_models",
    "cka_test",
    "conditional_test",
    "datasets",
    "distance_summary",
    "dowhy_test",
    "factor",
    "feature_correlations",
    "feature_scores",
    "in_time_order",
    "independence_test",
    "joint_test",
    "lag_test",
    "pgmpy_test",
    "read_table",
    "register_causal_learn",
    "residual_test",
    "screen",
    "sensitivity",
    "serial_test",
    "statistic",
    "tigramite_test",
    "two_sample_test",
    "weighted_chi2_logsf",
    "weighted_chi2_sf",
]


def __getattr__(name: str) -> Any:
    """`HSICLasso` is loaded on first use, as its base classes need scikit-learn."""
    if name != "HSICLasso":
        raise AttributeError(f"module 'hsic' has no attribute {name!r}")
    try:
        from hsic.inference.lasso.estimator import HSICLasso
    except ModuleNotFoundError:
        # `from hsic import *` must work without the extra, so the error waits for the call.
        return lambda *arguments, **options: require_extra("sklearn", "select")
    return HSICLasso
