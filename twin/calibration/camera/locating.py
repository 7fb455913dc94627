"""From views to a camera's pose: which reading of the input fits, which views and zeros to trust, and how far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.camera.adjustment import (
    CAMERA,
    LENS,
    OFFSET,
    SCALE,
    TARGET,
    Adjustment,
    CameraEstimate,
    HandEyeProblem,
)
from twindeck.twin.calibration.camera.board_views import BoardViews
from twindeck.twin.calibration.camera.consensus import Consensus, consensus
from twindeck.twin.calibration.camera.diversity import FEWEST_VIEWS, Diversity
from twindeck.twin.calibration.camera.poses import inverse, nearest_rotations, posed
from twindeck.twin.calibration.camera.sightings import TargetSightings
from twindeck.twin.calibration.camera.stated_values import interval_if_misstated, settle_scale, shows_scale
from twindeck.twin.calibration.camera.tool_motion import ToolMotion, tool_poses
from twindeck.twin.calibration.camera.zeros import FoundZeros, distinguishable, settle_zeros
from twindeck.twin.errors import InputError, listed

FEWEST_POSITIONS = 10
_STRETCHES = 12
_CLEARLY_BETTER = 3.0
_WORST_MISFIT = 0.2
_LEAST_SURPRISE = 60.0
"""No view is rejected for less. By the noise model, 23 is reached once in a thousand, but real errors have tails."""
_MOST_REJECTED = 0.35
_WIDEST = 0.025, math.radians(3)
_WIDEST_SHOWN = 0.1, math.radians(10)
_WIDEST_OFFSET = 0.05  # s
_DISAGREE = (
    "the robot's poses and what was measured do not agree: "
    "check that they belong together row by row, that the board's count is right, and that nothing moved on its mount"
)


class Undetermined(InputError):
    """The input is sound, but it cannot determine the answer."""


@dataclass(frozen=True)
class ObservedViews:
    """One reading of the input. Views of one group may share their errors."""

    names: Sequence[str]
    motion: ToolMotion
    sightings: TargetSightings
    groups: Indices
    offset: float | None = None  # roughly, where the views have times
    notes: tuple[Phrase, ...] = ()
    left_out: dict[str, Phrase] = field(default_factory=dict)


@dataclass(frozen=True)
class CameraLocation:
    """Intervals are 95% half-widths. That of a pose is a step: about, and then along, the axes of what it is on."""

    camera: Floats
    interval: Floats
    target: Floats
    views: int
    held_out: tuple[float, float]  # RMS, in m and rad
    time_offset: tuple[float, float] | None  # with its interval
    lens: Floats
    lens_interval: Floats
    size: tuple[int, int] | None  # of the pictures, if there were any
    pixel_error: float | None
    zeros: FoundZeros
    left_out: dict[str, Phrase]
    notes: tuple[Phrase, ...]
    warning: str = ""  # why it is only to be looked at, and not stored

    @property
    def widest(self) -> tuple[float, float]:
        """Of the camera's intervals, along and about any axis."""
        return float(self.interval[3:].max()), float(self.interval[:3].max())


def stretches(count: int) -> Indices:
    """Groups for views in the order of time, whose neighbours share their errors."""
    return np.arange(count) * _STRETCHES // count


