"""Runs each ``twindeck`` line that the manual shows, page by page, with the files and robots that it takes as given."""

import re
import runpy
import shlex
import shutil
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from board_inputs import write_examples

from twindeck.comms.address import Address
from twindeck.resources import DEMO_CELL
from twindeck.twin.physics.model import Model

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_GIVEN_FILES = [page for page in PAGES if page.stem != "your-task"]  # tests/examples follows that one
OBJECT_MAP = """format = 1
[objects.part]
position = ["camera.part_x", "camera.part_y", "camera.part_z"]
unit = "m"
yaw = "camera.part_yaw"
yaw_unit = "rad"
"""


def commands_in(page):
    lines = [
        line for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL) for line in block.splitlines()
    ]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("twindeck")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text().partition("## Manual")[2])
    assert sorted(listed) == sorted(page.name for page in PAGES[1:])


@pytest.mark.slow
def test_the_readme_shows_what_the_example_prints(twindeck, tmp_path, monkeypatch):
    """But for the numbers, and for the lines that it leaves out."""

    def without_numbers(line):
        return " ".join(re.sub(r"[\d.]+|–", "N", line).split())

    monkeypatch.chdir(shutil.copytree(ROOT / "docs/examples/reach", tmp_path / "reach"))
    runpy.run_path("write_policies.py")
    files = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/your-task.md").read_text(), re.DOTALL)
    for name, text in zip(("cell.toml", "policy.toml"), files, strict=True):
        Path(name).write_text(text)
    _, *steps = re.search(r"```console\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1].split("$ twindeck ")
    assert steps
    for step in steps:
        command, *shown = step.replace("--seconds 60", "--seconds 5").splitlines()
        result = twindeck(*shlex.split(command))
        assert result.status == command.startswith("gate"), result.err
        assert {*map(without_numbers, shown)} <= {*map(without_numbers, result.out.splitlines())}


def given(twindeck, recording):
    """Puts the reader's own files in the working folder."""
    for name in ("night.mcap", "first.mcap", "second.mcap"):
        shutil.copy(recording, name)
    shutil.copytree(DEMO_CELL.parent, ".", dirs_exist_ok=True)
    Path("mine.onnx").write_bytes(zipfile.ZipFile("v2.bundle").read("policy.onnx"))
    shutil.copy("mine.onnx", "other.onnx")
    Path("mine.toml").write_text("rate = 20\naction_scale = [0.45, 0.45, 0.45, 1.8, 1]\n")
    Path("resources/cells/pick").mkdir(parents=True)
    for name in ("healthy.csv", "night.csv"):
        twindeck("export", recording, name)


def quick(page):
    return page.name not in (
        "README.md",
        "calibration.md",
        "camera-calibration.md",
        "camera-policies.md",
        "connecting.md",
        "installing.md",
        "mobile-robots.md",
        "policies.md",
        "reinforcement.md",
        "training.md",
    )


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "page", [*filter(commands_in, WITH_GIVEN_FILES)], ids=lambda page: page.stem + "-slow" * (not quick(page))
)
def test_the_commands_run(page, twindeck, recording, sim, spawn, display, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    given(twindeck, recording)
    robots, stand_ins = {}, {"arm.urdf": "demo", "9464": Address.unused().port}
    if page.stem == "policies":
        twindeck("sim", "--record", "incident.mcap", "--seconds", 35, "--fault", "latency=250@5")
        Path("map.toml").write_text(OBJECT_MAP)
        stand_ins["41.5"] = "4.2"
    if page.stem == "camera-calibration":
        stand_ins["615.2,615.0,321.4,238.9"] = write_examples(tmp_path, Model.load("demo").arm)
    if page.stem in ("reinforcement", "mobile-robots"):
        for folder in (request.getfixturevalue("shared") / "policies", ROOT / "docs" / "examples"):
            shutil.copytree(folder / "go1", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
            tmp_path.chmod(0o700)
    if page.stem == "evidence":
        stand_ins["3fa2"] = twindeck("incidents", "save", recording, "--json").json["incidents"][0]["id"][:4]
    if page.stem == "connecting":
        stand_ins["v4"] = "v2"  # which needs no probation
    if page.stem in ("commands", "connecting"):
        Path("night.mcap" if page.stem == "commands" else "cell.toml").unlink()

    def real(word):
        if word.startswith("tcp://") and word not in robots:
            robots[word] = sim("--fresh", monitored=page.stem not in ("installing", "safety"))[0]
            twindeck("stop", robots[word])
            time.sleep(0.5)
        return robots.get(word) or stand_ins.get(word, word)

    with ExitStack() as stack:
        for name, *words in commands_in(page):
            words = [*map(real, words), *{"record": ["--seconds", 1]}.get(name, ())]
            words += ["--seconds", 21] * (name == "sim" and quick(page))
            if name in ("demo", "connect", "replay"):
                assert spawn(name, *words, "--screenshot", "shot.png").wait() == 0
            elif name == "agent":
                process = spawn(name, *words, "--port", Address.unused().port)
                assert process.stdout.readline().startswith("Kept" if "--check" in words else "UR5e is at")
            else:
                result = twindeck(name, *words)
                assert result.status == 0, (name, words, result.err)
            if name == "init":
                controller = stack.enter_context(
                    runpy.run_path(ROOT / "tests/twin/drivers/rigs/rtde.py")["Controller"]()
                )
                Path("cell.toml").write_text(Path("cell.toml").read_text().replace('127.0.0.1"', f'{controller.host}"'))
