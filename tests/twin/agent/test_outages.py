"""What the controller does while a robot takes no commands, and when it does again."""

import threading

import numpy as np
import pytest
from far_ends import ZmqRobot
from pretend_cell import DirectDriver, PretendCell, PretendRobot, robot_model, start_pose

from twindeck.comms.requests import Jog, Reset, Run, Stop, TakeOver
from twindeck.twin.agent.service import reporting_thread_deaths
from twindeck.twin.errors import InputError

PAN = Jog("joint", (0.5, 0, 0))


@pytest.fixture
def cell():
    made = PretendCell(robot_model("two arms"))
    made.run(0.3)
    return made


def jog(cell, seconds, order=PAN):
    assert cell.ask(TakeOver()) == cell.ask(Jog()) == ""
    cell.run(seconds, order)


def targets(robot):
    return np.array([target for target, _ in robot.executed])


@pytest.mark.parametrize("kind", ["hung up", "silent", "protective stop"])
def test_every_joint_stays_where_it_was_put_meanwhile(cell, kind):
    robot = cell.robot
    jog(cell, 0.5, Jog("joint", (0.5, 0, 0), grip="close"))
    robot.stop(True) if kind == "protective stop" else robot.unplug(silent=kind == "silent")
    cell.run(0.3)
    robot.executed.clear()
    robot.place(put := robot.position + 0.6)
    cell.run(0.5)
    assert (cell.status.mode, robot.executed) == ("stopped", []), "it wrote to a robot that is blocked"
    robot.stop(False)
    robot.plug()
    cell.run(1.5)
    assert cell.status.mode == "stopped" and cell.ask(Reset()) == ""
    jog(cell, 0.3, Jog())
    assert len(robot.executed) > 20 and (targets(robot) == put).all()
    cell.run(0.2, PAN)
    assert robot.position[0] > put[0] + 0.05 and (robot.position[1:] == put[1:]).all()


@pytest.mark.parametrize("joint", [0, 5])
def test_an_arm_that_does_not_follow_is_held_at_the_following_error(cell, joint):
    jog(cell, 0.1, Jog())
    cell.robot.held, began = True, cell.robot.position
    while cell.status.mode == "teleop":
        cell.robot.place(cell.robot.position - 0.01 * (np.arange(8) == joint))
        cell.run(0.02, PAN)
        assert cell.now < 110
    assert (cell.status.mode, cell.status.reason) == ("hold", "the arm is not following its commands")
    error = abs(cell.robot.executed[-1][0] - cell.robot.position)[joint]
    assert 0.7 < error < 0.76 and cell.robot.position[joint] < began[joint]
    cell.run(1)
    assert (cell.robot.executed[-1][0] == cell.robot.position).all(), "it would snap back once it is let go"


def test_a_pause_of_the_agent_ends_a_takeover_where_the_arm_is(cell):
    jog(cell, 0.5)
    cell.now += 0.3
    cell.robot.executed.clear()
    cell.run(0.5, PAN)
    assert cell.status.mode == "hold" and not np.ptp(targets(cell.robot), axis=0).any()


@pytest.mark.parametrize(("stamps", "mode"), [([0.0], "teleop"), ([4e9], "teleop"), ([0.0, 0.02], "hold")])
def test_a_robot_whose_clock_restarts_is_held_and_one_with_a_wrong_stamp_is_not(cell, stamps, mode):
    jog(cell, 0.3)
    wrong = iter(stamps)
    cell.robot.cycle = lambda now: setattr(cell.robot, "time", next(wrong, now))
    cell.run(0.2, PAN)
    assert cell.status.mode == mode


def test_a_joint_without_a_reading_brakes_the_arm_and_then_ends_the_writes(cell):
    jog(cell, 0.5)
    cell.robot.held = True
    cell.robot.place(np.where(np.arange(8) == 6, np.nan, cell.robot.position))
    cell.run(0.4, PAN)
    assert (cell.status.mode, cell.status.reason) == ("hold", "a joint sensor gives no reading")
    assert (targets(cell.robot)[-1] == targets(cell.robot)[-2]).all()
    cell.robot.executed.clear()
    cell.run(0.4)
    assert not cell.robot.executed and np.isfinite(cell.agent.controller.motion.command).all()


