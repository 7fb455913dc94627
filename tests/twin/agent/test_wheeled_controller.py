import dataclasses
import math

import numpy as np
import pytest
from made_up_rovers import PerfectBase, rover
from msgspec.structs import replace
from walker_rig import PERIOD, WalkerRig, WorldDriver, steering

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision
from twindeck.comms.requests import BASE, Jog, Reset, Run, SetSpeed, Stop
from twindeck.twin.agent.action_decoder import ActionDecoder
from twindeck.twin.agent.jog_step import JogStep
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.trial import Trial
from twindeck.twin.agent.wheel_targets import LAG, SLACK, WheelTargets
from twindeck.twin.errors import InputError
from twindeck.twin.physics.base import travel_of
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.action_layout import action_layout
from twindeck.twin.policy.manifest import Action, PolicyAnswer
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.spec.cell import Box, ObjectStart, Task
from twindeck.twin.training.action_encoder import ActionEncoder
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World

STATION = Model.load("station")
WHEELS = STATION.arm.wheels.joints


def changed(model=STATION, **changes):
    return dataclasses.replace(model, cell=replace(model.cell, **changes))


FACING = changed(task=replace(STATION.cell.task, base=ObjectStart((0, 0, 0.1), (0, 0, 0.1))))


def driven(model=FACING, real=False):
    rig = WalkerRig(model, real)
    rig.run(0.2 if real else 0.02)
    rig.take_over()
    return rig


def told(rig):
    return [each.code for each in rig.status.events.limiting]


def test_an_operator_drives_the_base_within_its_own_limits_and_not_the_arms():
    rig = driven()
    assert rig.run(0.2, steering(9))[0] < 0.12, "the acceleration limit"
    rig.run(0.4, steering(9))
    assert rig.run(0.2, steering(9)) == pytest.approx([0.4, 0, 0], abs=0.01)
    assert rig.status.velocity_command == (0.4, 0, 0) and told(rig) == [Code.BASE_SPEED_LIMIT]
    assert rig.controller.reading.velocity[WHEELS].min() > 1.9 * STATION.cell.safety.joint_speed
    assert rig.controller.motion.command[:6] == pytest.approx(STATION.cell.task.home)


def test_a_sideways_command_is_told_and_the_rest_of_it_is_followed():
    rig = driven()
    rig.run(0.3, steering(0.1, 0.2))
    assert rig.status.velocity_command == (0.1, 0, 0) and told(rig) == [Code.BASE_NOT_SIDEWAYS]


def test_the_arm_is_jogged_as_ever_and_the_base_only_by_its_velocity():
    rig = driven()
    rig.run(0.4, Jog(velocity=(0, 0, 0.1, 0, 0, 0)))
    assert rig.status.heading[2] > 0.69 and np.abs(rig.controller.motion.command[WHEELS]).max() == 0
    assert rig.ask(Jog("joint", (1, 1), group=BASE)) is Code.ONLY_THE_BASE
    assert rig.ask(Jog(target=(0, 0, 0.1), group=BASE)) is Code.ONLY_THE_BASE
    rig.run(0.5, steering(0.3))
    rig.run(1.0, Jog(home=True, group=BASE))
    assert rig.controller.motion.pose()[0][2] == pytest.approx(0.661, abs=0.003) and rig.base[0] > 0.14


def test_a_step_jog_takes_the_base_that_far():
    rig = driven()
    rig.run(1.0, replace(steering(0.4), step=0.05))
    assert rig.base[0] == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("cause", ["stop", "silence"])
def test_stop_and_a_jog_that_no_longer_comes_brake_the_base(cause, real):
    rig = driven(real=real)
    rig.run(0.6, steering(0.4))
    before = rig.base[0]
    if cause == "stop":
        rig.ask(Stop())
    rig.run(1.2, steering(0.4) if cause == "stop" else None)
    assert 0.07 < rig.base[0] - before < (0.095 if cause == "stop" else 0.16)
    assert rig.status.at_rest and rig.status.mode == ("stopped" if cause == "stop" else "hold")


