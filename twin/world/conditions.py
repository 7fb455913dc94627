"""The ways in which a simulated cell can differ from its model. The defaults are the model itself."""

import dataclasses
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.simulation import BASE
from twindeck.twin.spec.calibration_residual import LearnedResidual
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.world.visual_changes import changed_look

PerJoint = float | tuple[float, ...]
"""One value for the whole arm, or one for each of the first few moving joints."""
PerObject = float | tuple[float, ...]
"""One value for all of the task's objects, or one for each."""
Triple = tuple[float, float, float]
_NONE = (0.0, 0.0, 0.0)
_IN_SI = {"ms": 1000, "mm": 1000, "°": 180 / math.pi}


@dataclass(frozen=True)
class Conditions:
    dry_friction: PerJoint = 1.0  # factor
    viscous_friction: PerJoint = 1.0  # factor
    breakaway: float = 0.0  # Stribeck: extra dry friction at rest, as a fraction
    breakaway_speed: float = 0.03  # rad/s over which that extra fades
    backlash: PerJoint = 0.0  # rad to either side
    mass: PerJoint = 1.0  # factor on each link
    payload: float = 0.0  # kg at the tool point
    push: Triple = _NONE  # N on the tool point; x is where a base that moves is heading
    group: int = 0  # whose tool that is, or BASE for the centre of mass of a base that moves
    strength: PerJoint = 1.0  # factor on all the effort that a servo gives, and on its limit
    stiffness: PerJoint = 1.0  # factor on a servo's
    servo_damping: PerJoint = 1.0  # factor

    base_mass: float = 1.0  # factor
    base_centre: Triple = _NONE  # m by which its centre of mass has moved, in its own frame
    floor_friction: float = 1.0  # factor
    traction: PerJoint = 1.0  # factor on the floor friction of the wheel or foot that a joint carries
    slope: Triple = _NONE  # uphill, and as long as the floor's angle in rad
    base_position_noise: float = 0.0  # m
    tilt_noise: float = 0.0  # rad, about each axis
    base_speed_noise: float = 0.0  # m/s
    gyro_noise: float = 0.0  # rad/s
    tilt_bias: Triple = _NONE  # rad, about the base's own axes
    speed_bias: Triple = _NONE  # m/s, in the world
    gyro_bias: Triple = _NONE  # rad/s

    encoder_offset: PerJoint = 0.0  # rad
    encoder_noise: float = 0.0  # rad, one standard deviation
    encoder_step: float = 0.0  # rad
    velocity_noise: float = 0.0  # rad/s
    effort_noise: PerJoint = 0.0  # Nm

    command_delay: float = 0.0  # s
    command_jitter: float = 0.0  # s, one standard deviation
    feed_forward: bool | None = None  # whether the servos follow the command's speed; as the cell file has it if None

    perception_noise: float = 0.0  # m; the yaw's is that of a point 0.1 m out
    perception_delay: float = 0.0  # s
    perception_offset: Triple = _NONE  # m
    perception_down: bool = False
    object_size: PerObject = 1.0  # factor
    object_mass: PerObject = 1.0  # factor
    gravity: float = 1.0  # factor

    look: Look = dataclasses.field(default_factory=Look)
    residual: LearnedResidual | None = None  # what a calibration has learned beyond its physics


def perturbed(
    base: Conditions,
    changes: Iterable[Perturbation],
    arm: Arm,
    objects: Sequence[str],
    random: np.random.Generator,
    cameras: Collection[str] = (),
) -> Conditions:
    """A range is drawn once, or for each joint if its target has joints. No delay goes below zero."""
    now = vars(base).copy()
    for each in changes:
        kind = each.kind
        if kind.visual:
            now["look"] = changed_look(now["look"], each, arm, cameras, random)
            continue
        if kind.of_base and not arm.floating:
            raise InputError(f"{each.target} is for a robot that walks or rolls, and this one's base is fixed")
        names = {"joint": [arm.joints[joint] for joint in arm.moving], "object": objects}.get(kind.on)
        size: Any = random.uniform(*each.ends, len(arm.moving) if kind.on == "joint" else None)
        size /= _IN_SI.get(kind.unit, 1)
        if names is not None:
            if each.on and each.on not in names:
                raise InputError(f"there is no {kind.on} {each.on!r}; the {kind.on}s are {listed(names)}")
            size = np.where([each.on in ("", name) for name in names], size, kind.neutral)
        if kind.directed:
            direction = each.direction or level_direction(random)
            size = size * np.array(direction) / math.hypot(*direction)
        if kind.on == "group":
            now["group"] = _group_of(each.on, arm)
        operation = np.multiply if kind.neutral else np.add
        for name in kind.fields:
            if isinstance(now[name], bool):
                now[name] = size > 0
            elif np.ndim(size):
                now[name] = tuple(operation(np.resize(now[name], len(size)), size).tolist())
            else:
                now[name] = max(float(operation(now[name], size)), 0.0)
    return Conditions(**now)


def _group_of(name: str, arm: Arm) -> int:
    if (arm.walks and not name) or (arm.floating and name == "base"):
        return BASE
    holders = (group.name for group in arm.groups if name in (arm.joints[joint] for joint in group.joints))
    return arm.group_named(next(holders, name))


def level_direction(random: np.random.Generator) -> Triple:
    heading = random.uniform(-math.pi, math.pi)
    return math.cos(heading), math.sin(heading), 0.0


def calibrated_conditions(model: Model, *, noisy_joints: bool = True) -> Conditions:
    """What the calibration knows beyond the model, with what varies by nature at the middle of its range."""
    drive = model.drive
    variation = model.calibration.variation if model.calibration else {}

    def middle(name: str) -> float:
        return max(sum(variation.get(name, (0, 0))) / 2, 0.0)

    conditions = Conditions(
        command_delay=drive.delay,
        feed_forward=drive.lead is not None,
        backlash=tuple(drive.backlash[model.arm.moving].tolist()),
        perception_noise=middle("perception_noise"),
        perception_delay=min(middle("perception_delay"), 1.0),
        residual=model.residual,
    )
    if not noisy_joints:
        return conditions
    shortest, longest = variation.get("command_delay", (0, 0))  # the 5th and 95th percentiles
    return dataclasses.replace(
        conditions,
        command_jitter=min(abs(longest - shortest) / 3.3, drive.delay / 3),  # the rest is the servos' own lag
        encoder_noise=middle("encoder_noise"),
        velocity_noise=middle("velocity_noise"),
        effort_noise=middle("effort_noise"),
    )