@pytest.mark.unmutated
def test_a_simulator_that_missed_targets_gets_no_step(until):
    model = robot_model("two arms")
    cell = PretendCell(model, robot := ZmqRobot(model.arm.joints, start_pose(model)))
    until(lambda: cell.run(0.1) or robot.executed)
    jog(cell, 0.3)
    robot.drain()
    robot.hang_up_on_targets()
    cell.run(0.6, PAN)
    left, robot.executed = robot.position, []
    robot.listen()
    until(lambda: cell.run(0.1, PAN) or robot.executed)
    assert cell.status.mode == "hold" and (targets(robot) == left).all()
    cell.close()
    robot.close()


class Requesting(PretendRobot):
    """Gives control only once it has been asked for and ``granted``."""

    requests, granted = 0, False

    def open_driver(self):
        robot = self

        class Driver(DirectDriver):
            def open_control(self):
                robot.requests += 1

            def read(self):
                reading = super().read()
                reading.writable = robot.granted
                return reading

        return Driver(self)


@pytest.mark.parametrize("order", [Run(), TakeOver()])
@pytest.mark.parametrize(("wait", "moves"), [(9.5, True), (10.5, False)])
def test_control_is_opened_only_for_an_operator_and_motion_does_not_begin_long_after(order, wait, moves):
    model = robot_model("demo")
    cell = PretendCell(model, robot := Requesting(model.arm.joints, start_pose(model)))
    for each in (Stop(), Run(), Reset()):
        cell.ask(each)
        cell.run(0.3)
    assert (robot.requests, cell.status.limiting) == (0, ())
    cell.ask(order)
    cell.run(0.1, Jog())
    assert cell.status.limiting == ("is waiting for the robot to take commands",)
    cell.run(wait - 0.1, Jog())
    assert (robot.requests, robot.executed) == (1, [])
    robot.granted = True
    cell.run(1, Jog("joint", (0.2, 0, 0, 0, 0, 0)))
    assert np.ptp(targets(robot)[:, :6], axis=0).any() == moves
    assert moves or (cell.status.mode, cell.status.reason) == ("hold", "the robot took no commands within 10 s")


@pytest.mark.parametrize("method", ["read", "write"])
def test_whatever_a_driver_raises_stops_the_robot_and_is_told(cell, method, monkeypatch):
    jog(cell, 0.2)
    with monkeypatch.context() as patch:
        patch.setattr(DirectDriver, method, lambda *_: {}["elbow"])
        cell.run(0.1)
    assert (cell.status.mode, cell.status.reason) == ("stopped", "the connection to the robot is lost: 'elbow'")

    def refuse():
        raise InputError("the servos have another calibration")

    with monkeypatch.context() as patch:
        patch.setattr(DirectDriver, "__init__", lambda *_: refuse())
        cell.run(1.1)
    assert "another calibration" in cell.ask(Reset())
    cell.run(1.1)
    assert cell.ask(Reset()) == ""


def test_the_death_of_a_thread_stops_the_robot_for_good(cell, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", lambda death: None)
    jog(cell, 0.2)
    with reporting_thread_deaths(cell.agent):
        (thread := threading.Thread(target=lambda: 1 / 0, name="camera")).start()
        thread.join()
    cell.run(0.1)
    assert cell.status.mode == "stopped" and "camera thread failed (ZeroDivisionError" in cell.status.trouble
    assert cell.ask(Reset()) == cell.status.trouble


@pytest.mark.parametrize("frame", ["joint", "base"])
def test_a_limb_that_the_driver_does_not_have_cannot_be_moved(frame):
    model = robot_model("two arms")
    cell = PretendCell(model, PretendRobot(model.arm.joints[:4], start_pose(model)[:4]))
    cell.run(0.3)
    velocity = (0.1, 0, 0) if frame == "joint" else (0, 0.05, 0, 0, 0, 0)
    assert not any(map(cell.ask, (TakeOver(), Jog())))
    cell.run(0.2, Jog(frame, velocity))
    assert cell.status.mode == "teleop" and cell.robot.position[0] > start_pose(model)[0] + 0.01
    cell.run(0.2, Jog(frame, velocity, group=model.arm.groups[1].name))
    assert (cell.status.mode, cell.status.reason) == ("hold", "the robot's driver does not have the joint right_pan")
    assert not cell.agent.controller.motion.command[4:].any()
