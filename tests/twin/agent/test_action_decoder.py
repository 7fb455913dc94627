"""Each kind of action, followed for a while on two arms."""

import numpy as np
import pytest
from msgspec.structs import replace
from pretend_cell import robot_model, start_pose

from twindeck.twin.agent.action_decoder import ActionDecoder
from twindeck.twin.agent.motion import Motion
from twindeck.twin.errors import WrongValue
from twindeck.twin.physics import rotations
from twindeck.twin.policy.action_layout import action_layout
from twindeck.twin.policy.manifest import Action
from twindeck.twin.spec.cell import Safety

TWO, DEMO = robot_model("two arms"), robot_model("demo")
RIGHT = TWO.arm.groups[1].name
FREE = Safety(joint_speed=50.0, joint_acceleration=1e4, tool_speed=50.0)
START, HOME = np.full(8, 0.5), np.full(8, 0.2)


def followed(actions, steps, model=TWO, start=START, safety=FREE):
    """Each of the ``steps`` lasts 0.1 s."""
    motion = Motion(model.arm, replace(model.cell, safety=safety), 0.01, start)
    decoder = ActionDecoder(action_layout(actions, model.arm), motion, HOME, 10.0, safety.tool_speed)
    for action in steps:
        decoder.apply(np.array(action, float))
        for _ in range(10):
            motion.plan(decoder.intent(), motion.command)
            assert motion.advance(may_move=True) is None
    return motion


@pytest.mark.parametrize(
    ("action", "steps", "expected"),
    [
        (Action("position", "right_lift"), [[0.9], [0.7]], 0.7),
        (Action("position", "right_lift", clip=1.0, scale=0.3, offset=0.1), [[-5]], -0.2),
        (Action("position", "right_lift", clip=1.0, scale=0.3, offset=0.1), [[5]], 0.4),
        (Action("position_offset", "right_lift", scale=0.5), [[1], [1]], 0.7),
        (Action("position_increment", "right_lift", scale=0.1), [[1], [2]], 0.8),
        (Action("velocity", "right_lift"), [[1], [1], [0]], 0.7),
    ],
)
def test_a_joint_goes_exactly_where_its_action_says_and_no_other_moves(action, steps, expected):
    assert followed([action], steps).command == pytest.approx([0.5] * 5 + [expected, 0.5, 0.5], abs=1e-9)


def test_increments_do_not_pile_up_behind_a_joints_limit_or_a_speed_limit():
    increments = [Action("position_increment", "right_pan")]
    assert followed(increments, [[1]] * 5 + [[-0.1]]).command[4] == pytest.approx(TWO.arm.high[4] - 0.1)
    slow = Safety(joint_speed=1.0, joint_acceleration=100.0, tool_speed=9.0)
    assert followed(increments, [[1], [0], [0]], safety=slow).command[4] == pytest.approx(0.6, abs=0.01)


def test_increments_go_on_from_a_command_that_has_been_moved():
    motion = Motion(TWO.arm, replace(TWO.cell, safety=FREE), 0.01, START)
    decoder = ActionDecoder(action_layout([Action("position_increment", "left_pan")], TWO.arm), motion, HOME, 10.0, 50)
    motion.restart_at(START + 0.2)
    decoder.shift(np.full(8, 0.2))
    decoder.apply(np.array([0.001]))
    assert decoder.intent().velocity[0] * 0.01 == pytest.approx(0.001)


def test_an_action_is_split_among_groups_with_their_grippers():
    actions = [Action("position", RIGHT), Action("grip"), Action("velocity", "left_pan")]
    motion = followed(actions, [[0.1, 0.2, 0.3, 0.4, 1, -1], [0.1, 0.2, 0.3, 0.4, 1, 0]])
    assert motion.command == pytest.approx([0.4, 0.5, 0.5, 0, 0.1, 0.2, 0.3, 0.4], abs=1e-9)
    opened = followed([Action("grip", RIGHT), Action("velocity", "left_gripper")], [[0, 1]] * 2)
    assert opened.command[[3, 7]] == pytest.approx([0.7, TWO.arm.high[7]])


