"""How a robot with a moving base stands: its size at home, and where the ground puts it."""

from collections.abc import Sequence

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import ground_pairs
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.scene_state import SceneState

_DOWN = np.array([0.0, 0.0, -1.0])
_ABOVE_ALL = 1000.0  # m
_NARROWEST = 0.15  # of its height
_BEND = 0.01  # rad or m


class Stance:
    def __init__(self, arm: Arm, home: Floats) -> None:
        self._arm = free = SceneState.of(arm.mjcf).arm
        self._home = home
        model = free.model
        self._data = data = mujoco.MjData(model)
        free.pose(data.qpos, home)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self._ground = sorted({ground for _, ground in ground_pairs(model, free.base)})
        self._feet = feet = Feet(free)
        self._as_modelled = np.concatenate([data.xpos[free.base], data.xquat[free.base]])
        feet.place(home, self._as_modelled[3:])
        centre = data.subtree_com[free.base] - data.xpos[free.base]
        self.mass = float(model.body_subtreemass[free.base])
        self.height: float = max(feet.height + centre.item(2), 1e-3)
        """Of its centre of mass above the floor."""
        spans = np.linalg.norm(feet.soles()[:, :2] - centre[:2], axis=1)
        self.reach = float(spans.max(initial=_NARROWEST * self.height))
        """From below its centre of mass to its furthest foot."""

    def start(self, given: Sequence[float] = ()) -> Floats:
        """The ``given`` pose, or else that in which the model has its base, standing on the ground at home."""
        return np.array(given) if given else self.on_ground(self._home, self._as_modelled, slack=0.0)

    def on_ground(self, position: Floats, state: Floats, slack: float = 0.05) -> Floats:
        """That state of the base, or else one above or below it in which the lowest foot touches the ground.

        Feet sink in, and gaits leave the ground, so it stays as it is within a ``slack`` of the robot's height.
        """
        feet = self._feet
        feet.place(position, state[3:7] / np.linalg.norm(state[3:7]))
        soles = state[:3] + (feet.soles() if feet.bodies else [[0, 0, -feet.height]])
        gap = min(z - self._ground_at(x, y, state.item(2)) for x, y, z in soles.tolist())
        if gap == np.inf:
            raise InputError(f"there is no ground under the robot at x = {state[0]:.3g} m, y = {state[1]:.3g} m")
        moved = state.copy()
        if abs(gap) > slack * self.height:
            moved[2] -= gap
        return moved

    def most_loaded_joint(self) -> str:
        """Of those with the longest lever on a foot's upward force, the first."""

        def heights(position: Floats) -> Floats:
            self._feet.place(position, self._as_modelled[3:])
            return self._feet.soles()[:, 2]

        bends = _BEND * np.eye(len(self._home))[self._arm.moving]
        levers = [np.abs(heights(self._home + bend) - heights(self._home - bend)).max(initial=0.0) for bend in bends]
        return self._arm.joints[int(self._arm.moving[np.argmax(np.round(levers, 5))])]

    def _ground_at(self, x: float, y: float, below: float) -> float:
        """Its height. Floors and terrain count anywhere, and other shapes only ``below``, since they may overhang."""
        model = self._arm.model
        data = self._data
        kinds = mujoco.mjtGeom
        highest = -np.inf
        for geom in self._ground:
            kind = kinds(model.geom_type[geom])
            top = _ABOVE_ALL if kind in (kinds.mjGEOM_PLANE, kinds.mjGEOM_HFIELD) else below
            start = np.array([x, y, top])
            if kind == kinds.mjGEOM_HFIELD:
                depth = mujoco.mj_rayHfield(model, data, geom, start, _DOWN)
            elif kind == kinds.mjGEOM_MESH:
                depth = mujoco.mj_rayMesh(model, data, geom, start, _DOWN)
            else:  # a plane's size is only how much of it is drawn
                size = np.zeros(3) if kind == kinds.mjGEOM_PLANE else model.geom_size[geom]
                depth = mujoco.mju_rayGeom(data.geom_xpos[geom], data.geom_xmat[geom], size, start, _DOWN, kind)
            if depth >= 0:
                highest = max(highest, top - depth)
        return highest
