# Each target makes the virtual environment that it needs. `make PYTHON=python3.12 ...` picks the Python.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LINT := $(VENV)-lint
CYTHON := $(wildcard dtree_fast/_core/*/*.pyx dtree_fast/_core/*/*.pxd)
CORE := setup.py $(CYTHON) $(wildcard dtree_fast/_core/*/*.h)

.PHONY: demo test lint bench bench-quick wheel test-installs test-arm test-free-threaded sanitize clean
.NOTPARALLEL:
.PRECIOUS: $(VENV)/with-%

demo: $(VENV)/with-base $(VENV)/built
	$(BIN)/python -m bench.demo

test: $(VENV)/with-test $(VENV)/built
	$(BIN)/python -m pytest $(ARGS)

lint: $(LINT)/ready
	$(LINT)/bin/ruff check .
	$(LINT)/bin/ruff format --check .
	PATH="$(abspath $(LINT))/bin:$$PATH" cython-lint $(CYTHON)
	$(LINT)/bin/mypy
	PATH="$(abspath $(LINT))/bin:$$PATH" .ci/layers

bench: $(VENV)/with-bench $(VENV)/built
	$(BIN)/python -m pytest bench $(ARGS)
	$(BIN)/python -m bench.report

bench-quick:
	$(MAKE) bench ARGS="-m quick $(ARGS)"

wheel: $(BIN)/python
	$(BIN)/python -m pip install --quiet build
	rm -rf dist
	$(BIN)/python -m build

test-installs: wheel
	.ci/installs

test-arm: $(VENV)/with-test $(VENV)/built
	.ci/arm $(abspath $(BIN))/python $(ARGS)

test-free-threaded:
	.ci/free-threaded $(PYTHON) $(ARGS)

sanitize: $(VENV)/with-test
	.ci/sanitize $(abspath $(BIN))/python $(ARGS)

clean:
	rm -rf $(VENV) $(LINT) build dist *.egg-info dtree_fast/_core/*.so dtree_fast/_core/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(LINT)/ready: pyproject.toml
	$(PYTHON) -m venv $(LINT)
	$(LINT)/bin/python -m pip install --quiet --upgrade pip
	$(LINT)/bin/python -m pip install --quiet --group lint
	touch $@

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade pip "setuptools>=77" "Cython>=3.3"
	$(BIN)/python -m pip install --quiet --no-build-isolation --editable ".$(filter-out [base],[$*])"
	touch $(VENV)/built $@

# Installing builds the core. This rebuilds what has been edited since.
$(VENV)/built: $(CORE)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@
