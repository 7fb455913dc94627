"""The whole cell in MuJoCo, with contacts, and the physical quantities that can be changed while it runs."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.errors import InputError, UnstableSimulation
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.object_shapes import object_shapes
from twindeck.twin.physics.scene_state import SceneState

_NO_PAYLOAD = 1e-6
FIXED_BASE_ONLY = "PyBullet takes only a robot whose base is fixed"
BASE = -1
"""In place of a joint group: the base."""


def _instrument(plain: Arm, spec: Any) -> None:
    """``plain`` is the same model as it was. Each group's tool gets a body, on which a payload or a push can act.

    So, last, does the centre of mass of a base that moves.
    """
    bodies = list(spec.bodies)
    places = [
        (each.body, np.zeros(3) if each.site is None else plain.model.site_pos[each.site]) for each in plain.groups
    ]
    if plain.floating:
        places.append((_trunk(plain), plain.model.body_ipos[_trunk(plain)]))
    for index, (body, place) in enumerate(places):
        name = f"twindeck_payload {index}"
        bodies[body].add_body(name=name, pos=place, mass=_NO_PAYLOAD, inertia=[1e-9] * 3, ipos=[0, 0, 0])
    tool = spec.site(spec.text("tool").data)
    spec.add_sensor(
        name="twindeck_wrist", type=mujoco.mjtSensor.mjSENS_FORCE, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=tool.name
    )


def _trunk(arm: Arm) -> int:
    """The heaviest body that is fixed to the base, which itself is often only a frame."""
    return int(np.argmax(arm.model.body_mass * (arm.model.body_weldid == arm.base)))


def _sized(model: Any, body: int) -> list[tuple[Floats, Indices, Floats]]:
    """Each of the model's arrays that has lengths of that body, with their rows and their values."""
    geoms = np.flatnonzero(model.geom_bodyid == body)
    boxes = model.body_bvhadr[body] + np.arange(model.body_bvhnum[body])
    places = [(each, geoms) for each in (model.geom_size, model.geom_pos, model.geom_rbound, model.geom_aabb)]
    places += [(model.bvh_aabb, boxes), (model.body_ipos, np.array([body]))]
    return [(array, rows, np.array(array[rows])) for array, rows in places]