def test_the_last_line_check_brakes_wheels_that_are_planned_wrongly():
    for goal, may_move, code in ((0.5, False, Code.COMMAND_FORBIDDEN), (9.0, True, Code.COMMAND_TOO_FAR)):
        motion = PerfectBase(STATION).motion
        motion._base_goal = np.array([goal, 0, 0])
        assert next(filter(None, (motion.advance(may_move) for _ in range(99)))).code is code
        assert motion.base_velocity[0] < (1.02 if may_move else 1e-9)


def test_a_blocked_wheel_stops_the_base_and_has_nothing_to_make_up_for():
    rig = driven()
    rig.world.apply(Conditions(dry_friction=(1,) * 6 + (500.0,)))
    rig.run(2.0, steering(0.4))
    assert rig.status.limiting == ("held back by left_wheel, which does not turn as it is told to",)
    assert np.abs(rig.controller.motion.command - rig.controller.reading.position)[WHEELS].max() < 1.2 * SLACK
    assert abs(rig.controller.reading.velocity[WHEELS[1]]) < 1.5 and rig.status.mode == "teleop"
    rig.ask(Stop())
    rig.run(0.3)
    before = rig.controller.reading.position[WHEELS[0]]
    rig.world.apply(Conditions())
    rig.run(0.3)
    assert rig.controller.reading.position[WHEELS[0]] - before < SLACK / 2


def test_a_base_that_has_skidded_keeps_further_from_a_zone_until_it_grips_again():
    zone = Box((1.2, -3, 0), (1.5, 3, 1))
    rig = driven(changed(FACING, safety=replace(FACING.cell.safety, keep_out=(zone,))))
    rig.run(0.5, steering(0.4))
    rig.world.simulation.scene.base.place([*rig.base[:7], 0.4, 0.3, 0, 0, 0, 0])
    rig.run(4.0, steering(0.4))
    wary = rig.base[0]
    rig.run(3.0, steering(0.4))
    assert rig.base[0] - wary == pytest.approx(0.2, abs=0.03) and told(rig) == [Code.NEAR_KEEP_OUT_ZONE]


def test_targets_stay_near_a_wheel_that_is_forced_round_and_never_jump():
    targets, angle = WheelTargets(np.zeros(1), 0.1, np.ones(1)), 0.0
    for step in [0.08] * 100 + [1.0] + [0.0] * 20:
        angle += step
        before = targets.angles
        targets.sense(np.array([math.remainder(angle, math.tau)]), np.array([step / PERIOD]))
        targets.advance(np.zeros(1))
        assert abs(targets.angles - before) <= 0.1 + 1e-9
        assert angle > 8.01 or angle - targets.angles <= SLACK + 1e-9
    targets.sense(np.array([np.nan]), np.array([np.nan]))
    assert targets.lead == pytest.approx(-SLACK)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_may_lead_a_turning_wheel_by_its_lag(sign):
    targets = WheelTargets(np.zeros(1), 9.0, np.ones(1))
    targets.sense(np.zeros(1), np.array([sign * 4.0]))
    assert not targets.blocked(np.array([sign]))
    targets.advance(np.array([sign * 5.0]))
    assert targets.angles == pytest.approx(sign * (SLACK + 4 * LAG))
    assert targets.blocked(np.array([sign])) and not targets.blocked(np.array([-sign]))


def test_a_real_robot_whose_wheel_angles_wrap_is_driven_without_a_jump(monkeypatch):
    read = WorldDriver.read

    def wrapped(driver):
        reading = read(driver)
        reading.position[WHEELS] = (reading.position[WHEELS] + np.pi) % math.tau - np.pi
        return reading

    monkeypatch.setattr(WorldDriver, "read", wrapped)
    rig = driven(real=True)
    rig.run(2.0, steering(0.4))
    rig.ask(Stop())
    rig.run(0.8)
    rig.ask(Reset())
    rig.take_over()
    rig.run(0.5, steering(0.4))
    sent = np.array([each.position[WHEELS] for each in rig.driver.sent])
    assert rig.status.mode == "teleop" and sent[-1].min() > 9 and np.abs(np.diff(sent, axis=0)).max() < 0.041


