PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: install demo test lint test-compiled test-newest test-lowest bench train

# Not editable, so that the detector is compiled.
install: $(BIN)/python
	@echo "Installing into $(VENV) and compiling, which takes a minute or two"
	@$(BIN)/python $(INSTALL) ".[outliers,postgres,dask]"
	@rm -f $(VENV)/.test
	@touch $(VENV)/.base

demo: $(VENV)/.base
	@exec $(BIN)/motejury demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The tests of everything that a wheel compiles, against that wheel.
test-compiled: .venv-wheel/bin/python
	.venv-wheel/bin/python $(INSTALL) ".[test]"
	MOTEJURY_EXPECT_COMPILED=1 .venv-wheel/bin/pytest -n auto --maxprocesses 4 \
		tests/project tests/detector tests/mote tests/pipeline tests/reporting tests/scan tests/simulator tests/wire

CORE = tests/wire tests/reporting tests/stored tests/detector/test_verdicts.py tests/scan/test_scan.py \
	tests/agent/test_brokers.py tests/sink/test_mqtt.py tests/sink/test_incidents.py tests/sink/test_lists.py
CORE_TOOLS = --editable ".[postgres]" httpx hypothesis openpyxl pytest pytest-timeout pytest-xdist

# The core tests on the newest Python with the newest libraries, and then with the lowest versions that are allowed.
test-newest:
	[ -x .venv-newest/bin/python ] || micromamba create -q -y -p "$$PWD/.venv-newest" -c conda-forge python pip
	.venv-newest/bin/python -m pip install --quiet --disable-pip-version-check $(CORE_TOOLS)
	.venv-newest/bin/python -m pytest -n auto --maxprocesses 4 $(CORE)

test-lowest: .venv-lowest/bin/python
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\([^,"]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check -c .venv-lowest/lowest.txt $(CORE_TOOLS)
	.venv-lowest/bin/python -m pytest -n auto --maxprocesses 4 $(CORE)

bench: .venv-wheel/bin/python
	.venv-wheel/bin/python $(INSTALL) ".[bench]"
	for topic in detector accuracy scan agent sink incidents simulator outliers interfaces micropython; do \
		echo "== $$topic"; PATH="$$PWD/.venv-wheel/bin:$$PATH" python benchmarks/$$topic.py || exit; done

# RECORDINGS is a folder with a folder for each sound recording. Without it the judge sees only simulated worlds.
train: .venv-wheel/bin/python
	.venv-wheel/bin/python $(INSTALL) ".[train]"
	.venv-wheel/bin/python -P -m motejury_simulator.training $(RECORDINGS) $(OPTIONS) \
		--out node/motejury_node/detector/judge.bin

%/bin/python:
	$(PYTHON) -m venv $*

.PRECIOUS: %/bin/python

EXTRAS.base = [outliers]
EXTRAS.test = [test]
$(VENV)/.base $(VENV)/.test: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV)"
	@$(BIN)/python $(INSTALL) --editable ".$(EXTRAS.$*)"
	@touch $@
