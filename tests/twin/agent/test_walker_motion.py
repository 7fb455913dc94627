import numpy as np
import pytest
from msgspec.structs import replace
from small_walker import scene, small_walker

from twindeck.comms.events import Code
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.walker_motion import WalkerMotion
from twindeck.twin.task.starts import home_pose

PERIOD, ROLL, SWING = 0.005, 0, 12
MAST = """<body name="mast" pos="0 0 0.04"><joint name="swing" axis="0 0 1" range="-3 3"/>
<geom type="capsule" size="0.01" fromto="0 0 0 0.1 0 0.05" mass="0.1"/></body>"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its rolls' servos may aim beyond the joints, to ±0.9."""
    mjcf = scene(MAST, '<position joint="swing" kp="20" ctrlrange="-5 5"/>')
    mjcf = mjcf.replace('_roll" kp="40" kv="0.5" inheritrange="1"', '_roll" kp="40" ctrlrange="-0.9 0.9"')
    folder = tmp_path_factory.mktemp("walker")
    return small_walker(folder, more='safety.base.safe_states.mast = "hold"', mjcf=mjcf)


@pytest.fixture
def motion(model):
    return WalkerMotion(model.arm, model.cell, PERIOD, home_pose(model.cell.task, model.arm))


def changed(motion, roll, swing):
    position = motion.command.copy()
    position[[ROLL, SWING]] = roll, swing
    return position


def follow(motion, ticks, intent):
    for _ in range(ticks):
        motion.plan(intent() if callable(intent) else intent, motion.command)
        assert motion.advance(may_move=True) is None
    return motion.command[[ROLL, SWING]]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_leg_takes_its_target_at_once_within_its_servos_range_while_an_arm_speeds_up(motion, sign):
    assert motion.ticks_per_plan == 1
    assert (motion.lowest[[ROLL, SWING]].tolist(), motion.highest[[ROLL, SWING]].tolist()) == ([-0.9, -3], [0.9, 3])
    roll, swing = follow(motion, 1, motion.towards(changed(motion, sign * 2.0, sign), 1.0))
    assert roll == sign * 0.9 and 0 < sign * swing < 0.001


def test_a_leg_far_from_its_target_neither_slows_an_arm_nor_is_a_following_error(motion):
    follow(motion, 1, motion.towards(changed(motion, 0.9, 0.0), 1.0))
    near, far = (motion.towards(changed(motion, roll, 0.01), 1.0) for roll in (0.9, -0.9))
    assert near.velocity.tolist() == far.velocity.tolist() and np.flatnonzero(far.velocity).tolist() == [SWING]
    motion.restart_at(changed(motion, 0.9, 0.4))
    assert motion.following_error(changed(motion, 0.0, 0.5)) == pytest.approx(0.1)


def test_a_speed_moves_a_leg_past_the_filter_and_only_the_legs_go_on_when_they_are_alone(motion):
    speeds = Intent(np.eye(13)[ROLL] * 20 + np.eye(13)[SWING], True, 1.0)
    assert follow(motion, 2, motion.legs_alone(speeds)) == pytest.approx([0.2, 0]) and not motion.limiting
    twist = Intent(np.full(6, 0.1), False, 1.0)
    assert follow(motion, 2, motion.legs_alone(twist)) == pytest.approx([0.2, 0]) and motion.resting


def test_an_arm_that_is_given_up_on_stays_where_it_is_and_the_legs_keep_their_targets(motion):
    follow(motion, 20, lambda: motion.towards(changed(motion, 0.5, 1.0), 1.0))
    motion.give_up_on_arms(changed(motion, 0.1, -0.4))
    assert motion.resting and motion.command[[ROLL, SWING]].tolist() == [0.5, -0.4]
    assert motion.advance(may_move=False) is None and motion.command[[ROLL, SWING]].tolist() == [0.5, -0.4]


def test_joints_that_are_let_go_follow_their_readings_and_an_arm_that_is_not_goes_on(motion):
    follow(motion, 40, Intent(np.eye(13)[SWING], True, 1.0))
    measured = changed(motion, 0.3, 2.0)
    measured[1] = np.nan
    motion.let_go(np.arange(13) != SWING, measured)
    roll, swing = follow(motion, 1, Intent(np.eye(13)[SWING], True, 1.0))
    assert (roll, motion.command[1]) == (0.3, 0.7) and swing < 0.3 and motion.velocity[SWING] > 0.5
    assert motion.advance(may_move=False).code is Code.COMMAND_FORBIDDEN


@pytest.mark.parametrize("state", ["hold", "damp"])
def test_only_a_group_that_is_named_so_is_limp_while_no_policy_drives(model, state):
    safety = replace(model.cell.safety, base=replace(model.cell.safety.base, safe_states={"mast": state}))
    motion = WalkerMotion(model.arm, replace(model.cell, safety=safety), PERIOD, np.zeros(13))
    assert motion.limp_joints(fallen=False, driven=True) is None
    limp = motion.limp_joints(fallen=False, driven=False)
    assert limp is None if state == "hold" else np.flatnonzero(limp).tolist() == [SWING]
