"""The guided tour of the demo. It causes one fault, and moves on only when the robot reports each response."""

from collections.abc import Callable
from dataclasses import dataclass

from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import Inject
from twindeck.console.model.demo_faults import demo_size
from twindeck.console.model.session import Session
from twindeck.twin.faults import CLEAR

_LIFTED = 0.02
_NEXT = phrase("Next")


@dataclass(frozen=True)
class TourStep:
    text: Phrase
    done: Callable[["Tour"], object] | None = None  # otherwise its button leads on
    button: Phrase = _NEXT
    fault: str = ""  # as it begins


def _mode(name: str) -> Callable[["Tour"], bool]:
    return lambda tour: tour.session.status is not None and tour.session.status.mode == name


STEPS = (
    TourStep(
        phrase("New here? A two-minute tour causes a fault, and shows what to do about it."),
        button=phrase("Take the tour"),
    ),
    TourStep(
        phrase("The solid arm is the robot. The blue ghost is its twin. While they agree, all is calm."),
        button=phrase("Cause a fault"),
    ),
    TourStep(
        phrase("A weight has just stuck to the tool. The twin was not told."),
        lambda tour: any(each.newest.cause == "payload" and each.active for each in tour.session.alarm_list.rows),
        fault="payload",
    ),
    TourStep(
        phrase("The alarm names the cause and its size. Press Acknowledge, or F2."),
        lambda tour: not any(each.calling for each in tour.session.alarm_list.rows),
    ),
    TourStep(phrase("Press T to take over. The banner changes only when the robot confirms."), _mode("teleop")),
    TourStep(
        phrase("Hold R to lift the tool. It stops when you let go."),
        lambda tour: tour.session.value("tool.z") > tour.lowest + _LIFTED,
    ),
    TourStep(phrase("Press Ctrl+R to hand back to the policy."), _mode("policy")),
    TourStep(
        phrase("If a policy is at fault, press Roll back, or Ctrl+B. It asks first if the policy is doing well."),
        lambda tour: tour.session.status is not None and not tour.session.status.previous,
    ),
    TourStep(phrase("F12 stops the robot, from anywhere. Press it."), _mode("stopped")),
    TourStep(phrase("A stop stays until you press Reset. Then press Run."), _mode("policy")),
    TourStep(
        phrase("That is all. Incidents has kept the evidence, F1 lists the keys, and Finish takes the weight off."),
        button=phrase("Finish"),
    ),
)


class Tour:
    session: Session
    lowest: float
    """The tool's height, since this step began."""

    def __init__(self, session: Session, index: int = 0) -> None:
        self.session = session
        self.index = index
        self.lowest = 0.0
        self._faulty = False

    @property
    def step(self) -> TourStep | None:
        return STEPS[self.index] if self.index < len(STEPS) else None

    @property
    def is_possible(self) -> bool:
        """On a simulated cell whose calibration can name a payload."""
        layout = self.session.store.layout
        if self.session.operator is None or layout is None or layout.calibration is None:
            return False
        return layout.description.simulated and layout.calibration.healthy.noise is not None

    def update(self) -> None:
        self.lowest = min(self.lowest, self.session.value("tool.z"))
        step = self.step
        if step and step.done and step.done(self):
            self.advance()

    def advance(self) -> None:
        self.index = self.index + 1
        self.lowest = self.session.value("tool.z")
        step = self.step
        if step is None:
            self.end()
        elif step.fault:
            self._inject(step.fault)

    def end(self) -> None:
        """It leaves no fault behind. Taken off earlier, from an arm at rest, the weight would pass for a collision."""
        self.index = len(STEPS)
        if self._faulty:
            self._inject(CLEAR)

    def _inject(self, fault: str) -> None:
        self._faulty = fault != CLEAR
        if self.session.operator is not None:
            self.session.operator.request(Inject(fault, demo_size(self.session, fault) if self._faulty else 0.0))
