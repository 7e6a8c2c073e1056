PYTHON ?= python3
PEERS ?= .peers
BIN := .venv/bin

# Tests start hundreds of processes, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-upgrade faults lint format setup bench bench-peers

demo: .venv/run.stamp
	rm -rf .demo
	$(BIN)/python examples/demo/run.py .demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/upgrade $(PYTEST_ARGS)
	$(MAKE) --no-print-directory test-upgrade

# By itself, since its tests share an install that each pytest process would have to write anew.
test-upgrade: setup
	$(BIN)/pytest tests/upgrade $(PYTEST_ARGS)

faults: setup
	$(BIN)/python -m tests.faults $(FAULTS_ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: setup
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

# Linux only: it runs in a network namespace that has nothing but loopback.
bench-peers: setup $(PEERS)/label-studio/stamp $(PEERS)/phoenix/stamp
	PEERS=$(PEERS) unshare --net $$([ $$(id -u) = 0 ] || echo --map-current-user --keep-caps) \
		sh -c 'ip link set lo up && $(BIN)/python -m benchmarks peers --rows 100000 $(BENCH_ARGS)'

$(PEERS)/%/stamp: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

setup: .venv/dev.stamp

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/run.stamp
