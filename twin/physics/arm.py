"""A compiled model, and where its joints, servos and tool are in MuJoCo's arrays."""

from collections.abc import Callable, Sequence
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.joint_groups import GROUP_TEXT, joint_groups, moves
from twindeck.twin.physics.mimic import followers, servo_of
from twindeck.twin.physics.model_notes import Lack, notes_on, worded_notes
from twindeck.twin.physics.tool import GRIPPER_JOINT
from twindeck.twin.physics.wheels import centre_base, wheel_radii, wheels_of

TIMESTEP = 0.002
_SINKING_SECONDS = 0.08
_REACHING_OUT = {"include", "extension", "plugin", "model", "attach", "replicate", "composite", "flexcomp"}


class Arm:
    """``joints`` are those with a servo: first the ``chain`` that moves the tool, base outwards, then the rest.

    Free bodies stay where the model puts them, and loose ones collide with nothing, unless ``free`` is set.
    ``edit`` may change the ``MjSpec`` before it is compiled.
    """

    def __init__(self, mjcf: str, *, free: bool = False, edit: Callable[[Any], None] | None = None) -> None:
        self.mjcf = mjcf
        try:
            spec = mujoco.MjSpec.from_string(_self_contained(mjcf))
            free_bodies = [each.parent for each in spec.joints if each.type == mujoco.mjtJoint.mjJNT_FREE]
            on_the_loose = {body.name for body in free_bodies}
            self.loose = {
                body.name: [index for index, geom in enumerate(body.geoms) if geom.contype or geom.conaffinity]
                for body in free_bodies
                if body.name
            }
            """Each named free body, with the places among its own geoms of those that collide."""
            self.warnings = worded_notes(spec)
            self.has_masses = not notes_on(spec, Lack.MASSES)
            """If not, it is kinematics only, and its efforts mean nothing."""
            _exclude_neighbours(spec, spec.worldbody)
            if not free:
                _pin_free_bodies(spec)
            if edit is not None:
                edit(spec)
            self.model = model = spec.compile()
            self.tool: int = model.site(spec.text("tool").data).id
            tools = {
                each.name.removeprefix(GROUP_TEXT): model.site(each.data).id
                for each in spec.texts
                if each.name.startswith(GROUP_TEXT)
            }
        except (ValueError, KeyError, AttributeError, mujoco.FatalError) as error:
            raise InputError(f"the robot's model cannot be loaded: {error}") from error
        self.tool_body = int(model.site_bodyid[self.tool])
        self.base = int(model.body_rootid[self.tool_body])
        self.floating = model.body(self.base).name in on_the_loose
        """Whether its base moves."""
        mimics = followers(model)
        places = model.jnt_qposadr.tolist()
        dofs = model.jnt_dofadr.tolist()
        self._following = [(places[joint], places[to], offset, ratio) for joint, (to, offset, ratio) in mimics.items()]
        self._following_speeds = [(dofs[joint], dofs[to], 0.0, ratio) for joint, (to, _, ratio) in mimics.items()]
        self._moved_with = {joint: [joint] for joint in range(model.njnt)}
        for joint, mimic in mimics.items():
            self._moved_with[mimic.leader].append(joint)
        driven = [joint for joint in range(model.njnt) if servo_of(model, joint) is not None]
        moves_tool = [joint for joint in driven if self.moves(joint, self.tool_body)]
        moves_tool = moves_tool or [joint for joint in driven if joint in wheel_radii(model)]
        ids = moves_tool + [joint for joint in driven if joint not in moves_tool]
        if not moves_tool:
            raise InputError("no joint of the model moves its tool point")
        self.ids = np.array(ids)
        self.wheels = wheels_of(model, self.base, ids)
        self.walks = self.floating and self.wheels is None
        """Whether it would fall if its joints froze."""
        if self.wheels and not free:
            centre_base(model, self.base)
        self.joints: tuple[str, ...] = tuple(model.joint(joint).name for joint in ids)
        self.chain = len(moves_tool)
        is_hand = all(GRIPPER_JOINT.search(name) for name in self.joints)
        self.grippers = [
            index
            for index in range(self.chain, len(ids))
            if GRIPPER_JOINT.search(self.joints[index]) and model.jnt_limited[ids[index]] and not is_hand
        ]
        wheels = self.wheels.joints.tolist() if self.wheels else []
        self.groups = joint_groups(model, self.moves, ids, self.grippers, wheels, tools, self.tool)
        """The first is the chain. The wheels are one, which is the chain only if there is no arm."""
        self.gripper = next(iter(self.groups[0].grippers), None)
        self.moving = np.array([index for index in range(len(ids)) if index not in self.grippers])
        """Every joint but the grippers', beginning with the chain."""
        self.model_order = np.argsort(self.ids)
        self.qpos = model.jnt_qposadr[ids].astype(np.intp)
        self.dofs = model.jnt_dofadr[ids].astype(np.intp)
        self.servos = np.array([servo_of(model, joint) for joint in ids])
        self.controls = model.actuator_ctrladr[self.servos].astype(np.intp)
        limited = model.jnt_limited[ids].astype(bool)
        self.low: Floats = np.where(limited, model.jnt_range[ids, 0], -np.inf)
        self.high: Floats = np.where(limited, model.jnt_range[ids, 1], np.inf)
        self.slides = model.jnt_type[ids] == mujoco.mjtJoint.mjJNT_SLIDE
        self.continuous = ~limited & ~self.slides
        self.rest: Floats = model.qpos0[self.qpos].copy()
        mirrored = np.abs(self.low) > np.abs(self.high)
        self.opened: Floats = np.where(mirrored, self.low, self.high)
        """A gripper is shut at the end of its range that is nearer to zero."""
        self.shut: Floats = np.where(mirrored, self.high, self.low)

    @property
    def stiffness(self) -> Floats:
        return np.array(self.model.actuator_gainprm[self.servos, 0])

    @property
    def servo_damping(self) -> Floats:
        return np.array(-self.model.actuator_biasprm[self.servos, 2])

    @property
    def most_effort(self) -> Floats:
        """The servo may be limited, or the joint, as it is in a URDF."""
        model = self.model
        servos = self.servos
        own = np.where(model.actuator_forcelimited[servos], model.actuator_forcerange[servos, 1], np.inf)
        return np.where(model.jnt_actfrclimited[self.ids], np.minimum(own, model.jnt_actfrcrange[self.ids, 1]), own)

    @property
    def target_range(self) -> tuple[Floats, Floats]:
        """What the servos take. A soft one pushes by aiming past where its joint can go."""
        limited = self.model.actuator_ctrllimited[self.controls]
        low, high = self.model.actuator_ctrlrange[self.controls].T
        travel = self.high - self.low
        return np.where(limited, low, self.low - travel), np.where(limited, high, self.high + travel)

    @property
    def limp_damping(self) -> Floats:
        """With which a walker sinks to the floor, when its servos have no stiffness."""
        return np.maximum(self.servo_damping, _SINKING_SECONDS * self.stiffness)

    def moves(self, joint: int, body: int) -> bool:
        """Itself, or through a joint that mimics it."""
        return any(moves(self.model, each, body) for each in self._moved_with[joint])

    def upstream(self, dofs: Sequence[int]) -> Mask:
        """(these, MuJoCo's speeds): each of them, and those between it and the world. There are none for -1."""
        found = np.zeros((len(dofs), self.model.nv), bool)
        for row, dof in zip(found, dofs, strict=True):
            while dof >= 0:
                row[dof] = True
                dof = self.model.dof_parentid[dof]
        return found

    def last_dof(self, body: int) -> int:
        """Of MuJoCo's speeds that move a body, the nearest to it."""
        welded = self.model.body_weldid[body]
        return int(self.model.body_dofadr[welded] + self.model.body_dofnum[welded] - 1) if welded else -1

    def joints_named(self, names: Sequence[str]) -> list[int]:
        """No name stands for every joint, and a group's for its joints with its grippers, both in the model's order."""
        if not names:
            return [int(index) for index in self.model_order]
        known = {"gripper": self.groups[0].grippers} if self.groups[0].grippers else {}
        known |= {group.name: (*group.joints, *group.grippers) for group in self.groups}
        known |= {name: (index,) for index, name in enumerate(self.joints)}
        if strangers := [name for name in names if name not in known]:
            raise InputError(f"there is no joint or group {strangers[0]!r}; there are {listed(known, 40)}")
        return [index for name in names for index in sorted(known[name], key=self.ids.item)]

    def group_named(self, name: str) -> int:
        """Its place in ``groups``. No name stands for the first."""
        names = [group.name for group in self.groups]
        if name and name not in names:
            raise InputError(f"there is no joint group {name!r}; the groups are {listed(names)}")
        return names.index(name) if name else 0

    def coupling(self, joints: Indices) -> Floats:
        """(MuJoCo's speeds, these joints): each joint's own speed, and that of the joints that mimic it."""
        matrix = np.zeros((self.model.nv, len(joints)))
        for column, unit in enumerate(np.eye(len(self.joints))[joints]):
            self.pose(matrix[:, column], unit, speeds=True)
        return matrix

    def pose(self, into: Floats, values: Floats, *, speeds: bool = False) -> None:
        """Write positions into MuJoCo's ``qpos``, or speeds into its ``qvel``, with the joints that mimic them."""
        into[self.dofs if speeds else self.qpos] = values
        for follower, leader, offset, ratio in self._following_speeds if speeds else self._following:
            into[follower] = offset + ratio * into.item(leader)

    def difference(self, first: Floats, second: Floats) -> Floats:
        """``first - second``, the short way round on continuous joints only."""
        gap = first - second
        return np.where(self.continuous, (gap + np.pi) % (2 * np.pi) - np.pi, gap) if self.continuous.any() else gap


