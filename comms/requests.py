"""What a console may ask of a robot, and the role that each request needs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from twindeck.comms.messages import (
    MAX_JOINTS,
    MOST_OPEN_ALARMS,
    ROLES,
    Finite,
    Message,
    MonitorAddress,
    Name,
    OpenAlarm,
    Role,
    Seconds,
    Text,
    Vector,
)
from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.staged_release import MOST_LINE_CELLS, LineCell

Index = Annotated[int, Meta(ge=0)]
BASE = "base"
"""As the group of a jog, it stands for a base that walks or rolls."""
CHUNK_BYTES = 128 * 1024
"""Assets travel in pieces this large, so that encrypting one never holds up another connection's Stop."""


UPLOAD_BYTES = 96 * 1024
MOST_SCENARIOS = 500
SLOWEST_SHARE = 0.1
ScenarioHashes = Annotated[dict[Annotated[str, Meta(max_length=80)], Name], Meta(max_length=MOST_SCENARIOS)]
"""By name."""


class Ping(Message, frozen=True):
    """Asks for the status and the robot's clocks. A program that nobody is watching is not ``attended``."""

    attended: bool = True


class Describe(Message, frozen=True):
    pass


class Fetch(Message, frozen=True):
    hash: Name
    offset: Index


class Subscribe(Message, frozen=True):
    """Starts the stream on this connection."""


class FetchAudit(Message, frozen=True):
    """Asks for a page of audit entries from number ``start``, or for the newest page."""

    start: Index | None = None


class Stop(Message, frozen=True):
    """With ``damp``, a walker goes limp, where it would otherwise keep its balance."""

    damp: bool = False


class Reset(Message, frozen=True):
    pass


class Run(Message, frozen=True):
    pass


class StopAfterCycle(Message, frozen=True):
    """The robot finishes its episode, goes back to its start, and holds."""

    wanted: bool = True


class SetSpeed(Message, frozen=True):
    """The policy drives at this share of its own pace."""

    share: Annotated[float, Meta(ge=SLOWEST_SHARE, le=1)]


class ReportAlarm(Message, frozen=True):
    """From the monitor, which repeats it until the status lists the alarm or it has been acknowledged."""

    alarm: OpenAlarm


class ReportWarning(Message, frozen=True):
    """From the monitor: that ``episode`` is likely to fail, as things stood at ``sensed`` on the data clock."""

    episode: int
    sensed: Seconds
    why: Phrase


class Acknowledge(Message, frozen=True):
    ids: Annotated[tuple[Name, ...], Meta(max_length=MOST_OPEN_ALARMS)]


class AnnounceMonitor(Message, frozen=True):
    """Repeated every second. It is refused while a monitor with another logbook is doing the same."""

    address: MonitorAddress


class TakeOver(Message, frozen=True):
    """With a ``reason``, an engineer takes control from whoever holds it."""

    reason: Text = ""


class AskForControl(Message, frozen=True):
    pass


class HandBack(Message, frozen=True):
    pass


class Release(Message, frozen=True):
    """Gives up control and leaves the arm holding."""


class Mark(Message, frozen=True):
    """Ends the episode, with the operator's word for how it went."""

    success: bool


class Jog(Message, frozen=True):
    """What the operator holds right now. It must keep coming, empty when nothing is held.

    ``velocity`` is a twist (m/s, then rad/s) in the base or tool frame, or one speed per joint. ``target`` drags the
    tool towards a point in the base frame, and ``home`` moves towards the home pose, both at up to ``speed``.
    With a ``step``, a velocity takes the arm only that far (m or rad), until the next empty jog. The group
    ``BASE`` takes the x, y and yaw of a twist as its velocity command.
    """

    frame: Literal["base", "tool", "joint"] = "base"
    velocity: Annotated[tuple[Finite, ...], Meta(max_length=MAX_JOINTS)] = ()
    target: Vector | None = None
    home: bool = False
    speed: Annotated[float, Meta(ge=0, le=10)] = 0.1
    grip: Literal["open", "close"] | None = None
    group: Name = ""  # of joints; the first if empty
    step: Annotated[float, Meta(ge=0, le=1)] = 0.0

    @property
    def neutral(self) -> bool:
        return not any(self.velocity) and self.target is None and not self.home and self.grip is None


class Upload(Message, frozen=True):
    """The next piece of a policy bundle. One at offset zero begins it anew."""

    offset: Index
    data: bytes


