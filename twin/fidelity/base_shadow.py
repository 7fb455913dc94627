"""The twin of a robot that walks or rolls. It stands on the ground, and its base is put back with its joints."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.shadow import Shadow, ShadowStretch, Trajectory, Twin
from twindeck.twin.fidelity.tracked_objects import ObjectStates
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import FloatingBase
from twindeck.twin.physics.base_dynamics import Stature
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.ground import alone_on_the_ground, is_flat
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.stance import Stance
from twindeck.twin.spec.calibration_residual import LearnedResidual
from twindeck.twin.task.starts import home_pose

_LEVEL = np.array([1.0, 0.0, 0.0, 0.0])
_LEAST_SLOPE = 0.03  # rad
_FOOTHOLDS = 15  # anchorings over which the slope is taken
_SPREAD = 0.05  # of its height: footholds that are closer together say little of a slope
_FOLLOWING = 0.2  # of an error in the floor's height, at each anchoring
_STEP = 0.03  # of its height: a greater error is a step, and is followed at once


@dataclass(frozen=True)
class _Levelling:
    """The twin's state is the robot's, turned about the base by ``turn`` and then lowered."""

    turn: Floats
    lowered: float


class _Ground:
    """Where the robot's ground is, for a twin whose own floor is the model's.

    A base's height may drift, or be that of a stair. So the twin is put as far into its floor as it has lately been
    by its own physics. A walker's slope is the plane through its last footholds.
    """

    def __init__(self, arm: Arm, home: Floats) -> None:
        self._walks = arm.walks
        self._feet = Feet(arm)
        self._height = Stature.of(arm, home).height
        self._stance = Stance(arm, home)
        self._may_slope = arm.walks and is_flat(arm)
        self.forget()

    def forget(self) -> None:
        self._moments = np.zeros((4, 4))
        self._lowered: float | None = None

    def placement(self, position: Floats, state: Floats, contacts: Floats, twin: "_BaseTwin | None") -> _Levelling:
        """``twin`` is one that has been running, and is at the same moment."""
        turn = self._levelling(position, state, contacts) if self._may_slope else _LEVEL
        pose = np.append(state[:3], rotations.product(turn, state[3:7]))
        step = _STEP * self._height
        if twin is None or self._lowered is None or twin.unstable:
            self._lowered = 0.0
            with suppress(InputError):  # beyond the model's ground, the twin falls
                standing = self._stance.on_ground(position, pose) if self._walks else self._stance.start()
                self._lowered = pose.item(2) - standing.item(2)
            return _Levelling(turn, self._lowered)
        error = self._lowest(position, pose) - self._lowest(*twin.pose()) - self._lowered
        steady = self._walks and turn is _LEVEL
        self._lowered += error - (1 - _FOLLOWING) * min(max(error, -step), step) if steady else error
        return _Levelling(turn, self._lowered)

    def _lowest(self, position: Floats, pose: Floats) -> float:
        if not self._walks:
            return pose.item(2)
        self._feet.place(position, pose[3:7])
        return pose.item(2) - self._feet.height

    def _levelling(self, position: Floats, state: Floats, contacts: Floats) -> Floats:
        self._feet.place(position, state[3:7])
        soles = self._feet.soles() + state[:3]
        down = soles[np.argsort(soles[:, 2])[:1]] if np.isnan(contacts).any() else soles[contacts > 0]
        points = np.column_stack([down, np.ones(len(down))])
        self._moments = self._moments * (1 - 1 / _FOOTHOLDS) + points.T @ points
        count = max(self._moments[3, 3], 1e-9)
        spread = self._moments[:3, :3] / count - np.outer(self._moments[3, :3], self._moments[3, :3]) / count**2
        east, north = np.linalg.solve(spread[:2, :2] + (_SPREAD * self._height) ** 2 * np.eye(2), spread[:2, 2])
        if count < _FOOTHOLDS / 3 or math.hypot(east, north) < _LEAST_SLOPE:
            return _LEVEL
        return rotations.quaternion_of_vector(np.array([-north, east, 0.0]))


class _BaseTwin(Twin):
    def __init__(self, arm: Arm, residual: LearnedResidual | None) -> None:
        super().__init__(arm, residual, contacts=True)
        self._base = FloatingBase(arm, self._data)
        joint = arm.model.body_jntadr[arm.base]
        self._pose = slice(arm.model.jnt_qposadr[joint], arm.model.jnt_qposadr[joint] + 7)
        self._speeds = slice(arm.model.jnt_dofadr[joint], arm.model.jnt_dofadr[joint] + 6)
        self._origin: Floats = np.zeros(3)
        self._placement = _Levelling(_LEVEL, 0.0)

    def pose(self) -> tuple[Floats, Floats]:
        """Of its joints and of its base, over its own floor."""
        return self._data.qpos[self._arm.qpos], self._data.qpos[self._pose]

    def stand(self, state: Floats, placement: _Levelling) -> None:
        """After ``anchor``."""
        self._origin = state[:3]
        self._placement = placement
        turn = rotations.matrix_of(placement.turn)
        self._model.opt.gravity = turn.dot(self._arm.model.opt.gravity)
        place = state[:3] - (0, 0, placement.lowered)
        orientation = rotations.product(placement.turn, state[3:7])
        self._base.place(np.concatenate([place, orientation, turn.dot(state[7:10]), state[10:]]))

    def _trajectory(self, positions: Floats, velocities: Floats) -> Trajectory:
        turn, lowered = self._placement.turn, self._placement.lowered
        back = rotations.matrix_of(turn)
        base = np.hstack([positions[:, self._pose], velocities[:, self._speeds]])
        base[:, :3] = (base[:, :3] + (0, 0, lowered) - self._origin) @ back + self._origin
        base[:, 3:7] = quaternions.product(rotations.inverse(turn), base[:, 3:7])
        base[:, 7:10] = base[:, 7:10] @ back
        return super()._trajectory(positions, velocities)._replace(base=base)


class BaseShadow(Shadow):
    """``friction`` is a factor on the floor's."""

    def __init__(self, model: Model, friction: float = 1.0) -> None:
        self._own = alone_on_the_ground(model.arm)
        FloorFriction(self._own).scale(friction, np.ones(len(self._own.joints)))
        super().__init__(model)
        self._ground = _Ground(self._own, home_pose(model.cell.task, model.arm))

    def stretches(self, run: BlockRun) -> list[ShadowStretch]:
        """The runs need not be in a row."""
        if len(self._times) and self._times[-1] != run.time[0]:
            self._turn = None
        return super().stretches(run)

    def _new_twin(self) -> Twin:
        return _BaseTwin(self._own, self._residual)

    def _unguided(self, run: BlockRun) -> list[bool]:
        unknown = np.isnan(run.over_blocks(np.maximum, run.base.state.sum(axis=1))) if run.base else True
        return list(unknown | np.array(super()._unguided(run)))

    def _restart(self, twins: list[Twin], run: BlockRun, row: int, objects: ObjectStates) -> None:
        super()._restart(twins, run, row, objects)
        if run.base is None:
            return
        running = next((each for each in self._twins if each not in twins and isinstance(each, _BaseTwin)), None)
        if running is None:
            self._ground.forget()
        standing = [each for each in twins if isinstance(each, _BaseTwin)]
        state = run.base.state[row]
        placement = self._ground.placement(standing[0].pose()[0], state, run.base.contacts[row], running)
        for twin in standing:
            twin.stand(state, placement)


def shadow_of(model: Model) -> Shadow:
    return BaseShadow(model) if model.arm.floating else Shadow(model)
