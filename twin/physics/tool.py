"""Where a model's tool point is."""

import re
from typing import Any

import mujoco

from twindeck.twin.errors import InputError, listed

# Best first: a point between the fingers says more than the flange behind it.
_USUAL = (r"tcp|pinch|gripper_?frame|^tool$", r"tool|end_?effector|(^|_)eef?(_|$)", r"attachment|flange")
_DRIVEN = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
GRIPPER_JOINT = re.compile(r"grip|finger|jaw|knuckle", re.IGNORECASE)


def find_tool(spec: Any, name: str, added_as: str = "twindeck_tool") -> Any:
    """The site at the tool point, added if need be: the one named, one with a usual name, or the end of the arm."""
    candidates = [*spec.sites, *spec.bodies[1:]]
    if name:
        found = [candidate for candidate in candidates if candidate.name == name]
        if not found:
            names = listed(candidate.name for candidate in candidates if candidate.name)
            raise InputError(f"the model has no site or body {name!r} for the tool; it has {names}")
    else:
        joints = {joint for joint in spec.joints if joint.type in _DRIVEN}
        if not joints:
            raise InputError(f"the model {spec.modelname!r} has no hinge or slide joints")
        of_arm = {joint for joint in joints if not GRIPPER_JOINT.search(joint.name)} or joints  # or else it is a hand
        moving = [candidate for candidate in candidates if _depth(candidate, of_arm)]
        found = [each for usual in _USUAL for each in moving if re.search(usual, each.name, re.IGNORECASE)]
        found = found or [max(spec.bodies[1:], key=lambda body: _depth(body, of_arm))]
    return found[0] if isinstance(found[0], mujoco.MjsSite) else found[0].add_site(name=added_as)


def _depth(element: Any, joints: set[Any]) -> int:
    """How many of these joints move a site or body."""
    body = element.parent if isinstance(element, mujoco.MjsSite) else element
    count = 0
    while body.name != "world":
        count += len(joints.intersection(body.joints))
        body = body.parent
    return count
