"""What a robot tells its consoles. Units are SI, and ``time`` is seconds on the robot's data clock."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from twindeck.comms.events import Code, Event
from twindeck.comms.phrases import Phrase
from twindeck.comms.staged_release import StagedRelease

Mode = Literal["policy", "teleop", "hold", "stopped"]
SafeState = Literal["hold", "balance", "damp"]
"""What joints do when nobody drives: stay where they are, go on balancing the robot on the spot, or go limp."""
Role = Literal["viewer", "operator", "engineer"]
ROLES: tuple[Role, ...] = ("viewer", "operator", "engineer")
MAX_JOINTS = 256
MOST_OBJECTS = 64
MOST_INPUTS = 32
MOST_OPEN_ALARMS = 64

# The bounds also keep out NaN and infinity.
Finite = Annotated[float, Meta(ge=-1e6, le=1e6)]
Seconds = Annotated[float, Meta(ge=-1e6, le=4e9)]
Moment = Annotated[float, Meta(ge=-4e9, le=4e9)]
Vector = tuple[Finite, Finite, Finite]
Name = Annotated[str, Meta(max_length=200)]
Text = Annotated[str, Meta(max_length=1000)]
Quaternion = tuple[Finite, Finite, Finite, Finite]
"""x, y, z, w."""
Touching = Annotated[tuple[Name, ...], Meta(max_length=MAX_JOINTS)]
"""The bodies or feet that are on the ground."""
_UNMEASURED = (float("nan"),) * 3


class Message(Struct, tag=True, frozen=True):
    """On the wire, a map whose ``type`` is the name of the class."""


class PolicyInfo(Struct, frozen=True):
    name: Name
    hash: Name
    note: Text = ""


class Description(Message, frozen=True):
    """Everything a console needs to watch this robot. ``session`` changes whenever the agent restarts."""

    session: Name
    name: Name
    joints: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MAX_JOINTS)]
    epoch: Moment | None = None  # Unix time at which the data clock read zero
    cell: str = ""  # the cell file's content as JSON; empty when there is no model
    model: Name = ""  # hash of the asset that holds the self-contained MJCF
    calibration: Name = ""  # hash of the asset that holds it
    policies: tuple[PolicyInfo, ...] = ()
    watch_only: bool = True
    simulated: bool = False
    audit_id: Name = ""  # names the audit log, which outlives sessions
    audit_key: Name = ""  # the public key that signs its entries
    edition: int = 0  # goes up whenever the calibration or the policies change
    # Only where a file begins in the middle of a recording: that timeline's epoch, and the data clock's offset on it.
    timeline: tuple[Moment | None, Moment] | None = None
    # Only in a file that was made from a log whose units are open: what each joint's quantities, and the time, are in.
    units: dict[Name, tuple[Name, ...]] = {}
    monitored: bool = False  # it takes ``AnnounceMonitor``, so consoles look for its monitor and run none of their own
    audit_kept: bool = False  # whether the audit log outlives this run
    stages_releases: bool = False  # it takes ``StartShadow``

    @property
    def assets(self) -> list[str]:
        return [name for name in (self.model, self.calibration, *(policy.hash for policy in self.policies)) if name]


class Asset(Message, frozen=True):
    """A file that a description names by its SHA-256."""

    hash: Name
    data: bytes


class Sample(Message, frozen=True):
    """Joint state in the description's order. An empty list, or NaN, means not measured."""

    time: Seconds
    position: list[float]
    velocity: list[float] = []
    effort: list[float] = []
    command: list[float] = []
    force: Vector | None = None  # a sensor's reading of the force on the tool, in the base frame


class Temperatures(Message, frozen=True):
    """Of each joint, in °C. They change slowly, so once a second is enough."""

    time: Seconds
    values: list[Finite | None]


ObjectState = Annotated[tuple[Finite, ...], Meta(min_length=7, max_length=13)]
"""x, y, z, a quaternion as w, x, y, z, and perhaps the linear velocity and, in its own frame, the angular."""


