"""Every BLAS is held to one thread during a call, whenever it was loaded, and gets its threads back."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from threadpoolctl import threadpool_info
from hsic.runtime.threads import own_threads, scipy_linalg

def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

before = counts()
with own_threads():
    pass
%s
with own_threads():
    scipy_linalg()
    assert counts() == {1}
assert counts() == before
"""


@pytest.mark.parametrize("between_calls", ["", "import scipy.linalg"])
def test_a_blas_that_is_loaded_late(between_calls):
    subprocess.run(
        [sys.executable, "-c", SCRIPT % between_calls], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True
    )
