"""The guided tour of the demo. It causes one fault, and moves on only when the robot reports each response."""

from collections.abc import Callable
from dataclasses import dataclass

from twindeck.comms.requests import Inject
from twindeck.twin.faults import CLEAR
from twindeck.twin.monitor.desk import Desk

_LIFTED = 0.02


@dataclass(frozen=True)
class Step:
    text: str
    done: Callable[["Tour"], object] | None = None  # otherwise its button leads on
    button: str = "Next"
    fault: Inject | None = None  # as it begins


def _mode(name: str) -> Callable[["Tour"], bool]:
    return lambda tour: tour.desk.status is not None and tour.desk.status.mode == name


STEPS = (
    Step("New here? A two-minute tour causes a fault, and shows what to do about it.", button="Take the tour"),
    Step(
        "The solid arm is the robot. The blue ghost is its twin. While they agree, all is calm.", button="Cause a fault"
    ),
    Step(
        "A kilogram has just stuck to the gripper. The twin was not told.",
        lambda tour: any(each.newest.cause == "payload" and each.active for each in tour.desk.board.lines),
        fault=Inject("payload", 1.0),
    ),
    Step(
        "The alarm names the cause and its size. Press Acknowledge, or F2.",
        lambda tour: not any(each.calling for each in tour.desk.board.lines),
    ),
    Step("Press T to take over. The banner changes only when the robot confirms.", _mode("teleop")),
    Step(
        "Hold R to lift the tool. It stops when you let go.",
        lambda tour: tour.desk.value("tool.z") > tour.lowest + _LIFTED,
    ),
    Step("The weight is gone now. Press Ctrl+R to hand back to the policy.", _mode("policy"), fault=Inject(CLEAR, 0.0)),
    Step(
        "If a new policy is at fault, go back to the one before. Press Roll back, or Ctrl+B.",
        lambda tour: tour.desk.status is not None and not tour.desk.status.previous,
    ),
    Step("F12 stops the robot, from anywhere. Press it.", _mode("stopped")),
    Step("A stop stays until you press Reset. Then press Run.", _mode("policy")),
    Step("That is all. The Incidents tab has kept the evidence, and F1 lists the keys.", button="Finish"),
)


class Tour:
    desk: Desk
    lowest: float
    """The tool's height, since this step began."""

    def __init__(self, desk: Desk, index: int = 0) -> None:
        self.desk, self.index, self.lowest, self._faulty = desk, index, 0.0, False

    @property
    def step(self) -> Step | None:
        return STEPS[self.index] if self.index < len(STEPS) else None

    def update(self) -> None:
        self.lowest = min(self.lowest, self.desk.value("tool.z"))
        if (step := self.step) and step.done and step.done(self):
            self.advance()

    def advance(self) -> None:
        self.index, self.lowest = self.index + 1, self.desk.value("tool.z")
        if (step := self.step) and step.fault:
            self._inject(step.fault)

    def end(self) -> None:
        """It leaves no fault behind."""
        self.index = len(STEPS)
        if self._faulty:
            self._inject(Inject(CLEAR, 0.0))

    def _inject(self, fault: Inject) -> None:
        self._faulty = fault.fault != CLEAR
        if self.desk.operator is not None:
            self.desk.operator.request(fault)
