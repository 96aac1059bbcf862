PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: bench hunt fuzz test agree lint

fuzz: $(READY)
	$(BIN)/ptofuzz run --time 30

test: $(READY)
	$(BIN)/pytest -n auto $(FLAGS)

agree: $(READY)
	$(BIN)/python -m ptofuzz.agreement

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

hunt: $(READY)
	$(BIN)/python -m benchmarks.hunt $(FLAGS)

bench: $(READY)
	$(BIN)/python -m benchmarks.bench $(FLAGS)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
