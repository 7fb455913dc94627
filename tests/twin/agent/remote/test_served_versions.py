"""A served policy is a version like any other: listed, gated, deployed, scored and reproduced."""

import itertools
import shutil

import msgspec
import numpy as np
import pytest
from policy_servers import GrootServer, OpenpiServer
from reaching_cell import graph, inference, write_cell

from twindeck.comms.events import text_of
from twindeck.comms.messages import Decision, EpisodeEnded
from twindeck.comms.requests import Deploy, GatePass, Promote, Reset, RollBack, Run, StartShadow, Stop, Upload
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.gate_check import settings_of
from twindeck.twin.agent.journal import DiskJournal, Journal
from twindeck.twin.agent.remote import twin_policies
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.behavioural import BehaviouralLayer
from twindeck.twin.fidelity.shadow import Trajectory
from twindeck.twin.gate import gating
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.physics.model import Model
from twindeck.twin.plant.plant import Plant
from twindeck.twin.policy.registry import find_version, policies_folder
from twindeck.twin.spec.loading import from_json
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario


@pytest.fixture(params=[GrootServer, pytest.param(OpenpiServer, marks=pytest.mark.unmutated)])
def kind(request):
    return request.param


@pytest.fixture
def add(twindeck, tmp_path):
    cell = write_cell(tmp_path)

    def added(source, name):
        result = twindeck(
            "policy", "add", source, "--name", name, "--manifest", tmp_path / "policy.toml", "--robot", cell
        )
        assert result.status == 0, result.err
        return find_version(name)

    return added


@pytest.fixture
def trials(tmp_path):
    twin = PackedTwin.of(Model.load(write_cell(tmp_path)))
    return lambda version: run_trials(Trials(twin, version.data(), Scenario("nominal", "nominal"), range(3)))


def noisy(infer):
    calls = itertools.count()
    return lambda observation: infer(observation) + np.float32(next(calls) % 7 * 1e-5)


# In the twin


def test_a_trial_through_a_server_is_the_bundles_own(add, trials, server, tmp_path):
    outcomes = trials(add(tmp_path / "policy.onnx", "near"))
    assert trials(add(server.address, "far")) == outcomes and all(each.success for each in outcomes)


def test_a_server_that_changes_or_fails_is_an_error_and_no_result(add, trials, server):
    version, sound, calls = add(server.address, "far"), server.infer, itertools.count()
    server.infer = inference(0.999)
    with pytest.raises(InputError, match="no longer runs the policy that was added"):
        trials(version)
    server.infer = lambda observation: sound(observation) if next(calls) < 6 else 1 / 0
    with pytest.raises(InputError, match=r"the server of far at .* failed: .*division by zero"):
        trials(version)


def test_an_unverified_server_can_be_tried(add, trials, server):
    server.infer = noisy(server.infer)
    version = add(server.address, "far")
    assert not version.verified and all(each.success for each in trials(version))


def test_the_cell_files_servers_are_listed_and_one_that_is_down_is_named(twindeck, start_server, tmp_path):
    (down := start_server(OpenpiServer)).close()
    unsteady = start_server(OpenpiServer, noisy(inference()))
    cell = write_cell(tmp_path, far=start_server(GrootServer).address, unsteady=unsteady.address, down=down.address)
    listing = twindeck("policy", "--robot", cell, "--json").json
    notes = {each["name"]: each["note"] for each in listing["versions"]}
    assert notes == {"far": "Served over GR00T", "unsteady": "Unverified. Served over openpi"}
    assert "the server of down at ws://" in listing["unreached"][0]
    assert twindeck("policy", "export", "far", tmp_path / "far.bundle").failed_with("has no bundle")


class OneProcess:
    def map(self, work, jobs, progress):
        return [work(job) for job in jobs]


@pytest.mark.slow
@pytest.mark.parametrize(("reach", "verdict"), [(1.0, "pass"), (0.5, "fail")])
def test_the_gates_verdict_is_the_same_for_a_bundle_and_behind_either_server(
    add, start_server, tmp_path, reach, verdict
):
    incumbent = add(tmp_path / "policy.onnx", "incumbent")
    (tmp_path / "copy.onnx").write_bytes(graph(reach))
    sources = [
        tmp_path / "copy.onnx",
        *(start_server(kind, inference(reach)).address for kind in (GrootServer, OpenpiServer)),
    ]
    model = Model.load(tmp_path / "cell.toml")
    candidates = [add(source, f"c{number}") for number, source in enumerate(sources)]
    results = [gating.gate(model, each, incumbent, OneProcess()) for each in candidates]
    assert [each.judgement.verdict for each in results] == [verdict] * 3
    assert results[0].scenarios == results[1].scenarios == results[2].scenarios


