from dataclasses import replace as changed

import mujoco
import numpy as np
import pytest
from made_up_cells import made_up_cell
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.console.bench import position_faults
from twindeck.console.bench.calibration import twin_tool_error, twin_torque_error
from twindeck.console.bench.detection import with_payload, with_push
from twindeck.console.bench.real_faults import RealFaults
from twindeck.console.bench.real_logs import RealRobot, alarms_in, ur10e
from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.learned import folds
from twindeck.twin.calibration.learned.learning import with_residual
from twindeck.twin.calibration.learned.part import ResidualPart
from twindeck.twin.calibration.learned.surface import learn_surface, touches_in
from twindeck.twin.calibration.windows import Windows
from twindeck.twin.fidelity.prediction import expected_efforts, predicted
from twindeck.twin.importers import table
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.servo import ServoedArm, step_times
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.calibration_residual import JointFriction, LearnedResidual
from twindeck.twin.spec.calibration_text import learned_motion_name

UR5E = Model.load("ur5e")
SO101 = Model.load("so101")
TABLE = 0.02


def swinging(model, phase=0.0, presliding=1.0, seconds=10):
    """With efforts. That share of each joint's dry friction takes 4 mrad to turn round, by Dahl's law."""
    arm = model.arm
    time = np.arange(0, seconds, 0.01)
    rates = 1.3 + 0.8 * np.linspace(0, 1, len(arm.joints))
    turned = rates * time[:, None] + phase
    position, velocity = arm.rest - 0.5 + 0.25 * np.sin(turned), 0.25 * rates * np.cos(turned)
    acceleration = -0.25 * rates**2 * np.sin(turned)
    state = np.sign(velocity)
    for row in range(1, len(time)):
        state[row] += (state[row - 1] - state[row]) * np.exp(-np.abs(velocity[row]) * 0.01 / 0.004)
    dynamics = Dynamics(arm)
    effort = np.array([dynamics.links(*each) for each in zip(position, velocity, acceleration, strict=True)])
    effort += dynamics.armature * acceleration + 9 * velocity
    effort += 4 * (presliding * state + (1 - presliding) * np.tanh(velocity / 0.005))
    effort += np.random.default_rng(round(10 * phase)).normal(0, 0.1, effort.shape)
    return JointLog(arm.joints, time, {"position": position, "velocity": velocity, "effort": effort})


def learned_from(model, *logs, physics=None):
    physics = physics or fit(model, logs, lambda share: None)
    return model.using(physics), model.using(with_residual(physics, model, logs, lambda share: None))


def added_by(model, log):
    without, learned = (expected_efforts(model.arm, model.efforts, log, None, each) for each in (None, model.residual))
    return learned - without


@pytest.mark.parametrize("joints", [2, 9])
def test_friction_that_the_physics_has_no_term_for_is_learned_for_any_number_of_joints(tmp_path, joints):
    model = made_up_cell(tmp_path, joints)
    physics, learned = learned_from(model, swinging(model), swinging(model, 1.0))
    unseen = swinging(model, 2.0)
    assert len(learned.residual.friction) == joints
    assert twin_torque_error(learned, unseen) < 0.5 * twin_torque_error(physics, unseen)


def test_what_helps_only_the_log_that_it_came_from_is_not_kept():
    physics = fit(UR5E, [swinging(UR5E, presliding=0.0)], lambda share: None)
    assert learned_from(UR5E, swinging(UR5E), physics=physics)[1].residual
    _, learned = learned_from(UR5E, swinging(UR5E), swinging(UR5E, 1.0, presliding=0.0), physics=physics)
    assert learned.residual is None and not learned.calibration.scores[-1].accepted


