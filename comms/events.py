"""What a robot says of itself, as a code with arguments. One table has each code's consequence and wording."""

from enum import Enum, auto, unique

from msgspec import Struct

from twindeck.comms.phrases import Phrase, phrase, said

LONGEST_TEXT = 1000


class Effect(Enum):
    STOP = auto()
    """The robot brakes, and latches in ``stopped``."""
    HOLD = auto()
    """It brakes, and waits in ``hold``."""
    ROLL_BACK = auto()
    """As ``HOLD``. It is the policy's own fault, so a version on probation is rolled back too."""
    REFUSE = auto()
    """The request is not carried out."""
    CLIP = auto()
    """The arm does less than it was told."""
    WARN = auto()
    """The operator is told, and nothing else changes."""
    NONE = auto()


@unique
class Code(Enum):
    """Calling one makes its event, such as ``Code.STOPPED_BY("ana")``. The names go on the wire."""

    STOPPED_BY = Effect.STOP, phrase("stopped by %1")
    HARDWARE_STOP = Effect.STOP, phrase("%1")
    THREAD_DIED = Effect.STOP, phrase("%1, so the agent must be started again")
    STATE_NOT_STORED = (
        Effect.STOP,
        phrase(
            "the agent has restarted, and its last state was not stored, so check the policy version before a Reset"
        ),
    )
    COMPUTER_WENT_DOWN = Effect.STOP, phrase("the agent has restarted, and its computer went down while it was running")
    FALLEN = Effect.STOP, phrase("the robot has fallen")
    NO_BASE_READING = Effect.STOP, phrase("the robot gives no reading of its base's tilt and speed")
    NO_BASE_POSE = Effect.HOLD, phrase("the robot does not say where its base is, so it cannot be kept clear")

    JUST_STARTED = Effect.HOLD, phrase("the agent has just started")
    GAVE_UP_CONTROL = Effect.HOLD, phrase("%1 gave up control")
    LINK_LOST = Effect.HOLD, phrase("the link to the operator was lost")
    LINK_CAME_BACK = Effect.HOLD, phrase("the link was lost and came back")
    NO_CONSOLE = Effect.HOLD, phrase("this cell needs an operator's console, and none is connected")
    NO_POLICY = Effect.HOLD, phrase("this cell has no policy: deploy one first")
    NO_JOINT_READING = Effect.HOLD, phrase("a joint sensor gives no reading")
    TORQUES_IN_DOUBT = (
        Effect.HOLD,
        phrase("the efforts may not be torques, so no collision would be felt: take over and move the arm"),
    )
    NOT_FOLLOWING = Effect.HOLD, phrase("the arm is not following its commands")
    NO_CONTROL = Effect.HOLD, phrase("the robot took no commands within %1 s")
    WAY_HOME_BLOCKED = Effect.HOLD, phrase("the way home is blocked")
    COLLISION = Effect.HOLD, phrase("collision of about %1 N")
    UNEXPECTED_LOAD = Effect.HOLD, phrase("a load of about %1 kg, or a downward push of %2 N")
    COMMAND_TOO_FAR = Effect.HOLD, phrase("a command was too far from the last one")
    COMMAND_TOO_SUDDEN = Effect.HOLD, phrase("a command passed the acceleration limit")
    COMMAND_OUT_OF_RANGE = Effect.HOLD, phrase("a command passed a joint limit")
    COMMAND_FORBIDDEN = Effect.HOLD, phrase("a command moved the arm while it must not")
    OBJECTS_NOT_SEEN = Effect.HOLD, phrase("the camera has stopped reporting the task's objects")
    JOINT_NOT_DRIVEN = Effect.HOLD, phrase("the robot's driver does not have the joint %1")
    AWAITING_RESET = Effect.HOLD, phrase("the episode is over: set up the next one, and press Run")
    CYCLE_ENDED = Effect.HOLD, phrase("the cycle has ended, and %1 asked for a stop after it")
    NOTHING_TO_BALANCE = Effect.HOLD, phrase("no policy is left that could keep the robot standing")
    SERVER_CANNOT_BALANCE = Effect.HOLD, phrase("a walker's balance may not depend on a policy server")
    COMMAND_NOT_A_NUMBER = Effect.HOLD, phrase("the task's velocity command is not a number")
    NO_PICTURE = Effect.HOLD, phrase("the camera '%1' has no picture for the policy")
    PICTURE_SIZE_CHANGED = Effect.HOLD, phrase("the pictures of the camera '%1' have changed their size")
    CAMERA_TOO_SLOW = (
        Effect.HOLD,
        phrase("the camera '%1' gives %2 pictures a second, and the policy's history needs %3"),
    )
    OUT_OF_EXCUSES = (
        Effect.HOLD,
        phrase("%1 keeps failing while the robot seems faulty (%2): mend the fault, or roll back"),
    )
    NO_VERSION_LEFT = Effect.HOLD, phrase("%1 failed its probation (%2), and there is no earlier version")
    LIKELY_TO_FAIL = Effect.HOLD, phrase("the episode is likely to fail: %1")

    POLICY_RAISED = Effect.ROLL_BACK, phrase("the policy raised %1: %2")
    POLICY_HUNG = Effect.ROLL_BACK, phrase("the policy gave no answer for %1 ms")
    POLICY_NOT_A_NUMBER = Effect.ROLL_BACK, phrase("the policy returned something that is not a number")
    POLICY_TOO_SLOW = Effect.ROLL_BACK, phrase("the policy ran at %1 Hz instead of %2 Hz")
    POLICY_DOES_NOT_FIT = Effect.ROLL_BACK, phrase("the policy does not fit this cell: %1")
    POLICY_TARGET_FAR = Effect.ROLL_BACK, phrase("the policy asks for a pose that is far from the arm's")
    POLICY_TARGET_OUT_OF_RANGE = (
        Effect.ROLL_BACK,
        phrase("the policy asks %1 to go far past its limits: check its units"),
    )
    SERVER_HUNG = Effect.ROLL_BACK, phrase("the policy server gave no answer for %1 ms")
    SERVER_FAILED = Effect.ROLL_BACK, phrase("the policy server failed: %1")

    BAD_REQUEST = Effect.REFUSE, phrase("%1")
    NEEDS_ROLE = Effect.REFUSE, phrase("it needs the %1 role, and this key has the %2 role")
    WATCH_ONLY = Effect.REFUSE, phrase("this robot is watch-only: use the robot's own stop")
    EXPIRED_MS = Effect.REFUSE, phrase("it took more than %1 ms to arrive")
    EXPIRED_S = Effect.REFUSE, phrase("it took more than %1 s to arrive")
    IS_STOPPED = Effect.REFUSE, phrase("the robot is stopped: Reset first")
    NOT_STOPPED = Effect.REFUSE, phrase("the robot is not stopped")
    SENT_BEFORE_STOP = Effect.REFUSE, phrase("it was sent before the latest stop")
    YOU_HAVE_CONTROL = Effect.REFUSE, phrase("you have control: Hand back instead")
    NOT_IN_CONTROL = Effect.REFUSE, phrase("you do not have control: Take over first")
    ANOTHER_HAS_CONTROL = Effect.REFUSE, phrase("%1 has control")
    NOBODY_TO_ASK = Effect.REFUSE, phrase("nobody else has control")
    ALARM_UNACKNOWLEDGED = Effect.REFUSE, phrase("a high alarm must be acknowledged first (%1: %2)")
    ALARM_TOO_LONG = Effect.REFUSE, phrase("the alarm's text is too long")
    ANOTHER_MONITOR = Effect.REFUSE, phrase("this cell already has a monitor")
    POLICY_NOT_DRIVING = Effect.REFUSE, phrase("the policy is not driving")
    NO_CYCLES = Effect.REFUSE, phrase("nothing tells this cell when a cycle ends")
    JOG_WRONG_SIZE = Effect.REFUSE, phrase("a %1 jog needs %2 speeds")
    TARGET_TOO_FAR = Effect.REFUSE, phrase("the target is more than %1 mm from the tool")
    NOT_UPRIGHT = Effect.REFUSE, phrase("the robot is not upright: put it on its feet first")
    CANNOT_BE_STEERED = Effect.REFUSE, phrase("no working policy of this robot takes a velocity command")
    ONLY_THE_BASE = Effect.REFUSE, phrase("a base is steered by its velocity, and not by joints or tools")
    MUST_KEEP_BALANCE = Effect.REFUSE, phrase("loading it would interrupt the robot's balance: let it go limp first")
    NO_EPISODE = Effect.REFUSE, phrase("no episode is running")
    TAKES_NO_INSTRUCTION = Effect.REFUSE, phrase("%1 takes no instruction")
    NOT_AT_REST = Effect.REFUSE, phrase("the arm must be held or stopped, and at rest")
    NO_EARLIER_CALIBRATION = Effect.REFUSE, phrase("the robot already has the calibration that its cell file names")
    UNKNOWN_VERSION = Effect.REFUSE, phrase("there is no policy '%1'; the versions are %2")
    NO_EARLIER_VERSION = Effect.REFUSE, phrase("there is no earlier version to roll back to")
    NOT_AN_EARLIER_VERSION = Effect.REFUSE, phrase("%1 is not an earlier version of this cell; those are %2")
    PIECE_MISSING = Effect.REFUSE, phrase("a piece is missing, or another console has begun to send a policy")
    BUNDLE_TOO_LARGE = Effect.REFUSE, phrase("it is larger than the 256 MiB that a bundle may be")
    LARGE_NEEDS_REST = (
        Effect.REFUSE,
        phrase("to load a bundle of more than 16 MiB would hold up the control loop: hold or stop the robot first"),
    )
    STILL_LOADING = Effect.REFUSE, phrase("a large policy is still being loaded")
    BUNDLE_NOT_SENT = Effect.REFUSE, phrase("the robot does not have %1, and it has not been sent")
    BUNDLE_DAMAGED = Effect.REFUSE, phrase("what arrived does not match its hash")
    BUNDLE_MISNAMED = Effect.REFUSE, phrase("the bundle is named %1")
    NAME_TAKEN = Effect.REFUSE, phrase("the robot has another policy that is named %1")
    GATE_NEEDED = Effect.REFUSE, phrase("%1: gate it, or override with a reason")
    NOT_GATED = Effect.REFUSE, phrase("%1 has not passed the gate against %2")
    PASS_OF_ANOTHER = Effect.REFUSE, phrase("the pass does not name %1 as its candidate")
    PASS_OTHER_SETTINGS = Effect.REFUSE, phrase("%1 passed the gate with another %2 than the robot has now")
    PASS_OLD_SCENARIOS = Effect.REFUSE, phrase("%1 passed the gate before these scenarios were added or changed: %2")
    PASS_UNDER_FLOOR = (
        Effect.REFUSE,
        phrase("%1 succeeded in %2 of %3 nominal trials, and the robot needs %4% of %5 or more"),
    )
    PASS_LACKS_SCENARIOS = (
        Effect.REFUSE,
        phrase(
            "%1 passed the gate without scenarios that the robot knows of (%2): "
            "copy their files here and gate it or, to retire them, override with a reason"
        ),
    )
    HOLDS_ON_NO_WARNING = Effect.REFUSE, phrase("this cell does not hold on a warning")
    WARNING_OUTDATED = (
        Effect.REFUSE,
        phrase("the warning is about an earlier attempt, or this episode was held already"),
    )
    ALREADY_DRIVES = Effect.REFUSE, phrase("%1 is already the active version")
    RELEASE_UNDER_WAY = Effect.REFUSE, phrase("%1 is still on its way in: wait for it, or roll it back")
    NOT_IN_SHADOW = Effect.REFUSE, phrase("%1 is not in shadow")
    SHADOW_TOO_SHORT = Effect.REFUSE, phrase("%1 has been compared for %2 s of driving, and needs %3")
    NOT_PROVEN = Effect.REFUSE, phrase("%1 has not been released on this cell, or has been taken off it")
    REPORT_TOO_LONG = Effect.REFUSE, phrase("the report's text is too long")

    AWAITING_CONTROL = Effect.CLIP, phrase("is waiting for the robot to take commands")
    TOOL_SPEED_LIMIT = Effect.CLIP, phrase("slowed to the tool speed limit")
    JOINT_SPEED_LIMIT = Effect.CLIP, phrase("slowed to the joint speed limit")
    BASE_SPEED_LIMIT = Effect.CLIP, phrase("slowed to the base's speed limit")
    BASE_NOT_SIDEWAYS = Effect.CLIP, phrase("this base cannot move sideways")
    WHEEL_BLOCKED = Effect.CLIP, phrase("held back by %1, which does not turn as it is told to")
    NEAR_SINGULARITY = Effect.CLIP, phrase("slowed near a singularity")
    NEAR_JOINT_LIMIT = Effect.CLIP, phrase("held back by the limit of %1")
    NEAR_WORKSPACE_EDGE = Effect.CLIP, phrase("held back by the edge of the workspace")
    NEAR_KEEP_OUT_ZONE = Effect.CLIP, phrase("held back by the keep-out zone %1")
    NEAR_OBSTACLE = Effect.CLIP, phrase("held back by the %1")
    NEAR_ITSELF = Effect.CLIP, phrase("held back by the arm itself")
    NO_SAFE_VELOCITY = Effect.CLIP, phrase("braked, since no safe way on was found")

    STATE_REFUSED = Effect.WARN, phrase("the robot cannot store its state (%1), so it will restart stopped")
    AUDIT_LOG_REFUSED = Effect.WARN, phrase("the robot cannot write its audit log (%1)")
    DISK_STALLED = Effect.WARN, phrase("the robot's disk does not answer, so its state is not being stored")
    NO_TORQUES = Effect.WARN, phrase("the robot gives no joint torques, so it will not hold for a collision")
    DEPLOY_FAILED = Effect.WARN, phrase("%1 was refused: %2")
    PROBATION_FAILED = Effect.WARN, phrase("%1 failed its probation (%2)")
    PROBATION_ROLLED_BACK = Effect.WARN, phrase("%1 failed its probation (%2), so the robot went back to %3")
    SHADOW_FAILED = Effect.WARN, phrase("%1 failed in shadow (%2), and never drove")

    PROBATION_PASSED = Effect.NONE, phrase("%1 has passed its probation: %2")
    PROBATION_COUNT = Effect.NONE, phrase("%1 of %2 succeeded")
    PROBATION_COUNT_EXCUSED = Effect.NONE, phrase("%1 of %2 succeeded, %3 excused")
    AT_REDUCED_SPEED = Effect.NONE, phrase("%1, at %2% speed")
    SHADOW_ENDED = Effect.NONE, phrase("its process ended again and again, last with %1")
    REPLACED_BY = Effect.NONE, phrase("%1 was deployed or staged instead")
    ROLLED_BACK_TO = Effect.NONE, phrase("rolled back to %1")
    VERSION_CHANGED = Effect.NONE, phrase("the robot no longer has the same %1")
    WALKER_NEEDS_PACE = Effect.NONE, phrase("a walker cannot step more slowly")
    TASK_NEEDS_PACE = Effect.NONE, phrase("the cell file says that the task needs its pace")
    JUDGED_BY_PACE = Effect.NONE, phrase("the task is judged by its velocity command")
    RESET_BY = Effect.NONE, phrase("reset by %1")
    STARTED_BY = Effect.NONE, phrase("started by %1")
    TAKEN_OVER_BY = Effect.NONE, phrase("taken over by %1")
    TAKEN_FROM = Effect.NONE, phrase("taken from %1 by %2")
    HANDED_BACK_BY = Effect.NONE, phrase("handed back by %1")

    def __init__(self, effect: Effect, wording: Phrase) -> None:
        self.effect, self.template = effect, wording.template

    def __call__(self, *arguments: object) -> "Event":
        return Event(self.name, tuple(map(_argument, arguments)))


class Event(Struct, frozen=True, omit_defaults=True):
    """``name`` is its code's. A newer robot may send one that is not known here."""

    name: str
    arguments: tuple[str | Phrase, ...] = ()

    def __str__(self) -> str:
        return str(self.phrase).strip()[:LONGEST_TEXT]

    @property
    def code(self) -> Code | None:
        return Code.__members__.get(self.name)

    @property
    def effect(self) -> Effect:
        return self.code.effect if self.code else Effect.NONE

    @property
    def phrase(self) -> Phrase:
        return Phrase(self.code.template if self.code else "", self.arguments)


def text_of(event: Event | None) -> str:
    """In English, as the text fields of a message have it."""
    return "" if event is None else str(event)


def worded(text: str, event: Event | None) -> Phrase:
    """A text field of a message, ready to be translated if its event came with it."""
    return said(text, event.phrase if event else None)


def _argument(value: object) -> str | Phrase:
    if isinstance(value, Event):
        return value.phrase
    return value if isinstance(value, Phrase) else str(value)[:LONGEST_TEXT]
