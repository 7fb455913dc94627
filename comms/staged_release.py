"""What a robot tells, and remembers, of a staged release: how far it has got, and the evidence of each stage."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from twindeck.comms.events import Event
from twindeck.comms.phrases import NOTHING, Phrase

Stage = Literal[
    "shadow", "ready", "starting", "slow", "probation", "proven", "line", "halted", "released", "failed", "withdrawn"
]
SHADOWING: tuple[Stage, ...] = ("shadow", "ready")
ON_TRIAL: tuple[Stage, ...] = ("starting", "slow", "probation")
PASSED_HERE: tuple[Stage, ...] = ("proven", "line", "halted", "released")
ENDED: tuple[Stage, ...] = ("failed", "withdrawn")
LineState = Literal["waiting", "probation", "passed", "refused", "rolled back", "unreachable"]
HALTING: tuple[LineState, ...] = ("refused", "rolled back", "unreachable")
MOST_DEPARTURES = 8
MOST_LINE_CELLS = 64

_Name = Annotated[str, Meta(max_length=200)]
_Amount = Annotated[float, Meta(ge=0, le=4e9)]
_Signed = Annotated[float, Meta(ge=-4e9, le=4e9)]
_Count = Annotated[int, Meta(ge=0)]


class Departure(Struct, frozen=True):
    """A moment at which a candidate would have commanded something else than the robot was."""

    wall: _Signed  # Unix time or, without an epoch, the data clock's
    size: _Amount  # in multiples of the least that counts
    distance: _Amount  # m, of the tool, foot or base that would have been furthest off
    joint: _Name  # the one that would have been furthest off
    gap: _Signed  # its command less the robot's
    unit: Literal["rad", "m", "travel"]  # a gripper's is a share of the way from shut to open


class ShadowEvidence(Struct, frozen=True):
    seconds: _Amount = 0.0  # of the incumbent's driving, that were compared
    differing: _Amount = 0.0  # of those, in which the candidate would have acted otherwise
    mean_distance: _Amount = 0.0
    largest_distance: _Amount = 0.0
    departures: Annotated[tuple[Departure, ...], Meta(max_length=MOST_DEPARTURES)] = ()  # the largest first
    slowest_answer: _Amount = 0.0  # s
    missed: _Amount = 0.0  # seconds of driving that the shadow did not keep up with
    hindrance: Event | None = None  # why nothing is being compared, through no fault of the candidate's


class EpisodeCounts(Struct, frozen=True):
    successes: _Count = 0
    failures: _Count = 0
    excused: _Count = 0


class LineCell(Struct, frozen=True):
    """One of the other cells of the line."""

    address: _Name
    name: _Name = ""
    state: LineState = "waiting"
    detail: Phrase = NOTHING


class StagedRelease(Struct, frozen=True):
    """The newest on this robot. It stays, as evidence, once it has ended."""

    version: _Name
    hash: _Name
    incumbent: _Name
    stage: Stage = "shadow"
    ended_in: Stage | None = None  # the stage before ``failed`` or ``withdrawn``
    why: Event | None = None  # it ended
    shadow_seconds: _Amount = 0.0  # that are needed
    speed: _Amount = 1.0  # of the slow stage; at 1 there is none
    not_slowed: Event | None = None  # why there is none
    shadow: ShadowEvidence = field(default_factory=ShadowEvidence)
    slow: EpisodeCounts = field(default_factory=EpisodeCounts)
    probation: EpisodeCounts = field(default_factory=EpisodeCounts)
    line: Annotated[tuple[LineCell, ...], Meta(max_length=MOST_LINE_CELLS)] = ()
    line_attended: bool = False  # whether a console is taking it across the line just now
