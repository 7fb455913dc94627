PYTHON ?= python3
export PYTHON
BIN := .venv/bin

.PHONY: run test lint bench dev

run:
	@sh packaging/setup.sh
	@PATH="$(CURDIR)/$(BIN):$$PATH" twindeck demo

test: lint
	$(BIN)/coverage run -m pytest -q tests/twin/agent/test_supervisor.py tests/twin/agent/test_limits.py
	$(BIN)/coverage report
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/system
	$(BIN)/pytest tests/system

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@sh packaging/setup.sh bench
	xvfb-run -a -s '-screen 0 1920x1080x24' $(BIN)/twindeck bench

dev:
	@sh packaging/setup.sh dev