def _exclude_neighbours(spec: Any, body: Any, base: tuple[str, ...] = ()) -> None:
    """Neighbouring links may overlap. MuJoCo knows that of all but the first, whose neighbour is fixed to the world."""
    for child in body.bodies:
        if not child.joints:
            _exclude_neighbours(spec, child, (*base, child.name))
        elif child.name:
            for name in filter(None, base):
                spec.add_exclude(bodyname1=name, bodyname2=child.name)


def _self_contained(mjcf: str) -> str:
    """A model from a socket or a recording may not open files, load plugins or multiply itself."""
    try:
        root = ElementTree.fromstring(mjcf)
        for element in root.iter():
            if element.tag in _REACHING_OUT or any(name.startswith("file") for name in element.attrib):
                raise ValueError(f"its <{element.tag}> needs a file or plugin, which a twin's model may not")
        if root.tag != "mujoco":
            raise ValueError("it is not MJCF")
        return ElementTree.tostring(root, encoding="unicode")
    except (ElementTree.ParseError, RecursionError) as error:
        raise ValueError(error) from error


def _pin_free_bodies(spec: Any) -> None:
    for joint in list(spec.joints):
        if joint.type == mujoco.mjtJoint.mjJNT_FREE:
            if len(joint.parent.find_all("joint")) == 1:
                for geom in joint.parent.find_all("geom"):
                    geom.contype = geom.conaffinity = 0
            spec.delete(joint)
