"""Start the explorer and Chromium, for the browser tests and the latency benchmark."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

_MAIN = "import sys, hsic.cli; sys.exit(hsic.cli.main())"


@contextmanager
def explorer(*arguments, **options):
    """The address of a running `hsic explore`."""
    command = [sys.executable, "-c", _MAIN, "explore", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


@contextmanager
def chromium(**options):
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise FileNotFoundError("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, **options)
