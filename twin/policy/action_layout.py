"""Which numbers of an action drive which joints or tools of one robot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import BASE_AXES, Action
from twindeck.twin.spec.validation import blamed_on

_POSE = 7  # x, y, z, and a quaternion


@dataclass(frozen=True)
class ActionPart:
    action: Action
    columns: slice  # of the action
    joints: list[int]  # that it drives
    group: int  # of a tool or a grip
    scale: Floats
    offset: Floats

    def values(self, action: Floats) -> Floats:
        """In SI units."""
        own = action[self.columns]
        if (most := self.action.clip) is not None:
            own = np.minimum(np.maximum(own, -most), most)
        return own * self.scale + self.offset

    def numbers(self, values: Floats) -> Floats:
        """Those of an action that come nearest to these ``values``."""
        own: Floats = (values - self.offset) / np.where(self.scale, self.scale, np.inf)
        return own if self.action.clip is None else own.clip(-self.action.clip, self.action.clip)


def action_layout(actions: Sequence[Action], arm: Arm) -> list[ActionPart]:
    """Raises ``WrongValue``."""
    parts: list[ActionPart] = []
    for index, action in enumerate(actions):
        with blamed_on(f"actions.{index}"):
            parts.append(_part(action, arm, action_size(parts)))
    driven = Counter(joint for part in parts for joint in part.joints)
    if twice := [arm.joints[joint] for joint, count in driven.items() if count > 1]:
        raise WrongValue(f"more than one action drives {listed(twice, 6)}", "actions")
    return parts


def action_size(parts: Sequence[ActionPart]) -> int:
    return int(parts[-1].columns.stop) if parts else 0


def _part(action: Action, arm: Arm, first: int) -> ActionPart:
    group = 0
    if action.type in ("tool_velocity", "tool_pose", "grip"):
        if len(action.names) > 1:
            raise InputError(f"a {action.type} is for one joint group")
        group = arm.group_named("".join(action.names))
        joints = list(arm.groups[group].grippers if action.type == "grip" else arm.groups[group].joints)
        size = {"tool_velocity": len(action.axes), "tool_pose": _POSE, "grip": 1}[action.type]
        if arm.groups[group].rolls:
            raise InputError(f"wheels take no {action.type}: give them a base_velocity")
    elif action.type == "base_velocity":
        joints = _wheels(action, arm)
        size = len(action.base_axes)
    else:
        joints = arm.joints_named(action.names)
        size = len(joints)
    if not joints:
        raise InputError(f"the joint group {arm.groups[group].name} has no gripper")
    for name, values in (("scale", action.scale), ("offset", action.offset)):
        if isinstance(values, tuple) and len(values) != size:
            raise InputError(f"this {action.type} has {size} numbers, and its {name} has {len(values)}")
    return ActionPart(
        action, slice(first, first + size), joints, group, np.array(action.scale), np.array(action.offset)
    )


def _wheels(action: Action, arm: Arm) -> list[int]:
    if arm.wheels is None:
        raise InputError("a base_velocity is for a robot on wheels, and this one has none")
    axes = action.base_axes
    if action.names or not axes or len(set(axes) & set(BASE_AXES)) != len(axes):
        raise InputError(f"a base_velocity takes no joints, and its axes are any of {listed(BASE_AXES)}, once each")
    wheels: list[int] = arm.wheels.joints.tolist()
    return wheels