def test_a_residual_that_is_not_kept_gets_one_line_and_its_figures_and_changes_nothing_else(twindeck, tmp_path):
    table.write(swinging(UR5E, presliding=0.0).columns(), tmp_path / "log.csv")
    command = "calibrate", tmp_path / "log.csv", "--robot", "ur5e", "--overwrite", "--out"
    assert "residual" not in twindeck(*command, tmp_path / "plain.json", "--json").json
    said = twindeck(*command, tmp_path / "tried.json", "--learn-residual").out.splitlines()
    assert [line for line in said if line.startswith("No residual")] == [
        "No residual is kept: it did not help on held-out data."
    ]
    told = twindeck(*command, tmp_path / "tried.json", "--learn-residual", "--json").json["residual"]
    (score,) = told["scores"]
    assert not told["kept"] and score["fitted"] == pytest.approx(score["baselines"]["physics alone"], rel=0.05)
    plain, tried = (Calibration.read(tmp_path / name) for name in ("plain.json", "tried.json"))
    assert replace(tried, scores=tried.scores[:-1], notes=tried.notes[:-1]) == plain


def test_logs_that_give_nothing_to_learn_from_say_why():
    blank = Calibration(1, UR5E.arm.joints, UR5E.arm.chain, moving_mass(UR5E.arm))
    assert "not fitted" in with_residual(blank, UR5E, [swinging(UR5E)], lambda share: None).notes[-1]
    physics = fit(UR5E, [swinging(UR5E)], lambda share: None)
    for logs in ([], [swinging(UR5E, seconds=1)]):
        assert "too little" in with_residual(physics, UR5E, logs, lambda share: None).notes[-1]


def offset_encoder(log):
    return changed(log, values=log.values | {"position": log.quantity("position") + 0.15 * np.eye(6)[1]})


def knocked_at_each_turn(log):
    """Always just after the shoulder has turned round one way, where learned friction is at its most pliant."""
    speed = log.quantity("velocity")[:, 1]
    for onset in log.time[1:][(speed[1:] > 0) & (speed[:-1] <= 0)]:
        log = with_push(UR5E, log, np.array([0, 0, 150.0]), onset, 0.2)
    return log


def stiffened(log):
    return changed(log, values=log.values | {"effort": log.quantity("effort") + 3 * np.sign(log.quantity("velocity"))})


@pytest.mark.parametrize(
    "fault",
    [lambda log: with_payload(UR5E, log, 2.0, 0.05, -1), knocked_at_each_turn, offset_encoder, stiffened],
    ids=["payload", "collision", "encoder offset", "stiff day"],
)
def test_a_fault_in_the_logs_of_the_fit_does_not_get_into_the_residual(fault):
    healthy = swinging(UR5E, 1.0)
    physics, usual = learned_from(UR5E, swinging(UR5E), healthy)
    faulty = fault(healthy)
    _, misled = learned_from(UR5E, fault(swinging(UR5E)), faulty, physics=physics.calibration)
    errors = [each.quantity("effort") - predicted(physics, each).quantity("effort") for each in (faulty, healthy)]
    signature = (errors[0] - errors[1]).ravel()
    absorbed = (added_by(misled, faulty) - added_by(usual, healthy)).ravel()
    assert usual.residual and abs(absorbed @ signature) < 0.03 * signature @ signature


def test_knocks_in_a_log_do_not_cost_it_its_residual():
    physics = fit(UR5E, [swinging(UR5E)], lambda share: None)
    _, learned = learned_from(UR5E, knocked_at_each_turn(swinging(UR5E)), physics=physics)
    assert len(learned.residual.friction) == 6


@pytest.mark.slow
def test_the_real_ur10e_is_predicted_better_with_the_limits_and_the_diagnosis_that_it_had(shared):
    robot = ur10e(shared)
    physics, learned = (robot.fit("30sec_12harm", learn_residual=each)[0] for each in (False, True))
    for log in (robot.log(name, physics) for name in ("ptp_10_points", "20sec_8harm")):
        assert twin_torque_error(learned, log) < 0.98 * twin_torque_error(physics, log)
    assert replace(learned.calibration, residual=UNSET, scores=physics.calibration.scores) == physics.calibration
    (alarm,) = alarms_in(learned, RealFaults(shared).log("19_12_23_load"))
    assert (alarm.cause, alarm.estimate) == ("payload", pytest.approx(1.069, abs=0.1))


