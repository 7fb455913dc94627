"""From a command to what the servos aim for: its delay, the gears' play, the feed-forward and the encoders' offsets."""

import numpy as np

from twindeck.twin.arrays import Floats, clipped
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.world.delay import DelayLine


class CommandPath:
    """For ticks of ``period`` seconds, each in so many ``substeps``. An effect that the robot lacks costs no time."""

    def __init__(self, arm: Arm, period: float, substeps: int) -> None:
        self._period = period
        # Within a tick the command moves on, so each substep aims at where it is by then.
        self._earlier = [period * (1 - (index + 1) / substeps) for index in range(substeps)]
        # A command that is for the end of a longer tick would otherwise act that much sooner than on the robot.
        self._head_start = max(period / substeps - TIMESTEP, 0.0)
        if arm.walks:  # its targets go in steps, and stand from one to the next
            self._earlier = [0.0] * substeps
            self._head_start = 0.0
        self._servo_lag = arm.servo_damping / arm.stiffness
        self._lead: Floats | None = None
        self._offset: Floats | None = None
        self._gap: tuple[Floats, Floats] | None = None
        self.begin(arm.rest, 0.0)

    def begin(self, command: Floats, delay: float) -> None:
        """As if that had always been the command."""
        self._motor = command.copy()
        self._play = np.zeros_like(command)
        self._line = DelayLine(self._period, command, delay + self._head_start)

    def vary(self, backlash: Floats, offset: Floats, *, feed_forward: bool) -> None:
        self._lead = self._servo_lag if feed_forward else None
        self._offset = offset if offset.any() else None
        self._gap = (-backlash, backlash) if backlash.any() else None
        if self._gap is None:
            self._play = np.zeros_like(backlash)

    def recall(self, commands: Floats, spacing: float, velocity: Floats) -> Floats:
        """The target now, after these commands, newest first and ``spacing`` seconds apart."""
        self._motor = self._line.recall(commands, spacing)
        return self._target(velocity)

    def targets(self, command: Floats, delay: float, jitter: float, noise: float) -> list[Floats]:
        """For each substep of the next tick. ``noise`` is a standard normal draw."""
        motor, speed = self._line.pass_through(command, delay + self._head_start, jitter, noise)
        if self._gap is not None:
            self._play = clipped(self._play + motor - self._motor, *self._gap)
        self._motor = motor
        target = self._target(speed)
        return [target - earlier * speed if earlier else target for earlier in self._earlier]

    def _target(self, speed: Floats) -> Floats:
        """The motor crosses the gear's gap before the link follows, and the servo believes its encoder."""
        target = self._motor
        if self._lead is not None:
            target = target + self._lead * speed
        if self._gap is not None:
            target = target - self._play
        if self._offset is not None:
            target = target - self._offset
        return target
