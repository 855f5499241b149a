PYTHON ?= python3
BIN := .venv/bin
# The tests and benchmarks start hundreds of processes, which would each compile the package.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench torture screenshots install-check clean

demo: .venv/installed
	@$(BIN)/cellconsole demo

test: .venv/installed-dev
	$(BIN)/pytest -n 3

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks

torture: .venv/installed-dev
	$(BIN)/python -m tests.torture

screenshots: .venv/installed-dev
	$(BIN)/python -m tests.screenshots

install-check: .venv/installed-dev
	INSTALL_WITH=$(PYTHON) $(BIN)/pytest tests/cli/test_install.py

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@# The router's tests use the real client, whose pin on an old numpy is not needed for that.
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps openpi-client==0.1.2
	@touch $@ .venv/installed
