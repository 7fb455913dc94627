"""A gate's result, as figures and in words."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from twindeck.comms.events import worded
from twindeck.comms.messages import PolicyInfo
from twindeck.comms.phrases import Phrase, Words, joined, phrase, said
from twindeck.comms.requests import GatePass
from twindeck.twin.errors import listed
from twindeck.twin.fidelity.task import wilson
from twindeck.twin.gate.delay_margin import DelayMargin
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.reward_check import RewardGaming, mean_returns, reward_gaming
from twindeck.twin.gate.verdict import Judgement, Paired
from twindeck.twin.history.wording import criterion_name
from twindeck.twin.task.stages import stage_counts
from twindeck.twin.world.scenario import Scenario

_MOST_TERMS_SHOWN = 6
_HEADINGS = (phrase("Scenario"), phrase("Success"), phrase("95% interval"), phrase("Incumbent"), phrase("Cycle"))
_COUNTS = {
    "falls": phrase("Falls"),
    "collisions": phrase("Collisions"),
    "limit_hits": phrase("Limit hits"),
    "timing_misses": phrase("Timing misses"),
}
_VERDICTS = {
    "pass": phrase("PASS"),
    "fail": phrase("FAIL"),
    "inconclusive": phrase("INCONCLUSIVE"),
}


class ScenarioResult(Struct, frozen=True):
    scenario: Scenario
    candidate: tuple[Outcome, ...]
    incumbent: tuple[Outcome, ...]

    @property
    def pairs(self) -> list[tuple[bool, bool]]:
        return [(ours.success, theirs.success) for ours, theirs in zip(self.candidate, self.incumbent, strict=True)]

    @property
    def paired(self) -> Paired:
        return Paired(self.scenario.name, self.pairs, self.scenario.kind == "nominal", self.scenario.required)


class GateResult(Struct, frozen=True):
    """``crosscheck`` is the same scenarios on PyBullet. Without the cell's ``settings``, it is no pass."""

    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]
    time: float
    candidate: PolicyInfo
    incumbent: PolicyInfo
    model: str
    calibration: str
    judgement: Judgement
    scenarios: tuple[ScenarioResult, ...]
    crosscheck: tuple[ScenarioResult, ...] = ()
    format: Literal[2] = 2
    settings: dict[str, str] = {}
    checksum: str = ""  # of the file with this left empty
    geometry_only: bool = False  # whether the calibration has nothing but cameras and joint zeros
    look_of: PolicyInfo | None = None  # the adapted version whose recorded appearance the cameras showed
    delay_margins: tuple[DelayMargin, DelayMargin] | None = None  # of a walker's candidate, and its incumbent
    stages: dict[str, str] = {}  # of its task, each with the one before
    reward_gaming: RewardGaming | None = None  # it has no say in the verdict, which is about success

    @property
    def returns(self) -> dict[str, tuple[float, float]]:
        """Of each reward term in a trial: the candidate's mean, and the incumbent's."""
        return mean_returns(*_balanced(self.scenarios))

    @property
    def stage_counts(self) -> dict[str, dict[str, tuple[int, int]]]:
        """For the candidate and the incumbent: how many trials met each stage, and how many got to it."""
        staged = [each for each in self.scenarios if each.scenario.criteria is None]
        return {
            side: stage_counts(self.stages, (one.missed for each in staged for one in getattr(each, side)))
            for side in ("candidate", "incumbent")
        }

    @property
    def headings(self) -> tuple[Phrase, ...]:
        return (*_HEADINGS, *(_COUNTS[key] for key in self._counted))

    @property
    def _counted(self) -> list[str]:
        return [key for key in _COUNTS if key != ("collisions" if self.delay_margins else "falls")]

    @property
    def as_pass(self) -> GatePass | None:
        if self.judgement.verdict != "pass" or not self.settings:
            return None
        nominal = [one.success for each in self.scenarios if each.scenario.kind == "nominal" for one in each.candidate]
        return GatePass(
            self.id,
            self.incumbent.hash,
            self.model,
            self.candidate.hash,
            self.settings,
            {each.scenario.name: each.scenario.hash for each in self.scenarios},
            sum(nominal),
            len(nominal),
        )

    @property
    def worst(self) -> ScenarioResult:
        return min(self.scenarios, key=lambda each: figures(each.candidate)["success"])

    @property
    def disagreement(self) -> dict[str, Any] | None:
        if not self.crosscheck:
            return None
        gaps = {
            ours.scenario.name: figures(theirs.candidate)["success"] - figures(ours.candidate)["success"]
            for ours, theirs in zip(self.scenarios, self.crosscheck, strict=True)
        }
        worst = max(gaps, key=lambda name: abs(gaps[name]))
        return {"difference": sum(gaps.values()) / len(gaps), "largest": worst, "scenarios": gaps}

    def rows(self) -> list[tuple[Words, ...]]:
        """Under ``headings``, with all of them together last."""
        ours = [outcome for each in self.scenarios for outcome in each.candidate]
        theirs = [outcome for each in self.scenarios for outcome in each.incumbent]
        return [
            *(_row(each.scenario.name, each.candidate, each.incumbent, self._counted) for each in self.scenarios),
            _row(phrase("All"), ours, theirs, self._counted),
        ]

    def summary(self) -> list[Phrase]:
        found = self.judgement
        worst = figures(self.worst.candidate)
        fewest = min(len(each.candidate) for each in self.scenarios)
        reason = said(found.reason, found.reason_phrase)
        lines = [
            phrase("%1: %2 against %3: %4", _VERDICTS[found.verdict], self.candidate.name, self.incumbent.name, reason),
            phrase(
                "Difference %1 (%2 to %3) over %4 trials of each scenario, margin %5",
                f"{found.difference:+.1%}",
                f"{found.low:+.1%}",
                f"{found.high:+.1%}",
                fewest,
                f"{found.margin:.0%}",
            ),
        ]
        if self.reward_gaming is not None:
            lines.append(self.reward_gaming.text)
        if found.unfinished:
            lines.append(
                phrase("Stopped at the verdict, so these were not run in full: %1", listed(found.unfinished, 4))
            )
        if worst["success"] < 1:
            lines.append(phrase("Worst scenario: %1, %2", self.worst.scenario.name, f"{worst['success']:.0%}"))
        trials = [outcome for each in self.scenarios for outcome in each.candidate]
        held = [each for each in trials if each.held and not each.success]
        if 2 * len(held) > len(trials):
            why = worded(held[0].held, held[0].held_event)
            lines.append(phrase("The robot ended %1 of %2 trials, as in the first: %3", len(held), len(trials), why))
        if self.stages:
            sides = self.stage_counts.values()
            shares = (phrase("%1 %2", criterion_name(name), _shares(name, sides)) for name in self.stages)
            lines.append(phrase("Stages met, of the trials that got to each: %1", joined(shares)))
        if returns := self.returns:
            lines.append(_returns_text(returns))
        if self.delay_margins is not None:
            ours, theirs = self.delay_margins
            lines += [ours.text(self.candidate.name), theirs.text(self.incumbent.name)]
        if other := self.disagreement:
            overall = f"{100 * other['difference']:+.1f}"
            largest = f"{100 * other['scenarios'][other['largest']]:+.0f}"
            lines.append(
                phrase(
                    "On PyBullet its success differs by %1 points, and most by %2 in %3",
                    overall,
                    largest,
                    other["largest"],
                )
            )
        scenarios = (each.scenario for each in self.scenarios)
        if unclaimed := [each.name for each in scenarios if not each.cell and each.model not in ("", self.model)]:
            lines.append(
                phrase("From another model, and run for every cell until their files name one: %1", listed(unclaimed))
            )
        if self.look_of is not None:
            lines.append(phrase("The cameras showed the cell as it looked when %1 was adapted", self.look_of.name))
        if not self.calibration or self.geometry_only:
            lines.append(phrase("The twin is not calibrated, so this says little about the robot"))
        return lines


