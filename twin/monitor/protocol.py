"""What a console and a cell's monitor say to each other. A monitor's message is a list of ``Told``."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from twindeck.comms.messages import Message, Moment, Name, Text
from twindeck.comms.phrases import NOTHING, Phrase
from twindeck.twin.alarms.alarm import Key
from twindeck.twin.history.shift_records import Counts, WhatIf
from twindeck.twin.history.updates import Review, Update

FILE_CHUNK_BYTES = 1024 * 1024
MOST_ALARMS = 2000


class Follow(Message, frozen=True):
    """Repeated every second. Out of view, a console gets only what a tile shows."""

    in_view: bool


class FetchFile(Message, frozen=True):
    """A piece of a recording that the logbook names: one of its parts, or an incident's ``ID.mcap``."""

    name: Name
    offset: Annotated[int, Meta(ge=0, le=2**50)]


class AcknowledgeAlarms(Message, frozen=True):
    ids: Annotated[tuple[Name, ...], Meta(max_length=2 * MOST_ALARMS)]


class Shelve(Message, frozen=True):
    key: Key
    wanted: bool = True


class AddNote(Message, frozen=True):
    time: Moment
    text: Text
    keep: bool = False


class SignOn(Message, frozen=True):
    """The request's ``person`` is at this console now."""


class HandOver(Message, frozen=True):
    """``after`` is the time of the last handover that the console knows, so that none is made twice."""

    to: Name
    note: Text
    after: Moment | None


class ReviewIncident(Message, frozen=True):
    id: Name
    review: Review


class KeepWhatIf(Message, frozen=True):
    id: Name
    what_if: WhatIf


Action = AcknowledgeAlarms | Shelve | AddNote | SignOn | HandOver | ReviewIncident | KeepWhatIf
"""Each needs the operator role, and is repeated until it is answered: a second copy changes nothing."""


class MonitorRequest(Struct, frozen=True):
    sender: Name
    body: Follow | FetchFile | Action
    person: Name = ""


class Welcome(Message, frozen=True):
    """The logbook follows, in place of any copy that the console has."""

    logbook: Name
    pid: int
    may_act: bool
    in_view: bool


class Summary(Message, frozen=True):
    """Twice a second. The first one after a ``Welcome`` says that the alarms, notes and incidents are complete."""

    time: float  # now, also while the robot is silent
    counts: Counts | None = None
    mode_since: float | None = None
    position: tuple[float, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)


class CaughtUp(Message, frozen=True):
    """The frames from here on are live."""


class Thumbnail(Message, frozen=True):
    jpeg: bytes


class Answer(Message, frozen=True):
    """To the request with this number. An action is answered once it is on the disk."""

    number: int
    refusal: Phrase = NOTHING
    data: bytes = b""


Told = Update | Welcome | Summary | CaughtUp | Thumbnail | Answer
REQUESTS = msgspec.msgpack.Decoder(MonitorRequest)
LISTS = msgspec.msgpack.Decoder(list[msgspec.Raw])
TOLD: msgspec.msgpack.Decoder[Told] = msgspec.msgpack.Decoder(Told)
