# make demo     cluster real data and print the result
# make test     run the tests; ARGS go to pytest
# make lint     ruff, mypy and fortitude
# make bench    time kmns beside other libraries; ARGS go to python -m benchmarks
# make wheel    put an sdist and a self-contained wheel in dist/
# make install  only set up: the compiler, .venv and an editable install
# make clean    remove the builds
#
# AS136_SOURCE=PATH also compiles the original AS 136, for the parity tests.
# CHECKED=true builds with checks of array bounds and of every error bound.

PYTHON ?= python3
AS136_SOURCE ?=
CHECKED ?= false

VENV := .venv
BUILD := $(if $(filter true,$(CHECKED)),build-checked,build)
PIP := $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check
OPTIONS := -Cbuild-dir=$(BUILD) -Csetup-args=-Dchecked=$(CHECKED) \
	"-Csetup-args=-Das136_source=$(AS136_SOURCE)"

# meson-python and auditwheel look for ninja and patchelf on the PATH.
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: demo test lint bench wheel install prerequisites clean
# Two pips must not write to one environment at once.
.NOTPARALLEL:

demo: install
	$(VENV)/bin/python examples/demo.py

test: install $(VENV)/.group-test
	$(VENV)/bin/python -m pytest $(ARGS)

# mypy reads the types of the optional dependencies, which the test group installs.
lint: $(VENV)/.group-lint $(VENV)/.group-test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict src
	$(VENV)/bin/fortitude check fortran

bench: install $(VENV)/.group-bench $(VENV)/.group-glosses
	$(VENV)/bin/python -m benchmarks $(ARGS)

# The wheel is built from the sdist, which holds the last commit and no uncommitted change.
wheel: $(VENV)/.group-wheel
	rm -rf dist
	$(VENV)/bin/python -m build --outdir dist/unrepaired
	$(VENV)/bin/auditwheel repair --wheel-dir dist dist/unrepaired/*.whl
	mv dist/unrepaired/*.tar.gz dist
	rm -r dist/unrepaired

# An editable install rebuilds itself on import, so only new options call for pip again.
install: $(VENV)/.build-tools
	@if [ ! -f $(BUILD)/build.ninja ] || ! echo $(OPTIONS) | cmp -s - $(VENV)/.installed; then \
		echo "Compiling kmns in $(BUILD)/"; \
		rm -f $(VENV)/.installed; \
		$(PIP) --no-build-isolation --editable . $(OPTIONS) && echo $(OPTIONS) > $(VENV)/.installed; \
	fi

prerequisites:
	@tools/install-prerequisites $(PYTHON)

$(VENV)/.created: | prerequisites
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.build-tools: pyproject.toml $(VENV)/.created
	@$(VENV)/bin/python -c 'import sys, tomllib; \
		print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' \
		< pyproject.toml > $(VENV)/build-requirements.txt
	$(PIP) --requirement $(VENV)/build-requirements.txt ninja
	@rm -f $(VENV)/.installed
	@touch $@

$(VENV)/.group-%: pyproject.toml $(VENV)/.created
	$(PIP) --group $*
	@touch $@

clean:
	rm -rf build build-checked dist
