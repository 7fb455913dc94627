PYTHON ?= python3
export PYTHON
BIN := .venv/bin

.PHONY: run test test-drivers lint bench dev

run:
	@sh packaging/setup.sh
	@PATH="$(CURDIR)/$(BIN):$$PATH" twindeck demo

test: lint
	$(BIN)/coverage run -m pytest -q tests/twin/agent/test_supervisor.py tests/twin/agent/test_limits.py
	$(BIN)/coverage report
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/system
	$(BIN)/pytest tests/system

# ROS 2 and LeRobot each need an environment of their own, which takes too long for every run.
test-drivers: dev
	$(PYTHON) -m venv .venv/ros2
	sh packaging/install-agent.sh .venv/ros2/bin/python 'ros-rclpy[fastrtps]' ros-sensor-msgs ros-trajectory-msgs
	$(PYTHON) -m venv .venv/lerobot
	sh packaging/install-agent.sh .venv/lerobot/bin/python 'lerobot[feetech]'
	$(BIN)/pytest tests/twin/drivers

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
