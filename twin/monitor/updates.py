"""What the pipeline tells a view. Times are on the timeline, which only runs forward."""

from msgspec import Struct

from twindeck.comms.messages import AuditEntry, Description, EpisodeEnded, Status
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.spec.calibration import Calibration


class Layout(Struct, frozen=True, tag=True):
    """Comes first, and again when the robot is described anew. ``columns`` names the numbers in a frame."""

    description: Description
    mjcf: str
    joints: tuple[str, ...]
    columns: tuple[str, ...]
    epoch: float | None
    limits: dict[str, float] = {}
    calibration: Calibration | None = None


class Frames(Struct, frozen=True, tag=True):
    """Rows of float64, one for each block of samples."""

    data: bytes


class StatusAt(Struct, frozen=True, tag=True):
    time: float
    status: Status


class AuditAt(Struct, frozen=True, tag=True):
    time: float
    entry: AuditEntry


class EpisodeAt(Struct, frozen=True, tag=True):
    """``criteria`` is how often the policy has met each one so far, on the robot and in the twin."""

    time: float
    episode: EpisodeEnded
    criteria: dict[str, tuple[float | None, float | None]]


class Health(Struct, frozen=True, tag=True):
    """The monitor's own state."""

    problem: str = ""  # why nothing is arriving
    samples: int = 0
    lost: int = 0
    malformed: int = 0
    not_shown: int = 0  # updates that the window was too slow to take
    recording: str = ""
    recording_problem: str = ""
    progress: float = 1.0  # through a log
    warnings: tuple[str, ...] = ()


class Failure(Struct, frozen=True, tag=True):
    """The monitor cannot go on."""

    text: str


Update = Layout | Frames | StatusAt | AuditAt | EpisodeAt | Alarm | Health | Failure