def gaming_in(scenarios: Sequence[ScenarioResult]) -> RewardGaming | None:
    return reward_gaming(*_balanced(scenarios))


def _balanced(scenarios: Sequence[ScenarioResult]) -> tuple[list[Outcome], list[Outcome]]:
    """As many trials as every scenario has. The rest were run because of their results."""
    fewest = min(min(len(each.candidate), len(each.incumbent)) for each in scenarios)
    ours = [outcome for each in scenarios for outcome in each.candidate[:fewest]]
    theirs = [outcome for each in scenarios for outcome in each.incumbent[:fewest]]
    return ours, theirs


def _returns_text(returns: dict[str, tuple[float, float]]) -> Phrase:
    """Of the terms that differ most."""
    names = sorted(returns, key=lambda name: -abs(returns[name][0] - returns[name][1]))[:_MOST_TERMS_SHOWN]
    shown = (phrase("%1 %2", name, " / ".join(f"{each:.3g}" for each in returns[name])) for name in names)
    return phrase("Return of each reward term in a trial: %1", joined(shown))


def figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    good = [each.seconds for each in outcomes if each.success]
    return {
        "successes": len(good),
        "trials": len(outcomes),
        "success": len(good) / len(outcomes),
        "interval": wilson(len(good), len(outcomes)),
        "cycle_time": sum(good) / len(good) if good else None,
        "collisions": sum(each.collided for each in outcomes),
        "falls": sum(each.fell for each in outcomes),
        "limit_hits": sum(each.limit_hits for each in outcomes),
        "timing_misses": sum(each.timing_misses for each in outcomes),
        "failed_seeds": [each.seed for each in outcomes if not each.success],
    }


def _shares(stage: str, sides: Iterable[dict[str, tuple[int, int]]]) -> str:
    return " / ".join(f"{met / reached:.0%}" if reached else "–" for met, reached in (each[stage] for each in sides))


def _row(
    name: Words, candidate: Sequence[Outcome], incumbent: Sequence[Outcome], counted: Sequence[str]
) -> tuple[Words, ...]:
    ours = figures(candidate)
    theirs = figures(incumbent)
    low, high = ours["interval"]
    cycles = ("–" if each["cycle_time"] is None else f"{each['cycle_time']:.1f}" for each in (ours, theirs))
    return (
        name,
        f"{ours['successes']}/{ours['trials']}",
        phrase("%1 to %2", f"{low:.0%}", f"{high:.0%}"),
        f"{theirs['successes']}/{theirs['trials']}",
        " / ".join(cycles) + " s",
        *(f"{ours[key]} / {theirs[key]}" for key in counted),
    )
