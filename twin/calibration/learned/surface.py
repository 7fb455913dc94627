"""Finds the level surface on which a limb without efforts comes down, such as the table that it stands on.

A collision must not become a surface. So the tool must have been held up several times, in different places, at the
bottom of all its motion, and a surface that is fitted without each of those touches must foretell it.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from twindeck.twin.arrays import Floats, Indices, Mask, rounded
from twindeck.twin.calibration.learned import folds
from twindeck.twin.calibration.learned.part import ResidualPart
from twindeck.twin.calibration.learned.surface_fit import LinkMotion, SurfaceFit
from twindeck.twin.calibration.windows import Windows
from twindeck.twin.physics.learned_surface import LearnedSurface
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration_residual import LearnedResidual, Surface
from twindeck.twin.spec.calibration_text import learned_surface_name

_FEWEST_TOUCHES = 3
_SHORTEST_TOUCH = 0.2  # s
_BETWEEN_TOUCHES = 0.5  # s
_CLEAR_OF_THE_USUAL = 5.0  # times the median error in height
_HURDLE = 0.6
_MOST_WINDOWS = 24
# These are shares of the limb's length.
_LEAST_LIFT = 0.01
_BOTTOM = 0.07
_LEAST_EXTENT = 0.15
_DEEPEST_FREE = 0.02


@dataclass(frozen=True)
class Touches:
    """Where a limb's tool stayed above its twin, at the bottom of its motion."""

    limb: Limb
    link: LinkMotion
    rows: list[Indices]  # each one's measurements
    log: Indices  # and its log
    free: Mask  # the measurements in which nothing held it up, however briefly
    near: Indices  # the windows that come down to the bottom; none if there is no touch


def touches_in(physics: Model, limb: Limb, windows: Windows, errors: Floats, log: Indices) -> Touches:
    """``errors`` are those of the ``physics``, and ``log`` is each window's."""
    link = LinkMotion.of(physics, limb, windows)
    log = log[windows.window]
    height = link.tool[:, 2]
    bottom = height < height.min() + _BOTTOM * link.length
    lift = -link.shifts(errors)[:, 2]
    # With less load than the physics has, or an encoder's offset, a whole log is above its twin.
    for each in np.unique(log[~bottom]):
        lift[log == each] -= np.median(lift[(log == each) & ~bottom])
    usual = np.inf if bottom.all() else np.median(np.abs(lift[~bottom]))
    held_up = np.flatnonzero(bottom & (lift > max(_CLEAR_OF_THE_USUAL * usual, _LEAST_LIFT * link.length)))
    time = windows.time[windows.measured]
    runs = np.split(held_up, np.flatnonzero(np.diff(time[held_up]) > _BETWEEN_TOUCHES) + 1) if len(held_up) else []
    free = np.ones(len(time), bool)
    for run in runs:
        free[run[0] : run[-1] + 1] = False
    rows = [run for run in runs if np.ptp(time[run]) >= _SHORTEST_TOUCH]
    near = bottom & bool(rows)
    return Touches(limb, link, rows, log[[run[0] for run in rows]], free, np.unique(windows.window[near]))


def learn_surface(physics: Model, model: Model, windows: Windows, touches: Touches) -> ResidualPart | None:
    """For the ``model``, which may have learned friction. None if the touches could be those of an obstacle."""
    link = touches.link
    if len(touches.rows) < _FEWEST_TOUCHES:
        return None
    places = np.array([np.median(link.tool[rows, :2], axis=0) for rows in touches.rows])
    if np.linalg.norm(np.ptp(places, axis=0)) < _LEAST_EXTENT * link.length:
        return None
    chosen = touches.near[np.unique(np.linspace(0, len(touches.near) - 1, _MOST_WINDOWS).round().astype(int))]
    nearest = _nearest_touch(windows, chosen, touches)
    stretch = folds.stretches(len(touches.rows))[nearest]
    fold = np.unique(folds.held_out(touches.log)[nearest], return_inverse=True)[1]
    if len(np.unique(stretch)) < _FEWEST_TOUCHES or not fold.any():
        return None
    pressed = link.tool[np.concatenate(touches.rows)]
    near = windows.only(chosen)
    link = link.only(np.isin(windows.window, chosen))
    fit = SurfaceFit(model, near, link, float(np.median(pressed[:, 2])))
    (west, south), (east, north) = rounded(pressed[:, :2].min(axis=0)), rounded(pressed[:, :2].max(axis=0))
    members = tuple(fit.members(_leaving_out(stretch)))
    surface = Surface(touches.limb.names(model.arm)[-1], round(link.length, 4), (west, south), (east, north), members)

    if _is_passed_through(surface, touches):
        return None
    without = model.residual or LearnedResidual(1)
    errors = np.empty((len(near.measured), len(model.arm.joints)))
    for each, judge in enumerate(members if np.array_equal(fold, stretch) else fit.members(_leaving_out(fold))):
        unseeing = replace(without, surfaces=(replace(surface, members=(judge,)),))
        errors[fold[near.window] == each] = near.only(np.flatnonzero(fold == each)).errors_in_mujoco(model, unseeing)
    after = link.distances(errors)
    helps = folds.helps(link.distances(near.errors_in_mujoco(model, without)), after, fold[near.window], _HURDLE)
    before = link.distances(near.errors_in_mujoco(physics, None))
    part = ResidualPart(
        learned_surface_name(touches.limb.name), "mm", 1000 * float(before.mean()), 1000 * float(after.mean())
    )
    return part._replace(surfaces=(surface,)) if helps else part


def _is_passed_through(surface: Surface, touches: Touches) -> bool:
    """Whether the tool has been under it with nothing to hold it up. Then it is the top of an obstacle."""
    mean = LearnedSurface(surface)
    lowest = touches.link.heights(mean.point)[touches.free].min(initial=np.inf)
    return bool(mean.height - lowest > _DEEPEST_FREE * touches.link.length)


def _nearest_touch(windows: Windows, chosen: Indices, touches: Touches) -> Indices:
    """For each of these windows: the touch that it has the most of, or else the nearest in time."""
    counts = np.array([np.bincount(windows.window[rows], minlength=len(windows.rows)) for rows in touches.rows])
    away = np.abs(np.array([[windows.window[rows].mean()] for rows in touches.rows]) - chosen)
    return np.asarray((counts[:, chosen] - away / len(windows.rows)).argmax(axis=0))


def _leaving_out(fold: Indices) -> Mask:
    return np.asarray(fold != np.unique(fold)[:, None])