class GatePass(Struct, frozen=True):
    """A gate that the version passed: its id, then the hashes of everything that the pass holds for.

    ``settings`` are the cell's, such as its task. The candidate's ``successes`` and ``trials`` are the nominal ones.
    """

    id: Name
    against: Name
    model: Name
    candidate: Name = ""
    settings: dict[Name, Name] = {}
    scenarios: ScenarioHashes = {}
    successes: Index = 0
    trials: Index = 0


class Deploy(Message, frozen=True):
    """A ``hash`` that the robot lacks is that of what was just uploaded. It needs a ``gate``, or a ``reason``.

    ``scenarios`` are those that the console has for this cell now.
    """

    version: Name
    reason: Text = ""
    hash: Name = ""
    gate: GatePass | None = None
    scenarios: ScenarioHashes = field(default_factory=dict)


class StartShadow(Message, frozen=True):
    """Begins a staged release. The version is checked and loaded as by ``deploy``, and does not drive."""

    deploy: Deploy


class Promote(Message, frozen=True):
    """Lets the version in shadow drive. Without a gate or a reason, the one on which it began is checked again."""

    deploy: Deploy


class ReportLine(Message, frozen=True):
    """From whoever takes a version across the line, to the cell on which it began. Repeated every second."""

    version: Name
    cells: Annotated[tuple[LineCell, ...], Meta(min_length=1, max_length=MOST_LINE_CELLS)]


class RollBack(Message, frozen=True):
    version: Name = ""


class Instruct(Message, frozen=True):
    """Changes the language instruction of the active policy."""

    text: Text


class Calibrate(Message, frozen=True):
    """Gives the robot a calibration file's content. Without one, it returns to the calibration before."""

    data: bytes = b""


class Inject(Message, frozen=True):
    """Changes the simulated plant. Real robots refuse it."""

    fault: Name
    value: Finite
    joint: Name = ""


Query = Ping | Describe | Fetch | Subscribe | FetchAudit
Order = (
    Stop
    | Reset
    | Run
    | TakeOver
    | AskForControl
    | HandBack
    | Release
    | Jog
    | Upload
    | Deploy
    | StartShadow
    | Promote
    | ReportLine
    | RollBack
    | Instruct
    | Mark
    | Calibrate
    | Inject
    | StopAfterCycle
    | SetSpeed
    | ReportAlarm
    | ReportWarning
    | Acknowledge
    | AnnounceMonitor
)
_ForEngineers = Upload | Deploy | StartShadow | Promote | ReportLine | Calibrate | Inject


class Request(Struct, frozen=True):
    """``sender`` names one channel of one console. ``stamp`` is the least that the robot's clock read at sending."""

    sender: Name
    body: Query | Order
    session: Name = ""
    stamp: Seconds = 0.0
    person: Name = ""  # who is signed in at the console


def needed_role(body: Query | Order) -> Role:
    if isinstance(body, Query):
        return "viewer"
    if isinstance(body, _ForEngineers) or (isinstance(body, TakeOver) and body.reason):
        return "engineer"
    return "operator"


def permits(role: Role, body: Query | Order) -> bool:
    return ROLES.index(role) >= ROLES.index(needed_role(body))


_SPOKEN: dict[type, Phrase] = {
    Stop: phrase("Stop"),
    Reset: phrase("Reset"),
    Run: phrase("Run"),
    Jog: phrase("Jog"),
    Upload: phrase("Upload"),
    Deploy: phrase("Deploy"),
    StartShadow: phrase("Start in shadow"),
    Promote: phrase("Letting it drive"),
    ReportLine: phrase("Release across the line"),
    TakeOver: phrase("Take over"),
    AskForControl: phrase("Ask for control"),
    HandBack: phrase("Hand back"),
    Release: phrase("Give up control"),
    RollBack: phrase("Roll back"),
    Instruct: phrase("Change of instruction"),
    Calibrate: phrase("Change of calibration"),
    Mark: phrase("Marking the episode"),
    Inject: phrase("Demo fault"),
    StopAfterCycle: phrase("Stop after the cycle"),
    SetSpeed: phrase("Change of speed"),
    ReportAlarm: phrase("Report of an alarm"),
    ReportWarning: phrase("Hold on a warning"),
    Acknowledge: phrase("Acknowledge"),
    AnnounceMonitor: phrase("Announcement of a monitor"),
}


def order_name(body: Query | Order) -> Phrase:
    """As an operator would say it."""
    return _SPOKEN.get(type(body)) or Phrase(type(body).__name__)
