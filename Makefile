# M picks trials by marker, and ARGS goes to pytest: make e2e M=registry ARGS="-n 2"
M ?= smoke
ARGS ?=
PYTHON ?= python3

BIN := .venv/bin
WITH_KIND := $(BIN)/python tests/kind_lab/lab.py
READY := .venv/.ready

.PHONY: e2e e2e-kind test test-kind lint bench bench-kind lock

e2e: $(READY)
	@$(BIN)/reconverge suite -m "$(M)" -n auto $(ARGS)

e2e-kind: $(READY)
	@$(BIN)/reconverge suite -m "$(M)" $(ARGS) -n 0 -qq --cluster embedded --fetch-only
	@$(WITH_KIND) $(BIN)/reconverge suite -m "$(M)" -n auto --cluster kind $(ARGS)

test: $(READY)
	@$(BIN)/pytest tests --ignore tests/on_kind $(ARGS)

test-kind: $(READY)
	@$(WITH_KIND) $(BIN)/pytest tests/on_kind $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	@$(BIN)/python benchmarks/overhead.py $(ARGS)

bench-kind: $(READY)
	@$(BIN)/reconverge suite -m "knative_serving and release" -qq --fetch-only
	@$(WITH_KIND) $(BIN)/python benchmarks/overhead.py --cluster kind $(ARGS)

# Needs uv.
lock: $(READY)
	uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate \
		--python-version 3.11 pyproject.toml --group dev --output-file requirements.lock
	$(BIN)/python -c "from reconverge.tools import programs; programs.relock()"

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "reconverge needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@echo "reconverge: installing the Python packages into .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --require-hashes --requirement requirements.lock
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable .
	@touch $@
