"""Messages and results in one stream, as a recording holds them, and what a file needs in order to begin mid-stream."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import (
    Asset,
    CameraReference,
    Description,
    Message,
    Received,
    Reference,
    RiskReference,
    Sample,
)
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.migration import typed_alarm, typed_incident, typed_status
from twindeck.twin.history.updates import Frames, Incident, Layout, Result, StatusAt
from twindeck.twin.logs.recorder import FRAMES, RESULTS, Packed, Recorder
from twindeck.twin.logs.timeline import Timeline

Entry = Received | Result
_decoder: msgspec.msgpack.Decoder[Result] = msgspec.msgpack.Decoder(Result)


def write(recorder: Recorder, entries: Iterable[Entry]) -> None:
    for entry in entries:
        if isinstance(entry, Message):
            recorder.write(entry)
        else:
            recorder.write(Packed(FRAMES if isinstance(entry, Frames) else RESULTS, msgspec.msgpack.encode(entry)))


def unpacked(entries: Iterable[Received | Packed]) -> Iterator[Entry]:
    """A result that is damaged, or of a kind that a later release adds, is passed over."""
    width = 0
    policy = ""
    for entry in entries:
        if not isinstance(entry, Packed):
            yield entry
            continue
        with suppress(ValueError, RecursionError):
            result = _decoder.decode(entry.data)
            match result:
                case Layout():
                    width = len(result.columns)
                case StatusAt(time, status):
                    policy = status.policy
                    result = StatusAt(time, typed_status(status))
                case Alarm():
                    result = typed_alarm(result, policy)
                case Incident():
                    result = typed_incident(result)
            if not isinstance(result, Frames) or (result.times and len(result.arrays()[1]) == width - 1):
                yield result


class PartHeader:
    """Follows a stream, and gives the entries with which a file that begins here stands alone."""

    def __init__(self) -> None:
        self._assets: dict[str, Asset] = {}
        self._timeline = Timeline()
        self._description: Description | None = None
        self._standing: dict[object, Result | Reference] = {}

    def follow(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Sample):
                self._timeline.advance(entry.time)
            elif isinstance(entry, Asset):
                self._assets[entry.hash] = entry
            elif isinstance(entry, Description):
                self._description = entry
                self._timeline.describe(entry)
            elif isinstance(entry, Layout | StatusAt):
                self._standing[type(entry)] = entry
            elif isinstance(entry, CameraReference):
                self._standing[entry.camera] = entry
            elif isinstance(entry, RiskReference):
                self._standing[RiskReference, entry.policy] = entry
            elif isinstance(entry, Alarm):
                self._standing[entry.number] = entry
                if entry.cleared is not None:
                    del self._standing[entry.number]

    def entries(self, coming: Iterable[Entry] = ()) -> list[Entry]:
        """Of a robot that has just restarted, only the first sample that is ``coming`` tells where it is in time."""
        description = self._description
        if description is None:
            return list(self._assets.values())
        timeline = copy.copy(self._timeline)
        known = dict(self._assets)
        for entry in coming:
            if isinstance(entry, Sample):
                timeline.advance(entry.time)
                break
            if isinstance(entry, Asset):
                known[entry.hash] = entry
            elif isinstance(entry, Description):
                description = entry
                timeline.describe(entry)
        assets = [known[name] for name in description.assets if name in known]
        return [*assets, replace(description, timeline=timeline.state), *self._standing.values()]
