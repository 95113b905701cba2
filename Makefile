PYTHON ?= python3
# How long `soak` goes on for each database.
MINUTES ?= 4
# Of `console`.
PORT ?= 8000
# One more than the cores, because many tests wait for a server.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
IN_PARALLEL := -n $(WORKERS) --dist worksteal
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock

.PHONY: demo console test test-slow test-outside lint bench soak docs lock

demo: .venv/.core-installed
	$(BIN)/absa-bridge demo

console: .venv/.rest-installed
	$(BIN)/absa-bridge demo console --port $(PORT)

test: .venv/.all-installed
	$(BIN)/pytest $(IN_PARALLEL) -m "not slow"

test-slow: .venv/.all-installed
	$(BIN)/pytest $(IN_PARALLEL) -m slow

# Each script in the folder is a suite that downloads what it needs, so CI does not run them.
test-outside: .venv/.all-installed
	set -e; for suite in tests/outside/*.sh; do echo "$$suite"; "$$suite"; done

lint: .venv/.all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.all-installed
	$(BIN)/python -m benchmarks

soak: .venv/.all-installed
	ABSA_BRIDGE_SOAK=$(MINUTES) $(BIN)/pytest tests/safety/test_state_machine.py

docs: .venv/.all-installed
	$(BIN)/python -m scripts.generate_reference

# Needs uv. Keeps the pinned versions that still fit pyproject.toml.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

# A stamp rather than the interpreter, which is there even when making the environment failed halfway.
.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "absa-bridge needs Python 3.11 or later, but $(PYTHON) gives: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Install a newer one and name it, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.core-installed: .venv/.created requirements.lock pyproject.toml
	$(INSTALL) -e .
	@touch $@

.venv/.rest-installed: .venv/.created requirements.lock pyproject.toml
	$(INSTALL) -e '.[rest]'
	@touch $@ .venv/.core-installed

.venv/.all-installed: .venv/.created requirements.lock pyproject.toml
	$(INSTALL) -e '.[all,dev]'
	@touch $@ .venv/.rest-installed .venv/.core-installed
