"""A motion that shows every joint's friction and inertia, and stays within the cell's limits."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.parking import arms_of
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model

SECONDS = 40.0
RATE = 500
_HARMONICS = 5
_CANDIDATES = 40
_MARGIN = 0.02  # m, on top of the cell's clearance
_SHARE = 0.85  # of each speed and acceleration limit
_CHECK_EVERY = 25


def excitation(model: Model, start: Floats) -> JointLog:
    """Commands that begin and end at rest in ``start``: of random sums of sines, the one that can be made largest."""
    arm = model.stock
    if not arms_of(arm):
        raise InputError("this robot has no arm to exercise: calibrate it from a log in which it walks or drives")
    count = len(arm.moving)
    turning = ~np.isin(arm.moving, bearing_joints(arm))  # wheels stand
    time = np.arange(round(SECONDS * RATE) + 1) / RATE
    checker = _LimitChecker(model, start)
    if not checker.clear(start[None]):
        raise InputError("the starting pose is outside the cell's limits, or too near something: give another --start")
    fade = np.sin(np.pi / 2 * np.clip(np.minimum(time, SECONDS - time) / 3, 0, 1)) ** 2
    random = np.random.default_rng(0)
    best = np.zeros((len(time), count))
    for _ in range(_CANDIDATES):
        hertz = np.geomspace(0.06, 0.7, _HARMONICS)[:, None] * random.uniform(0.8, 1.25, (_HARMONICS, count))
        sizes = random.uniform(0.5, 1, hertz.shape) / hertz**0.8
        waves = sizes * np.sin(math.tau * (hertz * time[:, None, None] + random.random(hertz.shape)))
        swing = checker.largest(fade[:, None] * waves.sum(axis=1)) * turning
        best = max(best, swing, key=lambda each: float(np.log(each.std(axis=0) + 1e-9).sum()))
    if not best.any():
        raise InputError("the cell's limits leave no room to move around the starting pose: give another --start")
    commands = np.tile(start, (len(time), 1))
    commands[:, arm.moving] += best
    return JointLog(arm.joints, time, {"command": commands})


class _LimitChecker:
    def __init__(self, model: Model, start: Floats) -> None:
        self._safety = model.cell.safety
        self._start = start
        self._model = Clearance(model.stock.mjcf, model.cell.safety.keep_out)
        self._arm = self._model.arm
        self._with_tools = [not group.rolls for group in self._arm.groups]
        self._model.move(start)
        # Links that touch in the starting pose, as makers' models often do, may not get any nearer.
        self._gap = min(self._safety.clearance + _MARGIN, 0.5 * self._model.distances(0.05).min(initial=1.0))

    def largest(self, shape: Floats) -> Floats:
        arm = self._arm
        joints = arm.moving
        safety = self._safety
        start = self._start
        speed, acceleration = (np.abs(np.diff(shape, order, axis=0)).max(axis=0) * RATE**order for order in (1, 2))
        room = np.minimum((arm.high - start)[joints] / shape.max(axis=0), (arm.low - start)[joints] / shape.min(axis=0))
        widest = np.where(arm.slides[joints], 0.3, 1.2) / np.abs(shape).max(axis=0)
        most = [safety.joint_speed / speed, safety.joint_acceleration / acceleration, room, widest]
        swing = shape * _SHARE * np.min(most, axis=0)
        # The joints near the base move the tool furthest, so they give way first.
        shrink = np.ones(len(arm.joints))
        for limb in limbs_of(arm):
            shrink[limb.joints] = np.linspace(0.84, 0.94, len(limb.joints))
        for _ in range(25):
            poses = np.tile(start, (len(swing[::_CHECK_EVERY]), 1))
            poses[:, joints] += swing[::_CHECK_EVERY]
            if self.clear(poses):
                return np.array(swing)
            swing = swing * shrink[joints]
        return np.zeros_like(shape)

    def clear(self, poses: Floats) -> bool:
        space = self._safety.workspace
        fastest = _SHARE * self._safety.tool_speed * _CHECK_EVERY / RATE
        last = None
        if (poses < self._arm.low).any() or (poses > self._arm.high).any():
            return False
        for pose in poses:
            self._model.move(pose)
            tools = self._model.tool_points().reshape(-1, 3)[self._with_tools]
            if space is not None and ((tools - _MARGIN < space.low).any() or (tools + _MARGIN > space.high).any()):
                return False
            too_fast = last is not None and np.linalg.norm(tools - last, axis=1).max() > fastest
            if too_fast or self._model.distances(max(self._gap, 1e-3)).min(initial=1.0) < min(self._gap, 2 * self._gap):
                return False
            last = tools
        return True
