"""Pairs a stream's joints with a model's, by name."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from twindeck.comms.messages import Asset, Description, Received
from twindeck.resources import BUILT_IN
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.loading import from_json, load_cell

_NUMBERED = re.compile(r"(?:joint|axis|[ajq])_?(\d{1,3})", re.IGNORECASE)


def names_for(arm: Arm, joints: Sequence[str], aliases: Mapping[str, str]) -> tuple[str, ...]:
    """The joints as the model spells them. Those that it does not have keep their names."""
    own = {name.lower(): name for name in arm.joints}
    numbers = sorted((int(match[1]), name) for name in joints if (match := _NUMBERED.fullmatch(name)))
    if len(numbers) in (arm.chain, len(arm.joints)) and not all(name.lower() in own for _, name in numbers):
        own |= {
            name.lower(): joint for (_, name), joint in zip(numbers, arm.joints, strict=False) if joint not in joints
        }
    names = tuple(own.get(name.lower()) or own.get(aliases.get(name, ""), name) for name in joints)
    joint_columns(arm, names)
    return names


def offers(joints: Sequence[str]) -> tuple[str, ...]:
    """The built-in arms that could show these joints: by their names, or by their count if they are just numbered."""
    fitting = []
    for name in BUILT_IN:
        with suppress(InputError):
            names_for(Model.load(name).arm, joints, {})
            fitting.append(name)
    return tuple(fitting)


def joint_columns(arm: Arm, joints: Sequence[str]) -> list[int]:
    """Where each of the arm's joints is among ``joints``, or -1. Those that move the tool must be there."""
    if missing := [name for name in arm.joints[: arm.chain] if name not in joints]:
        raise InputError(f"the model's joints {listed(missing, 8)} are not in the data, which has {listed(joints, 8)}")
    return [joints.index(name) if name in joints else -1 for name in arm.joints]


def _built_in_models(joints: Sequence[str]) -> list[Model]:
    """The built-in arms whose joints are all there. Names alone cannot tell one UR arm from another."""
    names = {joint.lower() for joint in joints}
    return [model for model in map(Model.load, BUILT_IN) if names >= set(model.arm.joints[: model.arm.chain])]


def described(description: Description, model: Model | None, aliases: Mapping[str, str]) -> list[Received]:
    """The description with the user's model in it, or else the only built-in one that fits, after its assets."""
    if description.model:
        # Naming the bare arm of a fully described cell does not throw its gripper, task and limits away.
        bare = model is not None and model.built_in and model.cell == load_cell(model.built_in)
        if model is None or (bare and from_json(description.cell).robot.model == f"{model.built_in}.xml"):
            return [description]
    if model is None:
        fitting = _built_in_models(description.joints)
        if len(fitting) != 1:
            return [description]
        model = fitting[0]
    joints = names_for(model.arm, description.joints, aliases)
    return [*(Asset(*each) for each in model.assets.items()), model.describe(replace(description, joints=joints))]
