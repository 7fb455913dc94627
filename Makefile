PYTHON ?= python3
export PYTHON
BIN := .venv/bin

.PHONY: run test test-drivers test-slow lint bench bundle translations dev

run:
	@sh packaging/setup.sh
	@PATH="$(CURDIR)/$(BIN):$$PATH" twindeck demo

test: lint
	$(BIN)/coverage run -m pytest -q tests/twin/agent/test_supervisor.py tests/twin/agent/test_limits.py
	$(BIN)/coverage report
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/system -k '(not installation or wheel_from_the_sdist) and not -slow'
	$(BIN)/pytest tests/system

# These two take too long for every run.
test-drivers: dev
	$(PYTHON) -m venv .venv/ros2
	sh packaging/install-agent.sh .venv/ros2/bin/python 'ros-rclpy[fastrtps]' ros-sensor-msgs ros-trajectory-msgs
	$(PYTHON) -m venv .venv/lerobot
	sh packaging/install-agent.sh .venv/lerobot/bin/python 'lerobot[feetech]'
	$(BIN)/pytest tests/twin/drivers

test-slow: dev
	$(BIN)/pytest tests/installation tests/console/test_docs.py

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@sh packaging/setup.sh bench
	xvfb-run -a -s '-screen 0 1920x1080x24' $(BIN)/twindeck bench

bundle:
	sh packaging/bundle.sh

translations: dev
	$(BIN)/pyside6-lrelease resources/translations/*.ts

dev:
	@sh packaging/setup.sh dev