def locate_camera(readings: Sequence[ObservedViews], *, on_tool: bool) -> CameraLocation:
    """The first of the ``readings`` takes the input as it is written. Another is used if it alone fits."""
    observed, start = _fitting_reading(readings, on_tool)
    problem = HandEyeProblem(observed.motion, observed.sightings, on_tool)
    tool = tool_poses(observed.motion, observed.offset or 0.0)
    expected = inverse(start.camera) @ problem.links(tool) @ start.target
    expected[:, :3, 3] /= start.scale
    problem = replace(problem, sightings=problem.sightings.ordered(start.choices, expected))
    has_scale = shows_scale(problem.sightings, start.agreeing)
    estimate = CameraEstimate.first(
        start.camera, start.target, start.scale if has_scale else 1, observed.offset or 0, problem
    )
    free = _free(problem, estimate)
    free[SCALE] = has_scale
    free[OFFSET] = observed.offset is not None
    require_diversity(tool[start.agreeing] if start.agreeing.sum() >= FEWEST_VIEWS else tool)
    fit = _without_outliers(problem, estimate, free, start.agreeing)
    require_diversity(tool[fit.used], [name for name, used in zip(observed.names, fit.used, strict=True) if not used])
    scale = settle_scale(fit)
    fit, zeros = settle_zeros(scale.fit, observed.groups)
    located = _report(fit, zeros, replace(observed, notes=(*observed.notes, *scale.notes)))
    located = replace(located, interval=np.maximum(located.interval, interval_if_misstated(fit, observed.groups)))
    warning = scale.warning or _width_warning(located, tool[fit.used])
    if np.greater(located.widest, _WIDEST_SHOWN).any():
        raise Undetermined(warning)
    return replace(located, warning=warning)


def _width_warning(located: CameraLocation, tool: Floats) -> str:
    along, about = located.widest
    if along <= _WIDEST[0] and about <= _WIDEST[1]:
        return ""
    advice = Diversity.of(tool).advice or "Bring the board nearer, and add views"
    return f"the views leave the camera open by {1000 * along:.0f} mm and {math.degrees(about):.1f}°. {advice}"


def locate_tracker(observed: ObservedViews) -> CameraLocation:
    """For the joint zeros. The tracker stands in for a camera on the base, and its marker for the target."""
    measured = observed.sightings.poses[:, :3, 3]
    if (count := len(set(observed.groups))) < FEWEST_POSITIONS:
        raise Undetermined(f"there are too few different poses: {count}, where {FEWEST_POSITIONS} are needed")
    problem = HandEyeProblem(observed.motion, observed.sightings, on_tool=False)
    points = tool_poses(observed.motion)[:, :3, 3]
    turn = nearest_rotations((points - points.mean(axis=0)).T @ (measured - measured.mean(axis=0)))
    tracker = posed(turn, points.mean(axis=0) - turn @ measured.mean(axis=0))
    estimate = CameraEstimate.first(tracker, np.eye(4), 1.0, 0.0, problem)
    free = _free(problem, estimate)
    free[TARGET.start : TARGET.start + 3] = False
    fit = _without_outliers(problem, estimate, free, np.ones(len(points), bool))
    located = _report(*settle_zeros(fit, observed.groups), observed)
    if located.held_out[0] > _WIDEST[0]:
        raise InputError(_DISAGREE)
    if not located.zeros.intervals:
        raise Undetermined("these poses determine no joint's zero: move every joint over much of its range")
    return located


def _free(problem: HandEyeProblem, estimate: CameraEstimate) -> Mask:
    free = np.zeros(len(estimate.values), bool)
    free[CAMERA] = free[TARGET] = True
    free[LENS][list(problem.sightings.free_terms)] = True
    return free


