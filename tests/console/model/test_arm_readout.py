import math

import numpy as np
import pytest
from pretend_console import status

from twindeck.console.model.arm_readout import grip_text, joint_readings
from twindeck.console.model.jogging import Jogger


def test_a_joint_near_either_limit_is_marked_and_one_without_a_reading_has_no_place(demo):
    arm = demo.arm
    position = arm.low + (arm.high - arm.low) * [0.02, 0.5, 0.97, math.nan, 0.1, 0.9, 0.5]
    readings = joint_readings(arm, 0, position)
    assert [each.near_limit for each in readings] == [True, False, True, False, False, False]
    assert readings[1].share == pytest.approx(0.5) and math.isnan(readings[3].share)
    assert (readings[0].text, readings[3].text) == (f"J1 {math.degrees(position[0]):.1f}°", "J4 –")


@pytest.mark.parametrize(("holding", "text"), [(True, "holding something"), (False, "empty"), (None, "gripper closed")])
def test_a_closed_gripper_is_called_empty_only_if_the_robot_knows(holding, text):
    assert str(grip_text(status(grip_closed=True, holding=holding))).endswith(text)


@pytest.mark.parametrize(
    ("frame", "held", "step"),
    [
        ("base", {0: 1.0}, 0.01),
        ("tool", {4: -1.0}, math.radians(5)),
        ("base", {0: 1.0, 4: 1.0}, 0.01),
        ("joint", {0: 1.0}, math.radians(5)),
        ("joint", {1: 1.0}, 0.01),
        ("base", {"home": 1.0}, 0.0),
    ],
)
def test_a_step_is_a_length_or_an_angle_as_the_motion_is(frame, held, step):
    jogger = Jogger()
    jogger.frame, jogger.step = frame, (0.01, 5.0)
    jogger.hold("key", held)
    assert jogger.jog(0.0, 2, np.zeros(3), np.eye(3), [False, True]).step == step
