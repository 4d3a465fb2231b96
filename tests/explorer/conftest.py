"""Browsers and servers are slow to start, so the tests share them. No test may cause an error in the page, or a request
to any other address."""

import os
from contextlib import ExitStack

import pandas as pd
import pytest
from browsing import explorer
from tabs import chromium_tab, firefox_tab

import hsic


def _started(browser, required):
    with ExitStack() as stack:
        try:
            tab = stack.enter_context(browser())
        except (ImportError, FileNotFoundError) as error:
            if required:
                raise
            pytest.skip(f"no browser to drive: {error}")
        yield tab


@pytest.fixture(scope="module")
def chromium():
    yield from _started(chromium_tab, required=os.environ.get("CI"))


@pytest.fixture(scope="module")
def firefox():
    yield from _started(firefox_tab, required=False)


def _watched(tab):
    tab.errors.clear()
    yield tab
    assert not tab.errors
    assert all(address.startswith(("http://127.0.0.1:", "data:", "blob:")) for address in tab.addresses)


@pytest.fixture
def tab(chromium):
    yield from _watched(chromium)


@pytest.fixture(params=["chromium", "firefox"])
def any_tab(request):
    yield from _watched(request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "birds.csv"
    pd.DataFrame(hsic.datasets.birds(rng=0)).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def url(birds):
    """The address of `hsic explore birds.csv`."""
    with explorer(birds) as address:
        yield address