class Percept(Message, frozen=True):
    """Where perception saw the task's objects, at ``captured``. ``position`` and ``yaw`` are the first one's."""

    time: Seconds
    captured: Seconds
    position: Vector
    yaw: Finite
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    objects: Annotated[dict[Name, ObjectState], Meta(max_length=MOST_OBJECTS)] = {}  # may be left out if it is alone
    sensors: dict[Name, tuple[Finite, ...]] = {}  # the model's, where no pose tells what they read

    def __post_init__(self) -> None:
        for name, state in self.objects.items():
            if len(state) not in (7, 13) or sum(map(abs, state[3:7])) < 1e-6:
                raise ValueError(f"the state of {name} needs a position, a quaternion, and six speeds or none")


class Decision(Message, frozen=True):
    """One step of the policy: what it was given at ``sensed``, and the Gaussian whose mean is applied at ``time``."""

    time: Seconds
    sensed: Seconds
    policy_hash: Name
    position: list[Finite]
    velocity: list[Finite]
    command: list[Finite]
    percept: Percept | None
    mean: list[Finite]
    spread: list[Finite]  # empty for a policy that gives no distribution
    memory: list[Finite] = []  # what a recurrent policy remembered from the step before
    effort: list[Finite] = []
    last_action: list[Finite] = []
    driven_for: Finite = 0.0  # seconds since the policy began to drive
    history: dict[Name, list[Finite]] = {}  # the earlier steps of each input that has any
    chunk: list[list[Finite]] = []  # the actions that follow ``mean``
    rate: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # of those actions, from a served policy
    pictures: dict[Name, list[Finite]] = {}  # the stamps of those that it saw, by camera, oldest first
    base: list[Finite] = []  # the state of one that moves, as ``BasePose.state`` has it
    velocity_command: list[Finite] = []  # forward, to the left, and turning
    turns: Finite = 0.0  # of a gait's phase whose rate varies, from 0 to 1


class BasePose(Message, frozen=True):
    """Of a mobile or legged robot, in the world. An orientation that is all zeros is not known."""

    time: Seconds
    position: Vector
    orientation: Quaternion
    velocity: Vector | None = None  # in the world
    angular_velocity: Vector | None = None  # in its own frame
    contacts: Touching | None = None
    estimated: bool = False  # the position and the velocity come from the IMU and the legs or wheels, and so they drift

    @classmethod
    def of(
        cls, time: float, state: Sequence[float], contacts: tuple[str, ...] | None = None, *, estimated: bool = False
    ) -> "BasePose":
        """From a ``state``, which may end after the pose."""
        east, north, up, w, x, y, z, *speeds = state
        turn = (0.0, 0.0, 0.0, 0.0) if math.isnan(w + x + y + z) else (x, y, z, w)
        return cls(time, (east, north, up), turn, vector_of(speeds[:3]), vector_of(speeds[3:]), contacts, estimated)

    @property
    def state(self) -> tuple[float, ...]:
        """Position, a quaternion as w, x, y, z, and the two velocities, which are NaN if they were not measured."""
        x, y, z, w = self.orientation
        return *self.position, w, x, y, z, *(self.velocity or _UNMEASURED), *(self.angular_velocity or _UNMEASURED)


class Imu(Message, frozen=True):
    """Along the sensor's own axes. Its orientation is in a world whose z is up, and at rest it reads 9.81 upwards."""

    time: Seconds
    orientation: Quaternion | None = None
    angular_velocity: Vector | None = None
    acceleration: Vector | None = None
    frame: Name = ""  # the model's site or body that it is mounted at, if that is not the model's own IMU


class Contacts(Message, frozen=True):
    time: Seconds
    touching: Touching


BaseMessage = BasePose | Imu | Contacts


def vector_of(values: Sequence[float]) -> Vector | None:
    """None unless all three were measured."""
    return (values[0], values[1], values[2]) if len(values) == 3 and math.hypot(*values) < 1e6 else None


class Picture(Message, frozen=True):
    """``time`` is when it was taken."""

    time: Seconds
    camera: Name
    jpeg: bytes


class EpisodeStarted(Message, frozen=True):
    time: Seconds
    number: int
    policy: Name
    policy_hash: Name
    draw: Annotated[int, Meta(ge=0, lt=2**32)] = 0  # the seed of what its task draws, such as velocity commands


