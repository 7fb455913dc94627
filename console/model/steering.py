"""Driving a base by its velocity, and what the window says of a robot that has one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from twindeck.comms.messages import SafeState, Status
from twindeck.comms.phrases import NOTHING, Phrase, phrase

FORWARD, SIDEWAYS, TURN = 0, 1, 5
"""The controls that steer, by their places in a twist."""
SHARES = (0.25, 0.5, 0.75, 1.0)
"""Of the cell's ``teleop_speed``, for each of the four speed keys."""
STOP_DOES: dict[SafeState, Phrase] = {
    "hold": phrase("brakes"),
    "balance": phrase("stands still"),
    "damp": phrase("goes limp"),
}
STOP_TIPS: dict[SafeState, Phrase] = {
    "hold": phrase("Brake the robot and latch. This is not an emergency stop."),
    "balance": phrase("The robot stops walking, and a policy goes on balancing it. This is not an emergency stop."),
    "damp": phrase(
        "No policy could keep the robot standing, so it goes limp and sinks. This is not an emergency stop."
    ),
}
_DIRECTIONS = {
    FORWARD: (phrase("Forward"), phrase("Back")),
    SIDEWAYS: (phrase("Left"), phrase("Right")),
    TURN: (phrase("Turn left"), phrase("Turn right")),
}


@dataclass(frozen=True)
class Steering:
    fastest: tuple[float, float, float]  # forward, sideways and turning
    sideways: bool  # or else those controls turn it too

    @property
    def directions(self) -> dict[int, tuple[Phrase, Phrase]]:
        """Of each control that has a button."""
        if self.sideways:
            return _DIRECTIONS
        return {FORWARD: _DIRECTIONS[FORWARD], SIDEWAYS: _DIRECTIONS[TURN]}

    def twist(self, amount: Callable[[int], float], share: float) -> tuple[float, ...]:
        """Empty while no control is held."""
        forward, left, turn = map(amount, (FORWARD, SIDEWAYS, TURN))
        if not self.sideways:
            left, turn = 0.0, min(max(left + turn, -1.0), 1.0)
        if not (forward or left or turn):
            return ()
        ahead, aside, around = (share * each for each in self.fastest)
        return forward * ahead, left * aside, 0.0, 0.0, 0.0, turn * around


def stance_text(status: Status) -> Phrase:
    """Of a walker that nobody drives, or that is not yet on its feet."""
    if status.stance == "rise":
        return phrase("getting up")
    if status.stance == "damp":
        return phrase("limp · policy %1", status.policy)
    if status.stance is None or status.mode in ("policy", "teleop"):
        return NOTHING
    if status.stance == "hold":
        return phrase("joints held · policy %1", status.policy)
    if status.at_rest:
        return phrase("standing · balanced by %1", status.balancing)
    return phrase("still moving · balanced by %1", status.balancing)


def command_text(status: Status) -> Phrase:
    forward, left, turn = status.velocity_command or (0.0, 0.0, 0.0)
    speeds = f"{forward:z.2f}", f"{left:z.2f}", f"{math.degrees(turn):z.0f}"
    return phrase("Told to go %1 m/s forward and %2 m/s left, and to turn %3 °/s", *speeds)
