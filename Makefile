PYTHON ?= python3
export PYTHON
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin

.PHONY: run test test-real-time test-computing test-drivers test-lerobot test-slow mutation bench-motion lint style types bench bundle translations dev

run:
	@sh packaging/setup.sh
	@PATH="$(CURDIR)/$(BIN):$$PATH" twindeck demo

# What never looks at a clock runs at the lowest priority, in the pauses of the tests that do.
COMPUTING := $(addprefix tests/twin/,calibration diagnosis fidelity history incidents logs physics pipeline plant task world)
QUICK := -k '(not installation or wheel_from_the_sdist) and not -slow'

test: style
	$(MAKE) --no-print-directory -j 2 test-real-time test-computing

# Windows come last, and one at a time.
test-real-time: dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m 'not window and not slow' $(QUICK) $(COMPUTING:%=--ignore=%)
	$(BIN)/pytest -q -m 'window and not slow' tests/system

test-computing: dev
	nice -n 19 $(BIN)/pytest -q --timeout 900 -m 'not slow' $(COMPUTING)
	nice -n 19 $(BIN)/coverage run -m pytest -q tests/twin/agent/test_supervisor.py tests/twin/agent/safety/test_limit_check.py
	$(BIN)/coverage report
	nice -n 19 $(BIN)/mypy

# These take too long for every run.
test-drivers: dev
	$(PYTHON) -m venv .venv/ros2
	sh packaging/install-agent.sh .venv/ros2/bin/python 'ros-rclpy[fastrtps]' ros-nav-msgs ros-sensor-msgs ros-trajectory-msgs
	$(PYTHON) -m venv .venv/lerobot
	sh packaging/install-agent.sh .venv/lerobot/bin/python 'lerobot[feetech]'
	$(BIN)/pytest tests/twin/drivers

test-lerobot: dev
	$(PYTHON) -m venv .venv/lerobot
	sh packaging/install-agent.sh .venv/lerobot/bin/python 'lerobot[feetech]'
	LEROBOT_TRIP=1 $(BIN)/pytest tests/twin/training/test_lerobot_trip.py

test-slow: dev
	$(BIN)/pytest tests/installation tests/console/test_docs.py
	$(BIN)/pytest -m slow

mutation: dev
	$(BIN)/python tests/mutation/mutate.py

bench-motion: dev
	SEQUENCES=10000 $(BIN)/pytest -n 2 --durations 0 tests/twin/agent/test_unasked_motion.py

lint: style types

style: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

types: dev
	$(BIN)/mypy

bench:
	@sh packaging/setup.sh bench
	xvfb-run -a -s '-screen 0 1920x1080x24' $(BIN)/twindeck bench

bundle:
	sh packaging/bundle.sh

translations: dev
	$(BIN)/python packaging/update_translations.py resources/translations/*.ts

# Pinocchio, against which the tests check models, needs libgomp1.
dev:
	@sh packaging/system-packages.sh libgomp1
	@sh packaging/setup.sh dev