def test_two_tools_move_at_once():
    before = followed([], [])
    actions = [Action("tool_velocity", axes=("y", "yaw")), Action("tool_velocity", RIGHT, axes=("z",))]
    both = followed(actions, [[0.02, 0.05, 0.02]]).command
    left, right = followed(actions[:1], [[0.02, 0.05]]), followed(actions[1:], [[0.02]])
    assert both == pytest.approx([*left.command[:4], *right.command[4:]], abs=1e-9)
    assert (left.pose(0)[0] - before.pose(0)[0])[1] > 0.001 and (right.pose(1)[0] - before.pose(1)[0])[2] > 0.001
    assert (left.command[4:] == 0.5).all() and (right.command[:4] == 0.5).all()


def test_a_tool_goes_to_a_pose():
    start = start_pose(DEMO)
    point, rotation = followed([], [], DEMO, start).pose()
    turned = rotations.product(rotations.about_z(0.3), rotations.quaternion_of(rotation))
    wanted = [*(point + np.array([0.05, -0.03, 0.02])), *-2 * turned]
    point, rotation = followed([Action("tool_pose")], [wanted] * 8, DEMO, start).pose()
    assert point == pytest.approx(wanted[:3], abs=1e-4)
    assert rotation == pytest.approx(rotations.matrix_of(turned), abs=1e-3)


@pytest.mark.parametrize(
    ("actions", "key", "cause"),
    [
        ([Action("position"), Action("grip")], "actions", "more than one action drives left_gripper"),
        ([Action("grip"), Action("position", "lift")], "actions.1", "there is no joint or group 'lift'; there are "),
        ([Action("tool_pose", "left_pan")], "actions.0", "there is no joint group 'left_pan'; the groups are arm, "),
        ([Action("position", scale=(1, 2))], "actions.0", "has 8 numbers, and its scale has 2"),
        ([Action("grip", ("arm", RIGHT))], "actions.0", "is for one joint group"),
    ],
)
def test_a_wrong_action_is_named(actions, key, cause):
    with pytest.raises(WrongValue) as error:
        action_layout(actions, TWO.arm)
    assert error.value.key == key and cause in str(error.value)


def first_twist(action, numbers, position):
    motion = Motion(DEMO.arm, DEMO.cell, 0.01, position)
    decoder = ActionDecoder(action_layout([action], DEMO.arm), motion, position, 10.0, 1.0)
    decoder.apply(np.array(numbers, float))
    return decoder.intent().velocity


@pytest.mark.parametrize(("length", "turn"), [(1, 0.3), (0.01, 0.3), (-50, 0.3), (0, 0)])
def test_a_tool_closes_on_a_pose_at_twelve_times_the_gap_whatever_the_quaternions_length(length, turn):
    start = start_pose(DEMO)
    point, rotation = followed([], [], DEMO, start).pose()
    turned = rotations.product(rotations.about_z(0.3), rotations.quaternion_of(rotation))
    twist = first_twist(Action("tool_pose"), [*(point + 0.01), *length * turned], start)
    assert twist == pytest.approx([0.12, 0.12, 0.12, 0, 0, 12 * turn], abs=1e-6)


@pytest.mark.parametrize("tilt", [-0.8, 0.8])
def test_a_tilted_tool_is_levelled_at_a_bounded_rate(tilt):
    action = Action("tool_velocity", axes=("z",), point_down=True)
    assert np.abs(first_twist(action, [0], start_pose(DEMO) + tilt * np.eye(7)[3])).max() == pytest.approx(0.6)


@pytest.mark.parametrize(("kind", "number"), [("position", 0.6), ("velocity", 1.0)])
def test_one_arm_follows_its_joint_action_while_the_other_follows_its_tool(kind, number):
    command = followed([Action("tool_velocity", axes=("y",)), Action(kind, "right_pan")], [[0.02, number]]).command
    assert command[0] > 0.5 and command[4] == pytest.approx(0.6)
