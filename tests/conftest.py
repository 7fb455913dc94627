import gc
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from twindeck.comms.address import Address
from twindeck.console import child_processes
from twindeck.console.cli.main import run
from twindeck.twin.physics.model import Model

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(10_000)
signal.signal(signal.SIGINT, signal.default_int_handler)  # or in a background job, children would ignore Ctrl+C


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of torch's, Qt's and pytest's objects


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TWINDECK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "logs").is_dir():
        pytest.skip("the real robots' logs are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo():
    return Model.load("demo")


@pytest.fixture(scope="session")
def display():
    """A virtual screen of our own, so that tests neither need a desktop nor disturb one."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp", "-noreset"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    os.environ.update(DISPLAY=f":{int(server.stdout.readline())}", QT_QPA_PLATFORM="xcb")
    server.stdout.close()
    yield
    from PySide6.QtWidgets import QApplication

    if application := QApplication.instance():
        application.shutdown()  # or Qt aborts when its server goes
    server.terminate()
    server.wait()


@pytest.fixture(scope="session")
def qapp(display):
    from twindeck.console.app import application

    return application()


class Result:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        return json.loads(self.out)

    def failed_with(self, text, status=2):
        assert (self.status, self.err.count("\n")) == (status, 1), self.err
        assert text in self.err
        return True


@pytest.fixture
def twindeck(capsys):
    """Runs a command in this process."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Starts commands as real processes, and ends them after the test."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-P", "-m", "twindeck.console.cli", *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.stdout.close()
        child_processes.end(process)


@pytest.fixture
def sim(spawn, request):
    """Starts a simulated cell, and gives its address and process once it listens. Only a console needs its monitor."""

    def start(*options, address=None, monitored="qtbot" in request.fixturenames):
        address = address or Address.unused()
        process = spawn("sim", "--port", address.port, "--monitor" if monitored else "--no-monitor", *options)
        assert str(address) in process.stdout.readline()
        return address, process

    return start


@pytest.fixture
def until():
    def wait(condition, seconds=30.0):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)
        return result

    return wait


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """Sixteen seconds of the demo cell, with a kilogram added after twelve."""
    path = tmp_path_factory.mktemp("recording") / "demo.mcap"
    assert run(["sim", "--record", str(path), "--seconds", "16", "--seed", "3", "--fault", "payload=1@12"]) == 0
    return path
