"""The HSIC Lasso as a scikit-learn selector."""

import math
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hsic.inference.lasso.choice import choose_features
from hsic.inference.screening.columns import named_blocks
from hsic.inputs.variables import MIN_ROWS, NanPolicy, as_sample
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class HSICLasso(SelectorMixin, BaseEstimator):
    """Choose features that are relevant to y and not redundant, by the HSIC Lasso (Yamada et al. 2014).

    X may mix numbers, dates and labels, and may have missing values. y holds numbers or class labels. Nothing is
    random, and units do not matter. A near-copy of a chosen feature is taken only when no other signal is left.

    Args:
        n_features: How many to choose. If X has fewer that vary, a warning says so.
        alpha: The level past which the result notes that a chosen feature may be there by chance.
        nan_policy: For missing values of y: "raise", or "omit" to leave their rows out of the fit.

    Attributes:
        selection_: The `Selection`, which prints as a table.
        order_: The positions of the chosen features, in the order of their choice.
        coef_: The Lasso's coefficient of every feature.
    """

    def __init__(self, n_features: int = 10, *, alpha: float = 0.05, nan_policy: NanPolicy = "raise") -> None:
        self.n_features, self.alpha, self.nan_policy = n_features, alpha, nan_policy

    def fit(self, X: Any, y: Any) -> Self:
        """Choose among the columns of X."""
        if y is None:
            raise ValueError("HSICLasso requires y to be passed, but the target y is None.")
        # A data frame keeps the types of its columns.
        table = hasattr(X, "columns") or isinstance(X, Mapping)
        options = {"dtype": None, "accept_sparse": True, "ensure_all_finite": False, "ensure_min_samples": MIN_ROWS}
        X = validate_data(self, X, skip_check_array=table, **options)
        if hasattr(X, "toarray"):
            require_memory(8.0 * math.prod(X.shape), "A dense copy of X", "Select among fewer features at a time.")
            X = X.toarray()
        features = named_blocks(X, "X")
        if isinstance(X, Mapping):
            self.n_features_in_, self.feature_names_in_ = len(X), np.array(list(map(str, X)), object)
        if len(features) != self.n_features_in_:
            raise ValueError("Each column of X must hold one value in each row.")
        rows: Any = np.arange(len(next(iter(features.values())).values))
        sample = as_sample(
            {"X": X.iloc[:, :0].assign(row=rows) if hasattr(X, "iloc") else rows, "y": y}, self.nan_policy
        )
        self.selection_ = choose_features(features, sample, self.n_features, alpha=self.alpha)
        self.order_, self.coef_ = self.selection_.positions, np.zeros(self.n_features_in_)
        self.coef_[self.order_] = self.selection_.weights
        if len(self.order_) < self.n_features:
            warnings.warn(self.selection_.notes[0], stacklevel=2)
        return self

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the `selection_`."""
        check_is_fitted(self)
        return self.selection_.plot(ax)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
