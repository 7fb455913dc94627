import dataclasses
import subprocess
import sys
import tomllib

import pytest
from PIL import Image

from twindeck.twin.logs.recording import Recording
from twindeck.twin.policy.bundle import Bundle


@pytest.fixture
def recorded(twindeck, tmp_path):
    def record(*faults):
        path = tmp_path / "push.mcap"
        options = [f"--fault={each}@0" for each in faults]
        assert not twindeck(
            "sim", "--cell=push", "--policy=push-cam", "--record", path, "--seconds=2.5", *options
        ).status
        return path

    return record


def failing(result):
    checks = result.json["checks"]
    return {name: list(each["widen"]) for name, each in checks.items() if each["verdict"] == "not covered"}


def test_the_healthy_plant_is_covered(twindeck, recorded):
    result = twindeck("visual-gap", recorded(), "--json")
    assert not result.status and [each["verdict"] for each in result.json["checks"].values()] == 3 * ["covered"]


@pytest.mark.parametrize(
    ("fault", "check", "other", "target"),
    [
        ("light_level=0.35", "lighting", "texture", "light_level"),
        pytest.param("light_level=1.8", "lighting", "texture", "light_level", marks=pytest.mark.slow),
        pytest.param("texture=95", "texture", "lighting", "texture", marks=pytest.mark.slow),
        pytest.param("light_colour=45", "lighting", "texture", "light_colour", marks=pytest.mark.slow),
        pytest.param("picture_blur=6", "texture", "lighting", "picture_blur", marks=pytest.mark.slow),
    ],
)
def test_the_right_check_fires_and_passes_once_widened(twindeck, recorded, tmp_path, fault, check, other, target):
    log = recorded(fault)
    result = twindeck("visual-gap", log, "--json", "--out", tmp_path / "wide.toml")
    assert result.status == 1 and target in failing(result)[check] and other not in failing(result)
    written = tomllib.loads((tmp_path / "wide.toml").read_text())
    assert written[target] == result.json["checks"][check]["widen"][target] and "latency" in written
    assert check not in failing(twindeck("visual-gap", log, "--json", "--randomisation", tmp_path / "wide.toml"))


@pytest.mark.slow
def test_a_policy_without_a_spread_is_judged_by_its_actions(twindeck, recorded, monkeypatch):
    log = recorded("light_colour=60", "light_tint=-45", "texture=60")
    act = Bundle.act

    def without_spread(*arguments):
        answer = act(*arguments)
        return dataclasses.replace(answer, spread=answer.spread[:0])

    monkeypatch.setattr(Bundle, "act", without_spread)
    (figure,) = twindeck("visual-gap", log, "--json").json["checks"]["policy"]["figures"]
    assert (figure["name"], figure["outside"]) == ("distance", "above")


@pytest.mark.slow
def test_a_folder_is_checked_without_torch(recorded, tmp_path):
    pictures = [each for each in Recording(recorded("light_level=0.35")).with_pictures() if hasattr(each, "jpeg")]
    (folder := tmp_path / "shots").mkdir()
    for index, each in enumerate(pictures[5::5]):
        (folder / f"{index}.JPG").write_bytes(each.jpeg)
    program = "import sys; sys.modules['torch'] = None; from twindeck.console.cli.main import run; run(sys.argv[1:])"
    arguments = ["visual-gap", folder, "--robot=push"]
    out = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True).stdout
    assert "Widen to: light_level" in out and "Texture: covered" in out and "Policy: not measurable: needs" in out


def test_bad_input_gets_one_line(twindeck, tmp_path):
    (folder := tmp_path / "shots").mkdir()
    assert twindeck("visual-gap", folder).failed_with("--robot")
    assert twindeck("visual-gap", folder, "--robot=demo").failed_with("--camera")
    assert twindeck("visual-gap", folder, "--robot=push", "--camera=side").failed_with("no camera 'side'")
    assert twindeck("visual-gap", folder, "--robot=push").failed_with("has 0 pictures")
    for index in range(5):
        Image.new("RGB", (64, 48)).save(folder / f"{index}.png")
    assert twindeck("visual-gap", folder, "--robot=push", "--policy=push-v2").failed_with("takes pictures")
    assert twindeck("visual-gap", folder / "0.png").failed_with("neither a twindeck recording")
    (folder / "3.png").write_bytes(b"text")
    assert twindeck("visual-gap", folder, "--robot=push").failed_with("3.png cannot be read")
