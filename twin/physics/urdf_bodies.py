"""A URDF as a MuJoCo model, with a body for every link. No mass comes from a shape."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.physics.mimic import Mimic, without_chains
from twindeck.twin.physics.model_notes import Lack, note
from twindeck.twin.physics.regressor import set_inertia
from twindeck.twin.physics.rotations import matrix_of, quaternion_of, quaternion_of_rpy
from twindeck.twin.physics.urdf_shapes import add_shapes
from twindeck.twin.spec.ros_packages import Packages
from twindeck.twin.spec.urdf import ONE_AXIS, Link, Urdf, UrdfFault, UrdfJoint

_KIND = mujoco.mjtJoint
_SHORTEST_LINK = 0.02
"""A link with no mass and no shape, and shorter than this, only joins two axes."""


def urdf_spec(urdf: Urdf, packages: Packages) -> Any:
    spec = mujoco.MjSpec()
    spec.modelname = urdf.name
    spec.compiler.degree = False
    spec.compiler.boundmass = 1e-6
    spec.compiler.boundinertia = 1e-9
    tree = _Tree(spec, urdf)
    add_shapes(spec, urdf, tree.bodies, [*tree.still, *tree.moving], packages)
    note(spec, Lack.MASSES, _without_masses(tree.moving))
    return spec


class _Tree:
    """``still`` and ``moving`` have the links, in groups that are rigid together."""

    def __init__(self, spec: Any, urdf: Urdf) -> None:
        self._spec = spec
        self._urdf = urdf
        self._joints = list(urdf.joints.values())
        self._mimics = self._find_mimics()
        self.bodies: dict[str, Any] = {}
        self.still: list[list[Link]] = [[] for _ in urdf.roots]
        self.moving: list[list[Link]] = []
        for root, group in zip(urdf.roots, self.still, strict=True):
            self._add(root, spec.worldbody if root.name == "world" else spec.worldbody.add_body(name=root.name), group)
        for name, mimic in self._mimics.items():
            if self._joints[mimic.leader].kind in ONE_AXIS:
                self._couple(spec.joint(name), spec.joint(self._joints[mimic.leader].name), mimic)

    def _find_mimics(self) -> dict[str, Mimic]:
        places = {name: index for index, name in enumerate(self._urdf.joints)}
        tags = {joint.name: joint.mimic for joint in self._joints if joint.mimic}
        note(self._spec, Lack.LEADERS, (name for name, tag in tags.items() if tag[0] not in places))
        given = {places[name]: Mimic(places[to], *line) for name, (to, *line) in tags.items() if to in places}
        direct = without_chains(given)
        if circular := given.keys() - direct.keys():
            raise UrdfFault(f"the joint {self._joints[min(circular)].name} mimics itself, or joints that mimic it")
        return {self._joints[index].name: mimic for index, mimic in direct.items()}

    def _add(self, link: Link, body: Any, group: list[Link]) -> None:
        self.bodies[link.name] = body
        group.append(link)
        if body.name != "world":
            _write_inertial(body, link)
        for joint in link.joints:
            floats = joint.kind == "floating" and link in self._urdf.roots  # MuJoCo has free joints only on the world
            child = (self._spec.worldbody if floats else body).add_body(
                name="world link" if joint.child.name == "world" else joint.child.name,
                pos=joint.origin.xyz,
                quat=quaternion_of_rpy(joint.origin.rpy),
            )
            mimic = self._mimics.get(joint.name)
            if floats:
                child.add_joint(name=joint.name, type=_KIND.mjJNT_FREE)
            elif mimic and self._joints[mimic.leader].kind not in ONE_AXIS:
                _hold(child, joint, mimic.offset)
            else:
                _add_joint(child, joint)
            if child.joints:
                self.moving.append([])
            self._add(joint.child, child, self.moving[-1] if child.joints else group)

    def _couple(self, follower: Any, leader: Any, mimic: Mimic) -> None:
        """The follower's friction counts at the leader, and only the leader's limits hold."""
        equality = self._spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower.name, name2=leader.name)
        equality.data[:2] = mimic.offset, mimic.ratio
        leader.damping[0] += mimic.ratio**2 * follower.damping[0]
        leader.frictionloss += abs(mimic.ratio) * follower.frictionloss
        follower.damping[0] = follower.frictionloss = 0
        follower.range = follower.actfrcrange = [0, 0]


def _write_inertial(body: Any, link: Link) -> None:
    body.explicitinertial = True
    body.ipos = [0, 0, 0]
    if link.inertial is not None:
        xx, yy, zz, xy, xz, yz = link.inertial.inertia
        turn = matrix_of(quaternion_of_rpy(link.inertial.origin.rpy))
        body.mass = link.inertial.mass
        body.ipos = link.inertial.origin.xyz
        set_inertia(body, turn @ [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]] @ turn.T)


def _add_joint(body: Any, joint: UrdfJoint) -> None:
    axis = np.array(joint.axis)
    if joint.kind == "spherical":
        body.add_joint(name=joint.name, type=_KIND.mjJNT_BALL)
    elif joint.kind == "planar":
        across = np.roll(np.eye(3)[np.abs(axis).argmax()], 1)
        first = across - axis * (across @ axis)
        body.add_joint(name=f"{joint.name}_TX", type=_KIND.mjJNT_SLIDE, axis=first)
        body.add_joint(name=f"{joint.name}_TY", type=_KIND.mjJNT_SLIDE, axis=np.cross(axis, first))
        body.add_joint(name=f"{joint.name}_RZ", type=_KIND.mjJNT_HINGE, axis=axis)
    elif joint.kind in ONE_AXIS:
        added = body.add_joint(
            name=joint.name,
            type=_KIND.mjJNT_SLIDE if joint.kind == "prismatic" else _KIND.mjJNT_HINGE,
            axis=axis,
            range=joint.travel or (0, 0),
            actfrcrange=(-joint.effort, joint.effort),
            frictionloss=joint.friction,
        )
        added.damping[0] = joint.damping


def _hold(body: Any, joint: UrdfJoint, position: float) -> None:
    """A joint that mimics a fixed one stays at its offset."""
    turn = matrix_of(body.quat)
    if joint.kind == "prismatic":
        body.pos = body.pos + position * turn @ joint.axis
    else:
        about_axis = np.append(np.cos(position / 2), np.sin(position / 2) * np.array(joint.axis))
        body.quat = quaternion_of(turn @ matrix_of(about_axis))


def _without_masses(moving: list[list[Link]]) -> list[str]:
    """A mass of zero is believed, unless every one is zero."""
    weightless = [links for links in moving if not any(link.inertial and link.inertial.mass for link in links)]
    if len(weightless) < len(moving):
        weightless = [links for links in weightless if any(_has_extent(link) and not link.inertial for link in links)]
    return [links[0].name for links in weightless]


def _has_extent(link: Link) -> bool:
    reach = (np.linalg.norm(joint.origin.xyz) for joint in link.joints if joint.kind != "fixed")
    return bool(link.visuals or link.collisions) or any(each > _SHORTEST_LINK for each in reach)
