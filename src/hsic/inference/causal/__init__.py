"""The tests, in the forms that packages for causal discovery take. Each is imported only when it is asked for."""

from functools import partial
from typing import Any

from hsic.inference.causal.columns import ColumnTests, PgmpyTest, pvalue_of
from hsic.runtime.extras import require_extra

__all__ = ["dowhy_test", "pgmpy_test", "register_causal_learn", "tigramite_test"]


def register_causal_learn(name: str = "hsic") -> str:
    """Make our tests known to causal-learn, and return the name to pass as its `indep_test`.

    The search's further keywords reach the tests: `categorical`, `kernel`, `estimator`, `approximation`, `null`,
    `regressor`, `nan_policy` and `rng`, and causal-learn's own `cache_path`.
    """
    register = require_extra("causallearn.utils.cit", "causal").register_ci_test
    from hsic.inference.causal.for_causal_learn import CausalLearnTest

    register(name, CausalLearnTest)
    return name


def pgmpy_test(data: Any, **options: Any) -> PgmpyTest:
    """A `ci_test` for pgmpy's PC, on the columns of the data frame `data`.

    The `options` are `kernel`, `estimator`, `approximation`, `null`, `regressor`, `nan_policy` and `rng`.
    """
    return PgmpyTest(list(data.columns), ColumnTests(data, **options))


def dowhy_test(**options: Any) -> Any:
    """A function of x, y and perhaps z that gives a p-value, for both kinds of test that `dowhy.gcm` asks for.

    The `options` are those of `pgmpy_test`.
    """
    return partial(pvalue_of, **options)


def tigramite_test(**options: Any) -> Any:
    """A `cond_ind_test` for tigramite's PCMCI. Its value for a link is the CKA of the residuals.

    The `options` are those of `pgmpy_test`, and tigramite's own `mask_type` and `verbosity`.
    """
    require_extra("tigramite", "adapters")
    from hsic.inference.causal.for_tigramite import TigramiteTest

    return TigramiteTest(**options)
