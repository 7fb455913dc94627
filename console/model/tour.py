"""The guided tours of the demos. Each causes one fault, and moves on only when the robot reports each response."""

from collections.abc import Callable
from dataclasses import dataclass

from twindeck.comms.events import Code
from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import Inject
from twindeck.console.model.demo_faults import demo_size
from twindeck.console.model.session import Session
from twindeck.twin.faults import CLEAR
from twindeck.twin.task.stages import stages_of

OVER = 1000
"""As the index of a step."""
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


def _acknowledged(tour: "Tour") -> bool:
    return not any(each.calling for each in tour.session.alarm_list.rows)


def _failed(tour: "Tour") -> bool:
    """Or the robot holds, and so no episode will."""
    newest = tour.session.store.episodes[-1:]
    return any(each.time > tour.began and each.episode.failed for each in newest) or _mode("hold")(tour)


def _at_a_zone(tour: "Tour") -> bool:
    status = tour.session.status
    limiting = status.events.limiting if status and status.events else ()
    return any(each.code is Code.NEAR_KEEP_OUT_ZONE for each in limiting)


_ROLL_BACK = TourStep(
    phrase("If a policy is at fault, press Roll back, or Ctrl+B. It asks first if the policy is doing well."),
    lambda tour: tour.session.status is not None and not tour.session.status.previous,
)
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
    TourStep(phrase("The alarm names the cause and its size. Press Acknowledge, or F2."), _acknowledged),
    TourStep(phrase("Press T to take over. The banner changes only when the robot confirms."), _mode("teleop")),
    TourStep(
        phrase("Hold R to lift the tool. It stops when you let go."),
        lambda tour: tour.session.value("tool.z") > tour.lowest + _LIFTED,
    ),
    TourStep(phrase("Press Ctrl+R to hand back to the policy."), _mode("policy")),
    _ROLL_BACK,
    TourStep(phrase("F12 stops the robot, from anywhere. Press it."), _mode("stopped")),
    TourStep(phrase("A stop stays until you press Reset. Then press Run."), _mode("policy")),
    TourStep(
        phrase("That is all. Incidents has kept the evidence, F1 lists the keys, and Finish takes the weight off."),
        button=phrase("Finish"),
    ),
)
WHEELED_STEPS = (
    TourStep(
        phrase("A short tour shows which stage of a task fails, and how to drive the base."),
        button=phrase("Take the tour"),
    ),
    TourStep(
        phrase("The robot approaches, docks and picks. The banner names the stage that it is in."),
        button=phrase("Cause a fault"),
    ),
    TourStep(phrase("A wheel has just lost its grip. Wait for an episode to fail."), _failed, fault="traction"),
    TourStep(phrase("The Episodes tab names the stage that failed, and Fidelity has each stage's success rate.")),
    TourStep(phrase("The wheel grips again. Press Acknowledge, or F2, for each alarm."), _acknowledged, fault=CLEAR),
    TourStep(phrase("Press T to take over. The banner changes only when the robot confirms."), _mode("teleop")),
    TourStep(phrase("Drive at the keep-out zone: hold W to go forward, S to reverse, and A or D to turn."), _at_a_zone),
    TourStep(phrase("The robot stops short of it. Back away with S, then press Ctrl+R to hand back."), _mode("policy")),
    _ROLL_BACK,
    TourStep(
        phrase("That is all. G switches the keys between base and arm, and F12 stops both."), button=phrase("Finish")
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
        self.began = 0.0
        """This step, on the robot's clock."""
        self._faulty = False

    @property
    def is_wheeled(self) -> bool:
        return self.session.arm is not None and self.session.arm.wheels is not None

    @property
    def steps(self) -> tuple[TourStep, ...]:
        return WHEELED_STEPS if self.is_wheeled else STEPS

    @property
    def step(self) -> TourStep | None:
        return self.steps[self.index] if self.index < len(self.steps) else None

    @property
    def is_possible(self) -> bool:
        """On a simulated cell whose calibration can name a payload or, on wheels, that has stages and a zone."""
        layout, cell = self.session.store.layout, self.session.store.cell
        if self.session.operator is None or layout is None or cell is None or not layout.description.simulated:
            return False
        if self.is_wheeled:
            return bool(stages_of(cell.task) and cell.safety.keep_out)
        return not layout.floating and layout.calibration is not None and layout.calibration.healthy.noise is not None

    def update(self) -> None:
        self.lowest = min(self.lowest, self.session.value("tool.z"))
        step = self.step
        if step and step.done and step.done(self):
            self.advance()

    def advance(self) -> None:
        self.index = self.index + 1
        self.began = self.session.store.end
        self.lowest = self.session.value("tool.z")
        step = self.step
        if step is None:
            self.end()
        elif step.fault:
            self._inject(step.fault)

    def end(self) -> None:
        """It leaves no fault behind. Taken off earlier, from an arm at rest, the weight would pass for a collision."""
        self.index = OVER
        if self._faulty:
            self._inject(CLEAR)

    def _inject(self, fault: str) -> None:
        self._faulty = fault != CLEAR
        if self.session.operator is not None:
            self.session.operator.request(Inject(fault, demo_size(self.session, fault) if self._faulty else 0.0))