@pytest.mark.slow
def test_a_cell_files_server_is_gated_by_its_name_from_worker_processes(add, twindeck, start_server, tmp_path):
    add(tmp_path / "policy.onnx", "near")
    cell = write_cell(tmp_path, far=start_server(OpenpiServer).address)
    assert twindeck("gate", "far", "--against", "near", "--robot", cell, "--json").json["verdict"] == "pass"


# On the robot


class Robot:
    """It starts on the bundle ``near``, and its cell file has the server ``far``."""

    def __init__(self, folder, journal=None):
        self.model = Model.load(folder / "served.toml")
        self.agent, self.messages = Agent(self.model, Plant(self.model, 0), journal or Journal(), "session", None), []
        self.agent.emit = self.messages.append

    @property
    def status(self):
        return self.agent.status(0)

    @property
    def hashes(self):
        return {each.name: each.hash for each in self.agent.description.policies}

    def ask(self, order):
        return text_of(self.agent.request(Console(b"1", "a", "ana"), order, self.agent.time, self.agent.time))

    def passed(self, digest):
        scenarios = {each.name: each.hash for each in default_scenarios(self.model)}
        terms = self.agent.description.model, digest, settings_of(self.model.cell, ""), scenarios, 20, 20
        return Deploy("far", "", digest, GatePass("gate", self.hashes["near"], *terms))

    def run(self, seconds):
        """The decisions meanwhile."""
        self.messages.clear()
        end = self.agent.time + seconds
        while self.agent.time < end:
            self.agent.tick(self.agent.time)
        return [each for each in self.messages if isinstance(each, Decision)]


@pytest.fixture
def robot(add, server, tmp_path):
    bundle = add(tmp_path / "policy.onnx", "near").path
    entries = write_cell(tmp_path, far=server.address).read_text()
    text = entries.replace("[[policies", f"[policies]\nbundles = ['{bundle}']\n[[policies")
    (tmp_path / "served.toml").write_text(text)
    made = []

    def start(*arguments):
        made.append(Robot(tmp_path, *arguments))
        return made[-1]

    yield start
    made[-1].agent.close()


def test_a_robot_takes_it_on_its_pass_and_drops_it_before_a_changed_server_moves_anything(robot, add, server):
    digest, cell = add(server.address, "far").hash, robot()
    assert cell.hashes["far"] == digest and "has not passed" in cell.ask(Deploy("far", "", digest))
    assert cell.ask(cell.passed(digest)) == "" and {each.policy_hash for each in cell.run(2)} == {digest}
    assert any(each.success for each in cell.messages if isinstance(each, EpisodeEnded))
    server.infer = inference(0.999)
    cell.run(2)
    assert (cell.status.mode, cell.status.policy) == ("hold", "near") and "another policy" in cell.status.release
    assert not cell.status.probation
    assert {each.policy_hash for each in cell.messages if isinstance(each, Decision)} <= {digest}
    assert cell.hashes["far"] not in ("", digest) and cell.ask(RollBack("far")) and cell.ask(cell.passed(digest))
    assert cell.ask(cell.passed(cell.hashes["far"])) == cell.ask(Run()) == "" and cell.run(1)


@pytest.mark.parametrize(("reach", "active"), [(1.0, "far"), (0.999, "near")])
def test_a_pass_holds_across_a_restart_only_for_the_same_policy(robot, server, tmp_path, reach, active):
    cell = robot(DiskJournal(tmp_path / "state"))
    assert cell.ask(cell.passed(cell.hashes["far"])) == cell.ask(Stop()) == "" and cell.status.policy == "far"
    cell.agent.close()
    server.infer = inference(reach)
    assert robot(DiskJournal(tmp_path / "state")).status.policy == active


@pytest.mark.parametrize(("reach", "active"), [(1.0, "far"), (0.999, "near")])
def test_a_pass_holds_only_for_the_same_policy_if_its_server_was_down_at_a_restart_in_shadow(
    robot, server, tmp_path, reach, active
):
    with (tmp_path / "served.toml").open("a") as file:
        file.write("[release]\nshadow_seconds = 1\n")
    cell = robot(DiskJournal(tmp_path / "state"))
    order = cell.passed(cell.hashes["far"])
    assert cell.ask(StartShadow(order)) == ""
    while cell.status.staged.stage == "shadow":
        cell.run(0.25)
    assert cell.ask(Stop()) == ""
    cell.agent.close()
    server.infer = None
    cell = robot(DiskJournal(tmp_path / "state"))
    server.infer = inference(reach)
    assert cell.hashes["far"] == cell.ask(Promote(order)) == cell.ask(Reset()) == cell.ask(Run()) == ""
    assert {each.policy_hash for each in cell.run(1)} <= {order.hash} and cell.status.policy == active


