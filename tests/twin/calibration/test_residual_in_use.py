import contextlib
from dataclasses import replace as changed
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from twindeck.comms.messages import Sample
from twindeck.twin.calibration.camera.storing import with_zeros
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.prediction import predicted
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.shadow import Shadow
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.learned_friction import LearnedFriction
from twindeck.twin.physics.learned_surface import LearnedSurface
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.calibration_residual import JointFriction, LearnedResidual, Surface, SurfaceMember
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.conditions import calibrated_conditions
from twindeck.twin.world.world import Pace, World

SO101 = Model.load("so101")
PLAIN = Calibration(1, SO101.arm.joints, SO101.arm.chain, moving_mass(SO101.arm))
START = np.array([0, 0, 0.5, 0, 0, 0.5])
DOWN = np.array([0.3, 0.3, 0.5, 0, 0, 0.5])
TOOL = (-0.0079, 0.0, -0.0981)


def friction(joint, *dry, most=10.0):
    return JointFriction.of(joint, 1.0, 100.0, most, np.outer(dry, np.eye(8)[0]))


def surface(*heights):
    members = tuple(SurfaceMember(height, TOOL, 1e-4, 0.0) for height in heights)
    return Surface("wrist_roll", 0.48, (0.25, -0.1), (0.3, 0.1), members)


RESIDUAL = LearnedResidual(1, (friction("shoulder_pan", 0.5, 0.5),), (surface(0.02, 0.02),))
LEARNED = SO101.using(replace(PLAIN, residual=RESIDUAL))


def runs_of(model, log):
    blocks = Blocks.of(model.arm)
    for message in log.messages():
        if isinstance(message, Sample):
            blocks.add(message.time, message)
    return list(blocks.take())


def coming_down():
    time = np.arange(0, 1.5, 0.02)
    command = START + np.minimum(time / 0.6, 1)[:, None] * (DOWN - START)
    return JointLog(SO101.arm.joints, time, {"position": command, "command": command})


def by_prediction(model):
    return predicted(model, coming_down()).quantity("position")[-1]


def by_the_live_twin(model):
    log = coming_down()
    log.values["position"] = predicted(model, log).quantity("position")
    shadow = Shadow(model)
    return [track for run in runs_of(model, log) for track in shadow.follow(run)][-1].position[-1]


def by_the_world(model, pace=None):
    conditions = calibrated_conditions(model)
    world = World(model.arm.mjcf, model.cell, conditions, 0, pace)
    ends = []
    for _ in range(2):
        world.restart(conditions, 0, START)
        for time in np.arange(0, 1.2, world.period):
            world.read()
            world.write(START + min(time / 0.6, 1) * (DOWN - START))
        ends.append(world.read().position)
    assert np.array_equal(*ends)
    return ends[0]


@pytest.mark.parametrize(
    "end_of",
    [by_prediction, by_the_live_twin, by_the_world, lambda model: by_the_world(model, Pace(0.01, 2))],
    ids=["predict", "live twin", "world", "trials"],
)
def test_every_twin_stops_on_the_learned_surface_and_has_the_learned_friction(end_of):
    kinematics = Kinematics(SO101.arm)
    physics, learned = end_of(SO101), end_of(LEARNED)
    assert kinematics.move(physics)[2] < 0
    assert kinematics.move(learned)[2] == pytest.approx(0.018, abs=0.002)
    assert physics[0] - learned[0] == pytest.approx(0.5 / 12.3, rel=0.15)


@pytest.mark.parametrize("grip", [0.0, 2.0])
def test_the_tool_comes_to_rest_on_a_surface_however_stiff_that_is(grip):
    rigid = replace(surface(0.02, 0.02), members=(SurfaceMember(0.02, TOOL, 1e-9, grip),) * 2)
    model = SO101.using(replace(PLAIN, residual=LearnedResidual(1, surfaces=(rigid,))))
    assert np.ptp(predicted(model, coming_down()).quantity("position")[-15:], axis=0).max() < 1e-3


def test_the_gate_and_training_get_the_residual_and_the_models_text_stays(demo):
    residual = LearnedResidual(1, (friction(demo.arm.joints[1], 3.0, 3.0),))
    model = demo.using(replace(demo.calibration, residual=residual))
    assert RolloutRunner(PackedTwin.of(model), "mujoco").world.conditions.residual == residual
    assert Randomisation.read(None).drawn(model, np.random.default_rng(0), 0.5).residual == residual
    assert model.arm.mjcf == demo.arm.mjcf


