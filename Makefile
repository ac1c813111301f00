# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint check faults real bench docs

run: .venv/.run
	$(BIN)/caraway serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

faults: .venv/.dev
	$(BIN)/pytest -m long --numprocesses auto --dist worksteal $(ARGS)

real: .venv/.dev
	$(BIN)/pytest -m real tests/real $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/.dev
	$(BIN)/python -m docs.reference
	$(BIN)/python -m docs.screenshots

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.run: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	$(BIN)/python -m compileall -q caraway collectors dashboard
	touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev,postgresql]'
	$(BIN)/python -m compileall -q caraway collectors dashboard benchmarks tests
	touch .venv/.run $@
