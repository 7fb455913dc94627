"""A scenario says how the world differs from the calibrated twin, and where an episode starts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, field

from twindeck.comms.messages import MAX_JOINTS, MOST_OBJECTS, Finite, Name, ObjectState, Vector
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Section
from twindeck.twin.world.conditions import Conditions, PerJoint

Factor = Annotated[float, Meta(ge=0.05, le=20)]
Share = Annotated[float, Meta(ge=0, le=1)]
Range = tuple[Share, Share]
Joints = Annotated[tuple[Finite, ...], Meta(max_length=MAX_JOINTS)]
COMMAND_SPACING = 0.02
"""Seconds between the ``earlier_commands`` of a start."""
FIRST_OBJECT = "#0"
"""In a start, it stands for the name of the task's first object."""
QUALIFIERS = ("friction_joint", "encoder_joint", "group", "object", "push_direction", "offset_direction", "onset")
"""The changes that say where or when another one acts, and do nothing alone."""


class Changes(Section, frozen=True, omit_defaults=True):
    """Factors multiply what was calibrated, and the rest is added to it.

    A direction is in the base frame. Where there is none, each trial draws a level one.
    """

    latency: Annotated[float, Meta(ge=0, le=2200)] = 0.0  # ms
    payload: Annotated[float, Meta(ge=0, le=100)] = 0.0  # kg
    friction: Factor = 1.0
    friction_joint: Name = ""  # all of them if empty
    damping: Factor = 1.0
    link_mass: Factor = 1.0
    gravity: Factor = 1.0
    encoder_offset: Annotated[float, Meta(ge=-1, le=1)] = 0.0  # rad
    encoder_joint: Name = ""
    sensor_noise: Annotated[float, Meta(ge=0, le=100)] = 1.0
    push: Annotated[float, Meta(ge=0, le=1e4)] = 0.0  # N on the tool, for 1.5 s
    push_direction: Vector | None = None
    group: Name = ""  # whose tool has the payload and the push: a joint group or one of its joints; the first if empty
    object_size: Factor = 1.0
    object_mass: Factor = 1.0
    object: Name = ""  # whose size and mass those are; all of the task's if empty
    camera_offset: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # mm, from where objects are to where they are seen
    offset_direction: Vector | None = None
    camera_noise: Annotated[float, Meta(ge=0, le=100)] = 0.0  # mm
    camera_delay: Annotated[float, Meta(ge=0, le=2000)] = 0.0  # ms
    camera_dropout: Annotated[float, Meta(ge=0, le=1e6)] = 0.0  # s
    onset: Annotated[float, Meta(ge=0, le=600)] = 0.5  # s from the start to the push and the dropout
    policy_rate: Annotated[float, Meta(ge=0.1, le=1)] = 1.0

    def __post_init__(self) -> None:
        if any(each is not None and not math.hypot(*each) for each in (self.push_direction, self.offset_direction)):
            raise ValueError("a direction cannot be zero")

    @property
    def differences(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @property
    def sizes(self) -> dict[str, float]:
        """The differences, without the qualifiers."""
        return {name: value for name, value in self.differences.items() if name not in QUALIFIERS}

    def scaled(self, share: float) -> "Changes":
        """That share of the way from no change to this one."""
        unchanged = msgspec.structs.asdict(Changes())
        sizes = {name: unchanged[name] + share * (value - unchanged[name]) for name, value in self.sizes.items()}
        return msgspec.structs.replace(self, **sizes)

    def group_in(self, arm: Arm) -> int:
        """Its place among the groups."""
        for index, group in enumerate(arm.groups):
            if self.group in (arm.joints[joint] for joint in group.joints):
                return index
        return arm.group_named(self.group)

    def force(self, heading: float) -> tuple[float, float, float]:
        """Of the push. ``heading`` is the drawn direction."""
        return _along(self.push_direction, heading, self.push)

    def applied(
        self, base: Conditions, joints: Sequence[str], heading: float, objects: Sequence[str] = ()
    ) -> Conditions:
        """For the moving ``joints`` and the task's ``objects``. The push and the dropout come later."""

        def times(factors: PerJoint, more: Floats) -> tuple[float, ...]:
            return tuple((np.resize(factors, len(more)) * more).tolist())

        friction = _on("joint", self.friction_joint, joints, self.friction, 1.0)
        return replace(
            base,
            command_delay=base.command_delay + self.latency / 1000,
            payload=base.payload + self.payload,
            dry_friction=times(base.dry_friction, friction),
            viscous_friction=times(base.viscous_friction, friction * self.damping),
            mass=times(base.mass, np.full(len(joints), self.link_mass)),
            gravity=base.gravity * self.gravity,
            encoder_offset=times(1.0, _on("joint", self.encoder_joint, joints, self.encoder_offset, 0.0)),
            encoder_noise=base.encoder_noise * self.sensor_noise,
            velocity_noise=base.velocity_noise * self.sensor_noise,
            perception_offset=_along(self.offset_direction, heading, self.camera_offset / 1000),
            perception_noise=base.perception_noise + self.camera_noise / 1000,
            perception_delay=base.perception_delay + self.camera_delay / 1000,
            object_size=times(base.object_size, _on("object", self.object, objects, self.object_size, 1.0)),
            object_mass=times(base.object_mass, _on("object", self.object, objects, self.object_mass, 1.0)),
        )


def _on(kind: str, chosen: str, names: Sequence[str], value: float, otherwise: float) -> Floats:
    if chosen and chosen not in names:
        raise InputError(f"a scenario names the {kind} {chosen!r}; the {kind}s are {listed(names)}")
    return np.array([value if chosen in ("", name) else otherwise for name in names])


def _along(direction: Sequence[float] | None, heading: float, size: float) -> tuple[float, float, float]:
    x, y, z = direction or (math.cos(heading), math.sin(heading), 0.0)
    length = math.hypot(x, y, z)
    return size * x / length, size * y / length, size * z / length


class Start(Section, frozen=True, omit_defaults=True):
    """The whole state, as it was measured ``elapsed`` seconds into an episode. Joints are in the robot's order.

    An object that it leaves out starts as usual.
    """

    position: Joints
    velocity: Joints = ()  # at rest if empty
    command: Joints = ()  # the position if empty
    earlier_commands: Annotated[tuple[Joints, ...], Meta(max_length=128)] = ()  # newest first; some are on their way
    objects: Annotated[dict[Name, ObjectState], Meta(max_length=MOST_OBJECTS)] = field(default_factory=dict)
    last_action: Annotated[tuple[Finite, ...], Meta(max_length=4096)] = ()
    elapsed: Annotated[float, Meta(ge=0, le=600)] = 0.0
    met: Annotated[tuple[Name, ...], Meta(max_length=30)] = ()  # criteria that had to hold once, and have

    def __post_init__(self) -> None:
        given = (*filter(None, (self.velocity, self.command)), *self.earlier_commands)
        if any(len(each) != len(self.position) for each in given):
            raise ValueError("a start needs as many velocities and commands as positions")
        if any(len(each) not in (7, 13) or not math.hypot(*each[3:7]) for each in self.objects.values()):
            raise ValueError("an object's state is x, y, z, a quaternion, and perhaps six speeds")

    @property
    def commands(self) -> Floats:
        """(times, joints): the command, then the earlier ones."""
        return np.array([self.command or self.position, *self.earlier_commands])

    def objects_among(self, names: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """Under the ``names`` that a task has for them."""
        first = next(iter(names), FIRST_OBJECT)
        named = {first if name == FIRST_OBJECT else name: state for name, state in self.objects.items()}
        if strangers := [name for name in named if name not in names]:
            raise InputError(f"a scenario names the object {strangers[0]!r}; the objects are {listed(names)}")
        return named


class Scenario(Section, frozen=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"\A[\w .,×%+-]{1,80}\Z")]
    kind: Literal["nominal", "boundary", "incident", "degraded"]
    changes: Changes = Changes()
    area: Annotated[tuple[Range, ...], Meta(max_length=3)] = ()  # shares of a start range: x, y and z, or a joint's
    area_of: Name = ""  # the object; all that have a range if empty
    start: Start | None = None
    required: Share = 0.0  # the success that a candidate needs here, whatever the incumbent does
    cell: Name = ""  # the name of the cell that it is for; every cell if empty
    model: Name = ""  # the hash of the model that it was found on

    def __post_init__(self) -> None:
        if any(low > high for low, high in self.area):
            raise ValueError("each range of the area must begin with its lower end")

    def is_for(self, cell: str, model: str) -> bool:
        """A cell keeps its scenarios through a change of model, or of name."""
        return self.cell in ("", cell) or self.model == model

    @property
    def hash(self) -> str:
        """Of what it asks of a policy, and not of whom it is for."""
        return hashlib.sha256(msgspec.json.encode(msgspec.structs.replace(self, cell="", model=""))).hexdigest()[:12]
