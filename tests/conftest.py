import sys
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")
# Hypothesis also draws the constants of whichever of our modules are loaded, so its examples would depend on which
# tests a worker ran before.
providers.is_local_module_file = lambda path: False

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return SHARED
