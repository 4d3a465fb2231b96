"""Users' regressors: anything with `fit` and `predict`."""

import copy
from typing import Any

import numpy as np

from hsic.runtime.arrays import Array


def require_regressor(name: str, model: Any) -> None:
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(f"{name} must be a regressor with fit and predict methods, not {model!r}.")


def predictions(model: Any, predictors: Any, response: Array, new: Any) -> Array:
    """What a copy of `model`, fitted to `predictors` and `response`, predicts for the `new` predictors."""
    fresh = copy.deepcopy(model)
    fresh.fit(predictors, response)
    predicted = np.asarray(fresh.predict(new), dtype=float).ravel()
    if len(predicted) != len(new) or not np.isfinite(predicted).all():
        raise ValueError("The regressor's predict must return one finite number for each row.")
    return predicted