@pytest.mark.parametrize("lack", [{"base": None}, {"base": np.full(13, np.nan)}, {"base_estimated": True}])
def test_without_its_pose_a_base_drives_only_where_there_is_nothing_to_keep_clear_of(tmp_path, lack):
    for model, mode in ((FACING, "hold"), (rover(tmp_path), "teleop")):
        rig = driven(model)
        read = rig.world.read
        rig.world.read = lambda read=read: dataclasses.replace(read(), **lack)
        rig.run(0.3, steering(0.2))
        assert rig.status.mode == mode and (mode == "teleop" or rig.reason is Code.NO_BASE_POSE)


def test_a_policy_is_stopped_when_the_robot_tips_over():
    rig = WalkerRig(FACING)
    rig.ask(Run())
    rig.run(0.1)
    rig.put_base(0.4, roll=1.3)
    rig.run(0.03)
    assert rig.reason is Code.FALLEN and [each.cause for each in rig.status.unacknowledged] == ["fall"]


def test_the_banner_gets_the_stage_and_the_override_slows_the_base():
    rig = WalkerRig(FACING)
    rig.ask(SetSpeed(0.5))
    rig.ask(Run())
    rig.run(1.5)
    assert rig.status.stage == "approach" and rig.status.velocity_command[0] == pytest.approx(0.3, abs=0.03)
    rig.run(9.0, until=lambda: rig.base[0] > 1.8)
    assert rig.status.stage == "dock"


@pytest.mark.parametrize(
    ("action", "numbers", "velocity"),
    [
        (Action("base_velocity"), [0.2, 0, -0.5], [0.2, 0, -0.5]),
        (Action("base_velocity", axes=("yaw", "x"), scale=2.0), [0.25, 0.1], [0.2, 0, 0.5]),
        (Action("base_velocity", axes=("x",)), [0.2], [0.2, 0, 0]),
        (Action("velocity", BASE), [1.0, 3.25], [0.2125, 0, 0.5]),
        (Action("position_increment", BASE), [0.1, 0.1], [0.25, 0, 0]),
        (Action("velocity", BASE), [90.0, 90.0], [0.7, 0, 0]),
    ],
)
def test_whatever_action_turns_the_wheels_becomes_a_velocity_within_the_limits(action, numbers, velocity):
    base, parts = PerfectBase(STATION, -9.0), action_layout([action], STATION.arm)
    decoder = ActionDecoder(parts, base.motion, base.position, 25, 0.5)
    for _ in range(40):
        before = base.motion.command
        decoder.apply(np.array(numbers))
        base.follow(0.04, decoder.intent)
    assert base.motion.base_velocity == pytest.approx(velocity, abs=0.03)
    if action.type == "base_velocity":
        encoder = ActionEncoder(parts, STATION.arm, base.position, 25)
        assert encoder.action(before, base.motion.command) == pytest.approx(numbers)


@pytest.mark.parametrize(
    ("robot", "action", "words"),
    [
        ("pick", Action("base_velocity"), "this one has none"),
        ("station", Action("base_velocity", axes=("x", "z")), "any of x, y"),
        ("station", Action("base_velocity", axes=("x", "x")), "once each"),
        ("station", Action("base_velocity", "arm"), "takes no joints"),
        ("station", Action("tool_velocity", BASE), "give them a base_velocity"),
    ],
)
def test_an_action_that_does_not_fit_the_wheels_is_refused(robot, action, words):
    with pytest.raises(InputError, match=words):
        action_layout([action], Model.load(robot).arm)


class Echo:
    hash, steps = "echo", 1

    def __init__(self, quantity, action):
        self.manifest = manifest_from({"name": "echo", "rate": 20, "inputs": {"told": quantity}, "actions": [action]})

    def act(self, inputs, memory):
        return PolicyAnswer(inputs["told"][None])


