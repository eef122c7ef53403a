# M picks trials by marker, and ARGS goes to pytest: make e2e M=registry ARGS="-n 2"
M ?= smoke
ARGS ?=
PYTHON ?= python3
BENCH ?= growth reporting endurance instrumentation

# .venv is compiled as it is used. With this set, each worker would compile it all again.
unexport PYTHONDONTWRITEBYTECODE
# Some tests and benchmarks run make in a clone, which these are not meant for.
unexport M ARGS
MAKEOVERRIDES =

BIN := .venv/bin
WITH_KIND := $(BIN)/python tests/kind_lab/lab.py
READY := .venv/.ready
FOR_DEVELOPERS := .venv/.ready-for-developers

# For the nightly job and the release gate. docs/ci.md describes them.
CLUSTER ?= kind,embedded
SHARD ?= 1/1
OUT ?= reports/nightly
PREVIOUS ?= reports/previous
HAS_PREVIOUS = $(wildcard $(PREVIOUS)/summary.json)
ALLURE := .venv/allure/node_modules/.bin
PART = $(BIN)/reconverge suite -m "$(M)" --shard $(SHARD) $(if $(HAS_PREVIOUS),--shard-times $(PREVIOUS)) $(ARGS)
COMPILE = uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate --python-version 3.11 pyproject.toml
INSTALL = $(BIN)/pip install --quiet --disable-pip-version-check --no-compile --require-hashes --requirement
CANDIDATE = $(BIN)/reconverge suite -m release -n auto --target $(TARGET) --repeat 3 $(ARGS)

.PHONY: demo e2e e2e-kind shard search report gate accept candidate test test-whole test-browser test-kind test-nightly lint
.PHONY: adoption verdicts bench bench-cold bench-failover bench-lines bench-mutants bench-search bench-loop soak mutants docs lock wheel image

# The bundled targets run on the newest release, even where that takes a build.
e2e e2e-kind shard search candidate: export RECONVERGE_KUBERNETES ?= 1.37

demo: $(READY)
	@$(BIN)/reconverge suite suites/kube_controller_manager/test_controllers.py::test_a_job_runs_once -n 2 $(ARGS)

e2e: $(READY)
	@$(BIN)/reconverge suite -m "$(M)" -n auto $(ARGS)

e2e-kind: $(READY)
	@$(BIN)/reconverge suite -m "$(M)" $(ARGS) -n 0 -qq --cluster embedded --fetch-only
	@$(WITH_KIND) $(BIN)/reconverge suite -m "$(M)" -n auto --cluster kind $(ARGS)

shard: $(READY)
	@$(PART) -n 0 -qq --cluster embedded --fetch-only
	@$(if $(findstring kind,$(CLUSTER)),$(WITH_KIND)) $(PART) -n auto --cluster $(CLUSTER) \
		--out $(OUT)/shard-$(subst /,-of-,$(SHARD))

report: $(READY) $(ALLURE)/allure
	@PATH="$(abspath $(ALLURE)):$$PATH" $(BIN)/reconverge report $(if $(HAS_PREVIOUS),$(PREVIOUS)) \
		$(OUT)/shard-* --out $(OUT)/report

gate: $(READY)
	@$(if $(HAS_PREVIOUS),true,echo "There is no report in $(PREVIOUS), so this run is compared with no other.")
	@$(BIN)/reconverge gate $(OUT)/report --policy reports/gate.yaml \
		$(if $(HAS_PREVIOUS),--baseline $(PREVIOUS))

accept:
	rm -rf $(PREVIOUS)
	cp -R $(OUT)/report $(PREVIOUS)

# A finding is for the report to show.
search: $(READY)
	-@$(BIN)/reconverge explore $(TARGET) --shard $(SHARD) --budget 30m $(ARGS) \
		$(if $(wildcard $(PREVIOUS)/explore.json),--resume $(PREVIOUS)) --out $(OUT)/shard-$(subst /,-of-,$(SHARD))

