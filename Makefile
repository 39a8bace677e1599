PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: test test-fast coverage lint demo bench tools

test: $(VENV)/dev-installed tools
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

test-fast: $(VENV)/dev-installed
	$(BIN)/pytest -q -n auto --dist worksteal tests/fast $(ARGS)

# coverage.py starts itself in each Python process that finds the first of these variables.
coverage: export COVERAGE_PROCESS_START = $(CURDIR)/pyproject.toml
coverage: export COVERAGE_FILE = $(CURDIR)/.tools/coverage/data
coverage: $(VENV)/dev-installed tools
	rm -rf .tools/coverage && mkdir .tools/coverage
	-$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)
	$(BIN)/coverage combine -q && $(BIN)/coverage report --ignore-errors --show-missing --skip-covered

lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/demo-installed
	$(BIN)/python scripts/demo.py

bench: $(VENV)/dev-installed tools
	$(BIN)/python -m bench $(ARGS)

tools:
	sh scripts/install-tools

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@

$(VENV)/demo-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e . pytest pre-commit
	touch $@
