"""What became of one trial, and of a reproduction."""

from typing import Literal

from msgspec import Struct

from twindeck.comms.events import Event
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import NOTHING, SPACES, Phrase, joined, phrase, said
from twindeck.twin.task.criteria import NO_FALL
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.world.scenario import Scenario

ReproductionVerdict = Literal["reproduced", "not reproduced", "no failure", "another policy"]
NO_COLLISION = "no_collision"
"""What a trial has missed when the collision detector ends it."""
_PUT_BACK = phrase("Put the camera back, or else recalibrate it and train a version for its new place.")
_REMEDIES = {
    "camera_offset": phrase(
        "Recalibrate the camera. Do not train: a policy would learn the offset, and miss once it is gone."
    ),
    "encoder_offset": phrase("Have the joint zeroed, and recalibrate. Do not train on it."),
    "camera_dropout": phrase("Mend the camera. No policy may drive without it."),
    "weak_motor": phrase("Have the motor checked. Do not train on it."),
    "push": phrase("Remove what the arm ran into."),
    "camera_moved": _PUT_BACK,
    "camera_turned": _PUT_BACK,
    "picture_blur": phrase("Clean the lens, and check its focus."),
    "picture_blocked": phrase("Clear the camera's view."),
    "picture_frozen": phrase("Mend the camera. No policy may drive without it."),
    "new_object": phrase("Remove what does not belong in the camera's view."),
}


class Outcome(Struct, frozen=True, omit_defaults=True, gc=False):
    """A window holds a thousand for each gate, which its garbage collector need not search."""

    seed: int
    seconds: float
    missed: tuple[str, ...] = ()  # the criteria
    held: str = ""  # why the supervisor ended it, if it did
    limit_hits: int = 0
    timing_misses: int = 0  # decisions that came more than half a step late
    held_event: Event | None = None  # what ``held`` was made from
    returns: dict[str, float] = {}  # each reward term's integral over the trial's time

    @property
    def success(self) -> bool:
        return not self.missed

    @property
    def fell(self) -> bool:
        return NO_FALL in self.missed

    @property
    def collided(self) -> bool:
        return "no_strike" in self.missed or NO_COLLISION in self.missed


class Reproduction(Struct, frozen=True):
    """``time`` is where on the timeline the twin began. ``failed`` is whether that episode failed on the robot."""

    scenario: Scenario
    policy: PolicyInfo
    time: float
    failed: bool
    trials: int
    failures: int
    failures_without_cause: int
    seed: int  # of a typical trial
    verdict: ReproductionVerdict
    advice: str

    def summary(self) -> list[Phrase]:
        """What was found, then the advice."""
        found = phrase("%1 fails %2 of %3 times in the twin", self.policy.name, self.failures, self.trials)
        if changes := changes_text(self.scenario.perturbations):
            found = phrase("%1, with %2; and %3 times without.", found, changes, self.failures_without_cause)
        else:
            found = phrase("%1.", found)
        with_verdict = {
            "reproduced": phrase("Reproduced: %1", found),
            "not reproduced": phrase("Not reproduced: %1", found),
            "no failure": phrase("No failure: %1", found),
            "another policy": found,
        }
        return [with_verdict[self.verdict], said(self.advice, advice_on(self.verdict, self.scenario))]


def changes_text(changes: list[Perturbation]) -> Phrase:
    texts = []
    for each in changes:
        size = Phrase(each.kind.title.template, ("…".join(f"{end:.3g}" for end in sorted(set(each.ends))),))
        texts.append(phrase("%1 in %2", size, each.on) if each.on and each.kind.on != "group" else size)
    return joined(texts)


def instead_of_training(scenario: Scenario) -> Phrase:
    """What to do about a cause that no policy should learn to live with. A base should bear a push."""
    base_moves = scenario.start is not None and bool(scenario.start.base)
    causes = [name for name in scenario.changes if name != "push" or not base_moves]
    return next((_REMEDIES[name] for name in causes if name in _REMEDIES), NOTHING)


def advice_on(verdict: ReproductionVerdict, scenario: Scenario) -> Phrase:
    remedy = instead_of_training(scenario)
    if verdict == "reproduced" and not remedy and any(each.kind.visual for each in scenario.perturbations):
        return phrase("Restore the cell's look, adapt the policy to it, or train a version that copes.")
    if verdict == "reproduced":
        return remedy or phrase("Add it to the scenarios. Remove the cause, or train a version that copes.")
    if verdict == "not reproduced":
        return joined((phrase("The twin lacks a factor that made the robot fail."), remedy), SPACES)
    return remedy
