"""The Python examples in the README and the manual run, and imports between layers go one way."""

import ast

import pytest
from manual import PAGES, ROOT, run_examples

LAYERS = [
    {"runtime"},
    {"inputs", "datasets"},
    {"kernels"},
    {"tails"},
    {"engine"},
    {"grams"},
    {"nulls"},
    {"inference", "diagnostics", "similarity"},
    {"presentation"},
    {"cli", "explorer"},
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_examples(page)


def test_imports_run_one_way():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in (ROOT / "src" / "hsic").glob("*/**/*.py"):
        layer = path.relative_to(ROOT / "src" / "hsic").parts[0]
        modules = [node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        above = [name for name in modules if name.startswith("hsic.") and depth[name.split(".")[1]] > depth[layer]]
        assert not above, path
