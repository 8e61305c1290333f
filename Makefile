PYTHON ?= python3
BIN := .venv/bin
# PyPI's torch for Linux is a GPU build of several GB. Where pip knows of no CPU build, uv fetches PyTorch's own.
TORCH := 2.13.0
SOURCES := $(shell find app data engine reports signals strategies studies -type f -not -path '*/__pycache__/*' | sort)
# The editable install links file by file, so it is redone whenever the list of files changes.
LINKED := .venv/linked-$(firstword $(shell echo $(SOURCES) | cksum))

.PHONY: setup demo lint test

setup: $(LINKED)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip setuptools
	$(BIN)/pip install --quiet 'torch==$(TORCH)+cpu' 2>/dev/null || \
		{ $(BIN)/pip install --quiet uv && $(BIN)/uv pip install --python $(BIN)/python --torch-backend cpu 'torch==$(TORCH)'; }
	$(BIN)/pip install --quiet -e '.[dev,neural]' --config-settings editable_mode=strict
	touch $@

$(LINKED): .venv/installed
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e . --config-settings editable_mode=strict
	rm -f .venv/linked-*
	touch $@

demo: setup
	$(BIN)/fedspeak demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p fedspeak
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -n 2 -q
