"""The Python examples of the README and the manual."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"(<!-- not run -->\n+)?```python\n(.*?)```", re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text())]


def run_examples(page):
    """Run the examples of a page in order, and return the names that they define."""
    examples = [code for skipped, code in EXAMPLE.findall(page.read_text()) if not skipped]
    for package in ("torch", "pgmpy", "dowhy", "tigramite"):
        if any(f"import {package}" in code or f"from {package}" in code for code in examples):
            pytest.importorskip(package)
    namespace = {"__name__": "__main__"}
    for code in examples:
        exec(compile(code, page.name, "exec"), namespace)
    return namespace
