"""A robot's limbs: each arm or finger, with its tool and its gripper, and its wheels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from twindeck.comms.requests import BASE
from twindeck.twin.physics.tool import GRIPPER_JOINT

GROUP_TEXT = "group "
"""A model names a group's tool site in a custom text, whose name is this and then the group's."""


@dataclass(frozen=True)
class JointGroup:
    """Joints are given by their place in ``Arm.joints``. The tool is a ``site`` or, if that is None, the ``body``."""

    name: str
    joints: tuple[int, ...]  # those that move the tool, base outwards
    grippers: tuple[int, ...]
    body: int
    site: int | None
    rolls: bool = False  # its joints are wheels side by side, and its tool is the base


def moves(model: Any, joint: int, body: int) -> bool:
    while body and body != model.jnt_bodyid[joint]:
        body = model.body_parentid[body]
    return bool(body)


def limb_of(model: Any, body: int) -> int:
    """The first body that can move on the way from the world to this one. For one that is fixed, the world."""
    while model.body_weldid[model.body_parentid[body]]:
        body = model.body_parentid[body]
    return int(model.body_weldid[body])


def joint_groups(
    model: Any,
    drives: Callable[[int, int], bool],
    ids: list[int],
    grippers: list[int],
    wheels: list[int],
    named: dict[str, int],
    tool: int,
) -> tuple[JointGroup, ...]:
    """The one with the ``tool`` site, the other ``named`` sites', and one for each limb that those leave over.

    ``drives`` says whether a joint moves a body, if only through one that mimics it.
    """
    moving = [index for index in range(len(ids)) if index not in (*grippers, *wheels)]
    found: list[JointGroup] = []

    def add(name: str, body: int, site: int | None) -> None:
        joints = tuple(index for index in moving if drives(ids[index], body))
        if joints:
            own = tuple(index for index in grippers if _carries(model, [ids[each] for each in joints], ids[index]))
            found.append(JointGroup(name, joints, own, body, site))

    add(next((name for name, site in named.items() if site == tool), "arm"), int(model.site_bodyid[tool]), tool)
    if wheels:
        base = int(model.body_rootid[model.site_bodyid[tool]])
        found.append(JointGroup(BASE, tuple(wheels), (), base, None, rolls=True))
    for name, site in named.items():
        if site != tool:
            add(name, int(model.site_bodyid[site]), site)
    for index in moving:
        body = int(model.jnt_bodyid[ids[index]])
        outermost = not any(
            other > index and moves(model, ids[index], model.jnt_bodyid[ids[other]]) for other in moving
        )
        if outermost and not any(index in group.joints for group in found):
            sites = [site for site in range(model.nsite) if model.site_bodyid[site] == body]
            names = model.body(body).name, *(model.site(site).name for site in sites), f"group_{len(found) + 1}"
            taken = {"", *(model.joint(joint).name for joint in ids), *(group.name for group in found)}
            add(next(name for name in names if name not in taken), body, next(iter(sites), None))
    return tuple(found)


def _carries(model: Any, limb: list[int], gripper: int) -> bool:
    """Whether the gripper sits on the limb's wrist. A limb whose tool is on a jaw ends in that jaw's own joint."""
    wrists = [joint for joint in limb if not GRIPPER_JOINT.search(model.joint(joint).name)] or limb
    return moves(model, wrists[-1], model.jnt_bodyid[gripper])
