"""The last place before the driver: which writes may reach a robot, whatever the mode and whoever planned them."""

import math

import numpy as np

from twindeck.twin.agent import wheel_targets
from twindeck.twin.agent.motion import GRIP_SECONDS
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety
from twindeck.twin.task.safe_states import safe_states

SETTLE_SECONDS = 0.1
_STILL = 0.02  # rad or m that a joint may stray while it settles
_JUMP = 0.1  # rad or m between two readings, on top of twice the speed limit
_ANY_SPEED = 1e9
_SLACK = 1.01
_REACTION_SECONDS = 0.02


class Interlock:
    """Writes come in unbroken runs. With q the newest measured position and w the previous write, for each joint:

    - a run begins at q, once the arm has been seen standing still for ``SETTLE_SECONDS``;
    - each later write is within one tick at the speed limit of w, or goes back to q;
    - it is within ``following_error`` of q, plus the braking distance while it moves. A gripper may squeeze.

    A refused write, a stop, a jump of a resting arm, or ``patience`` seconds without a whole reading ends the run.

    The joints that balance a walker have no such rules, but may not leave their servos' ranges, or go further beyond.
    A wheel has the base's speed limit, and may lead by what ``WheelTargets`` allows. Its readings may wrap.
    """

    def __init__(self, arm: Arm, safety: Safety, period: float, patience: float) -> None:
        gripper = np.isin(np.arange(len(arm.joints)), arm.grippers)
        speed = safety.joint_speed
        self._speed = np.where(gripper, np.maximum((arm.high - arm.low) / GRIP_SECONDS, speed), speed)
        self._legs = safe_states(arm, safety.of_base) == "balance" if arm.walks else np.zeros(len(arm.joints), bool)
        self._speed[self._legs] = _ANY_SPEED
        self._furthest = np.where(gripper | self._legs, np.inf, safety.following_error)
        self._wheels = np.isin(np.arange(len(arm.joints)), arm.wheels.joints if arm.wheels else [])
        if arm.wheels:
            self._speed[self._wheels] = fastest = arm.wheels.fastest(np.array(safety.of_base.speed))
            self._furthest[self._wheels] = wheel_targets.SLACK + fastest * (wheel_targets.LAG + 2 * period)
        self._longest_step = self._speed * period * _SLACK
        low, high = arm.target_range
        self._lowest = np.where(self._legs, low, -np.inf)
        self._highest = np.where(self._legs, high, np.inf)
        self._braking = speed * (speed / (2 * safety.joint_acceleration) + 2 * period + _REACTION_SECONDS)
        self._patience = patience
        self._measured, self._heard = np.zeros(len(arm.joints)), -math.inf
        self._reported = self._measured
        self._settling: tuple[float, Floats] | None = None
        self._settled = self._resting = False
        self._written: Floats | None = None
        self.previous: Floats | None = None
        """The write before the one that was last admitted. None if that began a run."""

    def interrupt(self) -> None:
        self._settling, self._settled, self._written = None, False, None

    def observe(self, now: float, position: Floats) -> None:
        """A fresh reading, of a robot that would take commands."""
        if not np.isfinite(position).all():
            return
        self._reported = position
        position = self._unwrapped(position)
        elapsed = now - self._heard
        jumped = (np.abs(position - self._measured) > _JUMP + 2 * self._speed * elapsed).any()
        if elapsed > self._patience or (jumped and self._resting):
            self.interrupt()
        self._measured, self._heard = position, now
        if self._written is not None:
            return
        if self._settling is None or (np.abs(position - self._settling[1]) > _STILL)[~self._legs].any():
            self._settling = now, position
        self._settled = now - self._settling[0] >= SETTLE_SECONDS

    def writable(self, now: float) -> bool:
        return self._settled and now - self._heard <= self._patience

    def admit(self, now: float, command: Floats) -> bool:
        """Whether ``command`` may be written now. If so, it is taken to have been."""
        if self._written is None:
            self._measured = self._reported
        previous = self._measured if self._written is None else self._written
        step, error = np.abs(command - previous), np.abs(command - self._measured)
        moving = bool(step.any())
        gradual = np.minimum(step, error) <= self._longest_step
        near = error <= self._furthest + (self._braking if moving else 0.0)
        in_range = (np.minimum(self._lowest, previous) <= command) & (command <= np.maximum(self._highest, previous))
        if not (self.writable(now) and gradual.all() and near.all() and (in_range | (error == 0)).all()):
            self.interrupt()
            return False
        self.previous = self._written
        self._written, self._resting = command.copy(), not moving
        return True

    def _unwrapped(self, position: Floats) -> Floats:
        turns = np.round((position - self._measured) / math.tau) * self._wheels
        return np.asarray(position - math.tau * turns)