@pytest.mark.parametrize(
    ("policy", "velocity"),
    [
        (Echo("velocity_command * 0.5", {"type": "base_velocity"}), [0.2, 0, 0.1]),
        (Echo("[1, 1]", {"type": "velocity", "joints": BASE}), [0.1, 0, 0]),
        (Echo("[-1]", {"type": "grip"}), [0.4, 0, 0.2]),
    ],
    ids=["it drives the base", "it turns the wheels", "it does not"],
)
def test_a_tasks_command_is_told_to_the_policy_or_else_followed(policy, velocity):
    cell = replace(STATION.cell, task=Task(9.0, home=STATION.cell.task.home, command="[0.4, 0, 0.2]"))
    world = World(STATION.arm.mjcf, cell, Conditions(), 0, Pace(PERIOD, 2))
    Trial(cell, STATION.arm, world, policy).advance(100)
    assert travel_of(world.simulation.scene.base.state()) == pytest.approx(velocity, abs=0.02)


def test_a_motion_goes_on_from_the_speed_of_its_wheels():
    base = PerfectBase(STATION, -9.0)
    speeds = np.zeros(9)
    speeds[WHEELS] = 5.0
    base.motion.resume(base.position, speeds)
    assert base.motion.advance(may_move=True) is None and not base.motion.velocity.any()
    assert base.motion.base_velocity == pytest.approx([0.5, 0, 0]) and not base.motion.resting


@pytest.mark.parametrize(("renewed", "mode"), [(0.2, "teleop"), (math.inf, "hold")])
def test_a_pose_that_stays_the_same_while_the_wheels_roll_is_no_pose(renewed, mode):
    rig = driven(real=True)
    for _ in range(9):
        if not rig.driver.changes or renewed == 0.2:
            rig.driver.changes = {"base": rig.base}
        rig.run(0.2, steering(0.4))
    assert rig.status.mode == mode
    assert rig.base[0] > 0.6 if mode == "teleop" else rig.base[0] < 0.42 and rig.reason is Code.NO_BASE_POSE


def test_each_press_of_a_step_jog_counts_from_where_it_began_and_only_in_its_own_direction(tmp_path):
    base = PerfectBase(rover(tmp_path))
    base.drive(0.2, 0.3)
    step = JogStep(base.motion)
    base.drive(0.2, 0.3)
    forward, turning = (Intent(np.zeros(2), True, 1.0, base=np.array(each)) for each in ([0.3, 0, 0], [0, 0, 0.3]))
    assert step.limit(forward, 0.05) is None and step.limit(turning, 0.05).base.tolist() == [0, 0, 0.3]
    assert JogStep(base.motion).limit(forward, 0.05).base.tolist() == [0.3, 0, 0]


def test_the_base_is_driven_though_the_driver_lacks_the_arm_and_its_limit_is_told_only_while_it_is():
    rig = driven()
    read = rig.world.read
    rig.world.read = lambda: dataclasses.replace(read(), absent=[0])
    rig.run(0.03, steering(9))
    assert rig.status.mode == "teleop" and told(rig) == [Code.BASE_SPEED_LIMIT]
    rig.ask(Stop())
    rig.run(PERIOD)
    assert not told(rig)


@pytest.mark.parametrize("task", [None, Task(9.0, command="[0.1 * time, 0, 0]")], ids=["no task", "a task"])
def test_a_rovers_policy_is_told_a_tasks_command_by_the_episodes_clock_or_else_zero(tmp_path, task):
    model, stream = changed(rover(tmp_path), task=task), []
    world = World(model.arm.mjcf, model.cell, Conditions(), 0, Pace(PERIOD, 2))
    trial = Trial(model.cell, model.arm, world, Echo("velocity_command", {"type": "base_velocity"}), stream.append)
    trial.advance(15)
    last = [each for each in stream if isinstance(each, Decision)][-1]
    assert last.mean == pytest.approx([0.1 * (last.sensed - trial.started) if task else 0, 0, 0], abs=1e-6)
