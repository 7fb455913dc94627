import math

import numpy as np
import pytest
from msgspec.structs import replace

from twindeck.comms.messages import Percept
from twindeck.twin.fidelity.reward_inputs import Need
from twindeck.twin.fidelity.reward_meter import RewardMeter, RobotState, TermSamples
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import ObjectStart
from twindeck.twin.task.starts import home_pose


def measured(model, text, *, seen=lambda time: (0.4, 0, 0.02), delay=0.0, speeds=(), objects=None, **state):
    """Through a second, in which the robot stands at its home."""
    task = replace(model.cell.task, rewards={"term": text})
    task = task if objects is None else replace(task, objects=objects)
    meter = RewardMeter(model.arm.mjcf, task, finds_resolution=True)
    home = home_pose(task, model.arm)
    still = RobotState(0.0, home, 0 * home, 0 * home + 2, home, None, 0)
    still = still._replace(**{name: home * value for name, value in state.items()})
    meter.begin(0.0)
    for time in np.arange(0, 1, 0.01).tolist():
        if seen and time >= delay:
            place = seen(time - delay)
            meter.see(
                time - delay, Percept(time, time - delay, place, 0, objects={"part": (*place, 1, 0, 0, 0, *speeds)})
            )
        if time >= meter.due - 1e-9:
            meter.add(still._replace(time=time))
    return meter.end()["term"].summary()


@pytest.mark.parametrize(
    ("text", "stream", "need"),
    [
        ("joint_effort[0] > 1", {"effort": math.nan}, Need.TORQUES),
        ("1 if norm(joint_command) > 9 else 0", {"command": math.nan}, Need.COMMANDS),
        ("norm(joint_position(gripper))", {"position": [1] * 6 + [math.nan]}, Need.POSITIONS),
        ("sum(last_action ** 2)", {}, Need.DECISIONS),
        ("norm(part_offset)", {"seen": None}, Need.OBJECTS),
        ("touching(robot, part)", {"seen": None}, Need.OBJECTS),
        ("position(part)[2]", {"objects": {}}, Need.NAMES),
        ("position(gone)", {"objects": {"gone": ObjectStart()}}, Need.NAMES),
        ("norm(velocity(part))", {}, Need.OBJECT_SPEEDS),
        ("sqrt(-1 - time)", {}, Need.NUMBER),
    ],
)
def test_a_term_whose_input_is_not_streamed_says_what_it_needs(demo, text, stream, need):
    assert measured(demo, text, **stream) is need


@pytest.mark.parametrize(
    ("text", "stream", "value"),
    [
        ("joint_effort[:2]", {"seen": None, "command": math.nan}, 4),
        ("norm(velocity(part))", {"speeds": (0.3, 0.4, 0, 0, 0, 0)}, 0.5),
        ("norm(velocity(tool, part))", {}, 0),
        ("position(tool)[2] > 0.1", {"position": [1] * 6 + [math.nan], "effort": math.nan}, 1),
        ("position(part)[0] - time", {"seen": lambda time: (time, 0, 0), "delay": 0.2}, 0),
    ],
)
def test_a_term_needs_only_what_it_reads_and_late_objects_meet_the_state_of_their_time(demo, text, stream, value):
    assert measured(demo, text, **stream).mean == pytest.approx(value, abs=1e-6)


def test_what_a_moving_base_does_not_tell_is_missed():
    station = Model.load("station")
    assert measured(station, "tilt < 0.1") is Need.BASE
    assert measured(station, "norm(joint_velocity)").mean == 0


def test_the_resolution_is_what_a_sensors_error_would_do(demo):
    assert measured(demo, "10 * position(part)[2]").resolution == pytest.approx(0.03)
    assert measured(demo, "time").resolution == 0


def test_the_idle_end_of_a_much_longer_episode_is_left_out():
    robot = TermSamples([1.0] * 10 + [0.0] * 30)
    assert (robot.summary().mean, robot.summary(TermSamples([1.0] * 8)).mean) == (0.25, 1)
