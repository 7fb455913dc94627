"""What the twin expects over a whole log, with no help from later measurements."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.servo import ServoedArm, servo_targets, step_times
from twindeck.twin.spec.cell import Robot

_SMOOTHING_SECONDS = 0.02
_CHUNK = 2000


def held(values: Floats, fallback: Floats) -> Floats:
    """Each NaN in (samples, joints) replaced by the value before it, or by ``fallback`` where there is none."""
    last = np.maximum.accumulate(np.where(np.isnan(values), -1, np.arange(len(values))[:, None]), axis=0)
    return np.where(last < 0, fallback, np.take_along_axis(values, np.maximum(last, 0), axis=0))


def unwrapped(arm: Arm, positions: Floats) -> Floats:
    return np.where(arm.continuous, np.unwrap(positions, axis=0), positions) if arm.continuous.any() else positions


def open_loop(arm: Arm, robot: Robot, time: Floats, commands: Floats, position: Floats, velocity: Floats) -> Floats:
    """Positions (samples, joints) from the commands and one starting state. Long gaps are cut short."""
    time = np.cumsum(np.clip(np.diff(time, prepend=time[0]), 1e-6, GAP_SECONDS))
    commands = unwrapped(arm, np.vstack([position, held(commands, position)]))[1:]
    twin, positions = ServoedArm(arm), [position[None]]
    twin.anchor(position, velocity)
    for first in range(0, len(time) - 1, _CHUNK):
        starts, lengths, counts = step_times(time[first : first + _CHUNK + 1])
        positions.append(twin.follow(servo_targets(arm, robot, time, commands, starts), lengths, counts)[0])
    return np.concatenate(positions)


def slope(time: Floats, values: Floats) -> Floats:
    """The rate of change between the samples that lie at least 20 ms to either side, as far as there are any."""
    before = np.maximum(np.searchsorted(time, time - 0.9 * _SMOOTHING_SECONDS, side="right") - 1, 0)
    after = np.minimum(np.searchsorted(time, time + 0.9 * _SMOOTHING_SECONDS), len(time) - 1)
    rows = np.arange(len(time))
    before = np.where(time - time[before] > GAP_SECONDS, rows, before)
    after = np.where(time[after] - time > GAP_SECONDS, rows, after)
    return np.array((values[after] - values[before]) / np.maximum(time[after] - time[before], 1e-9)[:, None])


def motion(arm: Arm, time: Floats, positions: Floats, velocities: Floats) -> tuple[Floats, Floats, Floats]:
    """Position, velocity and acceleration, with whatever was not measured filled in."""
    positions = unwrapped(arm, held(positions, held(positions[::-1], arm.rest)[-1]))
    velocities = np.where(np.isnan(velocities), slope(time, positions), velocities)
    return positions, velocities, slope(time, velocities)


def expected_efforts(arm: Arm, time: Floats, positions: Floats, velocities: Floats) -> Floats:
    """Efforts (samples, joints) from the measured motion. NaN where the arm's position was not measured."""
    dynamics = Dynamics(arm)
    efforts = np.array(
        [dynamics.effort(*state) for state in zip(*motion(arm, time, positions, velocities), strict=True)]
    )
    efforts[np.isnan(positions[:, : arm.chain]).any(axis=1)] = np.nan
    return efforts


def predicted(arm: Arm, robot: Robot, log: JointLog) -> JointLog:
    """``log`` has the arm's joints in its order. A joint that it never measures gets no prediction."""
    positions, velocities, commands = (log.quantity(name) for name in ("position", "velocity", "command"))
    values, warnings = {"effort": expected_efforts(arm, log.time, positions, velocities)}, log.warnings
    values["effort"][:, np.isnan(positions).all(axis=0)] = np.nan
    if np.isnan(commands[:, : arm.chain]).all(axis=0).any():
        warnings = (*warnings, "positions are not predicted: that needs commanded positions")
    else:
        start = held(positions[::-1], arm.rest)[-1], np.nan_to_num(velocities[0])
        values["position"] = open_loop(arm, robot, log.time, commands, *start)
        values["position"][:, np.isnan(commands).all(axis=0)] = np.nan
    return JointLog(arm.joints, log.time, values, warnings=warnings)
