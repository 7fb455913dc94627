"""From the gate command to a real agent. The trials' outcomes are scripted, so that a whole gate takes no time."""

import errno
import os
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from twindeck.comms.events import text_of
from twindeck.comms.messages import Reply
from twindeck.comms.requests import Deploy, Stop, Upload
from twindeck.console.cli.sim import build_agent
from twindeck.resources import DEMO_CELL
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.errors import InputError
from twindeck.twin.gate import workers
from twindeck.twin.gate.deployment import release
from twindeck.twin.gate.outcome import Outcome

FORMATS = Path(__file__).parents[2] / "formats/1"
CANDIDATE = (DEMO_CELL.parent / "v3.bundle").read_bytes()
INCIDENT = 'format = 1\n[[scenario]]\nname = "night"\nkind = "incident"\nrequired = 0.8\n'


@pytest.fixture
def gate(twindeck, monkeypatch):
    """Of v3 against v2. ``fails`` is asked of each trial, with its piece of work and whether it is the candidate's."""

    def run(*options, fails=lambda work, seed, candidate: False, version="v3"):
        def scripted(_, pieces, progress):
            return [
                [Outcome(seed, 1.0, ("placed",) * fails(each, seed, each.bundle == CANDIDATE)) for seed in each.seeds]
                for each in pieces
            ]

        monkeypatch.setattr(workers, "Workers", lambda ray: SimpleNamespace(map=scripted, close=lambda: None))
        return twindeck("gate", version, "--against", "v2", *options)

    return run


@pytest.fixture
def cell(tmp_path):
    """A copy of the demo's, with one change."""

    def changed(name, old, new):
        path = shutil.copytree(DEMO_CELL.parent, tmp_path / "cell", dirs_exist_ok=True) / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))
        return path.with_name("cell.toml")

    return changed


@pytest.fixture
def robot(monkeypatch):
    """Starts the demo's agent with its own data folder, or the console's. Gives a function that deploys."""

    def start(folder=None):
        with monkeypatch.context() as elsewhere:
            if folder:
                elsewhere.setenv("TWINDECK_HOME", str(folder))
            agent = build_agent("demo", None, 0, [], paced=False)
        agent.request(console := Console(b"", "a", "ana"), Stop(), 0.0, 0.0)

        def ask(body, patience=0.0):
            refusal = (
                text_of(agent.request(console, body, agent.time, agent.time))
                if isinstance(body, Deploy | Upload)
                else ""
            )
            for _ in range(10):
                agent.tick(agent.time)
            return Reply("", 0, 0, "engineer", refusal, agent.status(agent.time), agent.description)

        def deploy(version="v3", reason=""):
            return release(SimpleNamespace(ask=ask), version, reason).refusal

        deploy.agent = agent
        return deploy

    return start


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_sound_pass_deploys_and_is_on_the_record(gate, robot):
    passed, deploy = gate("--json").json, robot()
    assert {each["candidate"]["trials"] for each in passed["scenarios"].values()} == {11}
    assert deploy() == ""
    assert f"passed gate {passed['id']}" in [each.why for each in deploy.agent.journal.page(None)]


def test_no_success_against_no_success_is_a_fail(gate):
    assert gate(fails=lambda *_: True).failed_with("the nominal scenarios need 90%, and it has 0 of 8", status=1)


def test_a_gate_that_stops_early_says_what_it_left_unless_it_is_told_how_many_trials_to_run(gate):
    def fails(work, seed, ours):
        return ours

    stopped, full = (gate("--json", *more, fails=fails).json for more in ((), ("--trials", 20)))
    for found, trials in (stopped, 2), (full, 20):
        assert found["verdict"] == "fail"
        assert {side["trials"] for each in found["scenarios"].values() for side in each.values()} == {trials}
    assert stopped["unfinished"] == list(stopped["scenarios"]) and full["unfinished"] == []
    assert "these were not run in full: nominal, warm gears" in gate(fails=fails).out


@pytest.mark.parametrize("name", ["nominal", "large part"])
def test_a_fall_to_eleven_of_twenty_in_one_scenario_fails_after_more_trials_there(gate, name):
    def fails(work, seed, ours):
        return work.scenario.name == (name if ours else "heavy part") and seed % 20 < 9

    found = gate("--json", "--trials", 20, fails=fails).json
    trials = {key: each["candidate"]["trials"] for key, each in found["scenarios"].items()}
    assert found["verdict"] == "fail" and trials["slow camera"] == 20
    assert (trials[name], found["reason"]) == (40, f"it is clearly worse in {name}")
    assert gate("--json", fails=fails).json["verdict"] == "fail"


