"""A compiled model, and where its joints, servos and tool are in MuJoCo's arrays."""

from collections.abc import Callable, Sequence
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.joint_groups import GROUP_TEXT, JointGroup, joint_groups, moves
from twindeck.twin.physics.tool import GRIPPER_JOINT

TIMESTEP = 0.002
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
            self.warnings = tuple(
                phrase("missing meshes of %1: %2", each.name.removeprefix("missing meshes of "), each.data)
                for each in spec.texts
                if each.name.startswith("missing meshes of ")
            )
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
        """Whether its base moves. The twin knows nothing of its contacts with the ground, and so says nothing of it."""
        self._followers = followers(model)
        dof_at = dict(zip(model.jnt_qposadr.tolist(), model.jnt_dofadr.tolist(), strict=True))
        self._following_speeds = [
            (dof_at[follower], dof_at[leader], 0.0, ratio) for follower, leader, _, ratio in self._followers.values()
        ]
        driven = [joint for joint in range(model.njnt) if servo_of(model, joint) is not None]
        moves_tool = [joint for joint in driven if self.moves(joint, self.tool_body)]
        ids = moves_tool + [joint for joint in driven if joint not in moves_tool]
        if not moves_tool:
            raise InputError("no joint of the model moves its tool point")
        self.ids = np.array(ids)
        self.joints: tuple[str, ...] = tuple(model.joint(joint).name for joint in ids)
        self.chain = len(moves_tool)
        self.grippers = [
            index
            for index in range(self.chain, len(ids))
            if GRIPPER_JOINT.search(self.joints[index]) and model.jnt_limited[ids[index]]
        ]
        self.groups: tuple[JointGroup, ...] = joint_groups(model, ids, self.grippers, tools, self.tool)
        """The first is the chain."""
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

    def moves(self, joint: int, body: int) -> bool:
        return moves(self.model, joint, body)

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
        for follower, leader, offset, ratio in self._following_speeds if speeds else self._followers.values():
            into[follower] = offset + ratio * into.item(leader)

    def difference(self, first: Floats, second: Floats) -> Floats:
        """``first - second``, the short way round on continuous joints only."""
        gap = first - second
        return np.where(self.continuous, (gap + np.pi) % (2 * np.pi) - np.pi, gap) if self.continuous.any() else gap


def servo_of(model: Any, joint: int) -> int | None:
    """The position actuator on a joint."""
    fitting = (
        (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT)
        & (model.actuator_trnid[:, 0] == joint)
        & (model.actuator_gear[:, 0] == 1)
        & (model.actuator_gainprm[:, 0] > 0)
        & (model.actuator_biasprm[:, 1] == -model.actuator_gainprm[:, 0])
    )
    return int(fitting.argmax()) if fitting.any() else None


def followers(model: Any) -> dict[int, tuple[int, int, float, float]]:
    """For each joint that mimics another: its qpos address, its leader's, and the offset and ratio between them."""
    found = {}
    for index in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)):
        follower = model.eq_obj1id[index]
        leader = model.eq_obj2id[index]
        offset, ratio = model.eq_data[index, :2]
        if servo_of(model, follower) is not None and servo_of(model, leader) is None and ratio:
            follower, leader, offset, ratio = leader, follower, -offset / ratio, 1 / ratio
        found[int(follower)] = (
            int(model.jnt_qposadr[follower]),
            int(model.jnt_qposadr[leader]),
            float(offset),
            float(ratio),
        )
    return found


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
