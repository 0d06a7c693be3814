PYTHON ?= python3
BIN := .venv/bin
LOWEST_TESTS := generator/reaudit/methods tests/readers tests/runner/test_cluster.py \
	tests/runner/test_released.py tests/site/test_plugin.py \
	-k 'not every_finding and not kill'
export NO_MKDOCS_2_WARNING := 1

.PHONY: site serve test lint lowest benchmark data

site: .venv/installed
	$(BIN)/mkdocs build --strict

# The files of the finding `many-species`. Without them, its stored results are used.
data: .venv/installed
	$(BIN)/python findings/simulations/many_species.py

serve: .venv/installed
	$(BIN)/mkdocs serve

test: .venv/installed
	$(BIN)/pytest -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some of the tests, on the lowest version that pyproject.toml allows of each dependency.
lowest: .tools/lowest/installed
	.tools/lowest/bin/python -m pytest -n 2 -p no:cacheprovider $(LOWEST_TESTS)

.tools/lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	sed -nE 's/^[^"#]*"([a-z0-9.-]+)(\[[a-z]+\])?>=([0-9.]+).*/\1==\3/p' $< > $(@D)/versions.txt
	$(@D)/bin/pip install --quiet --no-compile --constraint $(@D)/versions.txt \
		--editable ".[anndata,biom,dask,editions,excel,parquet]" hypothesis pytest pytest-xdist
	touch $@

benchmark: .venv/installed .tools/r .tools/scoary
	$(BIN)/python -m tests.benchmarks $(ONLY)

# Scoary 2 needs Python 3.10.
.tools/scoary:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge python=3.10 pip
	$@/bin/pip install --quiet scoary-2

.tools/actionlint:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge actionlint

# R and the packages that the tests and benchmarks compare against.
.tools/r:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge \
		r-ape r-base r-fpc r-lmertest r-metafor r-microbiomestat r-vegan

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
