PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint docs

demo: .venv/core.stamp
	$(BIN)/hsic sample checkerboard | $(BIN)/hsic test - -x x -y y

test: .venv/test.stamp
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/test.stamp .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check src tests benchmarks
	$(BIN)/mypy

docs: .venv/docs.stamp
	$(BIN)/sphinx-build -q -W docs docs/_build

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
