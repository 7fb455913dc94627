"""How a staged release goes from stage to stage, and at what speed it drives. A table without I/O."""

from typing import Literal

from msgspec.structs import replace

from twindeck.comms.events import Event
from twindeck.comms.staged_release import ENDED, ON_TRIAL, PASSED_HERE, SHADOWING, Stage, StagedRelease

Step = Literal["pass", "promote", "restart", "switch slowly", "switch", "spread", "halt", "fail", "withdraw"]
"""Only ``promote`` and ``spread`` are a person's. The robot takes the others by itself."""
TRANSITIONS: dict[tuple[Stage, Step], Stage] = {
    ("shadow", "pass"): "ready",
    ("ready", "promote"): "starting",
    ("starting", "restart"): "ready",
    ("starting", "switch slowly"): "slow",
    ("starting", "switch"): "probation",
    ("slow", "pass"): "probation",
    ("probation", "pass"): "proven",
    ("proven", "spread"): "line",
    ("halted", "spread"): "line",
    ("released", "spread"): "line",
    ("line", "pass"): "released",
    ("line", "halt"): "halted",
    **{(stage, "fail"): "failed" for stage in (*SHADOWING, "slow", "probation")},
    **{(stage, "withdraw"): "withdrawn" for stage in (*SHADOWING, *ON_TRIAL, *PASSED_HERE)},
}


def after(release: StagedRelease, step: Step, why: Event | None = None) -> StagedRelease:
    """A step that its stage does not have changes nothing."""
    stage = TRANSITIONS.get((release.stage, step))
    if stage is None:
        return release
    if stage in ENDED:
        return replace(release, stage=stage, ended_in=release.stage, why=why)
    return replace(release, stage=stage)


def step_implied(release: StagedRelease, active: str, pending: str) -> Step | None:
    """By which version drives and which is next, whatever has brought that about."""
    if release.stage in ENDED:
        return None
    if release.stage in SHADOWING:
        return None if (active, pending) == (release.incumbent, "") else "withdraw"
    if release.stage != "starting":
        return None if active == release.version else "withdraw"
    if active == release.version:
        return "switch slowly" if release.speed < 1 else "switch"
    return None if (active, pending) == (release.incumbent, release.version) else "withdraw"


def driving_speed(release: StagedRelease | None, setting: float) -> float:
    """Never more than the operator's ``setting``."""
    return min(setting, release.speed) if release is not None and release.stage == "slow" else setting
