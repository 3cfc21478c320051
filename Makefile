PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: table install test lint bench

table: $(INSTALLED)
	$(BIN)/snakemake results/table2.csv --cores 4

install: $(INSTALLED)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

bench: $(INSTALLED)
	$(BIN)/python -m finreason.benchmarks $(if $(DATA_DIR),--data-dir "$(DATA_DIR)")

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check workflow rules

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
