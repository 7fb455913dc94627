"""The grippers, the way to a joint target, and what follows a breach."""

import numpy as np
import pytest
from msgspec.structs import replace
from pretend_cell import TWO_ARMS, robot_model

from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety, Task

ARM = robot_model("two arms").arm
GRIPPER, OTHER_GRIPPER = 3, 7
MOVING = ARM.moving
FIRST = np.eye(6)[0]


def motion_at(period=0.01, arm=ARM, speed=1.0, acceleration=5.0):
    safety = Safety(joint_speed=speed, joint_acceleration=acceleration, tool_speed=100.0)
    return Motion(arm, replace(robot_model("two arms").cell, safety=safety), period, np.full(8, 0.5))


def path(motion, joint, ticks, may_move=True):
    places = [motion.command[joint]]
    for _ in range(ticks):
        assert motion.advance(may_move) is None
        places.append(motion.command[joint])
    return np.array(places)


@pytest.mark.parametrize(("share", "closed"), [(-1, True), (0.49, True), (0.51, False), (2, False)])
def test_a_gripper_goes_to_a_position_within_its_range_and_counts_as_closed_below_the_middle(share, closed):
    low, high = (limit[GRIPPER] for limit in (ARM.low, ARM.high))
    motion = motion_at()
    assert not motion.shut
    motion.grip_to(GRIPPER, low + share * (high - low))
    assert (path(motion, GRIPPER, 3, may_move=False) == 0.5).all()
    assert path(motion, GRIPPER, 20)[-1] == pytest.approx(low + np.clip(share, 0, 1) * (high - low))
    assert motion.shut == ({GRIPPER} if closed else set())


@pytest.mark.parametrize(("speed", "seconds"), [(1.0, 0.2), (100.0, 0.02)])
def test_a_gripper_is_as_fast_as_the_joints_may_be_but_opens_and_shuts_by_itself_in_a_fifth_of_a_second(speed, seconds):
    motion = motion_at(speed=speed)
    travel = ARM.high[GRIPPER] - ARM.low[GRIPPER]
    motion.grip_to(GRIPPER, 9.0)
    motion.grip(closed=False, group=1)
    motion.advance(may_move=True)
    assert motion.command[GRIPPER] - 0.5 == pytest.approx(max(0.05 * travel, 0.01 * speed))
    assert motion.command[OTHER_GRIPPER] - 0.5 == pytest.approx(0.05 * travel)
    assert path(motion, GRIPPER, round(seconds / 0.01))[-1] == ARM.high[GRIPPER]


def test_each_group_grips_alone_and_a_frozen_gripper_stays_half_way():
    motion = motion_at()
    motion.grip(closed=True, group=1)
    caught = path(motion, OTHER_GRIPPER, 2)[-1]
    motion.freeze_grippers()
    assert 0 < caught < 0.5 and (path(motion, OTHER_GRIPPER, 5) == caught).all()
    assert motion.command[GRIPPER] == 0.5 and motion.shut == {OTHER_GRIPPER}
    motion.grip(closed=False, group=1)
    assert not motion.shut


def way_to(motion, target, seconds):
    places = [motion.command[MOVING]]
    for _ in range(round(seconds / motion.planning_period)):
        motion.plan(motion.towards(np.array(target), 100.0), motion.command)
        for _ in range(motion.ticks_per_plan):
            assert motion.advance(may_move=True) is None
            places.append(motion.command[MOVING])
    return np.array(places)


@pytest.mark.parametrize("period", [0.002, 0.01, 0.05])
def test_inside_the_limits_a_target_is_reached_exactly_in_two_planning_periods(period):
    motion = motion_at(period, speed=200.0, acceleration=5e4)
    target = [0.9, 0.2, 0.7, 0.1, 0.6, 0.5]
    assert way_to(motion, target, 2 * motion.planning_period)[-1] == pytest.approx(target, abs=1e-9)
    assert not motion.limiting
    assert way_to(motion, target, 0.2)[-1] == pytest.approx(target, abs=1e-9)


@pytest.mark.parametrize("period", [0.002, 0.01, 0.05])
@pytest.mark.parametrize("goal", [0.52, -0.3, 9.0, -9.0])
def test_a_far_target_is_reached_within_the_limits_and_its_range_and_is_never_passed(period, goal):
    motion = motion_at(period)
    places = way_to(motion, [0.5, 0.5, 0.5, goal, 0.5, 0.5], 5)
    speeds = np.diff(places[:, 3]) / period
    assert np.abs(speeds).max() <= 1 + 1e-6 and np.abs(np.diff(speeds)).max() / period <= 5 + 1e-6
    reachable = np.clip(goal, ARM.low[4], ARM.high[4])
    assert (np.sign(goal - 0.5) * (reachable - places[:, 3]) > -1e-3).all()
    assert places[-1] == pytest.approx([0.5, 0.5, 0.5, reachable, 0.5, 0.5], abs=0.011)


def test_a_restart_leaves_no_speed_no_goal_and_no_clip():
    motion = motion_at(0.002)
    motion.grip(closed=True)
    motion.plan(Intent(9 * FIRST, True, 9), motion.command)
    assert not motion.resting and motion.limiting
    path(motion, 0, 2)
    motion.restart_at(np.full(8, 0.7))
    assert motion.resting and not motion.limiting
    path(motion, 0, 9)
    assert (motion.command == 0.7).all()


