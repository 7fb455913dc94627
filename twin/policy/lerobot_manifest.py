"""The manifest of a LeRobot checkpoint: its joints, units, cameras and rate."""

from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, field

from twindeck.comms.messages import Finite, Name, Text
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.lerobot_checkpoint import ACTION, OBJECTS, STATE, Checkpoint
from twindeck.twin.policy.units import SO_JOINTS, joint_keys
from twindeck.twin.spec.cell import JointUnit, Section, Server

_UPRIGHT = ["x", "y", "z", "yaw"]
_SLACK = 0.3  # share of a joint's travel by which a dataset may leave it, as under another calibration
_FULL_TURN = 2.5 * np.pi


class CheckpointSettings(Section, frozen=True):
    """What a checkpoint does not say itself. ``angles``, ``units`` and ``travel`` are as a policy server has them."""

    name: Name = ""
    note: Text = ""
    joints: tuple[Name, ...] = ()  # in the order of its state and its action
    angles: Literal["", "rad", "deg", "normalised"] = ""
    units: dict[str, JointUnit] = field(default_factory=dict)
    travel: dict[Name, tuple[Finite, Finite]] = field(default_factory=dict)
    cameras: dict[str, Name] = field(default_factory=dict)  # the cell's, by the dataset's name
    rate: Annotated[float, Meta(ge=2, le=100)] | None = None
    horizon: Annotated[int, Meta(ge=1, le=1000)] | None = None


def manifest_fields(checkpoint: Checkpoint, settings: CheckpointSettings, model: Model | None) -> dict[str, Any]:
    config = checkpoint.config
    if config.temporal_ensemble_coeff is not None and settings.horizon is None:
        raise InputError(
            "it uses temporal ensembling, which twindeck does not reproduce: to run it without, say how many steps "
            "of each chunk to take, such as horizon = 25, in a file given as --manifest"
        )
    rate = settings.rate or checkpoint.rate
    if rate is None:
        raise InputError("its rate is not known: give its --dataset, or say rate = 30 in a file given as --manifest")
    arm = model.stock if model else None
    joints = _joints(checkpoint, settings, arm)
    scale, offset = _conversion(checkpoint, settings, arm, joints)
    if arm is not None:
        _check_ranges(checkpoint, arm, joints, scale, offset)
    inputs: dict[str, Any] = {}
    action: dict[str, Any] = {"type": "position", "joints": joints}
    if STATE in checkpoint.inputs:
        inputs[STATE] = {"quantities": [f"joint_position({', '.join(map(repr, joints))})"]}
    if (scale != 1).any() or offset.any():
        action |= {"scale": scale.tolist(), "offset": offset.tolist()}
        if inputs:
            inputs[STATE] |= {"scale": scale.tolist(), "centre": offset.tolist()}
    if OBJECTS in checkpoint.inputs:
        inputs[OBJECTS] = _objects(checkpoint, model)
    return {
        "note": settings.note,
        "rate": rate,
        "horizon": settings.horizon or config.n_action_steps,
        "inputs": inputs,
        "pictures": _pictures(checkpoint, settings, model),
        "actions": [action],
    }


def _joints(checkpoint: Checkpoint, settings: CheckpointSettings, arm: Arm | None) -> list[str]:
    dataset = checkpoint.dataset
    count = checkpoint.config.output_features[ACTION].shape[0]
    named = dataset.names(ACTION) if dataset else []
    state = checkpoint.inputs.get(STATE)
    if state and (state.shape != (count,) or (dataset and dataset.names(STATE) != named)):
        raise InputError("its state and its action are not the same joints: export it yourself, with a manifest")
    joints = list(settings.joints) or [name.removesuffix(".pos").removeprefix("main_") for name in named]
    if arm is not None and not settings.joints:
        if not joints:
            joints = list(arm.joints) if checkpoint.is_ours else [arm.joints[index] for index in arm.model_order]
        elif tuple(joints) == SO_JOINTS[0] and set(SO_JOINTS[1]) <= set(arm.joints):
            joints = list(SO_JOINTS[1])
    if not joints:
        raise InputError("its joints are not known: give its --dataset, or the cell as --robot")
    if arm is not None and (unknown := [name for name in joints if name not in arm.joints]):
        raise InputError(
            f"the cell has no joint {unknown[0]!r}: say which of {listed(arm.joints)} it drives, as joints = [...] "
            "in a file given as --manifest"
        )
    if len(joints) != count:
        raise InputError(f"it drives {count} joints, and not these {len(joints)}: {listed(joints)}")
    return joints


