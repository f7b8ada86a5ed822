# `make run` and `make test` each set up what they need in .venv.
PYTHON ?= python3
VENV ?= .venv
# Installed first, so that a CPU build is taken where one is at hand. For another build, try
# TORCH="torch --index-url https://download.pytorch.org/whl/cpu".
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

.PHONY: run test lint benchmarks

run: $(VENV)/.installed
	$(BIN)/premia $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