def test_after_a_breach_the_command_goes_on_from_the_braking_that_replaced_it():
    motion = motion_at()
    for _ in range(4):
        motion.plan(Intent(FIRST, True, 9), motion.command)
        path(motion, 0, 1)
    assert motion.advance(may_move=False).name == "COMMAND_FORBIDDEN"
    assert motion.velocity == pytest.approx(0.15 * FIRST)
    assert np.diff(path(motion, 0, 1)) / 0.01 == pytest.approx([0.15])


def test_a_second_arms_breach_is_told_too():
    motion = motion_at()
    motion.command[5] += 0.1
    assert motion.advance(may_move=True).name == "COMMAND_TOO_FAR" and motion.command[5] == 0.5


@pytest.mark.parametrize(("period", "ticks"), [(0.002, 5), (0.004, 2), (0.01, 1), (0.05, 1)])
def test_the_speed_rises_evenly_at_the_limit_through_each_plan_and_stays_until_the_next(period, ticks):
    motion = motion_at(period)
    motion.plan(Intent(FIRST, True, 9), motion.command)
    speeds = np.diff(path(motion, 0, ticks + 2)) / period
    assert speeds == pytest.approx(5 * period * np.arange(1, ticks + 3).clip(max=ticks))


def test_an_arm_without_a_gripper_ignores_a_grip():
    motion = motion_at(arm=Arm(TWO_ARMS.replace("gripper", "wrist")))
    assert motion.arm.gripper is None
    motion.grip(closed=True)
    assert motion.advance(may_move=True) is None and (motion.command == 0.5).all() and not motion.shut


def test_clearance_is_planned_for_the_commanded_arms_with_the_grippers_as_they_are_measured(monkeypatch):
    shapes = []
    monkeypatch.setattr(
        SafetyFilter, "next_velocity", lambda own, shape, now, intent: (shapes.append(shape) or now, [])
    )
    motion_at().plan(None, np.full(8, 0.6))
    assert shapes[0].tolist() == [0.5, 0.5, 0.5, 0.6] * 2


def test_a_gripper_stands_still_in_the_tick_of_a_breach():
    motion = motion_at()
    motion.grip(closed=True)
    motion.command[0] += 0.1
    assert motion.advance(may_move=True) and motion.command[GRIPPER] == 0.5


def test_a_gripper_whose_range_does_not_begin_at_zero_goes_by_its_travel():
    arm = Arm(TWO_ARMS.replace('range="0 90"', 'range="20 90"'))
    motion, travel = motion_at(arm=arm), arm.high[GRIPPER] - arm.low[GRIPPER]
    motion.grip(closed=True)
    assert abs(np.diff(path(motion, GRIPPER, 1))) == pytest.approx([0.05 * travel])
    motion.grip_to(OTHER_GRIPPER, 0.51 * arm.shut[GRIPPER] + 0.49 * arm.opened[GRIPPER])
    assert motion.shut == {GRIPPER, OTHER_GRIPPER}


@pytest.mark.parametrize(("given", "kept"), [(1.5, 1.5), (-6.0, -2.0)])
def test_a_simulation_that_begins_in_motion_goes_on_within_the_speed_limit(given, kept):
    motion = motion_at(speed=2.0)
    motion.resume(np.full(8, 0.6), given * np.eye(8)[4])
    assert path(motion, 4, 1) == pytest.approx([0.6, 0.6 + 0.01 * kept])


@pytest.mark.parametrize(
    ("speed", "gap", "wanted", "arrives"),
    [(0.04, 4e-4, 0.04, True), (-0.04, 4e-4, 0.02, False), (1, 1e-4, 0.005, False)],
)
def test_a_near_target_is_one_step_only_if_the_present_speed_allows_and_else_half_a_step(speed, gap, wanted, arrives):
    motion = motion_at()
    motion.resume(motion.command, speed * np.eye(8)[0])
    intent = motion.towards(0.5 + gap * FIRST, 9)
    assert (intent.velocity, intent.arrives) == (pytest.approx(wanted * FIRST), arrives)


def test_a_twists_joint_speeds_are_for_the_commanded_pose():
    motion, twist = motion_at(), 0.01 * np.eye(6)[2]
    first = motion.joint_speeds(1, twist)
    motion.pose()
    assert first == pytest.approx(motion.joint_speeds(1, twist)) and first.any()


@pytest.mark.parametrize("allowed", [(), (("finger", "work"),)])
def test_the_arm_reaches_only_what_its_task_lets_it_touch(allowed):
    scene = TWO_ARMS.replace('<geom size="0.01"/>', '<geom name="finger" size="0.01"/>', 1)
    arm = Arm(
        scene.replace("<worldbody>", '<worldbody><geom name="work" type="box" size=".1 .01 .1" pos=".55 .85 .3"/>')
    )
    cell = replace(robot_model("two arms").cell, task=Task(1.0, allowed_contacts=allowed))
    motion = Motion(arm, cell, 0.01, np.zeros(8))
    for _ in range(30):
        motion.plan(Intent(0.4 * FIRST, True, 9), motion.command)
        motion.advance(may_move=True)
    assert (motion.pose()[0][1] > 0.83) == bool(allowed)
