# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
CORPORA ?= ../shared/corpora

.PHONY: demo test lint benchmark

demo: .venv/.installed
	$(BIN)/spanloom demo

test: .venv/.installed-dev
	SPANLOOM_CORPORA=$(CORPORA) $(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(CORPORA)

.venv/.installed: pyproject.toml requirements/tested.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/tested.txt --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --constraint requirements/tested.txt --editable '.[dev]'
	touch $@
