"""Feet or wheels that slide under load, at less grip than the floor has had."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.base_residual import BaseResidual
from twindeck.twin.physics.base_dynamics import Stature
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.calibration import LOST_GRIP
from twindeck.twin.task.starts import home_pose

_LOST_TRACTION = 0.25  # of the model's friction: wheels seldom show how much they could have
_WINDOW_SECONDS = 2.5
_LEAST_SECONDS = 0.09  # of sliding within the window
_LEAST_SPINNING = 0.25  # likewise for a wheel, which a push lifts before it has been recognised
_MORE_OFTEN = 2.0  # than the gait has slid so far
_PAUSE_SECONDS = 0.6  # between slides, after which the next is taken for the first
_GONE_SECONDS = 10.0
SLIDING_SPEED = 0.06  # of the stature's speed
_LOADED = 0.5  # of an even share of the weight
_OPPOSED = 0.7  # the least cosine between the ground's force and the way back
_REMEMBERED = 3000
_ENOUGH = 50


@dataclass(frozen=True, slots=True)
class _Block:
    time: float
    span: float
    used: Floats  # the level force on each foot over the upward one, NaN for a foot that bears little
    sliding: Mask


class SlipWatch:
    """Friction that slides is at its limit, so the force then gives the floor's coefficient."""

    def __init__(self, model: Model) -> None:
        arm = model.arm
        self._stature = Stature.of(arm, home_pose(model.cell.task, arm))
        self._wheels = [arm.joints[joint] for joint in arm.wheels.joints] if arm.wheels else []
        self._learned = model.healthy.base.grip if model.healthy.base else None
        if arm.wheels:
            self._learned = FloorFriction(SceneState.of(arm.mjcf).arm).coefficient * _LOST_TRACTION / LOST_GRIP
        self._window: deque[_Block] = deque()
        self._earlier: deque[float] = deque(maxlen=_REMEMBERED)
        self._slid_earlier: deque[bool] = deque(maxlen=_REMEMBERED)
        self._slid_at = -math.inf
        self._was_sliding: Mask = np.zeros(1, bool)
        self.finding: Finding | None = None

    @property
    def shown_grip(self) -> float | None:
        """The most that the floor has given a loaded foot before the window, but for outliers."""
        if self._wheels or len(self._earlier) < _ENOUGH:
            return None
        return float(np.percentile(self._earlier, 98))

    def update(self, residual: BaseResidual) -> None:
        if np.isnan(residual.slides).any():
            return
        now = residual.time
        newest = self._block(residual)
        self._window.append(newest)
        while self._window[0].time < now - _WINDOW_SECONDS:
            oldest = self._window.popleft()
            if self.finding is None:
                self._earlier.extend(oldest.used[~np.isnan(oldest.used)].tolist())
                self._slid_earlier.append(bool(oldest.sliding.any()))
        if newest.sliding.any():
            self._judge([each for each in self._window if each.sliding.any()])
        elif now - self._slid_at > _GONE_SECONDS:
            self.finding = None

    def pause(self) -> None:
        self._window.clear()

    def _block(self, residual: BaseResidual) -> _Block:
        stature = self._stature
        share = stature.weight / max(len(residual.forces), 1)
        upward = np.full(len(self._wheels), share) if self._wheels else residual.forces[:, 2]
        force = np.hypot(*residual.forces[:, :2].T)
        speed = np.hypot(*residual.slides[:, :2].T)
        opposed = -(residual.forces * residual.slides)[:, :2].sum(axis=1) > _OPPOSED * force * speed
        loaded = upward > _LOADED * share
        sliding = loaded & residual.sliding & (speed > SLIDING_SPEED * stature.speed) & (opposed | bool(self._wheels))
        goes_on = sliding & self._was_sliding  # every foot scuffs for a moment as it lands
        self._was_sliding = sliding
        return _Block(residual.time, residual.span, force / np.where(loaded, upward, np.nan), goes_on)

    def _judge(self, slid: Sequence[_Block]) -> None:
        seconds = np.array([each.span * each.sliding for each in slid])
        habit = sum(self._slid_earlier) / max(len(self._slid_earlier), _ENOUGH) * _WINDOW_SECONDS
        least = _LEAST_SPINNING if self._wheels else _LEAST_SECONDS
        if seconds.max(axis=1).sum() < least + _MORE_OFTEN * habit:
            return
        usual, most = np.percentile(np.concatenate([each.used[each.sliding] for each in slid]), (75, 90)).tolist()
        if usual >= LOST_GRIP * max(self._learned or 0.0, self.shown_grip or 0.0):
            return
        self._slid_at = slid[-1].time
        pauses = np.flatnonzero(np.diff([each.time for each in slid], prepend=-math.inf) > _PAUSE_SECONDS)
        found = self.finding or Finding("slip", slid[pauses[-1]].time, "slippery_floor")
        each = seconds.sum(axis=0)
        alone = bool(self._wheels) and each.max() > 3 * (each.sum() - each.max())
        wheel = self._wheels[each.argmax()] if alone else None
        self.finding = replace(
            found, cause="wheel_slip" if alone else "slippery_floor", joint=wheel, estimate=round(most, 3)
        )
