"""What a cell file can say. Units are SI, and positions are in the robot's base frame."""

from collections.abc import Sequence
from operator import lt
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType, field

from twindeck.comms.messages import MOST_OBJECTS, Finite, Name, SafeState, Text, Vector
from twindeck.twin.spec.camera_geometry import Distortion, Intrinsics
from twindeck.twin.spec.validation import converted

_Content = TypeVar("_Content")
Positive = Annotated[float, Meta(gt=0, le=1e6)]
_Gain = Annotated[float, Meta(ge=0, le=1e7)]
Gains = _Gain | tuple[_Gain, ...] | dict[Name, _Gain]
"""One for all joints, or for each in the model's order, or by the joints' names, in which * stands for any text."""
Expression = Annotated[str, Meta(max_length=2000)]
Fraction = Annotated[float, Meta(gt=0, lt=1)]
JointUnit = Literal["rad", "deg", "m", "mm", "normalised"] | tuple[Finite, Finite]
"""A pair is a policy's values at the lower and the upper end of a joint's travel. Normalised is -100 to 100."""


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error: it could otherwise leave a safety limit at its default."""


class Box(Section, frozen=True):
    low: Vector
    high: Vector
    name: Name = ""

    def __post_init__(self) -> None:
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("low must not be above high")

    @property
    def centre(self) -> list[float]:
        return [(low + high) / 2 for low, high in zip(self.low, self.high, strict=True)]

    @property
    def half_size(self) -> list[float]:
        return [(high - low) / 2 for low, high in zip(self.low, self.high, strict=True)]


class Robot(Section, frozen=True):
    model: str
    end_effector: str = ""  # MJCF, attached at the model's own tool point
    scene: str = ""  # MJCF of the surroundings
    tool: Name = ""  # a site or body; found by its name when empty
    groups: Annotated[dict[Name, Name], Meta(max_length=16)] = {}  # a tool for each limb that is to have a name
    delay: Annotated[float, Meta(ge=0, le=1)] = 0.0  # from a command to the servo
    feed_forward: bool = False  # the controller interpolates commands and follows their velocity
    arguments: dict[Name, str] | UnsetType = UNSET  # of a xacro model
    floating: bool | UnsetType = UNSET  # its base moves, though its model does not say so
    stiffness: Gains | UnsetType = UNSET  # of the servos, in place of the model's
    damping: Gains | UnsetType = UNSET
    wheels: Annotated[tuple[Name, ...], Meta(max_length=16)] | UnsetType = UNSET  # found from the model if unset


class ObjectStart(Section, frozen=True, omit_defaults=True):
    """Where an object is when an episode begins. What is not said is as the keyframe or the model has it."""

    low: Vector | None = None  # its position is drawn between these two
    high: Vector | None = None
    rotation: Literal["fixed", "yaw", "any"] = "fixed"  # which turns are drawn
    pose: tuple[Finite, ...] = ()  # x, y, z and a quaternion: w, x, y, z
    joint: tuple[Finite, Finite] | None = None  # a fixture's position is drawn between these two

    def __post_init__(self) -> None:
        if (self.low is None) != (self.high is None):
            raise ValueError("low and high go together")
        if self.low is not None and self.high is not None:
            Box(self.low, self.high)
        if self.pose and (len(self.pose) != 7 or not any(self.pose[3:])):
            raise ValueError("a pose is x, y, z and a quaternion")


class Criterion(Section, frozen=True, omit_defaults=True):
    """One condition, which must hold at the ``end``, or ``once`` at any time, or ``never``."""

    end: Expression = ""
    once: Expression = ""
    never: Expression = ""
    seconds: Annotated[float, Meta(ge=0, le=600)] = 0.0  # for which it has to hold, to count
    after: Name = ""  # an earlier criterion, until which it does not count

    def __post_init__(self) -> None:
        if sum(map(bool, (self.end, self.once, self.never))) != 1:
            raise ValueError("a criterion needs exactly one of end, once and never")


class Task(Section, frozen=True, omit_defaults=True):
    time_budget: Annotated[float, Meta(gt=0, le=600)]
    description: Text = ""  # as a dataset has it
    keyframe: Name | int | None = None
    home: tuple[Finite, ...] | dict[Name, Finite] = ()
    objects: Annotated[dict[Name, ObjectStart], Meta(max_length=MOST_OBJECTS)] = {}
    base: ObjectStart | None = None  # where one that moves starts
    command: Expression = ""  # the base's velocity that the task asks for: forward, to the left, and turning
    start_noise: Annotated[float, Meta(ge=0, le=1)] | None = None  # on each joint; by default, only a walker has any
    custom_start: Name = ""  # an entry point, called last with the scene and a random generator
    reset: Literal["start", "home", "outside", "operator", "none"] = "start"
    clear_height: Finite | None = None  # the way home leads up to here first
    quantities: Annotated[dict[Name, Expression], Meta(max_length=200)] = {}
    criteria: Annotated[dict[Name, Expression | Criterion], Meta(max_length=30)] = {}  # a text must hold at the end
    give_up: Expression = ""  # once this holds, the episode can no longer succeed
    strike_force: Positive | None = None  # at the tool; more fails the criterion ``no_strike``
    judge: Literal["stream", "outside"] = "stream"  # on a real robot
    rewards: Annotated[dict[Name, Expression], Meta(max_length=50)] = {}
    reward: Literal["sparse", "dense"] | None = None  # whether the terms are paid at each step; by default, if stated
    allowed_contacts: Annotated[tuple[tuple[Name, Name], ...], Meta(max_length=100)] = ()
    contact_zone: Box | None = None  # in which a policy's tool may press on its work
    camera_period: Annotated[float, Meta(ge=0, le=0.25)] = 0.0  # of what sees the objects; 0 if they are tracked
    physics_step: Annotated[float, Meta(ge=0.0005, le=0.01)] = 0.002  # the longest, for trials

    def __post_init__(self) -> None:
        earlier = set()
        for name, rule in self.criteria.items():
            if name in ("in_time", "no_strike", "no_fall"):
                raise ValueError(f"the criterion {name} is built in")
            if isinstance(rule, Criterion) and rule.after and rule.after not in earlier:
                raise ValueError(f"{name} comes after {rule.after!r}, which is not a criterion above it")
            earlier.add(name)

    @property
    def contacts(self) -> tuple[tuple[str, str], ...]:
        """All that are allowed. Touching the objects is the job."""
        return (*self.allowed_contacts, *(("robot", name) for name in self.objects))

    @property
    def lasts_its_time(self) -> bool:
        """Whether it only forbids things, so that an episode succeeds by running out of time.

        Without criteria, a base that moves has only to keep going.
        """
        rules = self.criteria.values()
        if not rules:
            return self.base is not None and self.judge == "stream"
        return all(isinstance(rule, Criterion) and rule.never for rule in rules)

    def may_press_at(self, tool: Sequence[float]) -> bool:
        zone = self.contact_zone
        return zone is not None and all(map(lt, zone.low, tool)) and all(map(lt, tool, zone.high))


class BaseSafety(Section, frozen=True):
    """Of a base that moves. Speeds are forward and sideways (m/s), and turning (rad/s)."""

    speed: tuple[Positive, Positive, Positive] = (1.0, 0.5, 1.0)
    teleop_speed: tuple[Positive, Positive, Positive] = (0.5, 0.3, 0.7)
    acceleration: tuple[Positive, Positive, Positive] = (1.0, 1.0, 2.0)  # of one on wheels, and its braking
    fall_tilt: Annotated[float, Meta(ge=0.1, le=3.2)] = 1.0  # from the vertical
    fall_height: Annotated[float, Meta(ge=0, lt=1)] = 0.45  # as a share of the height at which it stands
    safe_states: dict[Name, SafeState] = {}  # of a walker's joint groups and joints, which otherwise all balance


class Safety(Section, frozen=True):
    joint_speed: Positive = 1.0
    joint_acceleration: Positive = 5.0
    tool_speed: Positive = 0.25
    teleop_speed: Annotated[float, Meta(gt=0, le=0.25)] = 0.25
    workspace: Box | None = None  # for the tool point
    keep_out: tuple[Box, ...] = ()  # for the whole arm
    clearance: Annotated[float, Meta(ge=0.002, le=0.2)] = 0.004
    following_error: Positive = 0.7  # between the commanded and the measured joint
    contact_force: Positive = 12.0  # at which the arm holds, once it is calibrated
    unexpected_load: Positive = 3.0  # kg; more is taken for something pressing down
    command_expiry: Annotated[float, Meta(gt=0, le=2)] = 0.3
    link_timeout: Annotated[float, Meta(ge=0.2, le=10)] = 1.0
    require_console: bool = False
    remote_operator: bool = False  # who may then jog only while every camera's picture is fresh
    base: BaseSafety | UnsetType = UNSET

    @property
    def of_base(self) -> BaseSafety:
        return self.base or BaseSafety()


class Limits(Section, frozen=True):
    """Fidelity limits. A layer with none is shown as uncalibrated."""

    tool_error: Positive | None = None
    joint_error: Positive | None = None
    torque_residual: Positive | None = None
    external_force: Positive | None = None
    force_error: Positive | None = None
    acceleration_error: Positive | None = None
    # These four are not written unless they are set, or an older calibration would get another hash.
    action_distance: Positive | UnsetType | None = UNSET
    chunk_disagreement: Positive | UnsetType | None = UNSET
    base_error: Positive | UnsetType | None = UNSET
    tilt_error: Positive | UnsetType | None = UNSET
    path_distance: Positive | None = None
    success_rate: Fraction | None = None


class Fidelity(Section, frozen=True):
    horizon: Annotated[float, Meta(ge=0.1, le=60)] = 0.5
    episodes: Annotated[int, Meta(ge=20, le=10_000)] = 50


class Connection(Section, frozen=True):
    """The ``[driver]``. Its ``options`` are for the driver itself to check."""

    kind: Name
    motion: bool = False
    rate: Annotated[float, Meta(ge=10, le=1000)] = 125.0
    options: dict[str, Any] = {}

    def read_options(self, kind: type[_Content]) -> _Content:
        return converted(self.options, kind, "driver.options")


class Camera(Section, frozen=True):
    """Its ``position``, ``look_at`` and ``up`` are in the frame that it is ``on``, or else in the base."""

    name: Annotated[str, Meta(pattern=r"\A\w{1,40}\Z")]
    kind: Literal["simulated", "usb", "lerobot", "plain"]
    source: str = ""  # a device, or the address of an image server or a plain stream
    size: tuple[Annotated[int, Meta(ge=16, le=1920)], Annotated[int, Meta(ge=16, le=1200)]] = (640, 480)
    rate: Annotated[float, Meta(ge=1, le=60)] = 10.0
    position: Vector | None = None
    look_at: Vector = (0.0, 0.0, 0.0)
    up: Vector = (0.0, 0.0, 1.0)
    field_of_view: Annotated[float, Meta(ge=5, le=150)] = 45.0  # degrees, from top to bottom
    on: Name | UnsetType = UNSET  # ``tool``, a joint group, a body or a site
    model_camera: Name | UnsetType = UNSET  # a camera of the MJCF, which gives the mount, the pose and the lens
    intrinsics: Intrinsics | UnsetType = UNSET  # in place of the field of view
    distortion: Distortion | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.position is None and self.kind == "simulated" and not self.model_camera:
            raise ValueError("a simulated camera needs a position, or a model_camera")
        if self.model_camera and (self.position is not None or self.on):
            raise ValueError("a model_camera has its own pose, so position and on do not go with it")
        if self.intrinsics and min(self.intrinsics[:2]) <= 0:
            raise ValueError("the intrinsics are fx, fy, cx and cy, of which the first two must be above zero")
        if self.position is not None and not np.cross(np.subtract(self.look_at, self.position), self.up).any():
            raise ValueError("a camera cannot look along its up direction: give another as up")

    @property
    def stale_after(self) -> float:
        return max(0.5, 3 / self.rate)


class Server(Section, frozen=True):
    """A served policy version. ``joints`` has those of each state and action key, unless it has a manifest."""

    name: Name
    address: str  # tcp:// for GR00T's protocol, and ws:// for openpi's
    instruction: Text = ""
    joints: dict[str, tuple[Name, ...]] = {}
    angles: Literal["rad", "deg", "normalised"] = "rad"
    rate: Annotated[float, Meta(ge=2, le=100)] = 20.0  # of the steps in a chunk, and in a history
    timeout: Annotated[float, Meta(ge=0.05, le=5)] = 0.5
    token_variable: str = ""  # the environment variable that holds its API token
    units: dict[str, JointUnit] = {}  # by key or by joint, where ``angles`` does not say it
    travel: dict[Name, tuple[Finite, Finite]] = {}  # by joint, where a unit spans other than the model's limits
    manifest: str = ""  # a file with its inputs, actions, rate and horizon
    cameras: dict[str, Name | dict[str, Name]] = {}  # by key, for openpi, which announces none
    channels_first: bool = False  # of those pictures

    def __post_init__(self) -> None:
        if self.manifest and (self.joints or self.angles != "rad"):
            raise ValueError("a manifest gives the inputs and actions, so joints and angles do not go with it")
        if (self.cameras or self.channels_first) and not self.address.strip().lower().startswith("ws:"):
            raise ValueError("cameras and channels_first are for openpi: a GR00T server names its own cameras")


class Policies(Section, frozen=True):
    servers: tuple[Server, ...] = ()
    bundles: tuple[str, ...] = ()
    history: tuple[Name, ...] = ()  # oldest first; a new cell starts on the last


class WarningSettings(Section, frozen=True):
    """Of the warning that an episode is likely to fail."""

    false_alarm_rate: Annotated[float, Meta(ge=0.005, le=0.5)] = 0.05  # the share of successes that may get one
    hold: bool = False


class ReleaseSettings(Section, frozen=True):
    """Of a staged release."""

    shadow_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 30.0  # of driving, before a candidate may drive itself
    reduced_speed: Annotated[float, Meta(ge=0.1, lt=1)] = 0.5
    needs_pace: bool = False  # the task cannot be done slowly, so no candidate is tried at reduced speed


class Cell(Section, frozen=True):
    format: Literal[2]
    name: Name
    robot: Robot
    calibration: str = ""
    task: Task | None = None
    safety: Safety = field(default_factory=Safety)
    limits: Limits = field(default_factory=Limits)
    fidelity: Fidelity = field(default_factory=Fidelity)
    policies: Policies = field(default_factory=Policies)
    driver: Connection | None = None
    cameras: Annotated[tuple[Camera, ...], Meta(max_length=4)] = ()
    outside: str = ""  # the address of a plain stream of episodes, objects and inputs
    target_rate: Positive | None = None  # good parts an hour
    warning: WarningSettings | UnsetType = UNSET
    release: ReleaseSettings | UnsetType = UNSET

    @property
    def of_warning(self) -> WarningSettings:
        return self.warning or WarningSettings()