def _conversion(
    checkpoint: Checkpoint, settings: CheckpointSettings, arm: Arm | None, joints: list[str]
) -> tuple[Floats, Floats]:
    """``SI = value * scale + offset``"""
    if not (settings.angles or checkpoint.is_ours):
        raise InputError(
            'its dataset does not say its units: say angles = "deg", "normalised" or "rad" in a file given as '
            "--manifest, and give the cell as --robot"
        )
    if settings.angles in ("", "rad") and not settings.units:
        return np.ones(len(joints)), np.zeros(len(joints))
    if arm is None:
        raise InputError("its units depend on the robot's joints: give the cell as --robot")
    keys = {ACTION: tuple(joints)}
    server = Server("", "", joints=keys, angles=settings.angles or "rad", units=settings.units, travel=settings.travel)
    try:
        key = joint_keys(server, arm)[ACTION]
    except WrongValue as error:
        raise WrongValue(str(error), "units") from error
    if key.question:
        raise WrongValue(key.question.replace("the cell file", "this file"), "units")
    if (key.scale <= 0).any():
        raise WrongValue("a unit's range must rise as its joint's position does", "units")
    return key.scale, key.offset


def _check_ranges(checkpoint: Checkpoint, arm: Arm, joints: list[str], scale: Floats, offset: Floats) -> None:
    """Wrong units, or another robot's dataset, mostly put the actions beyond the joints' limits."""
    own = [arm.joints.index(name) for name in joints]
    low = np.where(np.isfinite(arm.low), arm.low, -_FULL_TURN)[own]
    high = np.where(np.isfinite(arm.high), arm.high, _FULL_TURN)[own]
    for end in ("min", "max"):
        values = checkpoint.statistics.get(f"{ACTION}.{end}")
        if values is not None and len(values) == len(own):
            places = values * scale + offset
            beyond = np.maximum(low - places, places - high) / (high - low)
            if beyond.max() > _SLACK:
                worst = int(beyond.argmax())
                raise InputError(
                    f"its dataset takes {joints[worst]} to {values[worst]:.4g}, which in these units is far beyond "
                    f"that joint's limits of {low[worst]:.3g} and {high[worst]:.3g}: check its angles and its joints"
                )


def _objects(checkpoint: Checkpoint, model: Model | None) -> list[str]:
    """As ``dataset`` writes them. A lone upright object goes unnamed there."""
    if not checkpoint.is_ours:
        raise InputError(f"it takes {OBJECTS}, whose meaning is not known: export it yourself, with a manifest")
    if model is None or model.cell.task is None:
        raise InputError("it takes the objects of a task: give the cell as --robot")
    objects = list(model.cell.task.objects)
    turn = "yaw" if checkpoint.inputs[OBJECTS].shape == (len(_UPRIGHT),) else "orientation"
    return [f"{part}({name!r})" for name in objects for part in ("position", turn)]


def _pictures(checkpoint: Checkpoint, settings: CheckpointSettings, model: Model | None) -> dict[str, str]:
    own = {key: key.rpartition(".")[2] for key, each in checkpoint.inputs.items() if each.type == "VISUAL"}
    if unknown := [name for name in settings.cameras if name not in (*own, *own.values())]:
        raise WrongValue(f"it has no camera {unknown[0]!r}; it has {listed(own.values())}", "cameras")
    cameras = {key: settings.cameras.get(key, settings.cameras.get(name, name)) for key, name in own.items()}
    known = [each.name for each in model.cell.cameras] if model else list(cameras.values())
    if lacking := [key for key, camera in cameras.items() if camera not in known]:
        raise InputError(
            f"the cell has no camera {cameras[lacking[0]]!r}, and has {listed(known)}: say which it is, as "
            f'cameras = {{ {own[lacking[0]]} = "NAME" }} in a file given as --manifest'
        )
    return cameras
