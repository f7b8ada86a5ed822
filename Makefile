# `make run`, `make test` and `make docs` each set up what they need in .venv.
PYTHON ?= python3
VENV ?= .venv
# Installed first, so that a CPU build is taken where one is at hand. For another build, try
# TORCH="torch --index-url https://download.pytorch.org/whl/cpu".
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin

.PHONY: run test lint docs benchmarks

run: $(VENV)/.installed
	$(BIN)/premia $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env --conf-dir docs/site . build/site
	@echo "Open build/site/index.html"

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev $(VENV)/.installed-docs: $(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