def test_a_required_incident_fails_a_candidate_that_is_no_worse_than_the_incumbent(gate, home):
    write(home / "scenarios/night.toml", INCIDENT)
    result = gate(fails=lambda work, seed, ours: work.scenario.name == "night" and seed % 20 < 7)
    assert result.failed_with("night needs 80%", status=1)


def test_pybullet_vetoes_a_pass(gate, robot):
    found = gate("--pybullet", "--json", fails=lambda work, seed, ours: ours and work.engine == "pybullet").json
    assert (found["verdict"], found["reason"]) == ("inconclusive", "on PyBullet it succeeds 100 points less often")
    assert "has not passed" in robot()()


@pytest.mark.parametrize(
    ("change", "differs"),
    [
        (("cell.toml", "time_budget = 6.0", "time_budget = 60.0"), "another task"),
        (("cell.toml", "tool_speed = 1.0", "tool_speed = 0.5"), "another set of safety limits"),
        (("cell.toml", 'calibration = "calibration.json"', ""), "another calibration"),
        (("scene.xml", 'rgba="0', 'rgba="1'), "another model"),
    ],
)
def test_a_pass_in_a_changed_cell_is_refused_by_the_real_one(gate, cell, robot, change, differs):
    assert gate("--robot", cell(*change)).status == 0
    assert differs in robot()()


def test_the_robot_holds_a_pass_to_its_own_floor(gate, cell, robot):
    lenient = cell("cell.toml", "[policies]", "[limits]\nsuccess_rate = 0.3\n[policies]")
    assert gate("--robot", lenient, fails=lambda work, seed, ours: seed % 2 == 0).status == 0
    assert "the robot needs 90%" in robot()()


def test_only_the_newest_gate_in_this_cell_counts(gate, cell, robot):
    other = "--robot", cell("cell.toml", "time_budget = 6.0", "time_budget = 1.0")
    assert (gate().status, gate(*other, fails=lambda *_: True).status, robot()()) == (0, 1, "")
    assert (gate(fails=lambda *_: True).status, gate(*other).status) == (1, 0)
    assert "has not passed" in robot()()


@pytest.mark.parametrize(("robots", "added_to"), [("home", "home"), ("robot", "home"), ("robot", "robot")])
def test_adding_a_required_incident_voids_older_passes(gate, robot, tmp_path, home, robots, added_to):
    assert gate().status == 0
    deploy = robot(tmp_path / robots)
    write(tmp_path / added_to / "scenarios/night.toml", INCIDENT)
    assert "night" in deploy()
    write(home / "scenarios/night.toml", INCIDENT)
    assert (gate().status, deploy()) == (0, "")


def test_a_console_that_lacks_an_incident_cannot_deploy_once_the_robot_has_heard_of_it(gate, robot, tmp_path, home):
    deploy, path = robot(tmp_path / "robot"), write(home / "scenarios/night.toml", INCIDENT)
    assert "has not passed" in deploy()
    path.unlink()
    assert gate().status == 0 and "scenarios that the robot knows of (night)" in deploy()
    assert deploy(reason="that fixture is gone") == ""


def test_an_incident_stays_with_its_cell_through_a_change_of_colour(gate, cell, twindeck, recording, home):
    gate()
    scenario = twindeck("reproduce", recording, "--at", 2.0, "--add", "--json").json["scenario"]
    assert scenario["changes"] == {}
    name = scenario["name"]
    assert name in gate("--robot", cell("scene.xml", 'rgba="0', 'rgba="1'), "--json").json["scenarios"]
    assert name in gate("--robot", cell("cell.toml", "Demo cell", "Renamed"), "--json").json["scenarios"]
    (path,) = (home / "scenarios").iterdir()
    good = path.read_bytes()
    path.write_bytes(good[:20])
    assert gate().failed_with(path.name)
    twindeck("reproduce", recording, "--at", 2.0, "--add")
    assert (path.read_bytes(), path.with_suffix(".toml.damaged").read_bytes()) == (good, good[:20])


