"""The messages and tables of a log."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from twindeck.comms.messages import (
    Asset,
    BaseMessage,
    Description,
    Message,
    Note,
    Received,
    Sample,
    Status,
)
from twindeck.comms.phrases import Phrase
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.migration import typed_status
from twindeck.twin.history.recorded_stream import Entry, PartHeader
from twindeck.twin.history.updates import Incident, Result
from twindeck.twin.importers.stage import SettledLog
from twindeck.twin.logs.joint_log import Clip, JointLog, Signals, concatenated
from twindeck.twin.logs.parts import labels_of
from twindeck.twin.logs.recording import Recording
from twindeck.twin.meaning.map_file import read_map
from twindeck.twin.meaning.names import names_for
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.joint_matching import offers
from twindeck.twin.sources.chosen_model import described_with, load_chosen
from twindeck.twin.sources.log_files import open_log
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.replay_notes import notes_on
from twindeck.twin.spec.calibration import Calibration


class LogSource:
    """Iterating gives the messages that a live robot would have sent.

    That, ``model`` and ``table_for`` serve a verdict, and so raise any question that is open. The rest always works.
    """

    def __init__(
        self, path: Path, options: SourceOptions, like: "LogSource | None" = None, *, viewing: bool = False
    ) -> None:
        """``like`` is another log with the same options, whose robot and calibration need not be loaded again.

        For ``viewing``, it reads little before its first piece, and a log with an open question comes without a twin.
        """
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path
        self.progress = 0.0
        self._notes_problem = ""
        self._given: Model | None
        self._calibration: Calibration | None
        self._given, self._calibration = (like._given, like._calibration) if like else load_chosen(options)
        self._viewing = viewing
        self._log = open_log(path, read_map(options.map), self._given, hurried=viewing)
        self._recording = self._log if isinstance(self._log, Recording) else None
        self.recalls = bool(self._recording and self._recording.has_results and not (self._given or self._calibration))
        """Whether the results that were shown live are in the file, and hold for these options."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self._log.warnings, *filter(None, [self._notes_problem]))

    @property
    def warning_phrases(self) -> tuple[Phrase, ...]:
        """What a recording's warnings were made from. Those about other logs are in English alone."""
        return self._recording.warning_phrases if self._recording else ()

    def require_answers(self) -> None:
        """Raises what the log leaves open, if a verdict depends on it."""
        if isinstance(self._log, SettledLog):
            self._log.require_answers()

    def notes(self) -> list[Note]:
        """Those that were made while replaying it on this computer."""
        notes, self._notes_problem = notes_on(self.identity)
        return notes

    def other_signals(self, end: float) -> Iterator[Signals]:
        """Those that are not among its messages, at least up to that time."""
        if self._recording is not None:
            yield from self._recording.attached()
            return
        for piece in self._log.pieces(others=True):
            if piece.time[0] > end:
                return
            yield from piece.others
            if self._twin is not None:
                yield from _split_open(piece)[1]

    @property
    def has_moving_base(self) -> bool:
        """By its model, if it has one and no question is open."""
        if isinstance(self._log, SettledLog):
            return self._twin is not None and self._twin.arm.floating and not self._log.doubt
        description, assets = self.header()
        return description.model in assets and Model.described(description, assets).arm.floating

    @property
    def is_recording(self) -> bool:
        return self._recording is not None

    @property
    def as_stored(self) -> Recording | None:
        """The recording, if a new one may have its messages as they are."""
        is_changed = self._given is not None or self._calibration is not None
        return self._recording if self._recording and self._recording.has_unix_stamps and not is_changed else None

    @cached_property
    def identity(self) -> str:
        """The same for a copy of the log, and for every part of one recording."""
        if self._recording is not None:
            return labels_of(self._recording.parts[0]).get("recording") or _fingerprint(self._recording.parts[0])
        opening = self._first.time[:500].tobytes() + self._first.quantity("position")[:500].tobytes()
        return hashlib.sha256(opening).hexdigest()[:16]

    @property
    def clips(self) -> tuple[Clip, ...]:
        return () if self._recording else self._first.clips

    @property
    def unwatched_cameras(self) -> list[str]:
        """Those whose pictures are not among its messages."""
        if not isinstance(self._log, SettledLog):
            return []
        return sorted({*self._log.cameras(), *(each.camera for each in self.clips)})

    def __iter__(self) -> Iterator[Received]:
        return self._with_options(self._recording) if self._recording else self._imported(asks=not self._viewing)

    def with_pictures(self) -> Iterator[Received]:
        """Only a recording's are among its messages."""
        return self._with_options(self._recording.with_pictures()) if self._recording else iter(self)

    def results(self, *, frames: bool = True) -> Iterator[Result | Note]:
        """The notes, and whatever was shown live. If that does not hold for these options, just the incidents."""
        stored = self._recording.results(frames=frames and self.recalls) if self._recording else ()
        for result in recorded_stream.unpacked(stored):
            self.progress = self._log.progress
            if isinstance(result, Note | Incident) or (self.recalls and not isinstance(result, Message)):
                yield result

    def between(self, start: float, end: float) -> Iterator[Entry]:
        """What a file of just that stretch of the timeline holds."""
        header = PartHeader()
        begun = False
        for entry in self._entries(start, end):
            if not begun and isinstance(entry, Sample | BaseMessage) and (self._recording or entry.time >= start):
                begun = True
                yield from header.entries()
            if isinstance(entry, Sample | BaseMessage) and not self._recording and entry.time > end:
                return
            if begun:
                yield entry
            else:
                header.follow([entry])

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        """With ``robot``, the joints have the model's names and come in its order. Otherwise they are the log's own."""
        for piece in self._log.pieces(others=others):
            self.progress = self._log.progress
            if self._viewing and self._twin is None:
                piece = replace(piece, units={})  # the plots give no unit where there is no model
            yield piece if self._given is None else _arranged(piece, self._given)

    def header(self) -> tuple[Description, dict[str, bytes]]:
        """The first description, and the assets that it names."""
        assets = {}
        for message in self if self._recording else self._imported(asks=False):
            if isinstance(message, Asset):
                assets[message.hash] = message.data
            elif isinstance(message, Description):
                return message, assets
        raise InputError(f"{self.path} does not describe a robot")

    def model(self) -> Model:
        self.require_answers()
        description, assets = self.header()
        if description.model not in assets:
            fitting = " or ".join(offers(description.joints))
            advice = "name its MJCF or URDF file with --robot" + (f", or give --robot {fitting}" if fitting else "")
            raise InputError(f"{self.path} does not say which robot it is from: {advice}")
        return Model.described(description, assets)

    def table(self, *, others: bool = False) -> JointLog:
        pieces = (replace(each, pictures=()) for each in self.pieces(others=others))
        return replace(concatenated(pieces), warnings=self.warnings)

    def table_for(self, model: Model) -> JointLog:
        """Exactly the model's joints, in its order."""
        table = self.table()
        self.require_answers()
        return _arranged(_split_open(table if self._twin else replace(table, aliases={}))[0], model).select(
            model.arm.joints
        )

    @property
    def _twin(self) -> Model | None:
        """The model that an imported log is shown with."""
        return self._log.model if isinstance(self._log, SettledLog) else None

    @cached_property
    def _first(self) -> JointLog:
        return next(self._log.pieces())

    def _entries(self, start: float, end: float) -> Iterator[Entry]:
        if self._recording is None:
            yield from self._imported(asks=False)
            return
        for entry in recorded_stream.unpacked(self._recording.between(start, end)):
            if isinstance(entry, Message):
                yield from self._with_options([entry])
            elif self.recalls or isinstance(entry, Incident):
                yield entry

    def _with_options(self, messages: Iterable[Received]) -> Iterator[Received]:
        for message in messages:
            if isinstance(message, Description):
                yield from described_with(message, self._given, self._calibration)
            else:
                self.progress = self._log.progress
                yield typed_status(message) if isinstance(message, Status) else message

    def _imported(self, *, asks: bool) -> Iterator[Received]:
        joints: tuple[str, ...] = ()
        before = 0.0
        name = self.path.resolve().name[:200]
        for piece in self._pieces_again():
            if not piece.joints:
                raise InputError(f"{self.path} has no joint states, so it can only be viewed, or exported as a table")
            if asks:
                self.require_answers()
            model = self._twin
            if model is not None:
                piece = _split_open(piece)[0]
            if piece.joints != joints:
                joints = piece.joints
                names = tuple(piece.aliases[joint] for joint in joints)
                description = Description(self.identity, name, names, piece.epoch, units=dict(piece.units))
                yield from [description] if model is None else described_with(description, model, self._calibration)
            reached = self._log.progress
            rows = 0
            for message in piece.messages():
                rows += isinstance(message, Sample)
                self.progress = before + (reached - before) * rows / len(piece.time)
                yield message
            before = reached

    def _pieces_again(self) -> Iterator[JointLog]:
        for index, piece in enumerate(self._log.pieces()):
            if not index:
                self._first = piece
            yield piece


def _split_open(log: JointLog) -> tuple[JointLog, list[Signals]]:
    """What is in SI units, for the twin, and the rest as signals whose names say what they are in."""
    if not log.units:
        return log, []
    left_open = {name: column for name, column in log.columns().items() if name.endswith(")")}
    values = {
        name: np.where([bool(unit) for unit in log.units_of(name)], np.nan, array) for name, array in log.values.items()
    }
    return replace(log, values=values, units={}), [Signals(log.time, left_open)]


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(4 * 1024 * 1024)).hexdigest()[:16]


def _arranged(log: JointLog, model: Model) -> JointLog:
    if not log.joints:
        return log
    names = tuple(map(log.aliases.__getitem__, log.joints)) if log.aliases else names_for(model.arm, log.joints)
    order = [name for name in model.arm.joints if name in names] + [
        name for name in names if name not in model.arm.joints
    ]
    return replace(log, joints=names, aliases=dict(zip(names, names, strict=True))).select(order)
