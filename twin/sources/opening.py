"""Where messages come from: a live robot, or a log."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec

from twindeck.comms.address import Address
from twindeck.comms.messages import Asset, AuditEntry, Description, Message, Note, Picture, Received, Sample, Status
from twindeck.comms.phrases import Phrase
from twindeck.comms.plain import PlainStream
from twindeck.comms.subscription import Stream, Subscription
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.migration import typed_status
from twindeck.twin.history.recorded_stream import Entry, PartHeader
from twindeck.twin.history.updates import Incident, Result
from twindeck.twin.logs.joint_log import Clip, JointLog, Log, Signals, concatenated
from twindeck.twin.logs.parts import labels_of, parts_of
from twindeck.twin.logs.recording import Recording
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.joint_matching import described, names_for, offers
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.replay_notes import notes_on
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.loading import from_json
from twindeck.twin.storage import key_ring


class LiveSource:
    def __init__(self, address: Address, options: SourceOptions, last_entry: AuditEntry | None = None) -> None:
        """``last_entry`` is the newest of the robot's audit log that the caller holds from before."""
        self._address = address
        self._chosen = _load(options)
        self._cameras: Subscription | None = None
        credentials = key_ring().credentials(address)
        self.shares_keys = credentials.robot == key_ring().identity.public
        """Whether the robot runs from this computer's data folder."""
        self.stream: Stream = PlainStream(address) if address.plain else Subscription(address, credentials, last_entry)

    def take_departures(self) -> list[int]:
        """The audit entries that the robot has been found to have lost."""
        if not isinstance(self.stream, Subscription):
            return []
        departures = self.stream.departures
        self.stream.departures = []
        return departures

    def receive(self, timeout: float) -> list[Received]:
        received: list[Received] = []
        for message in self.stream.receive(timeout):
            if isinstance(message, Description):
                received += _described(message, *self._chosen, {})
                if message.cell and not self._cameras and from_json(message.cell).cameras:
                    self._cameras = Subscription(self._address.beside(1), key_ring().credentials(self._address))
            else:
                received.append(typed_status(message) if isinstance(message, Status) else message)
        if self._cameras is not None:
            received += [each for each in self._cameras.receive(0) if isinstance(each, Picture)]
        return received

    def close(self) -> None:
        self.stream.close()
        if self._cameras is not None:
            self._cameras.close()


class LogSource:
    """Iterating gives the messages that a live robot would have sent."""

    def __init__(self, path: Path, options: SourceOptions, like: "LogSource | None" = None) -> None:
        """``like`` is another log with the same options, whose robot and calibration need not be loaded again."""
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path
        self.progress = 0.0
        self._notes_problem = ""
        self._given: Model | None
        self._calibration: Calibration | None
        self._given, self._calibration = (like._given, like._calibration) if like else _load(options)
        self._log = _open(path, self._given.built_in if self._given else "", options.map)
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

    @property
    def is_recording(self) -> bool:
        return self._recording is not None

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

    def __iter__(self) -> Iterator[Received]:
        return self._with_options(self._recording) if self._recording else self._imported()

    def results(self) -> Iterator[Result | Note]:
        """The notes, and whatever was shown live. If that does not hold for these options, just the incidents."""
        for result in recorded_stream.unpacked(self._recording.results(frames=self.recalls) if self._recording else ()):
            self.progress = self._log.progress
            if isinstance(result, Note | Incident) or (self.recalls and not isinstance(result, Message)):
                yield result

    def between(self, start: float, end: float) -> Iterator[Entry]:
        """What a file of just that stretch of the timeline holds."""
        header = PartHeader()
        begun = False
        for entry in self._entries(start, end):
            if not begun and isinstance(entry, Sample) and (self._recording or entry.time >= start):
                begun = True
                yield from header.entries()
            if isinstance(entry, Sample) and not self._recording and entry.time > end:
                return
            if begun:
                yield entry
            else:
                header.follow([entry])

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        """With ``robot``, the joints have the model's names and come in its order. Otherwise they are the log's own."""
        for piece in self._log.pieces(others=others):
            self.progress = self._log.progress
            yield piece if self._given is None else _arranged(piece, self._given)

    def header(self) -> tuple[Description, dict[str, bytes]]:
        """The first description, and the assets that it names."""
        assets = {}
        for message in self:
            if isinstance(message, Asset):
                assets[message.hash] = message.data
            elif isinstance(message, Description):
                return message, assets
        raise InputError(f"{self.path} does not describe a robot")

    def model(self) -> Model:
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
        return _arranged(self.table(), model).select(model.arm.joints)

    @cached_property
    def _first(self) -> JointLog:
        return next(self._log.pieces())

    def _entries(self, start: float, end: float) -> Iterator[Entry]:
        if self._recording is None:
            yield from self._imported()
            return
        for entry in recorded_stream.unpacked(self._recording.between(start, end)):
            if isinstance(entry, Message):
                yield from self._with_options([entry])
            elif self.recalls or isinstance(entry, Incident):
                yield entry

    def _with_options(self, messages: Iterable[Received]) -> Iterator[Received]:
        for message in messages:
            if isinstance(message, Description):
                yield from _described(message, self._given, self._calibration, {})
            else:
                self.progress = self._log.progress
                yield typed_status(message) if isinstance(message, Status) else message

    def _imported(self) -> Iterator[Received]:
        joints: tuple[str, ...] = ()
        before = 0.0
        name = self.path.resolve().name[:200]
        for piece in self._pieces_again():
            if piece.joints != joints:
                joints = piece.joints
                model = self._given or (Model.load(piece.robot) if piece.robot else None)
                yield from _described(
                    Description(self.identity, name, joints, piece.epoch), model, self._calibration, piece.aliases
                )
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


def _open(path: Path, robot: str, map_file: Path | None) -> Log:
    if parts_of(path):
        return Recording(path)
    from twindeck.twin.importers.bag import Bag, bag_files, is_bag_file

    folder = path.parent if path.name.lower() == "metadata.yaml" else path
    if folder.is_dir():
        if files := bag_files(folder):
            return Bag(folder, files)
    elif is_bag_file(path):
        return Bag(folder, [path])
    from twindeck.twin.importers.formats import import_log  # the table library is slow to load

    return import_log(path, robot, map_file)


def _fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.sha256(file.read(4 * 1024 * 1024)).hexdigest()[:16]


def _load(options: SourceOptions) -> tuple[Model | None, Calibration | None]:
    model = Model.load(options.robot) if options.robot else None
    return model, Calibration.read(options.calibration) if options.calibration else None


def _described(
    description: Description, model: Model | None, calibration: Calibration | None, aliases: Mapping[str, str]
) -> list[Received]:
    *assets, last = described(description, model, aliases)
    if calibration is None or not isinstance(last, Description):
        return [*assets, last]
    asset = Asset(calibration.hash, calibration.to_bytes())
    return [*assets, asset, msgspec.structs.replace(last, calibration=asset.hash)]


def _arranged(log: JointLog, model: Model) -> JointLog:
    names = names_for(model.arm, log.joints, log.aliases)
    order = [name for name in model.arm.joints if name in names] + [
        name for name in names if name not in model.arm.joints
    ]
    return replace(log, joints=names).select(order)