def dipping(pans, obstacle=None, seconds=2.0):
    """The SO-101 comes down at each of these angles. MuJoCo's own contacts hold it up on an ``obstacle``, a box."""

    def furnish(spec):
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
        site = spec.site("gripperframe")
        touching = {"contype": 1, "conaffinity": 1, "friction": [0.1, 0, 0]}
        site.parent.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, pos=site.pos, size=[0.002, 0, 0], mass=0, **touching)
        if obstacle:
            place, size = obstacle
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=place, size=size, **touching)

    time = np.arange(0, seconds * len(pans), 0.02)
    command = np.tile([0, 0, 0.5, 0, 0, 0.5], (len(time), 1))
    corners = (seconds * np.arange(len(pans))[:, None] + [0.1 * seconds, 0.9 * seconds]).ravel()
    command[:, 0] = np.interp(time, corners, np.repeat(pans, 2))
    command[:, 1] = np.interp(time % seconds / seconds, [0.2, 0.4, 0.6, 0.8], [-0.1, 0.28, 0.28, -0.1])
    twin = ServoedArm(Arm(SO101.arm.mjcf, edit=furnish), contacts=True)
    twin.anchor(command[0], 0 * command[0])
    starts, lengths, counts = step_times(time)
    position = np.vstack([command[0], twin.follow(SO101.drive.targets(time, command, starts), lengths, counts)[0]])
    return JointLog(SO101.arm.joints, time, {"position": position, "command": command})


def touches_of(*logs):
    windows = Windows(SO101.arm, logs)
    log = windows.log[[rows[0] for rows in windows.rows]]
    return windows, touches_in(SO101, limbs_of(SO101.arm)[0], windows, windows.errors(SO101)[0], log)


def surface_from(*logs):
    part = learn_surface(SO101, SO101, *touches_of(*logs))
    return part.surfaces if part else ()


WHOLE_TABLE = (0.5, 0, TABLE - 0.1), (0.35, 0.5, 0.1)


def test_a_table_that_is_touched_in_several_places_is_learned_and_foretells_other_touches():
    surfaces = surface_from(dipping([-0.5, 0, 0.5, 0.2], WHOLE_TABLE))
    blank = Calibration(1, SO101.arm.joints, SO101.arm.chain, moving_mass(SO101.arm))
    learned = SO101.using(replace(blank, residual=LearnedResidual(1, surfaces=surfaces)))
    unseen = dipping([-0.7, 0.35], WHOLE_TABLE)
    assert twin_tool_error(learned, unseen) < 0.3 * twin_tool_error(SO101, unseen)


@pytest.mark.parametrize(
    ("pans", "obstacle"),
    [
        ([-0.5, 0.5], WHOLE_TABLE),
        ([0, 0.02, -0.02, 0], WHOLE_TABLE),
        ([-0.6, -0.3, 0, 0.6], ((0.5, 0.2, TABLE - 0.1), (0.35, 0.25, 0.1))),
        ([-0.6, -0.3, 0, 0.6], ((0.5, 0.2, TABLE - 0.11), (0.35, 0.25, 0.1))),
    ],
    ids=["too few touches", "one place", "the tool has been lower elsewhere", "it has been a little lower"],
)
def test_collisions_do_not_become_a_surface(pans, obstacle):
    assert surface_from(dipping(pans, obstacle)) == ()


def test_a_log_that_is_all_above_its_twin_has_no_touches():
    free = dipping([-0.5, 0, 0.5, 0.2])
    assert touches_of(free, free, position_faults.offset(free, 0, 1, -0.06))[1].rows == []


