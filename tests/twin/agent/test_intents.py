"""What an operator's jog makes the arm do."""

import numpy as np
import pytest
from perfect_cell import with_safety
from pretend_cell import robot_model, start_pose

from twindeck.comms.requests import Jog
from twindeck.twin.physics.kinematics import Kinematics

DEMO = robot_model("demo")


def twist(cell, jog):
    """The tool's, once it has got up to speed."""
    cell.run(0.15, jog)
    kinematics = Kinematics(cell.model.arm)
    kinematics.move(cell.robot.position)
    return kinematics.jacobian() @ cell.moves(0.01, jog)[:6] / 0.01


@pytest.mark.parametrize(("frame", "size"), [("base", 6), ("tool", 6), ("joint", 3)])
def test_a_jog_has_a_speed_for_each_axis_or_none(perfect, frame, size):
    cell = perfect(robot_model("two arms")).take_over()
    assert [count for count in range(9) if not cell.ask(Jog(frame, (0.0,) * count))] == [0, size]


def test_a_drag_target_may_be_300_mm_away(perfect):
    cell = perfect().take_over()
    assert [bool(cell.ask(Jog(target=tuple(cell.tool + np.eye(3)[1] * gap)))) for gap in (0.299, 0.301)] == [0, 1]


@pytest.mark.parametrize(("limits", "most"), [({}, 0.25), ({"teleop_speed": 0.1}, 0.1), ({"tool_speed": 0.15}, 0.15)])
@pytest.mark.parametrize("dragged", [False, True])
def test_the_tool_keeps_just_under_the_lowest_speed_limit(perfect, limits, most, dragged):
    cell = perfect(with_safety(DEMO, **limits)).take_over()
    jog = Jog(target=tuple(cell.tool + np.eye(3)[1] * 0.25), speed=5) if dragged else Jog(velocity=(0, 5, 0, 0, 0, 0))
    assert twist(cell, jog) == pytest.approx([0, 0.97 * most, 0, 0, 0, 0], abs=1e-3)
    assert cell.status.limiting == (() if dragged else ("slowed to the tool speed limit",))


@pytest.mark.parametrize(("speed", "most"), [(0.05, 0.05), (0, 0.001)])
def test_a_drag_keeps_to_its_own_speed(perfect, speed, most):
    cell = perfect().take_over()
    jog = Jog(target=tuple(cell.tool + np.eye(3)[1] * 0.25), speed=speed)
    assert twist(cell, jog)[1] == pytest.approx(0.97 * most, rel=1e-3)


@pytest.mark.parametrize(("asked", "given"), [(0.5, 0.5), (-4, -1)])
def test_the_tool_and_each_joint_turn_at_no_more_than_a_radian_a_second(perfect, asked, given):
    turned = twist(perfect().take_over(), Jog(velocity=(0, 0, 0.02, asked / 2, 0, asked)))
    assert turned == pytest.approx([0, 0, 0.02, given / 2, 0, given], abs=2e-3)
    cell, jog = perfect().take_over(), Jog("joint", (asked / 10, 0, 0, 0, 0, asked))
    cell.run(0.15, jog)
    assert cell.moves(0.1, jog) == pytest.approx([given / 100, 0, 0, 0, 0, given / 10, 0])


def test_a_jog_in_the_tool_frame_is_along_the_tools_own_axes(perfect):
    cell, kinematics = perfect(position=start_pose(DEMO) + 0.3 * np.eye(7)[3:6].sum(0)), Kinematics(DEMO.arm)
    found = twist(cell.take_over(), Jog("tool", (0.05, 0, 0, 0, 0.1, 0)))
    kinematics.move(cell.robot.position)
    axes = kinematics.tool_rotation.T
    assert found == pytest.approx([*0.05 * axes[0], *0.1 * axes[1]], abs=1e-3)


def test_a_cell_without_a_task_has_no_home(perfect):
    assert not perfect(robot_model("two arms")).take_over().moves(0.1, Jog(home=True)).any()


@pytest.mark.parametrize("frame", ["joint", "base", "tool", "target"])
def test_a_jog_moves_the_group_that_it_names_and_no_other(perfect, frame):
    cell = perfect(robot_model("two arms"), position=np.full(8, 0.5)).take_over()
    group, motion = cell.model.arm.groups[1].name, cell.agent.controller.motion
    jogs = {
        "joint": Jog("joint", (0.1, 0, 0), group=group, grip="close"),
        "target": Jog(target=tuple(motion.pose(1)[0] + (0, 0.05, 0)), group=group, grip="close"),
    }
    moved = cell.moves(0.5, jogs.get(frame) or Jog(frame, (0, 0.05, 0, 0, 0, 0), group=group, grip="close"))
    assert not moved[:4].any() and moved[4] > 0.02 and moved[7] == -0.5
    assert cell.status.grip_closed and cell.status.heading == pytest.approx(motion.pose(1)[0], abs=0.005)
    assert not cell.must(Jog()).status.grip_closed
    assert "there is no joint group 'leg'; the groups are arm, " in cell.ask(Jog(group="leg"))
