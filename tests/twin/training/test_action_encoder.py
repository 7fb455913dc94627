import numpy as np
import pytest

from twindeck.twin.agent.action_decoder import ActionDecoder
from twindeck.twin.agent.motion import Motion
from twindeck.twin.policy.action_layout import action_layout
from twindeck.twin.policy.manifest import Action
from twindeck.twin.task.starts import home_pose
from twindeck.twin.training.action_encoder import ActionEncoder

RATE = 5
SMALL = np.array([0.3, -0.2, 0.1, 0.25, -0.15, 0.2])


def encoded_again(demo, action, numbers):
    """What is read back from the commands, once the robot has followed an action for two steps."""
    arm, home = demo.arm, home_pose(demo.cell.task, demo.arm)
    parts, motion = action_layout([action], arm), Motion(arm, demo.cell, 0.01, home)
    decoder, encoder = ActionDecoder(parts, motion, home, RATE, 1.0), ActionEncoder(parts, arm, home, RATE)
    for _ in range(2):
        before = motion.command.copy()
        decoder.apply(numbers)
        for _ in range(100 // RATE):
            motion.plan(decoder.intent(), motion.command)
            motion.advance(may_move=True)
    return encoder.action(before, motion.command)


@pytest.mark.parametrize("kind", ["position", "position_offset", "position_increment", "velocity", "tool_velocity"])
def test_it_undoes_the_decoder(demo, kind):
    joints = () if kind == "tool_velocity" else demo.arm.joints[:6]
    offset = demo.cell.task.home if kind == "position" else 0.0
    assert encoded_again(demo, Action(kind, joints, scale=0.1, offset=offset), SMALL) == pytest.approx(SMALL, abs=0.01)


@pytest.mark.parametrize("grip", [-1, 1])
def test_a_grip_is_read_from_where_the_gripper_goes(demo, grip):
    assert encoded_again(demo, Action("grip"), np.array([grip])) == [grip]


def test_a_tool_pose_is_where_the_tool_was_sent(demo):
    home = home_pose(demo.cell.task, demo.arm)
    encoder = ActionEncoder(action_layout([Action("tool_pose")], demo.arm), demo.arm, home, RATE)
    pose = encoder.action(home, home + 0.03)
    assert np.abs(pose - encoder.action(home, home))[:3].max() > 0.01
    assert encoded_again(demo, Action("tool_pose"), pose) == pytest.approx(pose, abs=0.002)
