PYTHON ?= python3
BIN := .venv/bin
export NO_MKDOCS_2_WARNING := 1

.PHONY: site serve test lint benchmark

site: .venv/installed
	$(BIN)/mkdocs build --strict

serve: .venv/installed
	$(BIN)/mkdocs serve

test: .venv/installed
	$(BIN)/pytest -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed .tools/r
	$(BIN)/python -m tests.benchmarks $(ONLY)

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
