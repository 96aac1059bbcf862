PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: fuzz test gate baseline agree lint lint-workflows hunt masking bench

fuzz: $(READY)
	$(BIN)/ptofuzz run --time 30

test: $(READY)
	$(BIN)/pytest -n auto $(FLAGS)

gate: $(READY)
	$(BIN)/ptofuzz gate $(FLAGS)

baseline: $(READY)
	$(BIN)/ptofuzz gate --renew-corpus $(FLAGS)

agree: $(READY)
	$(BIN)/python -m benchmarks.agreement

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-workflows:
	actionlint .github/workflows/*.yml docs/examples/*.yml

masking: $(READY)
	$(BIN)/python -m benchmarks.masking $(FLAGS)

hunt: $(READY)
	$(BIN)/python -m benchmarks.hunt $(FLAGS)

bench: $(READY)
	$(BIN)/python -m benchmarks.bench $(FLAGS)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
