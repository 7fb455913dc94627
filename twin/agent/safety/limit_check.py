"""The last line: every command is checked here, on plain numbers, just before it goes to the driver.

It shares no code with what planned the motion, so that one mistake cannot get past both.
"""

from collections.abc import Sequence

from twindeck.comms.events import Code, Event

_SLACK = 1.001


class LimitCheck:
    def __init__(
        self, low: Sequence[float], high: Sequence[float], speed: float, acceleration: float, period: float
    ) -> None:
        self._ranges = list(zip(low, high, strict=True))
        self._longest_step = speed * period * _SLACK
        self._step_change = acceleration * period * period
        self.anchor([0.0] * len(low))

    def anchor(self, position: Sequence[float]) -> None:
        """The arm is at rest here."""
        self._position, self._step = list(position), [0.0] * len(position)

    def carry_on(self, step: Sequence[float]) -> None:
        """For a simulation that begins in motion: the last command was this far from the one before."""
        self._step = list(step)

    def check(self, command: Sequence[float], may_move: bool) -> tuple[list[float], Event | None]:
        """The command to send, and what was wrong with the one given. A wrong one is replaced by full braking."""
        steps = [new - old for new, old in zip(command, self._position, strict=True)]
        breach = self._breach(command, steps, may_move)
        if breach:
            fastest = max(abs(step) for step in self._step)
            keep = 1 - self._step_change / fastest if fastest > self._step_change else 0.0
            steps = [step * keep for step in self._step]
            command = [old + step for old, step in zip(self._position, steps, strict=True)]
        self._position, self._step = list(command), steps
        return self._position, breach

    def _breach(self, command: Sequence[float], steps: list[float], may_move: bool) -> Event | None:
        for target, step, last, (low, high) in zip(command, steps, self._step, self._ranges, strict=True):
            if not abs(step) <= self._longest_step:  # written so that NaN fails it
                return Code.COMMAND_TOO_FAR()
            if abs(step - last) > self._step_change * _SLACK:
                return Code.COMMAND_TOO_SUDDEN()
            if (target < low and step < 0) or (target > high and step > 0):
                return Code.COMMAND_OUT_OF_RANGE()
            if not may_move and step and abs(step) >= abs(last):
                return Code.COMMAND_FORBIDDEN()
        return None
