"""What a cell's logbook holds besides alarms, incidents and notes. Times are on the timeline."""

from typing import Annotated

from msgspec import Meta, Struct

from twindeck.comms.messages import Moment, Name, Text
from twindeck.comms.phrases import Phrase


class Downtime(Struct, frozen=True):
    reason: Phrase
    times: int
    seconds: float


class Counts(Struct, frozen=True):
    """From ``start`` to ``end``. The longest ``downtime`` comes first, and ``target`` is in good parts an hour."""

    start: float
    end: float
    good: int = 0
    bad: int = 0
    takeovers: int = 0
    downtime: tuple[Downtime, ...] = ()
    target: float | None = None

    @property
    def rate(self) -> float | None:
        """Good parts an hour, downtime included. The first minute is too short to tell."""
        seconds = self.end - self.start
        return 3600 * self.good / seconds if seconds >= 60 else None


class MissedParts(Struct, frozen=True, tag=True):
    """Finished while the monitor did not hear the robot, and known from the robot's own totals."""

    time: Moment
    good: int
    bad: int


class SignIn(Struct, frozen=True, tag=True):
    time: Moment
    who: Name


class Handover(Struct, frozen=True, tag=True):
    """It ends one shift, whose ``counts`` it keeps, and begins the next."""

    time: Moment
    who: Name
    to: Name
    note: Text
    open_items: tuple[Phrase, ...]
    counts: Counts


class WhatIf(Struct, frozen=True):
    """How another version did in the twin, from an incident's start."""

    policy: Name
    result: Phrase
    who: Name = ""


class RecordingPart(Struct, frozen=True, tag=True):
    """A file in the monitor's recordings folder. It lasts until the next one begins, or until its ``end``."""

    name: Annotated[str, Meta(pattern=r"\A\w[\w.-]{0,200}\.mcap\Z")]
    recording: Name
    start: Moment
    end: Moment | None = None
