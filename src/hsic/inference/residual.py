"""Are a regression's errors independent of its predictors?"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.engine.planner import Job
from hsic.engine.schemes import Resamples, Scheme, in_batches
from hsic.engine.statistic import Derived, Estimator
from hsic.grams.approximations import Approximation
from hsic.grams.choose import factor_of, pair_of
from hsic.grams.factor_pair import FactorPair
from hsic.grams.factorise import levels_factor
from hsic.inference.regressors import predictions, require_regressor
from hsic.inference.resampled_errors import Fit, Refit, World
from hsic.inference.result import Result, result_of
from hsic.inference.rows.copies import without_copies
from hsic.inference.run import run_test
from hsic.inputs.levels import Bins
from hsic.inputs.variables import NanPolicy, Sample, Variable, as_sample, as_variable
from hsic.kernels.adaptive import Adaptive, Scale
from hsic.kernels.base import Kernel
from hsic.kernels.custom import KernelChoice, as_kernel, one_each
from hsic.kernels.distances import centred
from hsic.nulls.auto import shuffles
from hsic.nulls.base import Null
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_level, require_memory
from hsic.runtime.progress import track
from hsic.runtime.randomness import Seed, split
from hsic.runtime.threads import own_threads

_METHOD = "refitted permutation"
_BINS = 256
_BLURS = 25
"""A scale of the residuals loses weight once it is finer than this many times the blur of the fit. See `_trust`.