@pytest.mark.slow
def test_neither_a_payload_nor_an_encoders_offset_becomes_a_surface():
    free = dipping([-0.5, 0, 0.5, 0.2])
    raised, lowered = (position_faults.offset(free, 0, 1, angle) for angle in (-0.06, 0.06))
    for faulty in (raised, lowered, position_faults.loaded(free, 0, SO101, 0.2)):
        assert surface_from(faulty) == surface_from(free, free, faulty) == ()


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ([0] * 6, [0, 0, 1, 1, 2, 2]),
        ([0, 0, 0, 0, 3, 3], [0, 0, 0, 0, 1, 1]),
        ([0, 1, 2, 3, 4], [0, 1, 2, 0, 1]),
        ([0, 0, 0, 0, 0, 0, 1], [1, 1, 1, 2, 2, 2, 0]),
    ],
)
def test_whole_logs_are_held_out_unless_one_has_nearly_all_the_rows(log, expected):
    assert folds.held_out(np.array(log), 3).tolist() == expected


def test_a_gain_in_the_whole_does_not_excuse_a_loss_in_one_fold():
    assert folds.helps(np.ones(3), np.array([0.1, 0.1, 1.0]), np.arange(3), 0.9)
    assert not folds.helps(np.ones(3), np.array([0.1, 0.1, 1.2]), np.arange(3), 0.9)
    assert not folds.helps(np.ones(3), np.full(3, 0.95), np.arange(3), 0.9)


def test_a_residual_that_would_not_fit_into_a_calibration_is_left_out_and_named():
    joints = tuple(f"j{index}" for index in range(200))
    friction = tuple(JointFriction.of(each, 1, 1, 1, np.full((5, 8), -0.0123)) for each in joints)
    found = ResidualPart(learned_motion_name(), "mrad", 2, 1, friction).added_to(Calibration(1, joints, 200, 1.0))
    assert found.residual is UNSET and "no room" in found.notes[-1]


@pytest.mark.slow
def test_the_real_so101_is_predicted_better_and_its_faults_are_still_named(shared):
    robot = RealRobot(shared / "logs/so101", SourceOptions("so101"))
    physics, learned = (robot.fit("multisine", "random_waypoints", learn_residual=each)[0] for each in (False, True))
    picks, steps = (robot.log(name, physics) for name in ("pick_place", "prbs_excitation"))
    for log in (picks, steps):
        assert twin_tool_error(learned, log) < 0.75 * twin_tool_error(physics, log)
    healthy = position_faults.between(robot.log("fast_transitions", physics), 0, 15)
    assert alarms_in(learned, picks) == []
    assert alarms_in(learned, position_faults.offset(healthy, 3, 2, 0.1))[0].cause == "blocked"
    assert alarms_in(learned, position_faults.loaded(healthy, 3, physics, 0.4))[0].cause == "payload"


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [lambda log: position_faults.loaded(log, 0, SO101, 0.1), lambda log: position_faults.offset(log, 0, 2, 0.06)],
    ids=["payload", "encoder offset"],
)
def test_a_fault_in_one_log_of_a_servo_arm_is_explained_no_further_than_by_the_physics(shared, fault):
    robot = RealRobot(shared / "logs/so101", SourceOptions("so101"))
    healthy, other = (
        position_faults.between(robot.log(name, SO101), 0, 40) for name in ("multisine", "fast_transitions")
    )
    faulty = fault(position_faults.between(other, 0, 25))
    physics, learned = learned_from(SO101, healthy, faulty)
    assert learned.calibration.scores[-1].baselines.keys() == {"physics alone"}
    assert twin_tool_error(learned, faulty) > 0.8 * twin_tool_error(physics, faulty)


@pytest.mark.slow
def test_a_servo_arm_whose_physics_is_right_gets_no_residual():
    physics, learned = learned_from(SO101, dipping([-0.5, 0, 0.5, 0.2]), dipping([0.3, -0.4, 0.1], seconds=3))
    assert learned.residual is None and learned.calibration.servos == physics.calibration.servos