# A failed trial is for the gate to judge.
candidate: $(READY)
	@test -n "$(TARGET)" -a -n "$(SOURCE)$(IMAGE)" || { echo "Give TARGET, and SOURCE or IMAGE."; exit 2; }
	@rm -rf $(OUT)/released $(OUT)/candidate
	-@$(CANDIDATE) --out $(OUT)/released
	-@$(CANDIDATE) --out $(OUT)/candidate $(if $(SOURCE),--source $(SOURCE)) $(if $(IMAGE),--image $(IMAGE))
	@$(BIN)/reconverge report $(OUT)/released $(OUT)/candidate --out $(OUT)/report
	@$(BIN)/reconverge gate $(OUT)/candidate --baseline $(OUT)/released --policy reports/gate.yaml

# Tests are picked by the markers in pyproject.toml.
test: $(FOR_DEVELOPERS)
	@$(BIN)/pytest -m "not (programs or cluster or browser or kind or slow)" -n auto $(ARGS)

test-whole: $(FOR_DEVELOPERS)
	@$(BIN)/pytest -m "(programs or cluster) and not slow" -n auto --dist loadgroup $(ARGS)

test-browser: $(FOR_DEVELOPERS)
	@$(BIN)/pytest -m "browser and not slow" $(ARGS)

test-kind: $(FOR_DEVELOPERS)
	@$(WITH_KIND) $(BIN)/pytest -m kind $(ARGS)

test-nightly: $(FOR_DEVELOPERS)
	@$(BIN)/pytest -m "slow and not verdicts" $(ARGS)

verdicts: $(FOR_DEVELOPERS)
	@$(BIN)/pytest -m verdicts -n 4 $(ARGS)

lint: $(FOR_DEVELOPERS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint --quiet src/reconverge/reports/pages/scripts
	$(BIN)/lint-imports --no-cache

# Each of BENCH prints its rows of the table in docs/figures.md.
bench: $(FOR_DEVELOPERS)
	@$(BIN)/reconverge suite -m release -qq --cluster embedded --fetch-only
	@$(foreach name,$(BENCH),$(BIN)/python benchmarks/$(name).py &&) true

# ARGS names operators, and goes on with arguments for `check`: make adoption ARGS="lws -n 2"
# With --explore among them, they are for `explore`.
adoption: $(READY)
	@$(BIN)/python benchmarks/adoption.py $(ARGS)

bench-cold: $(READY)
	@$(BIN)/python benchmarks/cold.py $(ARGS)

bench-failover: $(READY)
	@$(BIN)/python benchmarks/failover.py $(ARGS)

bench-loop: $(FOR_DEVELOPERS)
	@$(BIN)/python benchmarks/loop.py $(ARGS)

bench-search: $(FOR_DEVELOPERS)
	@$(BIN)/python benchmarks/search.py $(ARGS)

bench-lines: $(FOR_DEVELOPERS)
	@$(BIN)/python benchmarks/lines.py $(ARGS)

bench-mutants: $(FOR_DEVELOPERS)
	@$(BIN)/python benchmarks/catches.py $(ARGS)

soak: $(FOR_DEVELOPERS)
	@$(BIN)/python benchmarks/soak.py $(ARGS)

mutants: $(FOR_DEVELOPERS)
	@$(BIN)/pip install --quiet --disable-pip-version-check mutmut==3.10.0
	@$(BIN)/mutmut run >/dev/null
	@$(BIN)/python benchmarks/mutants.py

$(ALLURE)/allure: | $(READY)
	npm install --silent --no-save --prefix .venv/allure allure@3.18.0

wheel: $(READY)
	@rm -f dist/*.whl
	@$(BIN)/pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation --wheel-dir dist .

image: wheel
	docker build --tag reconverge .

docs: $(READY)
	@$(BIN)/python docs/generate.py

# Needs uv.
lock: $(FOR_DEVELOPERS)
	$(COMPILE) --group install --output-file requirements.lock
	$(COMPILE) --group install --group dev --constraint requirements.lock --output-file requirements-dev.lock
	$(BIN)/python -c "from reconverge.programs import pinned; pinned.relock()"

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "reconverge needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "This Python cannot make an environment. On Debian and Ubuntu: sudo apt install python3-venv"; exit 2; }
	@echo "reconverge: installing the Python packages into .venv"
	@$(PYTHON) -m venv .venv
	@$(INSTALL) requirements.lock
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable .
	@touch $@

$(FOR_DEVELOPERS): $(READY) requirements-dev.lock
	@$(INSTALL) requirements-dev.lock
	@touch $@
