"""Pairs a stream's joints with a model's, by name."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from twindeck.comms.messages import Asset, Description, Received
from twindeck.resources import BUILT_IN
from twindeck.twin.errors import InputError
from twindeck.twin.meaning.names import built_in_for, names_for, require_chain
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.loading import from_json, load_cell


def offers(joints: Sequence[str]) -> tuple[str, ...]:
    """The built-in arms that could show these joints: by their names, or by their count if they are just numbered."""
    fitting = []
    for name in BUILT_IN:
        with suppress(InputError):
            names_for(Model.load(name).arm, joints)
            fitting.append(name)
    return tuple(fitting)


def joint_columns(arm: Arm, joints: Sequence[str]) -> list[int]:
    """Where each of the arm's joints is among ``joints``, or -1. Those that move the tool must be there."""
    require_chain(arm, joints)
    return [joints.index(name) if name in joints else -1 for name in arm.joints]


def described(description: Description, model: Model | None) -> list[Received]:
    """The description with the user's model in it, or else the only built-in one that fits, after its assets."""
    if description.model:
        # Naming the bare arm of a fully described cell does not throw its gripper, task and limits away.
        bare = model is not None and model.built_in and model.cell == load_cell(model.built_in)
        if model is None or (bare and from_json(description.cell).robot.model == f"{model.built_in}.xml"):
            return [description]
    model = model or built_in_for(description.joints)
    if model is None:
        return [description]
    joints = names_for(model.arm, description.joints)
    return [*(Asset(*each) for each in model.assets.items()), model.describe(replace(description, joints=joints))]
