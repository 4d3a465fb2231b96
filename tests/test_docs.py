"""The Python examples in the README and the manual run, and imports between layers go one way."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"(<!-- not run -->\n+)?```python\n(.*?)```", re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if EXAMPLE.search(page.read_text())]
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
    examples = [code for skipped, code in EXAMPLE.findall(page.read_text()) if not skipped]
    if any("import torch" in code for code in examples):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for code in examples:
        exec(compile(code, page.name, "exec"), namespace)


def test_imports_run_one_way():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in (ROOT / "src" / "hsic").glob("*/**/*.py"):
        layer = path.relative_to(ROOT / "src" / "hsic").parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("hsic."):
                assert depth[node.module.split(".")[1]] <= depth[layer], f"{path} imports {node.module}"