def require_diversity(tool: Floats, rejected: Sequence[str] = ()) -> None:
    if obstacle := Diversity.of(tool[:: len(tool) // 200 + 1]).obstacle:
        raise Undetermined(f"without {listed(rejected, 4)}, which do not fit, {obstacle}" if rejected else obstacle)


def _fitting_reading(readings: Sequence[ObservedViews], on_tool: bool) -> tuple[ObservedViews, Consensus]:
    starts = {}
    for index, each in enumerate(readings):
        tool = tool_poses(each.motion, each.offset or 0.0)
        if not index:
            require_diversity(tool)
        for mount in (on_tool, not on_tool):
            links = HandEyeProblem(each.motion, each.sightings, mount).links(tool)
            starts[index, mount] = consensus(links, each.sightings.poses, each.sightings.symmetries)
    best = min(starts, key=lambda key: starts[key].misfit)
    if starts[0, on_tool].misfit < _CLEARLY_BETTER * max(starts[best].misfit, 0.001):
        best = 0, on_tool
    if starts[best].misfit > _WORST_MISFIT:
        raise InputError(_DISAGREE)
    if best[1] != on_tool:
        stated, other = ("tool", "base") if on_tool else ("base", "tool")
        raise InputError(
            f"the poses fit a camera on the {other}, not on the {stated}: give --on {other}, "
            "or invert the poses if they are the wrong way round, such as the base's in the tool. "
            "Mirrored pictures look the same"
        )
    return readings[best[0]], starts[best]


def _without_outliers(problem: HandEyeProblem, estimate: CameraEstimate, free: Mask, used: Mask) -> Adjustment:
    fit = Adjustment.settled(problem, estimate, free, used)
    if problem.motion.joints:
        fit = Adjustment.settled(problem, fit.estimate, distinguishable(fit), used)
    tried = {used.tobytes()}
    for _ in range(12):
        wanted = fit.surprises < _surprise_limit(fit)
        if wanted.tobytes() not in tried and wanted.sum() > len(wanted) / 2:
            tried.add(wanted.tobytes())
            fit = Adjustment.settled(problem, fit.estimate, fit.free, wanted)
            continue
        # One bad view among few inflates the noise enough to hide in it, so the worst is judged without itself.
        worst = int(np.where(fit.used, fit.surprises, 0).argmax())
        others = fit.used & (np.arange(len(used)) != worst)
        if others.sum() < FEWEST_VIEWS - 1 or fit.surprises[worst] < 10:
            break
        trial = Adjustment.settled(problem, fit.estimate, fit.free, others)
        if trial.surprises[worst] < _surprise_limit(trial):
            break
        tried.add(others.tobytes())
        fit = trial
    if 1 - fit.used.mean() > _MOST_REJECTED:
        raise InputError(_DISAGREE)
    return fit


def _surprise_limit(fit: Adjustment) -> float:
    rows = fit.errors.shape[1]
    return max(_LEAST_SURPRISE, rows * float(special.fdtri(rows, fit.freedom, 1 - 0.001 / len(fit.used))))


def _report(fit: Adjustment, zeros: FoundZeros, observed: ObservedViews) -> CameraLocation:
    widths, errors = fit.cross_validated(observed.groups)
    estimate = fit.estimate
    sightings = fit.problem.sightings
    left_out = dict(observed.left_out)
    for index in np.flatnonzero(~fit.used).tolist():
        length, angle = _sizes(fit.errors[index : index + 1])
        miss = f"{1000 * length:.1f}", f"{math.degrees(angle):.1f}"
        left_out[observed.names[index]] = phrase("it is %1 mm and %2° from what the others say", *miss)
    size = pixel_error = None
    if isinstance(sightings, BoardViews):
        size = sightings.size
        pixel_error = math.sqrt(np.square(sightings.errors(estimate.values[LENS], estimate.seen)[fit.used]).mean())
    is_timed = fit.free[OFFSET] and widths[OFFSET] < _WIDEST_OFFSET
    return CameraLocation(
        camera=estimate.camera,
        interval=widths[CAMERA],
        target=estimate.target,
        views=int(fit.used.sum()),
        held_out=_sizes(errors),
        time_offset=(estimate.values.item(OFFSET), widths.item(OFFSET)) if is_timed else None,
        lens=estimate.values[LENS],
        lens_interval=widths[LENS],
        size=size,
        pixel_error=pixel_error,
        zeros=zeros,
        left_out=left_out,
        notes=(*observed.notes, *sightings.notes, *zeros.notes),
    )


def _sizes(errors: Floats) -> tuple[float, float]:
    """The RMS length and angle."""
    squares = np.square(errors).mean(axis=0)
    return math.sqrt(squares[-3:].sum()), math.sqrt(squares[:-3].sum())
