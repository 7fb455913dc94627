"""The gripper, the fingers, and what follows a breach."""

import numpy as np
import pytest
from pretend_cell import TWO_ARMS, robot_model

from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety

ARM = robot_model("two arms").arm
GRIPPER, FINGER, OTHER = 3, 4, 5
SAFETY = Safety(joint_speed=1.0, joint_acceleration=5.0)


def motion_at(period=0.01):
    return Motion(ARM, SAFETY, period, np.full(8, 0.5))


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
    assert not motion.grip_closed
    motion.grip_to(low + share * (high - low))
    assert (path(motion, GRIPPER, 3, may_move=False) == 0.5).all()
    assert path(motion, GRIPPER, 20)[-1] == pytest.approx(low + np.clip(share, 0, 1) * (high - low))
    assert motion.grip_closed == closed


@pytest.mark.parametrize(("period", "rate"), [(0.01, 15), (0.05, 5)])
@pytest.mark.parametrize("goal", [2.0, -0.5, 9.0, -9.0])
def test_a_finger_follows_its_equation_to_a_goal_within_its_range(period, rate, goal):
    motion = motion_at(period)
    motion.move_others({FINGER: goal})
    goal = np.clip(goal, ARM.low[FINGER], ARM.high[FINGER])
    places = path(motion, FINGER, round(4.5 / period))
    gaps, speeds = np.abs(goal - places[:-1]), np.abs(np.diff(places)) / period
    ramp = 5 * period * np.arange(1, len(gaps) + 1)
    assert speeds == pytest.approx(np.minimum.reduce([ramp.clip(max=1), np.sqrt(5 * gaps / 2), rate * gaps]), abs=1e-9)
    assert places[-1] == pytest.approx(goal, abs=0.01) and motion.command[OTHER] == 0.5


@pytest.mark.parametrize("how", ["forbidden", "frozen", "another goal"])
def test_a_finger_brakes_when_it_may_not_move_or_has_no_goal(how):
    motion = motion_at()
    motion.move_others({FINGER: 2.0})
    path(motion, FINGER, 4)
    assert not motion.resting
    if how == "frozen":
        motion.freeze_grip()
    elif how == "another goal":
        motion.move_others({OTHER: 0.5})
    assert np.diff(path(motion, FINGER, 5, how != "forbidden")) / 0.01 == pytest.approx([0.15, 0.1, 0.05, 0, 0])
    assert motion.resting


def test_a_restart_leaves_no_speed_no_goal_and_no_clip():
    motion = motion_at(0.002)
    motion.move_others({FINGER: 2.0})
    motion.grip(closed=True)
    motion.plan(Intent(np.array([9.0, 0, 0]), True, 9), motion.command)
    assert not motion.resting and motion.limiting
    path(motion, 0, 2)
    motion.restart_at(np.full(8, 0.7))
    assert motion.resting and not motion.limiting
    path(motion, 0, 9)
    assert (motion.command == 0.7).all()


def test_after_a_breach_the_command_goes_on_from_the_braking_that_replaced_it():
    motion = motion_at()
    for _ in range(4):
        motion.plan(Intent(np.array([1.0, 0, 0]), True, 9), motion.command)
        path(motion, 0, 1)
    assert motion.advance(may_move=False).name == "COMMAND_FORBIDDEN"
    assert motion.velocity == pytest.approx([0.15, 0, 0])
    assert np.diff(path(motion, 0, 1)) / 0.01 == pytest.approx([0.15])


def test_a_fingers_breach_is_told_too():
    motion = motion_at()
    motion.command[FINGER] += 0.1
    assert motion.advance(may_move=True).name == "COMMAND_TOO_FAR" and motion.command[FINGER] == 0.5


@pytest.mark.parametrize(("period", "ticks"), [(0.002, 5), (0.004, 2), (0.01, 1), (0.05, 1)])
def test_the_speed_rises_evenly_at_the_limit_through_each_plan_and_stays_until_the_next(period, ticks):
    motion = motion_at(period)
    motion.plan(Intent(np.array([1.0, 0, 0]), True, 9), motion.command)
    speeds = np.diff(path(motion, 0, ticks + 2)) / period
    assert speeds == pytest.approx(5 * period * np.arange(1, ticks + 3).clip(max=ticks))


def test_an_arm_without_a_gripper_ignores_a_grip():
    motion = Motion(Arm(TWO_ARMS.replace("gripper", "wrist")), SAFETY, 0.01, np.full(8, 0.5))
    assert motion.arm.gripper is None
    motion.grip(closed=True)
    motion.grip_to(0.0)
    assert motion.advance(may_move=True) is None and (motion.command == 0.5).all() and not motion.grip_closed


def test_clearance_is_planned_for_the_commanded_arm_with_the_fingers_as_they_are_measured(monkeypatch):
    shapes = []
    monkeypatch.setattr(
        SafetyFilter, "next_velocity", lambda own, shape, now, intent: (shapes.append(shape) or now, [])
    )
    motion_at().plan(None, np.full(8, 0.6))
    assert shapes[0].tolist() == [0.5] * 3 + [0.6] * 5


def test_a_gripper_stands_still_in_the_tick_of_a_breach():
    motion = motion_at()
    motion.grip(closed=True)
    motion.command[0] += 0.1
    assert motion.advance(may_move=True) and motion.command[GRIPPER] == 0.5
