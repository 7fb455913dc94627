"""An SO-101 with what its model lacks: a top speed and acceleration, gears that rub under load, and ticks."""

import numpy as np

from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.dynamics import Dynamics

RATE = 50
_STEPS = 10
_TICK = 2 * np.pi / 4096


def follow(model, commands, top_speed=2.5, acceleration=35.0, table=-np.inf):
    """The log of following these commands (samples, joints). Its speeds are coarse, and a tenth of a second stale."""
    arm, dynamics, step = model.stock, Dynamics(model.stock), 1 / RATE / _STEPS
    position, velocity, positions = commands[0].copy(), np.zeros(6), []
    for command in np.vstack([commands[:1], commands[:-1]]):
        positions.append(position.copy())
        load = dynamics.links(position, 0 * position, 0 * position)
        depth = table - dynamics.tool_position[2]
        load[:5] -= dynamics.jacobian()[2] * 300 * max(depth, 0)
        for _ in range(_STEPS):
            pull = np.clip(14 * (command - position), -2.9, 2.9) - load
            wanted = np.sign(pull) * np.maximum(np.abs(pull) - 0.1 - 0.85 * np.abs(load), 0) / 0.8
            velocity += np.clip(
                np.clip(wanted, -top_speed, top_speed) - velocity, -acceleration * step, acceleration * step
            )
            position = np.clip(position + step * velocity, arm.low + 0.1, arm.high - 0.1)
    measured = (np.array(positions) / _TICK).round() * _TICK
    speeds = np.zeros_like(measured)
    speeds[5:] = ((measured[5:] - measured[:-5]) * RATE / 5 / 0.077).round() * 0.077
    values = {"position": measured, "velocity": speeds, "command": commands}
    return JointLog(arm.joints, np.arange(len(commands)) / RATE, values)


def waves(seconds, size=0.3, haste=1.0, middle=(0, -0.3, 0.3, 0, 0, 0.8)):
    time = np.arange(round(seconds * RATE))[:, None] / RATE
    return middle + size * np.sin(haste * np.array([1.1, 1.5, 1.9, 2.3, 1.3, 1.7]) * time)


def steps(seconds, size, every, seed=0, middle=(0, -0.3, 0.3, 0, 0, 0.8)):
    places = middle + size * np.random.default_rng(seed).uniform(-1, 1, (round(seconds / every), 6))
    return places.repeat(round(every * RATE), axis=0)


def sweep(seconds, size, highest, middle=(0, -0.3, 0.3, 0, 0, 0.8)):
    time = np.arange(round(seconds * RATE))[:, None] / RATE
    return middle + size * np.sin(np.pi * highest * time**2 / seconds) * np.ones(6)
