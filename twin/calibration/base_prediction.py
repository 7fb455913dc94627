"""How well a twin on the ground follows a log: its scores, and the floor friction with which it does best."""

import math
from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.slips import SLIDING_SPEED
from twindeck.twin.fidelity.base_comparison import BaseComparison
from twindeck.twin.fidelity.base_shadow import BaseShadow
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Parameter, Score
from twindeck.twin.spec.calibration_text import base_score_name, ground_score_name, joint_score_name

_FACTORS = 1.35 ** np.arange(-6, 3)  # on the model's friction
_CHUNK = 25  # blocks, whose errors count as one observation
_WORSE = 0.03  # as a share of the least error, and by two standard errors too
_OFTEN = 0.05  # of the time
_ROUGHEST = 20.0


def _errors(model: Model, pieces: Sequence[BlockRun], friction: float = 1.0) -> Floats:
    """(blocks, 4): the twin's base (m) and joints (rad), then a base that keeps its velocity, and the commands."""
    shadow = BaseShadow(model, friction)
    joints = bearing_joints(model.arm)
    half = model.cell.fidelity.horizon / 2
    rows = [np.zeros((0, 4))]
    for run in pieces:
        anchored = (np.floor(run.time[run.starts] / half + 1e-4) - 1) * half
        for twin, end, first in zip(shadow.follow(run), run.ends, run.time.searchsorted(anchored), strict=True):
            if twin is None or twin.base is None or run.base is None or not first:
                continue
            place, position = run.base.state[end, :3], run.position[end, joints]
            coasted = run.base.state[first, :3] + run.base.state[first, 7:10] * (run.time[end] - run.time[first])
            twin_joints, told = (
                np.abs(each[joints] - position).mean() for each in (twin.position[-1], run.command[end])
            )
            rows.append(np.array([[math.dist(twin.base[-1, :3], place), twin_joints, math.dist(coasted, place), told]]))
    return np.concatenate(rows)


def _torques(model: Model, pieces: Sequence[BlockRun]) -> tuple[float, float]:
    """The RMS of what is unexplained, and of the torques about their means."""
    comparison = BaseComparison(model)
    found = [view.residual for run in pieces for view in comparison.of(run) if view.comparable and view.residual]
    if not found:
        return math.nan, math.nan
    unexplained = math.sqrt(np.mean(np.square([each.unexplained for each in found])))
    return unexplained, math.sqrt(np.var([each.torque for each in found], axis=0).mean())


def scores(stock: Model, fitted: Model, unseen: Sequence[BlockRun]) -> list[Score]:
    """The first decides for all of them. Without commands, there is only that of the torques."""
    found = []
    ours, given = _errors(fitted, unseen), _errors(stock, unseen)
    if len(ours):
        scales = np.array([1000, 180 / math.pi] * 2)
        (base, joints, coasting, told), (stock_base, stock_joints, _, _) = (
            np.nan_to_num(scales * each.mean(axis=0), nan=1e6).clip(max=1e6).tolist() for each in (ours, given)
        )
        seconds = stock.cell.fidelity.horizon
        of_joints = {"model as given": stock_joints, "the command itself": told}
        found.append((joint_score_name(seconds), "°", joints, of_joints))
        found.append(
            (base_score_name(seconds), "mm", base, {"model as given": stock_base, "a steady velocity": coasting})
        )
    (error, spread), (stock_error, _) = _torques(fitted, unseen), _torques(stock, unseen)
    if not math.isnan(error + stock_error):
        found.append((ground_score_name(), "Nm", error, {"model as given": stock_error, "mean torque": spread}))
    accepted = bool(found) and found[0][2] < min(found[0][3].values())
    return [Score(str(name), unit, value, baselines, accepted) for name, unit, value, baselines in found]


def _slides(model: Model, pieces: Sequence[BlockRun]) -> bool:
    comparison = BaseComparison(model)
    speeds = np.array([view.sliding for run in pieces for view in comparison.of(run)])
    return bool(np.mean(speeds > SLIDING_SPEED * comparison.residuals.stature.speed) > _OFTEN)


def floor_friction(model: Model, coefficient: float, pieces: Sequence[BlockRun]) -> Parameter | None:
    """``coefficient`` is the model's. Where no rougher floor does worse, nothing slipped, and there is only a bound."""
    errors = np.array([_errors(model, pieces, factor)[:, :2] for factor in _FACTORS.tolist()])
    chunks = errors.shape[1] // _CHUNK
    if chunks < 3:
        return None
    errors = np.nan_to_num(errors[:, : chunks * _CHUNK], nan=1.0)
    costs = (errors / errors[-1].mean(axis=0)).reshape(len(_FACTORS), chunks, -1).mean(axis=2)
    means = costs.mean(axis=1)
    # A slippery floor also softens the jolt of being put back, so that alone is no sign of one.
    best = int(means.argmin()) if _slides(model, pieces) else len(means) - 1
    excess = costs - costs[best]
    worse = excess.mean(axis=1) > np.maximum(_WORSE * means[best], 2 * excess.std(axis=1) / math.sqrt(chunks - 1))
    values = np.minimum(coefficient * _FACTORS, _ROUGHEST)
    low = values[:best][worse[:best]].max(initial=0.0)
    if not worse[best:].any():
        plausible = values[~worse & (values > low)].min()
        return Parameter.of(
            "floor friction", np.array([max(coefficient, plausible), low, _ROUGHEST]), "", supported=False
        )
    around = slice(max(best - 1, 0), max(best - 1, 0) + 3)
    bend, slope, _ = np.polyfit(np.log(values[around]), means[around], 2)
    value = math.exp(-slope / (2 * bend)) if best and bend > 0 else values[best]
    return Parameter.of("floor friction", np.array([value, low, values[best:][worse[best:]].min()]), "")