class EpisodeEnded(Message, frozen=True):
    """``interrupted`` episodes were taken over, held or rolled back, so they say nothing about one policy.

    One without ``criteria`` comes from a dataset that does not tell how it went.
    """

    time: Seconds
    number: int
    policy: Name
    duration: Finite
    criteria: dict[Name, bool]
    interrupted: bool = False
    taken_over: bool = False
    task: Text = ""
    slowed: bool = False  # it is ``interrupted`` for no other reason than a reduced speed

    @property
    def success(self) -> bool:
        return bool(self.criteria) and all(self.criteria.values())

    @property
    def failed(self) -> bool:
        return not all(self.criteria.values())

    @property
    def counts(self) -> bool:
        """Whether it belongs in its policy's success rate."""
        return bool(self.criteria) and not self.interrupted


class Break(Message, frozen=True):
    """The samples from here on do not continue those before: a clock restarted, or a dataset's next episode begins."""

    time: Seconds


class Note(Message, frozen=True):
    """From an operator, and on the timeline. With ``keep``, the moment is saved as an incident."""

    time: Moment
    text: Text
    keep: bool = False
    who: Name = ""


class CameraReference(Message, frozen=True):
    """From the monitor: what a camera saw while it was healthy. Without ``data``, its view is to be learned anew."""

    camera: Name
    data: bytes = b""


class RiskReference(Message, frozen=True):
    """From the monitor: what a policy's successful episodes looked like, from which its warning's limit comes."""

    policy: Name  # its hash, or its name if it has none
    peaks: dict[Name, tuple[Finite, ...]] = {}  # of the risk and of each signal in the last ones, oldest first
    floor: Finite = 0.0  # the limit when a warning was last acted on, which stands for so many more successes:
    floor_lasts: int = 0


Reference = CameraReference | RiskReference
"""What a monitor has learned. It is for the next monitor, and for whoever works through the recording."""


class OpenAlarm(Struct, frozen=True, omit_defaults=True):
    """A high alarm, as the robot keeps it until somebody acknowledges it."""

    id: Annotated[str, Meta(min_length=1, max_length=80)]
    cause: Annotated[str, Meta(max_length=80)]
    what: Phrase
    estimate: Finite | None = None


class MonitorAddress(Struct, frozen=True):
    """Without a ``host``, it is on the robot's own. ``logbook`` names the monitor across its restarts."""

    port: Annotated[int, Meta(ge=1, le=65535)]
    host: Name = ""
    logbook: Name = ""
    key: Name = ""  # its public CURVE key


class StatusEvents(Struct, frozen=True, omit_defaults=True):
    """What the texts of the same names in a ``Status`` were made from."""

    reason: Event | None = None
    blocked: Event | None = None
    limiting: tuple[Event, ...] = ()
    probation: Event | None = None
    release: Event | None = None
    trouble: Event | None = None


