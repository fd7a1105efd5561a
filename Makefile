PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= build/lowest
TEST_TOOLS := hypothesis onnxruntime openpyxl playwright polars pytest statsmodels

.PHONY: demo docs test test-lowest

demo: .venv/.installed
	$(BIN)/evokern demo --report demo.html

docs: .venv/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build --strict

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests with every dependency at its declared lower bound. TESTS picks some of them.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m pytest $(TESTS)

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE '/^requires/d; /^dev = /q; s/.*"([a-z0-9-]+)(\[.*\])?>=([^"]+)".*/\1==\3/p' pyproject.toml > $(LOWEST)/bounds.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/bounds.txt --editable ".[dask,onnx]" $(TEST_TOOLS)
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.installed
