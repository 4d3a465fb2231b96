"""A test for the constraint-based searches of causal-learn: PC, FCI and CD-NOD."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from causallearn.utils.cit import CIT_Base

from hsic.inference.causal.columns import ColumnTests


class CausalLearnTest(CIT_Base):
    def __init__(self, data: Any, cache_path: str | None = None, **options: Any) -> None:
        self.tests = ColumnTests(data, **options)
        super().__init__(np.asarray(data), cache_path)
        self.method, settings = "hsic", repr(sorted(options.items()))
        # causal-learn's own check of a cache that it has loaded never fires.
        own = {"method_name": self.method, "parameters_hash": settings}
        if any(self.pvalue_cache.setdefault(key, value) != value for key, value in own.items()):
            raise ValueError(f"{cache_path} holds the p-values of another test, or of other options. Use a new file.")

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        given = [] if condition_set is None else list(condition_set)
        key = self.get_formatted_XYZ_and_cachekey(X, Y, given)[-1]
        if key not in self.pvalue_cache:
            self.pvalue_cache[key] = self.tests(X, Y, given)
        return float(self.pvalue_cache[key])
