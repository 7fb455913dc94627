"""What became of one trial, and of a reproduction."""

from typing import Literal

from msgspec import Struct

from twindeck.comms.messages import PolicyInfo
from twindeck.twin.world.scenario import Scenario


class Outcome(Struct, frozen=True, omit_defaults=True):
    seed: int
    seconds: float
    missed: tuple[str, ...] = ()  # the criteria
    held: str = ""  # why the supervisor ended it, if it did
    limit_hits: int = 0
    timing_misses: int = 0  # decisions that came more than half a period late

    @property
    def success(self) -> bool:
        return not self.missed

    @property
    def collided(self) -> bool:
        return "no_strike" in self.missed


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
    verdict: Literal["reproduced", "not reproduced", "no failure", "another policy"]
    advice: str

    def summary(self) -> list[str]:
        changes = self.scenario.changes.in_words()
        counted = f"{self.policy.name} fails {self.failures} of {self.trials} times in the twin"
        lines = [
            f"{counted}, with {changes}; and {self.failures_without_cause} times without." if changes else f"{counted}."
        ]
        return [
            f"{self.verdict.capitalize()}: {lines[0]}" if self.verdict != "another policy" else lines[0],
            self.advice,
        ]
