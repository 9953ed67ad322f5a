PYTHON ?= python3
CORES ?= all
BIN = .venv/bin
PINS = pyproject.toml constraints.txt

.PHONY: run test lint test-install test-cluster bench settings-page pins

run: .venv/installed
	$(BIN)/knnflow run --cores $(CORES)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow

test-install: .venv/installed-dev
	$(BIN)/pytest -m install

# Needs root on Debian. The plugin slows every Snakemake start where SLURM is down, so it gets an
# environment of its own. The namespaces keep the test cluster off the machine's network.
test-cluster: .venv-cluster/installed
	command -v slurmctld || (apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install \
		--yes --no-install-recommends slurmctld slurmd slurm-client munge iproute2)
	unshare --net --mount .venv-cluster/bin/pytest -m cluster tests/workflow/test_cluster.py

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(PARTS)

settings-page: .venv/installed-dev
	$(BIN)/python tests/settings_page.py > docs/settings.md

# Needs uv.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --output-file constraints.txt

.venv/installed: $(PINS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-cluster/installed: $(PINS)
	$(PYTHON) -m venv .venv-cluster
	.venv-cluster/bin/pip install --quiet --constraint constraints.txt --editable '.[slurm]' pytest
	touch $@