def test_a_scenario_file_that_names_only_a_model_is_not_dropped_when_that_changes(gate, cell, home):
    shutil.copytree(FORMATS / "home/scenarios", home / "scenarios")
    result = gate("--robot", cell("scene.xml", 'rgba="0', 'rgba="1'))
    assert "until their files name one: latency 77823d" in result.out and result.status == 0


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (("cell.toml", "high = [0.76, 0.48, 0.6]", "high = [0.76, 0.48, 0.1]"), "the tool outside the workspace"),
        (("cell.toml", "high = [0.2, -0.37, 0.54]", "high = [0.7, 0.3, 0.54]"), "inside the keep-out zone camera post"),
        (("incident.toml", "    0.03199788,\n", ""), "a robot with 6 joints, and this one has 7"),
        (("incident.toml", "0.03199788", "0.5"), "gripper_joint beyond its range"),
        (("incident.toml", "elapsed = 0.0", "elapsed = 6.0"), "after the task's time is up"),
        (("incident.toml", "latency = 251.1", 'friction_joint = "knee"'), "no joint 'knee'"),
    ],
)
def test_nothing_passes_while_a_scenario_can_no_longer_run(gate, cell, home, change, why):
    name, old, new = change
    write(home / "scenarios/a.toml", (FORMATS / "home/scenarios/incident.toml").read_text().replace(old, new))
    result = gate("--robot", cell(*change) if name == "cell.toml" else "demo")
    assert result.failed_with("'latency 77823d' can no longer run") and why in result.err


def test_a_damaged_scenario_file_stops_a_deployment_but_not_an_override(gate, robot, twindeck, home, tmp_path):
    assert gate().status == 0
    deploy, path = robot(tmp_path / "robot"), write(home / "scenarios/night.toml", "\0" * 50)
    assert f"damaged, so mend or remove it: {path}" in deploy()
    assert str(path) in twindeck("policy").out
    assert deploy(reason="in a hurry") == ""


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-40], lambda data: data.replace(b'"v3","hash":"', b'"v3","hash":"0')],
    ids=["empty", "cut short", "still JSON"],
)
def test_a_damaged_newer_fail_does_not_let_an_older_pass_count(gate, robot, twindeck, home, damage):
    gate()
    path = home / f"policies/gates/{gate('--json', fails=lambda work, seed, ours: ours).json['id']}.json"
    path.write_bytes(damage(path.read_bytes()))
    deploy = robot()
    assert f"{path} is damaged" in deploy()
    listing = twindeck("policy").out
    assert f"{path} is damaged" in listing and "void pass against v2" in listing
    assert twindeck("trial", path.stem, "nominal", home / "a.mcap").failed_with("is damaged")
    assert (gate().status, deploy()) == (0, "")


def test_a_damaged_twin_is_named(gate, twindeck, home):
    path = write(home / f"policies/gates/{gate('--json').json['id']}.twin", "{")
    assert twindeck("trial", path.stem, "nominal", home / "a.mcap").failed_with(f"{path} is damaged")


def test_a_pass_from_the_first_format_opens_and_is_void(robot, twindeck, home):
    shutil.copytree(FORMATS / "gates", home / "policies/gates")
    found = twindeck("policy", "--json").json
    assert found["versions"][2]["gate"] == "void pass against v2" and not found["damaged"]
    assert "has not passed" in robot()()


@pytest.mark.parametrize("verdict", ["PASS", "FAIL"])
def test_on_a_full_disk_the_verdict_is_printed_and_a_fail_still_overturns_a_pass(gate, robot, monkeypatch, verdict):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    gate()
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        result = gate(fails=lambda work, seed, ours: ours and verdict == "FAIL")
    assert f"{verdict}: v3 against v2" in result.out and "twindeck trial" not in result.out
    assert result.failed_with("could not be stored (No space left on device)")
    assert bool(robot()()) == (verdict == "FAIL")


@pytest.mark.parametrize(
    ("damage", "named"),
    [(lambda data: data[:2000], "mine"), (lambda data: data[:-999] + b"?" + data[-998:], "mine"), (lambda _: b"", "")],
    ids=["cut short", "one byte", "empty"],
)
def test_a_damaged_bundle_is_named_and_a_good_copy_mends_it(twindeck, gate, robot, tmp_path, home, damage, named):
    (tmp_path / "mine.onnx").write_bytes(zipfile.ZipFile(DEMO_CELL.parent / "v2.bundle").read("policy.onnx"))
    digest = twindeck("policy", "add", tmp_path / "mine.onnx", "--like", "v2", "--json").json["hash"]
    twindeck("policy", "export", "mine", copy := tmp_path / "good.bundle")
    (path := home / f"policies/{digest}.bundle").write_bytes(damage(copy.read_bytes()))
    told = f"{named or digest[:12]} is damaged ({path}): add a good copy"
    assert told in twindeck("policy").out
    assert gate(version="mine").failed_with(told)
    with pytest.raises(InputError, match="is damaged"):
        robot()("mine", "a trial")
    assert twindeck("policy", "add", copy).out.startswith("Mended mine")
    assert path.read_bytes() == copy.read_bytes() and "damaged (" not in twindeck("policy").out
    assert (gate(version="mine").status, robot()("mine")) == (0, "")
