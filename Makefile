PYTHON ?= python3
UV := uv==0.14.0
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: table install test lint bench ship

table: $(INSTALLED)
	$(BIN)/snakemake results/table2.csv --cores 4

install: $(INSTALLED)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

bench: $(INSTALLED)
	$(BIN)/python -m tools.benchmarks $(if $(DATA_DIR),--data-dir "$(DATA_DIR)")

ship:
	cp artifacts/cpu/best/model/* src/finreason/pointer/shipped/
	cp -R results/published/cpu/best/* results/published/cpu/best-run.json results/published/shipped/
	for table in rows.csv errors.csv; do \
		sed 's|cpu/best/|shipped/|' results/published/cpu/best/$$table > results/published/shipped/$$table; \
	done

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check workflow rules

# Empty for a Python that is new enough.
python_fault = $(shell PYTHONPATH=src $(1) -B -c 'import finreason' 2>&1)

$(INSTALLED): pyproject.toml requirements.lock .python-version
	$(if $(call python_fault,$(PYTHON)),$(error $(call python_fault,$(PYTHON)); name another with PYTHON=))
	$(PYTHON) -m venv $(if $(wildcard $(BIN)/python),$(if $(call python_fault,$(BIN)/python),--clear),--clear) .venv
	$(BIN)/pip install --quiet --disable-pip-version-check $(UV)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint requirements.lock --editable '.[dev]'
	touch $@
