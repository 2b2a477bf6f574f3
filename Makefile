PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint benchmark

# Yang & Lugger's system: on EmoDB if it is here, else on the synthetic demo. Nothing is downloaded.
run: $(VENV)/.base
	@if $(BIN)/python -m emolab check dataset=emodb dataset.url=null >/dev/null 2>&1; then \
		$(BIN)/python -m emolab dataset=emodb features=std+vq+int $(ARGS); \
	else \
		$(BIN)/python -m emolab $(ARGS) && \
		echo "For real speech (40 MB to download): $(BIN)/python -m emolab dataset=emodb"; \
	fi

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