def test_it_fades_where_its_members_disagree_and_away_from_its_data():
    def effort(*dry, speed=0.5, load=1.0, most=10.0):
        learned = LearnedFriction([friction("a", *dry, most=most)], ["a"])
        return learned.effort(np.ones(1), np.array([speed]), np.array([load]), np.ones((1, 3))).item()

    assert effort(1, 1, 1) == pytest.approx(1)
    assert 0.9 < effort(0.9, 1, 1.1) < 1 and effort(-3, 1, 5) < 0.05
    assert effort(1, 1, speed=4.0) == effort(1, 1, load=400.0) == 0
    assert effort(50, 50, most=2.0) == 2

    def depth(*heights, x=0.3, z=0.0):
        return LearnedSurface(surface(*heights)).depth(np.array([x, 0, z]), np.eye(3)) or 0

    assert depth(0.01, 0.01) == pytest.approx(0.01) and depth(-0.01, 0.03) <= 0
    assert depth(0.01, 0.01, x=0.4) > 0 >= depth(0.01, 0.01, x=0.6)
    assert depth(0.01, 0.01, z=-0.2) == 0


def test_a_live_fault_passes_through_the_residual_whole(demo):
    arm = demo.arm
    weights = np.random.default_rng(0).uniform(0.01, 1, 8) + np.zeros((2, 1))
    learned = tuple(JointFriction.of(each, 1.0, 100.0, 50.0, weights) for each in arm.joints[: arm.chain])
    model = demo.using(replace(demo.calibration, residual=LearnedResidual(1, learned)))
    time = np.arange(0, 2, 0.01)
    position = np.outer(np.minimum(time, 1), np.full(len(arm.joints), 0.3))
    values = {"position": position, "velocity": np.gradient(position, time, axis=0), "effort": 0 * position}
    healthy = JointLog(arm.joints, time, values | {"command": position})
    faulty = changed(healthy, values=values | {"effort": 0 * position + 7, "command": position + 0.2})

    def errors(model, log):
        residuals = Residuals(model)
        return np.array([each.error for run in runs_of(model, log) for each in residuals.of(run) if each])

    assert errors(model, faulty) - errors(model, healthy) == pytest.approx(7)
    learned_part = errors(demo, healthy) - errors(model, healthy)
    assert (learned_part[20] > 0.1).all()
    # Stiction at rest is judged about the physics, whichever way the joints came.
    remembering = np.eye(8)[[5, 5]]
    learned = tuple(JointFriction.of(each, 1.0, 100.0, 50.0, remembering) for each in arm.joints[: arm.chain])
    model = demo.using(replace(demo.calibration, residual=LearnedResidual(1, learned)))
    assert errors(model, healthy)[-1] == pytest.approx(errors(demo, healthy)[-1])


def test_it_travels_to_robots_and_into_recordings_with_the_calibration():
    assert LEARNED.calibration.hash != PLAIN.hash
    assert Calibration.from_bytes(LEARNED.assets[LEARNED.calibration.hash], "it").residual == RESIDUAL


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "residual.format"),
        ({"friction": (friction("knee", 1, 1),)}, "knee is not among its joints"),
        ({"friction": (friction("gripper", 1),)}, "length >= 2"),
        ({"friction": (friction("gripper", *[1] * 9),)}, "length <= 8"),
        ({"friction": (friction("gripper", 1, 1),) * 2}, "names a joint twice"),
        ({"friction": (friction("gripper", 1, 1), friction("wrist_roll", 1, 1, 1))}, "same number of members"),
        ({"friction": (friction("gripper", 1e30, 1),)}, "Expected `float` <="),
        ({"surfaces": (surface(1e3, 0),)}, "height"),
    ],
)
def test_a_wrong_residual_is_refused_with_its_cause(change, cause):
    content = msgspec.to_builtins(LEARNED.calibration)
    content["residual"] |= change
    with pytest.raises(InputError, match=cause):
        Calibration.from_bytes(msgspec.json.encode(content), "it")


@given(st.integers(0, 420), st.sampled_from([b"", b"-", b"0", b"9", b"e5", b"]", b",1"]), st.integers(0, 2))
def test_a_damaged_residual_is_refused_or_leaves_the_twin_finite(at, inserted, removed):
    data = LEARNED.calibration.to_bytes()
    at += data.index(b'"residual":{')
    with contextlib.suppress(InputError):
        model = changed(SO101, calibration=Calibration.from_bytes(data[:at] + inserted + data[at + removed :], "it"))
        assert np.isfinite(by_prediction(model)).all()


def test_new_joint_zeros_drop_the_surface_which_was_learned_with_the_old():
    def located(**changes):
        return SimpleNamespace(zeros=SimpleNamespace(intervals=dict.fromkeys(changes, 0.001), changes=changes))

    assert with_zeros(LEARNED, located()) == LEARNED.calibration
    moved = with_zeros(LEARNED, located(elbow_flex=0.05))
    assert moved.residual == replace(RESIDUAL, surfaces=()) and "surface is dropped" in moved.notes[-1]
