"""Other people's scenes and policies, run from the files in docs/examples."""

from pathlib import Path

import mujoco
import numpy as np
import onnxruntime
import pytest
from scipy.stats import binomtest

from twindeck.comms.messages import Decision, Sample
from twindeck.twin.agent.trial import Trial
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.task.checking import checked_model
from twindeck.twin.task.starts import home_pose
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World


def episodes(model, policies, seed, pace=None, emit=None):
    """Each policy's outcome in the nominal model, from a start of its own."""
    world = World(model.arm.mjcf, model.cell, Conditions(), seed, pace)
    for index, policy in enumerate(policies):
        world.restart(Conditions(), seed + index, world.home)
        yield Trial(model.cell, model.arm, world, policy, emit).finish()


@pytest.fixture
def leap(example, twindeck, home):
    example("leap")
    assert twindeck("policy", "add", "policy.onnx", "--manifest", "policy.toml", "--name", "theirs").status == 0
    bundles = map(Bundle.read, home.rglob("*.bundle"))
    return checked_model("cell.toml"), next(each for each in bundles if each.manifest.name == "theirs")


def their_observation(data, last_action):
    turn, inverse, matrix = np.empty(4), np.empty(4), np.empty(9)
    mujoco.mju_negQuat(inverse, data.sensor("cube_goal_orientation").data)
    mujoco.mju_mulQuat(turn, data.sensor("cube_orientation").data, inverse)
    mujoco.mju_quat2Mat(matrix, turn)
    offset = data.sensor("palm_position").data - data.sensor("cube_position").data
    return np.concatenate([data.qpos[:16], data.qpos[:16] - data.ctrl, offset, matrix[3:], last_action])


def test_the_leap_policy_sees_and_commands_what_its_authors_loop_would(leap):
    model, bundle = leap
    stream = []
    next(episodes(model, [bundle], 0, emit=stream.append))
    scene = mujoco.MjModel.from_xml_path("scene.xml")
    data, session = mujoco.MjData(scene), onnxruntime.InferenceSession("policy.onnx")
    order = [model.arm.joints.index(scene.joint(joint).name) for joint in range(16)]
    decisions = [each for each in stream if isinstance(each, Decision)]
    commands = {round(each.time, 3): np.array(each.command)[order] for each in stream if isinstance(each, Sample)}
    target, last_action = scene.key("home").qpos[:16], np.zeros(16)
    assert len(decisions) > 20
    for each in decisions[:-1]:
        data.qpos[:] = [*np.array(each.position)[order], *each.percept.objects["cube"][:7]]
        data.mocap_quat[0], data.ctrl[:] = each.percept.objects["goal"][3:7], target
        mujoco.mj_forward(scene, data)
        observed = their_observation(data, last_action).astype(np.float32)
        assert each.mean == pytest.approx(session.run(None, {"obs": observed[None]})[0][0], abs=1e-3)
        last_action = np.array(each.mean)
        target = np.clip(target + 0.5 * last_action, *scene.actuator_ctrlrange.T)
        assert commands[round(each.time + 0.03, 3)] == pytest.approx(target, abs=1e-6)


def their_loop(goals):
    """Whether a plain loop around ``mj_step`` reaches each goal."""
    scene = mujoco.MjModel.from_xml_path("scene.xml")
    scene.opt.timestep = 0.002
    data, session = mujoco.MjData(scene), onnxruntime.InferenceSession("policy.onnx")
    for goal in goals:
        mujoco.mj_resetDataKeyframe(scene, data, 0)
        data.mocap_quat[0], action = goal, np.zeros(16)
        mujoco.mj_forward(scene, data)
        while data.time < 20 and abs(data.qpos[19:23] @ goal) < np.cos(0.4 / 2):
            action = session.run(None, {"obs": their_observation(data, action).astype(np.float32)[None]})[0][0]
            data.ctrl[:] = np.clip(data.ctrl + 0.5 * action, *scene.actuator_ctrlrange.T)
            mujoco.mj_step(scene, data, 25)
        yield data.time < 20


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_leap_policy_succeeds_as_often_as_in_its_authors_loop_on_the_same_goals(leap):
    model, bundle = leap
    goals = {}

    def note(message):
        if isinstance(message, Decision):
            goals[message.percept.objects["goal"][3:7]] = True

    ours = sum(each.success for each in episodes(model, [bundle] * 100, 0, emit=note))
    theirs = sum(their_loop(map(np.array, goals)))
    print(f"{ours} of 100, and {theirs} of {len(goals)} in their loop")
    interval = binomtest(theirs, 100).proportion_ci()
    assert len(goals) == 100 and interval.low <= ours / 100 <= interval.high
    assert ours / 100 >= binomtest(35, 50).proportion_ci().low, "their published figure"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_chunk_policy_learns_the_aloha_handover_from_scripted_demonstrations(example):
    from aloha_handover import MANIFEST, Demonstrator, trained

    from twindeck.twin.training.bundling import add_policy

    example("aloha")
    model, random = checked_model("cell.toml"), np.random.default_rng(0)
    pace, home = Pace.of_trials(model.cell.task), home_pose(model.cell.task, model.arm)
    shown = [Demonstrator(model.arm, home, 0.01, random) for _ in range(100)]
    good = [each for each, outcome in zip(shown, episodes(model, shown, 1000, pace), strict=True) if outcome.success]
    version = add_policy(trained(good), "handover", robot=Path("cell.toml"), **MANIFEST)
    successes = sum(each.success for each in episodes(model, [Bundle(version.data())] * 100, 0, pace))
    print(f"{len(good)} of 100 demonstrations succeeded, and then {successes} of 100 episodes")
    assert successes >= 80
