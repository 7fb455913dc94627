"""What the pipeline tells a view. Times are on the timeline, which only runs forward."""

from operator import attrgetter
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.comms.messages import AuditEntry, Description, EpisodeEnded, Moment, Name, Note, Picture, Status, Text
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.alarms.alarm import Alarm, Shelf
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, MapQuestion
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.shift_records import Handover, MissedParts, RecordingPart, SignIn, WhatIf
from twindeck.twin.logs.joint_log import Clip, Signals
from twindeck.twin.logs.picture_index import PictureIndex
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
    floating: bool = False
    warnings: tuple[str, ...] = ()  # about the model
    phrases: tuple[Phrase, ...] = ()  # what the warnings were made from

    @property
    def worded_warnings(self) -> tuple[Phrase, ...]:
        return self.phrases or tuple(map(Phrase, self.warnings))


class Frames(Struct, frozen=True, tag=True):
    """One row for each block of samples: ``times`` in float64, and ``values`` in float32, column by column."""

    times: bytes
    values: bytes

    @classmethod
    def of(cls, times: Floats, columns: Floats) -> "Frames":
        with np.errstate(over="ignore"):
            return cls(times.astype("<f8").tobytes(), columns.astype("<f4").tobytes())

    def arrays(self) -> tuple[Floats, NDArray[np.float32]]:
        times = np.frombuffer(self.times, "<f8")
        return times, np.frombuffer(self.values, "<f4").reshape(-1, len(times))

    @property
    def end(self) -> float:
        return float(np.frombuffer(self.times, "<f8")[-1])


class Series(Struct, frozen=True, tag=True):
    """Signals at their own full rate. Those of the ``joints`` tell how far the log reaches."""

    columns: tuple[str, ...]
    frames: Frames
    joints: bool = False

    @classmethod
    def of(cls, signals: Signals, *, joints: bool = False) -> "Series":
        return cls(tuple(signals.values), Frames.of(signals.time, np.array(list(signals.values.values()))), joints)


_shown = attrgetter(
    *("mode", "reason", "blocked", "at_rest", "holder", "limiting", "phase", "instruction"),
    *("policy", "pending", "previous", "loading", "probation", "release", "release_progress"),
)


class StatusAt(Struct, frozen=True, tag=True):
    time: float
    status: Status

    def repeats(self, earlier: "StatusAt | None") -> bool:
        return earlier is not None and _shown(earlier.status) == _shown(self.status)


class AuditAt(Struct, frozen=True, tag=True):
    time: float
    entry: AuditEntry


class EpisodeAt(Struct, frozen=True, tag=True):
    """``criteria`` is how often the policy has met each one so far, on the robot and in the twin."""

    time: float
    episode: EpisodeEnded
    criteria: dict[str, tuple[float | None, float | None]]

    @property
    def start(self) -> float:
        return self.time - self.episode.duration

    @property
    def key(self) -> str:
        """Numbers begin again when an agent restarts, so the time is part of it."""
        return f"{self.episode.number}@{self.time:.2f}"

    @property
    def stands_alone(self) -> bool:
        """A dataset's: its first sample does not go on from the one before."""
        return not self.episode.policy


class PictureAt(Struct, frozen=True, tag=True):
    time: float
    picture: Picture


LONGEST_NOTE = 1000
_MOST_WHAT_IFS = 10
TriggerKind = Literal["failure", "alarm", "takeover", "stop", "hold", "marked"]


class Trigger(Struct, frozen=True):
    time: float
    kind: TriggerKind
    text: Text
    phrase: Phrase | None = None  # what ``text`` was made from. Only an incident's first trigger is shown, and has it.

    @classmethod
    def of(cls, time: float, kind: TriggerKind, what: Phrase) -> "Trigger":
        return cls(time, kind, str(what)[:LONGEST_NOTE], what)


def check_note(text: str) -> None:
    if len(text) > LONGEST_NOTE:
        raise InputError(
            phrase("the note has %1 characters, and may have %2: shorten it", f"{len(text):,}", f"{LONGEST_NOTE:,}")
        )


class Review(Struct, frozen=True):
    """What a person made of an incident. With no ``cause``, the automatic one stands."""

    cause: Name = ""
    note: Text = ""
    format: Literal[1] = 1
    who: Name = ""


class Incident(Struct, frozen=True, tag=True):
    """Sent again, with the same ``id``, whenever it changes. ``cause`` is the diagnosis's."""

    id: Annotated[str, Meta(pattern=r"\A[0-9a-f]{12}\Z")]
    cell: Name
    epoch: Moment | None
    start: Moment
    end: Moment
    triggers: Annotated[tuple[Trigger, ...], Meta(min_length=1)]
    policy: Name = ""
    policy_hash: Name = ""
    cause: Name = "unknown"
    diagnosis: Alarm | None = None
    review: Review = Review()
    format: Literal[1] = 1
    what_ifs: tuple[WhatIf, ...] = ()  # the newest for each version

    @property
    def time(self) -> float:
        return self.triggers[0].time

    @property
    def verdict(self) -> str:
        return self.review.cause or self.cause

    def with_what_if(self, what_if: WhatIf) -> "Incident":
        others = (each for each in self.what_ifs if each.policy != what_if.policy)
        return replace(self, what_ifs=(*others, what_if)[-_MOST_WHAT_IFS:])


class Extras(Struct, frozen=True, tag=True):
    """Of a log: its videos, and the built-in robots that could show it if it has no model."""

    clips: tuple[Clip, ...] = ()
    offers: tuple[str, ...] = ()
    identity: str = ""  # under which this computer keeps its notes
    has_view: bool = False  # whether it has pictures or frames, which need no model


class Health(Struct, frozen=True, tag=True):
    """The monitor's own state."""

    problem: str = ""  # why nothing is arriving
    samples: int = 0
    lost: int = 0
    malformed: int = 0
    recording: str = ""
    recording_problem: str = ""
    progress: float = 1.0  # through a log
    warnings: tuple[str, ...] = ()
    phrases: tuple[Phrase, ...] = ()  # what ``problem`` and any of the warnings were made from

    def words(self, text: str) -> Phrase:
        """One of its texts, ready to be translated."""
        return next((each for each in self.phrases if str(each) == text), Phrase(text))


class Failure(Struct, frozen=True, tag=True):
    """The monitor cannot go on. With a ``question``, a map would help: see ``NeedsMap``."""

    text: str
    question: MapQuestion | None = None


Result = (
    Layout | Frames | StatusAt | AuditAt | EpisodeAt | Alarm | Incident | Shelf | SignIn | Handover | MissedParts
) | (Forecast | EarlyWarning)
"""What the twin made of the stream. A recording keeps these too."""
Update = Result | Note | Series | PictureAt | PictureIndex | Extras | Health | Failure | RecordingPart
