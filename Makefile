PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint benchmark

# With EmoDB at hand (or within reach, to download it) this is Yang & Lugger's system on it.
# Without, it is the same system on the synthetic demo. ARGS=... runs any other command.
run: $(VENV)/.base
	@if [ -n "$(ARGS)" ]; then $(BIN)/python -m emolab $(ARGS); \
	elif $(BIN)/python -m emolab check dataset=emodb >/dev/null; then \
		$(BIN)/python -m emolab dataset=emodb features=std+vq+int; \
	else echo "Running on the synthetic demo corpus instead."; $(BIN)/python -m emolab; fi

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Nkululeko pins older libraries, so it gets an environment of its own.
NKULULEKO_PYTHON ?= $(VENV)/nkululeko/bin/python
benchmark: $(VENV)/.dev $(NKULULEKO_PYTHON)
	NKULULEKO_PYTHON=$(NKULULEKO_PYTHON) $(BIN)/python -m benchmarks $(ARGS)

$(VENV)/nkululeko/bin/python:
	$(PYTHON) -m venv $(VENV)/nkululeko
	$@ -m pip install --quiet 'nkululeko==1.14.*'

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
