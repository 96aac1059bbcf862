PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: fuzz test lint

fuzz: $(READY)
	$(BIN)/ptofuzz run --time 30

test: $(READY)
	$(BIN)/pytest -n auto $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
