"""A gate's result, as it is kept and as it is read."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from twindeck.comms.messages import PolicyInfo
from twindeck.comms.requests import GatePass
from twindeck.twin.fidelity.task import wilson
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.scenario import Scenario
from twindeck.twin.gate.verdict import Judgement
from twindeck.twin.policy.registry import policies_folder
from twindeck.twin.storage import replacing

HEADINGS = ("Scenario", "Success", "95% interval", "Incumbent", "Cycle", "Collisions", "Limit hits", "Timing misses")


class ScenarioResult(Struct, frozen=True):
    scenario: Scenario
    candidate: tuple[Outcome, ...]
    incumbent: tuple[Outcome, ...]

    @property
    def pairs(self) -> list[tuple[bool, bool]]:
        return [(ours.success, theirs.success) for ours, theirs in zip(self.candidate, self.incumbent, strict=True)]


class GateResult(Struct, frozen=True):
    """``crosscheck`` is the same trials on PyBullet."""

    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]
    time: float
    candidate: PolicyInfo
    incumbent: PolicyInfo
    model: str
    calibration: str
    judgement: Judgement
    scenarios: tuple[ScenarioResult, ...]
    crosscheck: tuple[ScenarioResult, ...] = ()
    format: Literal[1] = 1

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

    def rows(self) -> list[tuple[str, ...]]:
        """Under ``HEADINGS``, with all of them together last."""
        every = [
            tuple(outcome for each in self.scenarios for outcome in getattr(each, side))
            for side in ("candidate", "incumbent")
        ]
        return [
            *(_row(each.scenario.name, each.candidate, each.incumbent) for each in self.scenarios),
            _row("All", *every),
        ]

    def summary(self) -> list[str]:
        found, worst = self.judgement, figures(self.worst.candidate)
        lines = [
            f"{found.verdict.upper()}: {self.candidate.name} against {self.incumbent.name}: {found.reason}",
            f"Difference {found.difference:+.1%} ({found.low:+.1%} to {found.high:+.1%})"
            + f", margin {found.margin:.0%}",
        ]
        if worst["success"] < 1:
            lines.append(f"Worst scenario: {self.worst.scenario.name}, {worst['success']:.0%}")
        if other := self.disagreement:
            largest = f"{100 * other['scenarios'][other['largest']]:+.0f} in {other['largest']}"
            lines.append(
                f"On PyBullet its success differs by {100 * other['difference']:+.1f} points, and most by {largest}"
            )
        return lines + ["The twin is not calibrated, so this says little about the robot"] * (not self.calibration)


def figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    good = [each.seconds for each in outcomes if each.success]
    return {
        "successes": len(good),
        "trials": len(outcomes),
        "success": len(good) / len(outcomes),
        "interval": wilson(len(good), len(outcomes)),
        "cycle_time": sum(good) / len(good) if good else None,
        "collisions": sum(each.collided for each in outcomes),
        "limit_hits": sum(each.limit_hits for each in outcomes),
        "timing_misses": sum(each.timing_misses for each in outcomes),
        "failed_seeds": [each.seed for each in outcomes if not each.success],
    }


def keep_result(result: GateResult, twin: bytes) -> None:
    (folder := policies_folder() / "gates").mkdir(parents=True, exist_ok=True)
    for suffix, data in (("twin", twin), ("json", msgspec.json.encode(result))):
        with replacing(folder / f"{result.id}.{suffix}") as draft:
            draft.write_bytes(data)


def kept_twin(result: GateResult) -> bytes:
    return (policies_folder() / "gates" / f"{result.id}.twin").read_bytes()


def gate_results() -> list[GateResult]:
    """Newest first. One that cannot be read counts as never run."""
    found = (_read(path, path.stat().st_mtime_ns) for path in (policies_folder() / "gates").glob("[0-9a-f]*.json"))
    return sorted(filter(None, found), key=lambda each: -each.time)


def gate_text(candidate: str) -> str:
    newest = next((each for each in gate_results() if each.candidate.hash == candidate), None)
    return f"{newest.judgement.verdict} against {newest.incumbent.name}" if newest else ""


def pass_for(candidate: str, incumbent: str, model: str) -> GatePass | None:
    """Only the newest gate of that pair on that model counts."""
    same = (
        each
        for each in gate_results()
        if (each.candidate.hash, each.incumbent.hash, each.model) == (candidate, incumbent, model)
    )
    newest = next(same, None)
    return GatePass(newest.id, incumbent, model) if newest and newest.judgement.verdict == "pass" else None


@lru_cache(256)
def _read(path: Path, changed: int) -> GateResult | None:
    try:
        result = msgspec.json.decode(path.read_bytes(), type=GateResult)
    except (OSError, ValueError, RecursionError):
        return None
    return result if result.scenarios and all(each.candidate and each.incumbent for each in result.scenarios) else None


def _row(name: str, candidate: Sequence[Outcome], incumbent: Sequence[Outcome]) -> tuple[str, ...]:
    ours, theirs = figures(candidate), figures(incumbent)
    return (
        name,
        f"{ours['successes']}/{ours['trials']}",
        "{:.0%} to {:.0%}".format(*ours["interval"]),
        f"{theirs['successes']}/{theirs['trials']}",
        " / ".join("–" if each["cycle_time"] is None else f"{each['cycle_time']:.1f}" for each in (ours, theirs))
        + " s",
        *(f"{ours[key]} / {theirs[key]}" for key in ("collisions", "limit_hits", "timing_misses")),
    )
