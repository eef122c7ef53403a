# M picks trials by marker, and ARGS goes to pytest: make e2e M=registry ARGS="-n 2"
M ?= smoke
ARGS ?=
PYTHON ?= python3

BIN := .venv/bin
READY := .venv/.ready

.PHONY: e2e test lint bench lock

e2e: $(READY)
	@$(BIN)/reconverge suite -m "$(M)" $(ARGS)

test: $(READY)
	@$(BIN)/pytest tests $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	@$(BIN)/python benchmarks/overhead.py $(ARGS)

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
