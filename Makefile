PYTHON ?= python3
BIN := .venv/bin
STACKS := $(CURDIR)/.stacks
# The tests and benchmarks start hundreds of processes, which would each compile the package.
unexport PYTHONDONTWRITEBYTECODE
WITH_STACKS := PATH="$(STACKS)/venv/bin:$(STACKS)/tools/bin:$$PATH" NODE_PATH=$(STACKS)/node/node_modules \
	LEROBOT_BIN=$(STACKS)/lerobot/bin

.PHONY: demo quick test stacks lint docs reference bench bench-stacks torture screenshots install-check clean

demo: .venv/installed
	@$(BIN)/cellconsole demo

quick: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist worksteal -m "not slow and not stacks"

# More workers than cores, because many tests wait on timers.
test: .venv/installed-dev
	$(BIN)/pytest -n 5 --dist worksteal

stacks: .stacks/installed
	$(WITH_STACKS) pytest -n 2 --dist loadfile -m stacks

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict --quiet

reference: .venv/installed-dev
	$(BIN)/python -m tests.reference

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks

bench-stacks: .stacks/installed
	$(WITH_STACKS) python -m tests.benchmarks prescore rtsp

torture: .venv/installed-dev
	$(BIN)/python -m tests.torture

screenshots: .stacks/installed
	$(WITH_STACKS) python -m tests.screenshots

install-check: .venv/installed-dev
	INSTALL_WITH=$(PYTHON) $(BIN)/pytest tests/cli/test_install.py

clean:
	rm -rf .venv .stacks site build dist *.egg-info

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

# It needs micromamba and npm, and takes about 6 GB. LeRobot needs Python 3.12, and pins its own libraries.
.stacks/installed: pyproject.toml
	$(PYTHON) -m venv $(STACKS)/venv
	$(STACKS)/venv/bin/pip install --quiet --no-compile torch==2.13.0 selenium mlflow-skinny sqlalchemy alembic --editable '.[dev,mujoco,opcua,prescore,ros2]'
	$(STACKS)/venv/bin/pip install --quiet --no-deps openpi-client==0.1.2
	micromamba create -q -y -p $(STACKS)/tools -c conda-forge mediamtx geckodriver
	micromamba create -q -y -p $(STACKS)/lerobot -c conda-forge python=3.12 pip pytorch-cpu 'torchvision=*=cpu*'
	$(STACKS)/lerobot/bin/pip install --quiet --no-compile 'lerobot[dataset,feetech]==0.7.1'
	npm install --silent --no-fund --no-audit --no-package-lock --prefix $(STACKS)/node node-opcua
	@touch $@
