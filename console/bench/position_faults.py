"""Faults added to the real motion of a robot that reports only positions.

Nothing here uses the diagnosis's model of a servo. A fault is either plain arithmetic on the measurement, or the
difference that it makes to a MuJoCo run of the uncalibrated model under the same commands.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.fidelity.prediction import open_loop
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model


def between(log: JointLog, start: float, end: float) -> JointLog:
    """With its time from zero."""
    rows = (log.time >= start) & (log.time < end)
    return JointLog(log.joints, log.time[rows] - start, {name: each[rows] for name, each in log.values.items()})


def offset(log: JointLog, onset: float, joint: int, angle: float) -> JointLog:
    position = log.quantity("position").copy()
    position[log.time >= onset, joint] += angle
    return _measuring(log, position)


def frozen(log: JointLog, onset: float, joint: int) -> JointLog:
    position = log.quantity("position").copy()
    position[log.time >= onset, joint] = position[log.time.searchsorted(onset), joint]
    return _measuring(log, position)


def obstructed(log: JointLog, onset: float, joint: int, angle: float) -> JointLog:
    """By a stop that is ``angle`` short of the furthest that the joint goes, on the side of that sign."""
    position = log.quantity("position").copy()
    side = np.sign(angle)
    later = side * position[log.time >= onset, joint]
    position[log.time >= onset, joint] = side * np.minimum(later, np.percentile(later, 85) - abs(angle))
    return _measuring(log, position)


def delayed(log: JointLog, onset: float, seconds: float) -> JointLog:
    """Everything stands still for that long, and then goes on as it did."""
    then = np.where(log.time < onset, log.time, np.maximum(log.time - seconds, onset))
    return _measuring(log, interpolated(then, log.time, log.quantity("position")))


def slack(log: JointLog, onset: float, model: Model, joint: int) -> JointLog:
    def switch_off(spec: Any) -> None:
        spec.actuators[model.stock.servos[joint]].forcerange = -1e-9, 1e-9

    simulated = _simulated(log, onset, model, Arm(model.stock.mjcf, edit=switch_off))
    position = _with_difference(log, onset, model, simulated)
    position[log.time >= onset, joint] = simulated[:, joint]
    return _measuring(log, position)


def loaded(log: JointLog, onset: float, model: Model, mass: float) -> JointLog:
    def hang(spec: Any) -> None:
        tool = spec.site(spec.text("tool").data)
        tool.parent.add_body(pos=tool.pos, mass=mass, inertia=[1e-6] * 3, explicitinertial=True, ipos=[0, 0, 0])

    simulated = _simulated(log, onset, model, Arm(model.stock.mjcf, edit=hang))
    return _measuring(log, _with_difference(log, onset, model, simulated))


def grasping(log: JointLog, until: float, gripper: int, width: float) -> JointLog:
    """Up to that time, the gripper closes on an object of this ``width``."""
    position = log.quantity("position").copy()
    rows = log.time < until
    position[rows, gripper] = np.maximum(position[rows, gripper], width)
    return _measuring(log, position)


def emptied(log: JointLog, start: float, end: float, gripper: int, lag: float) -> JointLog:
    """Nothing is between the fingers in that time, so they follow their command ``lag`` later."""
    position = log.quantity("position").copy()
    rows = (log.time >= start) & (log.time < end)
    told = np.interp(log.time[rows] - lag, log.time, log.quantity("command")[:, gripper])
    position[rows, gripper] = np.maximum(told, position[:, gripper].min())
    return _measuring(log, position)


def _simulated(log: JointLog, onset: float, model: Model, arm: Arm) -> Floats:
    rows = log.time >= onset
    start = log.quantity("position")[rows][0]
    return open_loop(arm, model.using(None).drive, log.time[rows], log.quantity("command")[rows], start, 0 * start)


def _with_difference(log: JointLog, onset: float, model: Model, simulated: Floats) -> Floats:
    position = log.quantity("position").copy()
    position[log.time >= onset] += simulated - _simulated(log, onset, model, model.stock)
    return position


def _measuring(log: JointLog, position: Floats) -> JointLog:
    return replace(log, values={"position": position, "command": log.quantity("command")})
