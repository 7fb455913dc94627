"""What a calibration file holds. Per-joint lists follow the joints that move the tool, base first, in SI units."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, field
from msgspec.structs import asdict, replace

from twindeck.comms.messages import Finite, Name, Text, Vector
from twindeck.comms.phrases import Phrase
from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.errors import InputError
from twindeck.twin.spec.calibration_residual import LearnedResidual
from twindeck.twin.spec.camera_geometry import CameraGeometry
from twindeck.twin.spec.cell import Limits, Positive, Section
from twindeck.twin.spec.following import Following

MAX_CALIBRATION_BYTES = 96 * 1024
FRICTION_TERMS = ("coulomb", "viscous", "root_speed", "stribeck", "load")
PHYSICS_ALONE = "physics alone"
"""The baseline in the scores of a learned residual."""
LOST_GRIP = 0.65
"""Feet that slide at less than this share of the grip that they have shown are on a slippery floor."""
NonNegative = Annotated[float, Meta(ge=0, le=1e7)]
Values = tuple[Finite, ...]
Sizes = tuple[NonNegative, ...]


class EffortModel(Section, frozen=True):
    gravity: Vector
    links: tuple[Annotated[Values, Meta(min_length=10, max_length=10)], ...]  # m, m c, inertia about the link's origin
    armature: Sizes
    friction: tuple[Annotated[Values, Meta(min_length=5, max_length=5)], ...]  # one value for each of FRICTION_TERMS
    sliding_speed: Positive
    dry: Sizes  # the nearest dry and viscous friction, which are all that MuJoCo has
    viscous: Sizes
    warming: Values  # relative change of friction for each °C above ``temperature``
    temperature: Values
    # A drive answers the noise in its own speed reading with torque. These weigh the bends in the speed at five
    # neighbouring samples, and hold only for logs with the same ``sample_period``.
    ripple: tuple[Annotated[Values, Meta(min_length=5, max_length=5)], ...]
    sample_period: Positive
    smoothing: Annotated[float, Meta(gt=0, le=1)]  # s to either side, over which accelerations were taken


class ServoModel(Section, frozen=True):
    """Unlike the rest, these follow all of the model's joints, the gripper's too."""

    delay: Annotated[float, Meta(ge=0, le=1)]
    feed_forward: bool
    compensates_gravity: bool
    stiffness: tuple[Annotated[float, Meta(gt=0, le=1e9)], ...]
    damping: Sizes
    backlash: Sizes  # to either side
    offset: Values  # added to the command
    dry: Sizes
    viscous: Sizes
    armature: Sizes


class BaseModel(Section, frozen=True):
    """Of a robot that walks or rolls. The figures of its bearing joints are in the ``ServoModel``."""

    trunk_mass: Annotated[float, Meta(gt=0, le=1e5)]
    trunk_centre: Vector
    floor_friction: Annotated[float, Meta(gt=0, le=20)]
    delay: Annotated[float, Meta(ge=0, le=1)]  # of the bearing joints, which an arm on wheels need not share
    doubts: dict[Name, Sizes] = field(
        default_factory=dict
    )  # the standard deviations of the fit, for each kind of parameter


class HealthyBase(Section, frozen=True):
    """The least that is reported on a robot that walks or rolls. None for what its logs could not have shown."""

    push: Positive | None = None  # N
    payload: Positive | None = None  # kg
    lag: Positive | None = None  # s
    weakness: dict[Name, Positive] = field(
        default_factory=dict
    )  # the share of its torque that each joint's motor has lost
    grip: Positive | None = None  # the most that the floor gave a foot: its level force over the upward one


class Noise(Section, frozen=True):
    """A healthy torque residual has the variance floor² + (friction share × friction)² + (inertia share × torque)²."""

    floor: tuple[Positive, ...]
    friction_share: Sizes
    inertia_share: Sizes
    force: Positive  # N: the least contact that stands out from a healthy log
    payload: Positive  # likewise, in kg
    friction: tuple[Positive, ...]  # likewise, as a share of each joint's friction
    flex: Sizes | UnsetType = UNSET  # the share of a sudden acceleration that the links may not follow at once
    creep_share: Sizes | UnsetType = UNSET  # like ``friction_share``, for a joint that turns slowly
    speeds: tuple[Positive, ...] | UnsetType = UNSET  # each joint's usual speed in the logs
    poses: tuple[tuple[Finite, Finite], ...] | UnsetType = UNSET  # its least and greatest position there
    resting: bool | UnsetType = UNSET  # learned at rest, so that only ``floor`` and ``force`` hold, and only at rest


class Healthy(Section, frozen=True):
    """The least that the diagnosis takes for a fault. What is absent is not watched."""

    noise: Noise | None = None
    lag: Positive | None = None  # s, of the robot behind its twin
    encoder_jump: tuple[Positive, ...] = ()
    part_shift: Positive | None = None  # m
    following: Following | UnsetType = UNSET  # for limbs without torque limits
    base: HealthyBase | UnsetType = UNSET


class LimbCalibration(Section, frozen=True):
    """What is fitted and learned for one arm or finger."""

    joints: Annotated[tuple[Name, ...], Meta(min_length=1)]
    efforts: EffortModel | None = None
    noise: Noise | None = None
    encoder_jump: tuple[Positive, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.joints)
        _check_counts(self.efforts, count)
        _check_counts(self.noise, count)
        if len(self.encoder_jump) not in (0, count):
            raise ValueError(f"encoder_jump needs {count} values")


class Parameter(Section, frozen=True):
    name: Name
    value: Finite
    low: Finite  # the 95% interval
    high: Finite
    unit: Name = ""
    joint: Name = ""
    supported: bool = True  # false where the log says little, and the value is mostly the model's own

    @classmethod
    def of(cls, name: str, values: Floats, unit: str, joint: str = "", supported: bool = True) -> "Parameter":
        value, low, high = rounded(values.clip(-1e6, 1e6))
        return cls(name, value, low, high, unit, joint, supported)


class Score(Section, frozen=True):
    """Errors on data that the fit had not seen."""

    name: Name
    unit: Name
    fitted: Finite
    baselines: dict[Name, Finite]
    accepted: bool


class JointZero(Section, frozen=True):
    """The joint is really at its reading plus ``value``, give or take ``interval`` (95%)."""

    joint: Name
    value: Annotated[float, Meta(ge=-1, le=1)]
    interval: NonNegative
    unit: Literal["rad", "m"] = "rad"


class CameraQuality(Section, frozen=True):
    """How well a camera was located. Pairs are a length and an angle."""

    camera: Name
    source: Text
    views: int
    interval: tuple[NonNegative, NonNegative]  # 95%, along or about the worst axis
    held_out: tuple[NonNegative, NonNegative]  # RMS error of the board's pose in views that were not in the fit
    notes: tuple[Phrase, ...] = ()


class Calibration(Section, frozen=True):
    format: Literal[1]
    joints: tuple[Name, ...]
    chain: Annotated[int, Meta(ge=1)]
    model_mass: Finite  # of the moving links before the fit, by which a calibration for another arm is recognised
    sources: tuple[Text, ...] = ()
    efforts: EffortModel | None = None
    servos: ServoModel | None = None
    limits: Limits = field(default_factory=Limits)
    healthy: Healthy = field(default_factory=Healthy)
    variation: dict[Name, tuple[Finite, Finite]] = field(default_factory=dict)
    """Ranges for randomisation. They are not part of the twin."""
    parameters: tuple[Parameter, ...] = ()
    scores: tuple[Score, ...] = ()
    notes: tuple[Text, ...] = ()
    poorly_excited: tuple[Name, ...] = ()
    other_limbs: tuple[LimbCalibration, ...] | UnsetType = UNSET
    cameras: tuple[CameraGeometry, ...] | UnsetType = UNSET
    camera_quality: tuple[CameraQuality, ...] | UnsetType = UNSET
    zeros: tuple[JointZero, ...] | UnsetType = UNSET
    base: BaseModel | UnsetType = UNSET
    residual: LearnedResidual | UnsetType = UNSET

    def __post_init__(self) -> None:
        _check_counts(self.servos, len(self.joints))
        named = [name for limb in self.limbs for name in limb.joints] + [each.joint for each in self.zeros or ()]
        named += self.residual.joints if self.residual else []
        if strangers := [name for name in named if name not in self.joints]:
            raise ValueError(f"{strangers[0]} is not among its joints")

    @property
    def geometry(self) -> "Calibration":
        """Its cameras and joint zeros, without what logs have taught."""
        blank = Calibration(self.format, self.joints, self.chain, self.model_mass)
        return replace(blank, cameras=self.cameras, camera_quality=self.camera_quality, zeros=self.zeros)

    @property
    def is_geometry_only(self) -> bool:
        """Then the twin's motion is as uncalibrated as it is with no calibration at all."""
        return bool(self.cameras or self.zeros) and self == self.geometry

    @property
    def limbs(self) -> tuple[LimbCalibration, ...]:
        """The first limb's figures stand in ``efforts`` and ``healthy``."""
        first = LimbCalibration(self.joints[: self.chain], self.efforts, self.healthy.noise, self.healthy.encoder_jump)
        return first, *(self.other_limbs or ())

    def with_limb(self, index: int, **changes: Any) -> "Calibration":
        limbs = list(self.limbs)
        limbs[index] = replace(limbs[index], **changes)
        first, *others = limbs
        healthy = replace(self.healthy, noise=first.noise, encoder_jump=first.encoder_jump)
        return replace(self, efforts=first.efforts, healthy=healthy, other_limbs=tuple(others) or UNSET)

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    @property
    def hash(self) -> str:
        """The calibration's version: any change gives another."""
        return hashlib.sha256(self.to_bytes()).hexdigest()

    @classmethod
    def from_bytes(cls, data: bytes, source: object) -> "Calibration":
        try:
            if len(data) > MAX_CALIBRATION_BYTES:
                raise ValueError("it is larger than 96 KiB")
            return msgspec.json.decode(data.decode("utf-8-sig"), type=cls)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source} is not a calibration: {error}") from error

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        with path.open("rb") as file:
            return cls.from_bytes(file.read(MAX_CALIBRATION_BYTES + 1), path)


def _check_counts(figures: Section | None, count: int) -> None:
    for name, values in asdict(figures).items() if figures else ():
        if isinstance(values, tuple) and name != "gravity" and len(values) != count:
            raise ValueError(f"{name} needs {count} values")
