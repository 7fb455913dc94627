"""A scenario says how the world differs from the calibrated twin, and where an episode starts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from twindeck.comms.messages import Finite, Name, Vector
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.spec.cell import Section
from twindeck.twin.world.conditions import Conditions, PerJoint

Factor = Annotated[float, Meta(ge=0.05, le=20)]
Share = Annotated[float, Meta(ge=0, le=1)]
Range = tuple[Share, Share]


class Changes(Section, frozen=True, omit_defaults=True):
    """Factors multiply what was calibrated, and the rest is added to it."""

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
    push: Annotated[float, Meta(ge=0, le=1e4)] = 0.0  # N, sideways, for 1.5 s from half a second in
    part_offset: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # mm in what the camera sees, along the fingers' travel
    part_size: Factor = 1.0
    part_mass: Factor = 1.0
    camera_noise: Annotated[float, Meta(ge=0, le=100)] = 0.0  # mm
    camera_delay: Annotated[float, Meta(ge=0, le=2000)] = 0.0  # ms
    camera_dropout: Annotated[float, Meta(ge=0, le=1e6)] = 0.0  # s, from half a second in
    policy_rate: Annotated[float, Meta(ge=0.1, le=1)] = 1.0

    @property
    def differences(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def _sizes(self) -> dict[str, float]:
        """The differences, without the joints' names."""
        return {name: value for name, value in self.differences.items() if not isinstance(value, str)}

    def scaled(self, share: float) -> "Changes":
        """That share of the way from no change to this one."""
        unchanged = msgspec.structs.asdict(Changes())
        sizes = {name: unchanged[name] + share * (value - unchanged[name]) for name, value in self._sizes().items()}
        return msgspec.structs.replace(self, **sizes)

    def applied(self, base: Conditions, joints: Sequence[str], heading: float) -> Conditions:
        """``joints`` are those that move the tool. The push and the dropout come later, and are not in it."""

        def on(joint: str, value: float, otherwise: float) -> Floats:
            if joint and joint not in joints:
                raise InputError(f"a scenario names the joint {joint!r}; the joints are {listed(joints)}")
            return np.array([value if joint in ("", name) else otherwise for name in joints])

        def times(factors: PerJoint, more: Floats | float) -> tuple[float, ...]:
            return tuple((np.resize(factors, len(joints)) * more).tolist())

        friction = on(self.friction_joint, self.friction, 1.0)
        offset = self.part_offset / 1000
        return replace(
            base,
            command_delay=base.command_delay + self.latency / 1000,
            payload=base.payload + self.payload,
            dry_friction=times(base.dry_friction, friction),
            viscous_friction=times(base.viscous_friction, friction * self.damping),
            mass=times(base.mass, self.link_mass),
            gravity=base.gravity * self.gravity,
            encoder_offset=times(1.0, on(self.encoder_joint, self.encoder_offset, 0.0)),
            encoder_noise=base.encoder_noise * self.sensor_noise,
            velocity_noise=base.velocity_noise * self.sensor_noise,
            perception_offset=(offset * math.cos(heading), offset * math.sin(heading), 0.0),
            perception_noise=base.perception_noise + self.camera_noise / 1000,
            perception_delay=base.perception_delay + self.camera_delay / 1000,
            part_size=base.part_size * self.part_size,
            part_mass=base.part_mass * self.part_mass,
        )


class Start(Section, frozen=True):
    """The arm at rest, ``elapsed`` seconds into an episode, with the part where the camera saw it."""

    position: tuple[Finite, ...]
    grip: Finite  # the gripper's command
    part: Vector
    yaw: Finite
    elapsed: Annotated[float, Meta(ge=0, le=600)] = 0.0


class Scenario(Section, frozen=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"\A[\w .,×%+-]{1,80}\Z")]
    kind: Literal["nominal", "boundary", "incident", "degraded"]
    changes: Changes = Changes()
    area: tuple[Range, Range] = ((0.0, 1.0), (0.0, 1.0))  # of the task's ``parts_from``, along x and along y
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
