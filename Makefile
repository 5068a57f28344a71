PYTHON ?= python3
BIN := .venv/bin
PROJECTS := . plugins/numpy_backend plugins/codegen_backend plugins/symbolic
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint

demo: .venv/product.stamp
	$(BIN)/python examples/embedding_softmax.py

test: .venv/test.stamp
	$(BIN)/python -m pytest --quiet --numprocesses auto

lint: .venv/lint.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/product.stamp: $(PROJECTS:%=%/pyproject.toml)
	$(PYTHON) -m venv .venv
	$(INSTALL) $(PROJECTS:%=--editable %)
	touch $@

.venv/test.stamp .venv/lint.stamp: .venv/%.stamp: .venv/product.stamp
	$(INSTALL) --editable '.[$*]'
	touch $@