Without it, binary errors give p-values below 0.4 in 57% of samples, which tests/inference/test_fitted.py checks.
"""


def residual_test(
    x: Any,
    y: Any,
    model: Any = None,
    *,
    kernel: KernelChoice = Adaptive(),
    estimator: Estimator = "unbiased",
    approximation: Approximation = None,
    n_resamples: int = 999,
    null: Null | None = None,
    alpha: float = 0.05,
    nan_policy: NanPolicy = "raise",
    rng: Seed = None,
) -> Result:
    """Test whether y = f(x) + error holds with errors that are independent of x.

    Residuals are not errors: the fit ties them to x. So each resample shuffles the residuals, adds them back to the
    fitted values and fits again, after Sen and Sen (2014). A rejection means a wrong form of f, or dependent errors.
    For a model that chooses its own form, such as a tree or a forest, it means dependent errors.

    Args:
        x: The predictors.
        y: The response, one numeric column.
        model: A regressor with `fit` and `predict`, which is copied. The default is least squares with an intercept.
        approximation: How the Gram matrix of x is computed.
        null: `Permutation()` says that the rows are independent draws. Left out, copies count once, and the result is
            undecided if both x and the residuals depend on earlier rows.

    The other arguments are those of `independence_test`; a pair of kernels is for x and for the residuals.
    """
    require_level("alpha", alpha)
    null = shuffles(null, n_resamples)
    variable = as_variable(x)
    sample = as_sample({"x": x, "y": y, "row": np.arange(variable.n)}, nan_policy)
    if not null.trusts_rows:
        sample = without_copies(sample, "xy")
    if sample["y"].width > 1 or sample["y"].categories:
        raise ValueError("y must be one numeric column, to be the response of a regression.")
    response = sample["y"].values[:, 0]
    if model is None:
        refit, response = _least_squares(sample["x"]), response - np.median(response)
    else:
        refit = _any_model(model, _predictors(x, sample))
    residuals = refit(response[None])[0]
    # What is left of a perfect fit is rounding error, which follows x.
    if np.ptp(residuals) <= 1e-11 * np.ptp(response) + 8 * np.spacing(np.abs(sample["y"].values).max()):
        residuals = np.zeros(sample.n)
    fit = Fit(refit, response - residuals, residuals, model is not None)
    errors = as_variable(residuals, f"the residual of {sample['y'].name}")
    sample = replace(sample, variables={"x": sample["x"], "y": errors})
    trial = run_test(sample, partial(Refitted, fit, kernel, approximation, estimator), null, rng)
    return result_of(trial, alpha)


class Refitted(Derived):
    """HSIC of x and the residuals. Each resample shuffles those, adds them to the fitted values and fits again."""

    def __init__(
        self,
        fit: Fit,
        kernel: KernelChoice,
        approximation: Approximation,
        estimator: Estimator,
        sample: Sample,
        job: Job,
        rng: np.random.Generator,
    ) -> None:
        x, errors = self.residuals = sample["x"], sample["y"]
        gram_rng, x_rng, probe_rng = split(rng, 3)
        with own_threads():
            # This pair is never shuffled, so it stores no dense matrices. At large n it may approximate, as tests do.
            job = Job(sample.n, test=sample.n > planner.DENSE_TEST_ROWS)
            pair = pair_of(x, errors, kernel, (approximation, None), estimator, gram_rng, job)
        super().__init__(pair)
        self.fit, self.batch = fit, int(np.clip(2**18 // sample.n, 1, 100))
        if not pair.live.any():
            return
        probe = probe_rng.permuted(np.tile(fit.residuals, (min(self.batch, 20), 1)), axis=1)
        self.world = World.of(fit, x, probe)
        if pair.searching:
            pair.y.search_weights = pair.y.search_weights * [_trust(each, self.world.blur) for each in pair.y.kernels]
        x_kernel, y_kernel = (as_kernel(each) for each in one_each(kernel, "kernel"))
        with own_threads():
            x_factor = factor_of(x, x_kernel, approximation, x_rng)
        # Fine bins, common to the data and the resamples, give every set of residuals its features by look-up.
        self.bins = Bins.of(np.append(self._again(len(probe), probe_rng), fit.residuals), _BINS)
        codes = self.bins.codes(fit.residuals)
        levels = self.bins.levels(np.bincount(codes, minlength=len(self.bins)), codes)
        self.lookup = FactorPair(x_factor, levels_factor(y_kernel.fitted(errors), levels), estimator)

    @property
    def head_starts(self) -> Array:
        """None, since a fit has taken out the straight line."""
        return np.zeros(self.scores.shape)

    def _again(self, count: int, rng: np.random.Generator) -> Array:
        """The residuals of `count` refits."""
        residuals, shuffled = self.fit.residuals, np.tile(self.world.errors, (count, 1))
        again = self.fit.refit(self.world.function + rng.permuted(shuffled, axis=1, out=shuffled))
        # Each fit shrinks what it is given, and the residuals have been shrunk once already.
        again = (again - again.mean(axis=1, keepdims=True)) / np.ptp(residuals)
        size = np.maximum(again.std(axis=1, keepdims=True), 1e-12) / np.std(residuals / np.ptp(residuals))
        return again / size * np.ptp(residuals) + residuals.mean()

    def tolerance(self) -> Array:
        return self.lookup.tolerance() if self.live.any() else np.zeros(self.scores.shape)

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        if not self.live.any():
            return Resamples(np.zeros(count + 1), _METHOD)

        def scored(residuals: Array) -> Array:
            return self.lookup.recoded(self.bins.codes(residuals))

        seconds = 0 if self.fit.users else 1e-7 * self.n * count
        drawn = in_batches(
            lambda size, rng: scored(self._again(size, rng)), count, self.batch, rng, seconds=seconds, step="Refitting"
        )
        return Resamples(np.concatenate([scored(self.fit.residuals[None]), drawn]), _METHOD)


def _trust(kernel: Kernel, blur: float) -> float:
    """A weight for one scale of the residuals, given how far a fit typically moves them.

    The resamples are drawn from residuals that the first fit has already blurred, so at that scale they are smoother
    than the true errors, and understate how much a fit shows.
    """
    return 1 / np.hypot(1, _BLURS * blur / kernel.bandwidth) if isinstance(kernel, Scale) else 1.0


def _design(x: Variable) -> Array:
    """The numeric columns, and an indicator for each category."""
    levels = sum(int(codes.max()) + 1 for codes in x.categories)
    require_memory(32.0 * x.n * (x.width + levels), "The regression's design matrix", "Use fewer categories.")
    indicators = (codes[:, None] == np.unique(codes) for codes in x.categories)
    return np.column_stack([*x.numeric_columns(), *indicators]).astype(float)


def _least_squares(x: Variable) -> Refit:
    columns = [centred(column[:, None])[0] for column in _design(x).T]
    vectors, values, _ = np.linalg.svd(np.hstack([np.ones((x.n, 1)), *columns]), full_matrices=False)
    basis = vectors[:, values > 1e-12 * values[0]]
    if basis.shape[1] > x.n - 3:
        raise ValueError(f"Least squares with {basis.shape[1]} coefficients leaves too few of the {x.n} rows to test.")
    return lambda responses: responses - (responses @ basis) @ basis.T


def _predictors(x: Any, sample: Sample) -> Any:
    """A data frame stays one, since a pipeline may pick its columns by name."""
    if not hasattr(x, "collect") and not hasattr(x, "columns"):
        return _design(sample["x"])
    frame, rows = x.collect() if hasattr(x, "collect") else x, sample["row"].values[:, 0].astype(int)
    return frame.take(rows) if hasattr(frame, "take") else frame[rows]


def _any_model(model: Any, predictors: Any) -> Refit:
    require_regressor("model", model)

    def residuals(response: Array) -> Array:
        return response - predictions(model, predictors, response, predictors)

    return lambda responses: np.array([residuals(each) for each in track(responses, "Refitting", len(responses))])
