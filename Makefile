PYTHON ?= python3
PYTHON_3_11 ?= python3.11
PYTHON_3_13 ?= python3.13
BIN := .venv/bin
PROJECTS := . plugins/numpy_backend plugins/codegen_backend plugins/symbolic plugins/npuir
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-slow test-3.13 test-lowest test-toolchain test-page lint

demo: .venv/product.stamp
	$(BIN)/python examples/embedding_softmax.py

# Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile our sources again.
test: .venv/test.stamp
	$(BIN)/python -m compileall -q ascendcore plugins
	$(BIN)/python -m pytest --quiet --numprocesses auto --dist worksteal -m 'not slow'

# Those that spend minutes in the C++ optimiser or in building wheels.
test-slow: .venv/test.stamp
	$(BIN)/python -m pytest --quiet --numprocesses auto --dist worksteal -m slow tests/plugins tests/cpp

# What a version of Python can change: its syntax tree, its debugger and the finding of plugins. It needs no torch.
test-3.13:
	$(PYTHON_3_13) -m venv --clear .venv-3.13
	.venv-3.13/bin/python -m pip install --quiet --disable-pip-version-check --no-compile pytest $(PROJECTS:%=./%)
	.venv-3.13/bin/pytest --quiet -k 'not cpp and not primitive' \
		tests/core/test_frontend.py tests/plugins/test_hooks.py tests/plugins/test_conformance.py \
		"tests/test_docs.py::test_snippets_run[debugging.md]"

# The lowest version that each `>=` in our projects allows. NumPy 1.26 promotes scalars by other rules than NumPy 2.
test-lowest:
	$(PYTHON_3_11) -m venv --clear .venv-lowest
	grep -ohE '[a-z0-9_-]+>=[0-9.]+' $(PROJECTS:%=%/pyproject.toml) | sed 's/>=/==/' > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		--constraint .venv-lowest/lowest.txt pytest pytest-xdist $(PROJECTS:%=./%)
	env -u PYTHONDONTWRITEBYTECODE .venv-lowest/bin/ascendcore conformance --backend numpy > .venv-lowest/conformance.txt \
		|| { cat .venv-lowest/conformance.txt; false; }
	env -u PYTHONDONTWRITEBYTECODE .venv-lowest/bin/pytest --quiet -k 'not cpp and not primitive' \
		tests/backends/test_elementwise.py tests/check/test_overflow.py tests/host/test_pytest_plugin.py \
		tests/host/test_baseline.py::test_a_new_finding_fails_and_reaches_the_report_from_a_worker
	.venv-lowest/bin/ascendcore prove examples/all_sizes.py

# `ascendcore compile` against the vendor's wheels, beside torch. They need Linux and Python 3.11, and take 800 MB.
test-toolchain:
	$(PYTHON_3_11) -m venv --clear .venv-toolchain
	.venv-toolchain/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		pytest torch==2.13.0 . ./plugins/numpy_backend './plugins/npuir[toolchain]'
	env -u PYTHONDONTWRITEBYTECODE .venv-toolchain/bin/pytest --quiet tests/npuir/real

# The page of `explain`, in the Chromium that is on PATH. PAGE_SCREENSHOTS=DIR keeps pictures, such as those in docs.
test-page: .venv/page.stamp
	$(BIN)/python -m pytest --quiet tests/explain/browser

lint: .venv/lint.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/product.stamp: $(PROJECTS:%=%/pyproject.toml)
	$(PYTHON) -m venv .venv
	$(INSTALL) $(PROJECTS:%=--editable %)
	touch $@

.venv/test.stamp .venv/lint.stamp .venv/page.stamp: .venv/%.stamp: .venv/product.stamp
	$(INSTALL) --editable '.[$*]'
	touch $@