class Simulation:
    """Each ``step`` is ``period`` long, and is worked out in as many ``substeps``."""

    def __init__(self, mjcf: str, objects: Sequence[str], period: float = TIMESTEP, substeps: int = 1) -> None:
        self.arm = arm = Arm(mjcf, free=True, edit=partial(_instrument, SceneState.of(mjcf).arm))
        arm.model.opt.timestep = period / substeps
        self._model = model = arm.model
        self._data = data = mujoco.MjData(model)
        self.scene = SceneState(arm, data)
        for name in objects:
            self.scene.object_state(name)
        self._objects = {name: model.body(name).id for name in objects if name in arm.loose}
        self._shapes = object_shapes(arm)
        self._sizes = {name: _sized(model, body) for name, body in self._objects.items()}
        self._weights = np.array(model.body_mass), np.array(model.body_inertia), np.array(model.opt.gravity)
        self.rise: dict[str, float] = {}
        """By how much higher (m) each object rests, at its present size."""
        self._warnings = data.warning.number[mujoco.mjtWarning.mjWARN_BADQPOS : mujoco.mjtWarning.mjWARN_BADCTRL + 1]
        self._scratch = mujoco.MjData(model)
        self._tool = data.site_xpos[arm.tool]
        self.wrist_force = 0.0
        """The greatest during the last step."""
        self._payloads = [model.body(f"twindeck_payload {index}").id for index in range(len(arm.groups) + arm.floating)]
        self._wrist = data.sensor("twindeck_wrist").data
        self._links = model.jnt_bodyid[arm.ids]
        self._nominal = [
            np.array(each[self._links]) for each in (model.body_mass, model.body_inertia, model.body_gravcomp)
        ]
        self.dry_friction: Floats = model.dof_frictionloss[arm.dofs]
        self._viscous: Floats = model.dof_damping[arm.dofs]
        self._servo_damping = arm.servo_damping / substeps
        self._substeps = substeps
        self._gains = (0 * arm.stiffness, arm.limp_damping), (arm.stiffness, arm.servo_damping)
        self.limp = False
        self._limp_joints = np.zeros(len(arm.joints), bool)
        self._gain_factors = np.ones((2, len(arm.joints)))
        self._most_efforts = model.actuator_forcerange[arm.servos], model.jnt_actfrcrange[arm.ids]
        self._trunk = _trunk(arm)
        self._trunk_centre = np.array(model.body_ipos[self._trunk])
        self._floor = FloorFriction(arm) if arm.floating else None
        self._qpos = data.qpos
        self._qvel = data.qvel
        self._ctrl = data.ctrl
        self._applied = data.qfrc_actuator
        self._no_effort = np.zeros(model.nv)
        self._friction = model.dof_frictionloss
        self.position, self.velocity, self.effort = np.zeros((3, len(arm.joints)))

    def reset(self, position: Floats) -> None:
        mujoco.mj_resetData(self._model, self._data)
        if self.limp:
            self.go_limp(np.zeros(len(position), bool))
        self.arm.pose(self._data.qpos, position)
        self._ctrl[self.arm.controls] = position
        mujoco.mj_forward(self._model, self._data)
        self.position = position.copy()
        self.velocity = np.zeros_like(position)
        self.effort = self._applied[self.arm.dofs]

    def set_moving(self, velocity: Floats, target: Floats) -> None:
        """After ``reset``: the joints' speeds, and where their servos are aiming."""
        self.arm.pose(self._qvel, velocity, speeds=True)
        self._ctrl[self.arm.controls] = target
        self.settle()
        self.velocity = velocity.copy()
        self.effort = self._applied[self.arm.dofs]

    @property
    def collapsed(self) -> bool:
        """Whether every joint but the grippers' is limp."""
        return bool(self._limp_joints[self.arm.moving].all())

    def go_limp(self, limp: Mask) -> None:
        """These joints' servos lose their stiffness, and the others have it back."""
        stiffness, damping = np.where(limp, *self._gains) * self._gain_factors
        servos = self.arm.servos
        self._model.actuator_gainprm[servos, 0] = stiffness
        self._model.actuator_biasprm[servos, 1] = -stiffness
        self._model.actuator_biasprm[servos, 2] = -damping
        self._servo_damping = damping / self._substeps
        self._limp_joints = limp
        self.limp = bool(limp.any())

    def vary_servos(self, strength: Floats, stiffness: Floats, damping: Floats) -> None:
        """Factors. That of ``strength`` is on both gains, and on the limit of the effort."""
        self._gain_factors = strength * np.array([stiffness, damping])
        of_servos, of_joints = self._most_efforts
        self._model.actuator_forcerange[self.arm.servos] = of_servos * strength[:, None]
        self._model.jnt_actfrcrange[self.arm.ids] = of_joints * strength[:, None]
        self.go_limp(self._limp_joints)

    def vary_base(self, mass: float, centre: Floats, floor_friction: float, traction: Floats, tip: Floats) -> None:
        """Between ``vary`` and ``configure``. ``tip`` is the rotation of the floor, by whose inverse gravity turns."""
        if self._floor is None:
            return
        model = self._model
        masses, inertias, _ = self._weights
        model.body_mass[self._trunk] = masses[self._trunk] * mass
        model.body_inertia[self._trunk] = inertias[self._trunk] * mass
        model.body_ipos[self._trunk] = self._trunk_centre + centre
        model.body_sameframe[self._trunk] = 0  # or MuJoCo would not look at that
        model.opt.gravity = model.opt.gravity.dot(tip)
        self._floor.scale(floor_friction, traction)

    def vary(self, sizes: Mapping[str, float], masses: Mapping[str, float], gravity: float) -> None:
        """Factors, of which the first two are by object. Call ``configure`` afterwards."""
        model = self._model
        mass, inertia, pull = self._weights
        for name, body in self._objects.items():
            size = sizes[name]
            if size != 1 and not self._shapes[name].resizable:
                raise InputError(f"{name} cannot change its size, since it is a mesh or has several bodies")
            for array, rows, nominal in self._sizes[name]:
                array[rows] = nominal * size
            model.body_mass[body] = mass[body] * masses[name]
            model.body_inertia[body] = inertia[body] * masses[name] * size**2
            self.rise[name] = (size - 1) * self._shapes[name].depth
        model.opt.gravity = pull * gravity

    def configure(self, mass: Floats, viscous: Floats, payload: float, group: int = 0) -> None:
        """Scale each joint's link mass and viscous friction. The controller still compensates the nominal masses.

        The ``payload``, and any push from now on, is at that joint group's tool, or on the ``BASE``.
        """
        model = self._model
        masses, inertias, compensation = self._nominal
        model.body_mass[self._links] = masses * mass
        model.body_inertia[self._links] = inertias * mass[:, None]
        model.body_gravcomp[self._links] = compensation / mass
        self._payload = self._payloads[group]
        model.body_mass[self._payloads] = _NO_PAYLOAD
        model.body_mass[self._payload] = max(payload, _NO_PAYLOAD)
        model.dof_damping[self.arm.dofs] = self._viscous * viscous
        mujoco.mj_setConst(model, self._scratch)

    def push(self, force: Floats) -> None:
        """A force (N, world frame) on the tool point, until the next call."""
        self._data.xfrc_applied[self._payloads] = 0
        self._data.xfrc_applied[self._payload, :3] = force

    def step(self, targets: Sequence[Floats], dry_friction: Floats) -> None:
        """With the servos' targets for each substep. The ``effort`` is the mean over them."""
        arm = self.arm
        before = self.velocity
        self.wrist_force = 0.0
        self._friction[arm.dofs] = dry_friction
        applied = self._no_effort
        for target in targets:
            self._ctrl[arm.controls] = target
            mujoco.mj_step(self._model, self._data)
            applied = applied + self._applied
            force = math.hypot(*self._wrist.tolist())
            if force > self.wrist_force:
                self.wrist_force = force
        if any(self._warnings.tolist()):  # MuJoCo has put everything back where it began, and would carry on
            raise UnstableSimulation(
                "the simulation has become unstable: check the model, or lower the task's physics_step"
            )
        self.position = self._qpos[arm.qpos]
        self.velocity = self._qvel[arm.dofs]
        # MuJoCo reports the servo's force at the old speed, but integrates its damping at the new one.
        self.effort = applied[arm.dofs] / len(targets) - self._servo_damping * (self.velocity - before)

    def place_object(self, name: str, state: Floats) -> None:
        self.scene.place_object(name, state)

    def settle(self) -> None:
        """Brings the frames, sensors and contacts up to date with what was placed."""
        mujoco.mj_forward(self._model, self._data)

    @property
    def tool_position(self) -> Floats:
        return np.array(self._tool)
