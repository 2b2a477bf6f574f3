PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
VERSION := $(shell cat .python-version)
# uv finds or downloads that Python, whichever one `python3` is. Without uv, pip installs it in .uv.
UV ?= $(or $(shell command -v uv),.uv/bin/uv)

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

$(VENV)/nkululeko/bin/python: | $(VENV)/.python-$(VERSION)
	$(UV) venv --quiet --python $(VERSION) $(VENV)/nkululeko
	$(UV) pip install --quiet --python $@ 'nkululeko==1.14.*'

# Outside this folder, pyenv does not ask for the version in .python-version.
.uv/bin/uv:
	cd / && $(PYTHON) -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet uv

# An environment of another Python version is replaced.
$(VENV)/.python-$(VERSION): | $(filter .uv/%,$(UV))
	$(BIN)/python --version 2>/dev/null | grep -qF 'Python $(VERSION).' || \
		$(UV) venv --quiet --clear --seed --python $(VERSION) $(VENV)
	touch $@

$(VENV)/.base: pyproject.toml $(VENV)/.python-$(VERSION)
	$(UV) pip install --quiet --python $(BIN)/python --editable .
	touch $@

$(VENV)/.test $(VENV)/.dev: $(VENV)/.%: pyproject.toml $(VENV)/.python-$(VERSION)
	$(UV) pip install --quiet --python $(BIN)/python --editable '.[$*]'
	touch $@
