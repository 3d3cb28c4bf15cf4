PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-slow test-install lint docs

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/tussock demo -o demo --overwrite

test: $(INSTALLED)
	$(BIN)/pytest -q --numprocesses 2

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -m slow

test-install:
	PYTHON=$(PYTHON) .ci/install-check

docs: $(INSTALLED)
	$(BIN)/python -X utf8 -m tussock.cli.manual > docs/reference.md

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