def test_a_server_that_was_deployed_by_an_override_stays_across_a_restart(robot, tmp_path):
    cell = robot(DiskJournal(tmp_path / "state"))
    assert cell.ask(Deploy("far", "a trial")) == cell.ask(Stop()) == ""
    cell.agent.close()
    assert robot(DiskJournal(tmp_path / "state")).status.policy == "far"


def test_a_server_that_ran_on_no_pass_may_change_and_the_record_says_so(robot, server):
    cell = robot()
    first = cell.hashes["far"]
    server.infer = inference(0.999)
    assert cell.ask(Deploy("far", "a trial", first)) == ""
    assert {each.policy_hash for each in cell.run(1)} == {cell.hashes["far"]} != {first}
    assert any(f"from far {first[:12]} to far " in getattr(each, "what", "") for each in cell.messages)


def test_an_unverified_server_needs_an_override_whatever_its_gate_said(robot, add, server):
    server.infer = noisy(server.infer)
    version, cell = add(server.address, "far"), robot()
    assert cell.hashes["far"] == "" and cell.ask(cell.passed("")) and cell.ask(cell.passed(version.hash))
    assert cell.ask(Upload(0, version.data())) == cell.ask(cell.passed(version.hash)) == ""
    cell.run(0.01)
    assert cell.status.policy == "near" and "only the servers in its own cell file" in cell.status.release
    assert cell.ask(Deploy("far", "a trial")) == "" and cell.run(1)


# Scored and reproduced


def scored(cell, decisions, policies):
    """With the twin's joints 10 mm from the robot's."""
    layer = BehaviouralLayer(cell.model.arm, cell.model.cell.task, policies)
    for each in decisions:
        layer.decided(each.sensed, each)
        twin = Trajectory(np.array([each.position]) + 0.01, np.array([each.velocity]), np.zeros((1, 0)))
        metrics = layer.advance(np.array([each.sensed]), twin)
    return metrics


def test_it_is_scored_through_its_server_only_where_this_computer_has_its_address(robot, server):
    cell = robot()
    cell.ask(Deploy("far", "a trial"))
    decisions, digest = cell.run(4), cell.hashes["far"]

    def policies():
        return {digest: twin_policies.policy_for_scoring(cell.agent.assets[digest], "far", lambda: cell.model)}

    assert scored(cell, decisions, policies())["action_distance"] == pytest.approx(0.0075, rel=1e-3)
    shutil.rmtree(policies_folder())
    server.requests.clear()
    for known in (policies(), {}):
        metrics = scored(cell, decisions, known)
        assert np.isnan(metrics["action_distance"]) and metrics["chunk_disagreement"] > 0 and not server.requests


def test_a_slow_server_is_left_to_the_robot(add, server, tmp_path, monkeypatch):
    data, model = add(server.address, "far").data(), Model.load(tmp_path / "cell.toml")
    policy, clock = twin_policies.policy_for_scoring(data, "far", lambda: model), itertools.count(0, 0.3)
    monkeypatch.setattr(twin_policies, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    for _ in range(4):
        policy.act({"state": np.zeros(4)}, np.zeros(0))
    server.requests.clear()
    with pytest.raises(InputError):
        policy.act({"state": np.zeros(4)}, np.zeros(0))
    assert not server.requests


@pytest.mark.slow
def test_a_recording_has_no_address_and_is_reproduced_once_its_user_gives_one(add, twindeck, start_server, tmp_path):
    server, log = start_server(OpenpiServer, inference(0.5)), tmp_path / "run.mcap"
    add(server.address, "far")
    assert (
        twindeck("sim", "--cell", tmp_path / "cell.toml", "--policy", "far", "--record", log, "--seconds", 4).status
        == 0
    )
    assert "needs the twin's own runs" not in twindeck("check", log).out
    shutil.rmtree(policies_folder())
    server.requests.clear()
    assert "needs the twin's own runs" in twindeck("check", log).out
    assert twindeck("reproduce", log, "--trials", 2).failed_with("does not have its address") and not server.requests
    add(server.address, "far")
    assert twindeck("reproduce", log, "--trials", 2, "--json").json["failures"] == 2


def test_a_described_cell_names_no_server(server, tmp_path):
    cell = Model.load(write_cell(tmp_path, far=server.address)).cell
    assert cell.policies.servers and not from_json(msgspec.json.encode(cell).decode()).policies.servers
