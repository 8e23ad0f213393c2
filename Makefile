# Every target builds .venv from plain python3 on first use. Flags go through ARGS:
#   make campaign-7-2 ARGS="--provider moonshot-cn"
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: replay setup models test lint live frameworks slow kills wheel bench schemas
.PRECIOUS: .venv/extra-%

replay: .venv/core
	$(BIN)/xplearn replay $(ARGS)

campaign-%: .venv/core
	$(BIN)/xplearn run $* $(ARGS)

# These run the rule above, with an extra installed first.
campaign-gaia campaign-gaia-slice campaign-gaia-local: .venv/extra-gaia
campaign-jitrl campaign-jitrl-local: .venv/extra-adventure
campaign-gymnasium: .venv/extra-gym

setup: .venv/dev

models: .venv/dev
	$(BIN)/python -c 'from xplearn.methods.retrieval.embeddings import Embedder; Embedder("all-MiniLM-L6-v2")'

test: .venv/dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

live: .venv/dev
	$(BIN)/pytest -q -m live

frameworks: .venv/dev .venv/frameworks/installed
	XPLEARN_FRAMEWORKS=.venv/frameworks $(BIN)/pytest -q -m frameworks -n 2 $(ARGS)

slow: .venv/dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow $(ARGS)

kills: .venv/dev
	XPLEARN_KILLS=100 $(BIN)/pytest -q -s -m slow -k killed_at_random

wheel:
	PYTHON=$(PYTHON) .ci/wheel

bench: .venv/dev .venv/peers/installed
	XPLEARN_PEERS=$(CURDIR)/.venv/peers $(BIN)/python -m bench $(ARGS)

schemas: .venv/core
	$(BIN)/python -m xplearn.audit.schemas schemas
	$(BIN)/python -m xplearn.audit.releases

.venv/core: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "xplearn needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

# The frameworks have an environment of their own, as a user's program has.
# Of promptfoo's optional packages, only its database's build for this platform is needed.
LIBSQL = @libsql/$(shell node -p 'process.platform + "-" + process.arch + (process.platform == "linux" ? "-gnu" : "")')
.venv/frameworks/installed: tests/frameworks/requirements.txt | .venv/core
	$(PYTHON) -m venv .venv/frameworks
	.venv/frameworks/bin/python -m pip install --quiet --requirement $<
	npm install --loglevel error --engine-strict --no-audit --no-fund --omit optional --prefix .venv/frameworks \
		openai@6.49.0 promptfoo@0.126.0 libsql@0.5.29 $(LIBSQL)@0.5.29
	touch $@

# So has the program that the benchmarks compare xplearn with.
.venv/peers/installed: bench/requirements.txt | .venv/core
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement $<
	touch $@

.venv/extra-%: .venv/core
	$(PIP) --editable '.[$*]'
	touch $@

.venv/dev: .venv/core
	$(PIP) --editable '.[gaia,adventure,math,gepa,mcp,app,gym,cluster,dev]'
	touch $@
