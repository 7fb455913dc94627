"""Each installation runs from outside the checkout. ``make test`` has the first, and ``make test-slow`` all."""

import json
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from twindeck.comms.address import Address

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.timeout(1800)
CELLS = ("pick", "push", "station")
XACRO = """<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
<link name="base"/>
<link name="link">
<inertial><mass value="${2 / 4}"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
</link>
<joint name="pan" type="continuous"><parent link="base"/><child link="link"/></joint>
</robot>"""


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stderr if status == 2 else done.stdout


def answer(*command, status=0):
    return json.loads(run(*command, "--json", status=status))


def refusal(*command):
    (line,) = run(*command, status=2).splitlines()
    return line


@contextmanager
def running(*command):
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()
            errors = process.communicate()[1]
            assert process.returncode == 0 and "Traceback" not in errors, errors


@pytest.fixture
def source(tmp_path):
    """A copy of the tracked files, so that nothing left from an earlier build gets in."""
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (copy := tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy, follow_symlinks=False)
    return tmp_path / "source"


@pytest.fixture
def scripts(tmp_path):
    run(sys.executable, "-m", "venv", "new")
    return tmp_path / "new" / "bin"


@pytest.fixture
def watch_the_demo(display, until, home):
    """Until the twin's ghost has been in several places on the screen."""

    def watch(twindeck, cell):
        places = []

        def has_moved():
            time.sleep(0.2)
            screen = ImageGrab.grab()
            red, _, blue = np.moveaxis(np.array(screen.crop((400, 250, 1100, 750)), int), 2, 0)
            ghost = blue - red > 40
            if ghost.sum() > 1000 and all((ghost ^ earlier).sum() > 500 for earlier in places):
                places.append(ghost)
                screen.save(f"{cell}.png", compress_level=1)
            return len(places) > 3 or demo.poll() is not None

        with running(twindeck, "demo", "--cell", cell) as demo:
            until(has_moved, 120)
        assert len(places) > 3 and not (home / "errors.log").exists()

    return watch


@pytest.fixture
def release_in_shadow(until):
    def release(twindeck):
        address = Address.unused()
        with running(twindeck, "sim", "--fresh", "--port", address.port) as robot:
            assert str(address) in robot.stdout.readline()
            run(twindeck, "release", "start", address, "v3", "--override", "To see its shadow")
            until(lambda: answer(twindeck, "release", "show", address)["release"]["shadow"]["seconds"] > 0, 120)
            run(twindeck, "deploy", address, "v1")

    return release


def check_that_each_extra_is_named(twindeck):
    run(twindeck, "sim", "--record", "short.mcap", "--seconds", 1)
    run(twindeck, "init", "ur5e", "ur.toml")
    Path("ur.toml").write_text(Path("ur.toml").read_text().replace("motion = false", "motion = true"))
    for words, named in {
        "train --from v2": "[train]",
        "train --from v2 --method ppo": "[train]",
        "adapt v2 short.mcap": "[train]",
        "dataset short.mcap --out data": "[train]",
        "gate v3 --against v2 --ray 127.0.0.1:1": "[ray]",
        "gate v3 --against v2 --pybullet": "[pybullet]",
        "sim --engine pybullet": "[pybullet]",
        "init franka_emika_panda": "menagerie extra",
        "agent ur.toml --check": "ur_rtde",
        "bench": "[bench]",
    }.items():
        assert named in refusal(twindeck, *words.split()), words


def wheel_of(source, *options):
    run(sys.executable, "-m", "build", *options, source)
    return next(source.glob("dist/*.whl"))


def test_the_wheel_from_the_sdist_is_whole(source, tmp_path, watch_the_demo):
    """It borrows this environment's libraries, which saves a minute. twindeck itself is not among those."""
    run(sys.executable, "-m", "venv", "--without-pip", "new")
    (next(tmp_path.glob("new/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    wheel, python = wheel_of(source, "--no-isolation"), tmp_path / "new" / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", "--ignore-installed", wheel)
    installed = Path(run(python, "-c", "from twindeck.resources import ROOT; print(ROOT, end='')"))
    files = [
        {each.relative_to(root) for each in root.rglob("*.*") if each.suffix != ".pyc"}
        for root in (installed, source / "resources")
    ]
    assert installed.is_relative_to(tmp_path / "new") and files[0] == files[1]
    watch_the_demo(python.with_name("twindeck"), "pick")


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_what_pip_installs_runs_each_cell_and_names_each_extra(source, scripts, watch_the_demo, way):
    run(scripts / "pip", "install", wheel_of(source) if way == "wheel" else f"git+{ROOT.as_uri()}")
    shutil.rmtree(source)
    for cell in CELLS:
        watch_the_demo(scripts / "twindeck", cell)
    check_that_each_extra_is_named(scripts / "twindeck")


def test_the_agent_runs_each_cell_and_a_release_without_qt_or_torch(source, scripts, release_in_shadow):
    run("sh", source / "packaging" / "install-agent.sh", scripts / "python")
    assert not {"pyside6", "torch", "scipy", "polars"} & {
        each.split("=")[0].split("_")[0] for each in run(scripts / "pip", "freeze").lower().split()
    }
    twindeck = scripts / "twindeck"
    run(twindeck, "init", "ur5e")
    for cell in CELLS:
        assert "is at" in run(twindeck, "sim", "--cell", cell, "--seconds", 2, "--port", Address.unused().port)
    release_in_shadow(twindeck)
    assert "is not installed" in refusal(twindeck, "check", ROOT / "tests/formats/1/recording.mcap")


def test_the_bundle_runs_with_no_python_on_the_path(source, tmp_path, monkeypatch, watch_the_demo, release_in_shadow):
    run("sh", source / "packaging" / "bundle.sh")
    folder = Path(shutil.move(source / "dist" / "twindeck", tmp_path / "line pc"))
    shutil.rmtree(source)
    twindeck = folder / "twindeck"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    run("sh", folder / "install-desktop-entry.sh")
    assert f'Exec="{twindeck}" start' in (tmp_path / "applications" / "twindeck.desktop").read_text()

    monkeypatch.setenv("PATH", "/nowhere")
    for cell in CELLS:
        watch_the_demo(twindeck, cell)
    assert "FAILED" not in run(twindeck, "doctor")
    release_in_shadow(twindeck)
    check_that_each_extra_is_named(twindeck)
    Path("arm.xacro").write_text(XACRO)
    run(twindeck, "init", "arm.xacro", "--driver", "zmq")
    run(twindeck, "sim", "--record", "a.mcap", "--seconds", 30, "--fault", "latency=250@4")
    assert answer(twindeck, "check", "a.mcap")["alarms"][0]["cause"] == "latency"  # long enough to need workers
    run(twindeck, "export", "a.mcap", "a.csv", "--to", 12)
    assert answer(twindeck, "gate", "v1", "--against", "v2", status=1)["verdict"] == "fail"
    run(twindeck, "calibrate", "a.csv", "--robot", "demo", "--out", "a.json")
    run(twindeck, "report", "a.csv", "a.html", "--robot", "demo")
    assert "is neither" in refusal(twindeck, "visual-gap", "a.csv")
