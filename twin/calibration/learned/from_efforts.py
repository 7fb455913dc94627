"""Further friction from the efforts that a limb reports, in which its weights are linear."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.learned import folds
from twindeck.twin.calibration.learned.part import ResidualPart
from twindeck.twin.calibration.motion_table import MOVING_SPEED
from twindeck.twin.fidelity.prediction import inverse_dynamics
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.learned_friction import BY_LOAD, TRAVELS, LearnedFriction, memories, terms
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration_residual import JointFriction
from twindeck.twin.spec.calibration_text import learned_torque_name

_FEWEST_ROWS = 200
_ROW_SECONDS = 0.008
_CORRELATION_SECONDS = 0.1
_TOUCHED = 3.0
"""An error of so many times a joint's friction is a touch, and its row is left out."""
_PRIOR_SHARE = 0.25
"""Of the joint's friction, that each term is expected to be."""
_JOINT_HURDLE = 0.97
_LIMB_HURDLE = 0.99
"""The shares of the physics' RMS error that a joint's must come under, and then the whole limb's."""
_ROUNDS = 4


class _Rows(NamedTuple):
    """Each is (rows, joints, ...), or else of one joint."""

    error: Floats  # of the physics
    share: Floats  # of an independent measurement
    friction: Floats
    per_kilogram: Floats  # at the tool
    sign: Floats
    velocity: Floats
    load: Floats
    memory: Floats

    def at(self, index: Mask | tuple[slice, int]) -> "_Rows":
        return _Rows(*(each[index] for each in self))

    @property
    def most_friction(self) -> Floats:
        return np.asarray(np.percentile(np.abs(self.friction), 95, axis=0) + np.median(np.abs(self.error), axis=0))


def friction_from_efforts(model: Model, limb: Limb, pieces: Sequence[JointLog], logs: Indices) -> ResidualPart | None:
    """``logs`` says whose each piece is. None if there is too little motion with efforts."""
    tables = [_rows_of(model, limb, piece) for piece in pieces]
    log = np.repeat(logs, [len(table.error) for table in tables])
    if len(log) < _FEWEST_ROWS:
        return None
    rows = _Rows(*map(np.concatenate, zip(*tables, strict=True)))
    free = np.asarray((np.abs(rows.error) <= _TOUCHED * rows.most_friction).all(axis=1))
    rows = rows.at(free)
    log = log[free]
    if len(log) < _FEWEST_ROWS:
        return None
    fold = folds.held_out(log)
    kept: dict[int, JointFriction] = {}
    left = rows.error.copy()
    for joint, name in enumerate(limb.names(model.arm)):
        own = rows.at(np.s_[:, joint])
        healthy = own._replace(error=_without_faults(own, log))
        for each in np.unique(fold):
            unseen = own.at(fold == each)
            learned = LearnedFriction([_ensemble(name, healthy.at(fold != each))], [name])
            left[fold == each, joint] -= learned.effort(unseen.sign, unseen.velocity, unseen.load, unseen.memory)
        if folds.helps(own.error**2, left[:, joint] ** 2, fold, _JOINT_HURDLE**2):
            kept[joint] = _ensemble(name, healthy)
    if kept:
        left = np.where(np.isin(np.arange(len(limb.joints)), list(kept)), left, rows.error)
    before, after = (float(np.sqrt(np.mean(each**2))) for each in (rows.error, left))
    part = ResidualPart(learned_torque_name(limb.name), "Nm", before, after)
    return part._replace(friction=tuple(kept.values())) if after < _LIMB_HURDLE * before else part


def _rows_of(model: Model, limb: Limb, log: JointLog) -> _Rows:
    """Those in which the limb moves, and all was measured."""
    joints = limb.joints
    physics = inverse_dynamics(model.arm, model.learned(limb).efforts, log, limb)
    error = (log.quantity("effort") - physics.effort)[:, joints]
    moving = (np.abs(physics.velocity[:, joints]) > MOVING_SPEED).any(axis=1)
    rows = np.flatnonzero(moving & np.isfinite(error).all(axis=1))
    rows = rows[np.unique(log.time[rows] // _ROW_SECONDS, return_index=True)[1]]
    seconds = np.diff(log.time[rows], prepend=-np.inf)[:, None].repeat(len(joints), axis=1)
    share = np.minimum(seconds / _CORRELATION_SECONDS, 1.0)
    memory = memories(np.zeros((len(joints), len(TRAVELS))), physics.travels()[:, joints])
    per_kilogram = -model.arm.model.opt.gravity @ Kinematics(model.arm, limb).tool_at(physics.position[rows])[2]
    own = np.ix_(rows, joints)
    inputs = physics.sign[own], physics.velocity[own], physics.load[own], memory[rows]
    return _Rows(error[rows], share, physics.friction[own], per_kilogram, *inputs)


def _without_faults(rows: _Rows, log: Indices) -> Floats:
    """The errors, less what an offset, a payload or a stiff joint would explain in each log."""
    error = rows.error.copy()
    faults = np.stack([np.ones(len(error)), rows.per_kilogram, rows.friction, rows.sign, rows.velocity], axis=1)
    for each in np.unique(log):
        own = log == each
        error[own] -= faults[own] @ _robust(faults[own], error[own], rows.share[own], 1e-6)
    return error


def _ensemble(joint: str, rows: _Rows) -> JointFriction:
    most = float(rows.most_friction) + 1e-6
    load = max(float(np.abs(rows.load).max()), most)  # one that is less than the friction is no reason to fade
    spreads = _PRIOR_SHARE * most / np.where(BY_LOAD, load, 1.0)
    columns = terms(rows.sign, rows.velocity, rows.load, rows.memory) * spreads
    stretch = folds.stretches(len(columns))
    seen = (stretch != each for each in range(folds.MEMBERS))
    members = np.array([spreads * _robust(columns[own], rows.error[own], rows.share[own], 1.0) for own in seen])
    return JointFriction.of(joint, float(np.abs(rows.velocity).max()), load, most, members)


def _robust(columns: Floats, target: Floats, share: Floats, pull: float) -> Floats:
    """By Huber's loss, so that a collision counts for little. ``pull`` is the precision of a prior at zero."""
    size = np.abs(target).mean() + 1e-9
    left = target
    for _ in range(_ROUNDS):
        weighted = columns.T * (share / (size * np.maximum(np.abs(left), size)))
        found = np.linalg.solve(weighted @ columns + pull * np.eye(columns.shape[1]), weighted @ target)
        left = target - columns @ found
    return np.asarray(found)
