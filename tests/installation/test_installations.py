"""Each installation runs from outside the checkout. ``make test`` has the first, and ``make test-slow`` all."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def run(tmp_path):
    def call(*command, **changes):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | changes
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return call


@pytest.fixture
def source(tmp_path):
    """A copy of the tracked files, so that nothing left from an earlier build gets in."""
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (copy := tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy, follow_symlinks=False)
    return tmp_path / "source"


@pytest.fixture
def scripts(run, tmp_path):
    run(sys.executable, "-m", "venv", "new")
    return tmp_path / "new" / "bin"


@pytest.fixture
def shows_the_demo(run, tmp_path, display):
    def check(twindeck, **changes):
        run(twindeck, "demo", "--screenshot", "demo.png", **changes)
        red, _, blue = np.moveaxis(
            np.array(Image.open(tmp_path / "demo.png").convert("RGB"), int)[250:750, 400:1100], 2, 0
        )
        return (blue - red > 40).sum() > 2000  # the ghost

    return check


def wheel_of(source, run, *options):
    run(sys.executable, "-m", "build", *options, source)
    return next(source.glob("dist/*.whl"))


def test_the_wheel_from_the_sdist_is_whole(run, source, tmp_path, shows_the_demo):
    """It borrows this environment's libraries, which saves a minute. twindeck itself is not among those."""
    run(sys.executable, "-m", "venv", "--without-pip", "new")
    (next(tmp_path.glob("new/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    wheel, python = wheel_of(source, run, "--no-isolation"), tmp_path / "new" / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", wheel)
    installed = Path(run(python, "-c", "from twindeck.resources import ROOT; print(ROOT, end='')"))
    files = [
        {each.relative_to(root) for each in root.rglob("*.*") if each.suffix != ".pyc"}
        for root in (installed, source / "resources")
    ]
    assert installed.is_relative_to(tmp_path / "new") and files[0] == files[1]
    assert shows_the_demo(python.with_name("twindeck"))


def test_pip_installs_the_wheel(run, source, scripts, shows_the_demo):
    run(scripts / "pip", "install", wheel_of(source, run))
    assert shows_the_demo(scripts / "twindeck")


def test_pip_installs_from_git(run, scripts, shows_the_demo):
    run(scripts / "pip", "install", f"git+{ROOT.as_uri()}")
    assert shows_the_demo(scripts / "twindeck")


def test_the_agent_runs_a_policy_without_qt_or_torch(run, source, scripts):
    run("sh", source / "packaging" / "install-agent.sh", scripts / "python")
    assert not {"pyside6", "torch", "scipy", "polars"} & {
        each.split("=")[0].split("_")[0] for each in run(scripts / "pip", "freeze").lower().split()
    }
    run(scripts / "twindeck", "init", "ur5e")
    assert "is at" in run(scripts / "twindeck", "sim", "--seconds", "3", "--port", "27450")


def test_the_bundle_runs_with_no_python_on_the_path(run, source, tmp_path, shows_the_demo):
    run("sh", source / "packaging" / "bundle.sh")
    folder = Path(shutil.move(source / "dist" / "twindeck", tmp_path / "line pc"))
    twindeck, bare = folder / "twindeck", {"PATH": "/nowhere"}
    assert shows_the_demo(twindeck, **bare) and "FAILED" not in run(twindeck, "doctor", **bare)
    run(twindeck, "sim", "--record", "a.mcap", "--seconds", "12", "--fault", "latency=250@4", **bare)
    run(twindeck, "export", "a.mcap", "a.csv", **bare)
    assert (
        json.loads(run(twindeck, "check", "a.csv", "--robot", "demo", "--json", **bare))["alarms"][0]["cause"]
        == "latency"
    )
    assert json.loads(run(twindeck, "reproduce", "a.mcap", "--trials", "2", "--json", **bare))["trials"] == 2
    run(twindeck, "calibrate", "a.csv", "--robot", "demo", "--out", "a.json", **bare)
    run("sh", folder / "install-desktop-entry.sh", XDG_DATA_HOME=str(tmp_path))
    assert f'Exec="{twindeck}" start' in (tmp_path / "applications" / "twindeck.desktop").read_text()