class Status(Message, frozen=True):
    """The supervisor's state. ``clock`` is the robot's monotonic clock, on which requests expire."""

    time: Seconds
    clock: Seconds
    mode: Mode
    reason: Text = ""  # why the robot is in this mode
    blocked: Text = ""  # the hardware cause that a Reset must wait for
    at_rest: bool = True
    policy: Name = ""
    policy_hash: Name = ""
    pending: Name = ""  # deployed, and waiting for the episode to end
    previous: Name = ""  # where a rollback would go
    holder: Text = ""
    holder_id: Name = ""  # the holder's ``sender``, by which a console knows that it is the one
    asking: Text = ""  # who would like control next
    armed: bool = False  # false until the holder has let go of every control, after a takeover or a silence
    jogged: Seconds | None = None  # the ``time`` at which a jog that asked for motion was last accepted
    limiting: tuple[Text, ...] = ()  # why the arm is doing less than it was told
    heading: Vector | None = None  # where the tool would come to rest if it braked now
    grip_closed: bool = False
    phase: Name = ""  # of the task
    wanted: tuple[Finite, ...] = ()  # the twist, or joint speeds, that whoever drives proposed, before any limit
    calibration: Name = ""
    edition: int = 0  # when this is not the description's, the description has changed
    instruction: Text | None = None  # for a policy that takes one
    loading: Name = ""  # a version that was sent, and is being checked and loaded
    probation: Text = ""  # how the active version is doing, while it is on probation
    release: Text = ""  # what last became of a deployment, if it was refused, passed its probation or failed it
    trouble: Text = ""  # what is wrong with the agent itself, such as a disk that refuses its state
    dropped: dict[Name, int] = {}  # messages that the robot's end of the link discarded, by reason
    events: StatusEvents = field(default_factory=StatusEvents)
    unacknowledged: tuple[OpenAlarm, ...] = ()  # while there are any, Run and Hand back are refused
    monitor: MonitorAddress | None = None  # as last announced; only in replies
    stopping_after_cycle: bool = False
    speed: Finite = 1.0  # the share of its own pace at which the policy drives
    inputs: dict[Name, bool | None] = {}  # the door and the like; None while one is not being reported
    holding: bool | None = None  # whether the jogged group's gripper has closed on something; None if unknown
    failed_probation: dict[Name, Event] = {}  # why, for each version that has failed one and not passed one since
    good_parts: int = 0  # these two count on for as long as the audit log does
    bad_parts: int = 0
    safe_state: SafeState = "hold"  # what a Stop would do now
    stance: SafeState | Literal["rise"] | None = None  # what a walker's legs are doing; None for any other robot
    balancing: Name = ""  # the version that keeps a walker on its feet
    velocity_command: Vector | None = None  # to a base that moves: forward, to the left, and turning
    stage: Name = ""  # of a task that has stages: the criterion that is to be met next
    staged: StagedRelease | None = None
    speed_setting: Finite | None = None  # the operator's, while a staged release keeps ``speed`` below it

    @property
    def awaits_reset(self) -> bool:
        """It holds only because the operator sets up each episode, which is no fault."""
        return self.mode == "hold" and self.events.reason is not None and self.events.reason.code is Code.AWAITING_RESET

    @property
    def release_progress(self) -> object:
        """It changes whenever a staged release is worth showing anew in a history."""
        staged = self.staged
        return staged and (staged.version, staged.stage, staged.shadow.seconds // 10, staged.line, staged.line_attended)


class AuditPhrases(Struct, frozen=True, omit_defaults=True):
    """What the texts of the same names in an ``AuditEntry`` were made from. They count only where the two agree."""

    who: Phrase | None = None
    what: Phrase | None = None
    why: Phrase | None = None


class AuditEntry(Message, frozen=True):
    """One line of the robot's record of who did what.

    ``hash`` covers the fields before it. ``signature`` covers that hash, the ``event`` and the ``alarm``.
    """

    number: int
    time: Seconds
    wall: Seconds
    who: Text
    kind: Name
    what: Text
    why: Text
    mode_before: Mode
    mode: Mode
    policy: Name
    policy_hash: Name
    position: list[Finite]
    format: Literal[1] = 1
    previous: Name = ""
    hash: Name = ""
    phrases: AuditPhrases | None = None
    event: Event | None = None  # the reason for a change of mode
    alarm: OpenAlarm | None = None  # that an entry of the kind "alarm" raises, or an "acknowledgement" closes
    signer: Name = ""
    signature: Name = ""


class Reply(Message, frozen=True):
    """The answer to the request with the same number."""

    session: Name
    clock: Seconds
    wall: Seconds
    role: Role
    refusal: Text = ""
    status: Status | None = None
    description: Description | None = None
    data: bytes = b""
    entries: tuple[AuditEntry, ...] = ()
    refusal_event: Event | None = None  # what ``refusal`` was made from


Streamed = (
    Sample
    | Temperatures
    | Percept
    | Decision
    | EpisodeStarted
    | EpisodeEnded
    | Status
    | AuditEntry
    | Break
    | BaseMessage
    | Picture
)
Received = Streamed | Description | Asset | Note | Reference
"""What a source gives the monitor: assets, then the description that names them, then the stream."""

TOPICS: dict[type[Message], str] = {
    Description: "/twindeck/description",
    Temperatures: "/twindeck/temperatures",
    Percept: "/twindeck/percept",
    Decision: "/twindeck/decision",
    EpisodeStarted: "/twindeck/episode_started",
    EpisodeEnded: "/twindeck/episode_ended",
    Status: "/twindeck/status",
    AuditEntry: "/twindeck/audit",
    BasePose: "/twindeck/base_pose",
    Imu: "/twindeck/imu",
    Contacts: "/twindeck/contacts",
    Break: "/twindeck/break",
    Note: "/twindeck/note",
    CameraReference: "/twindeck/camera_reference",
    RiskReference: "/twindeck/risk_reference",
}
"""The name under which each message is recorded. Samples are recorded as ROS messages instead."""
