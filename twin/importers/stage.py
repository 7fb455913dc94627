"""The one stage behind every importer. It takes a log as the file has it, and gives it in SI units or says why not."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from twindeck.comms.messages import MAX_JOINTS, EpisodeEnded
from twindeck.twin.errors import InputError, MapQuestion, NeedsMap, listed
from twindeck.twin.importers.base_stage import BaseStage, signals_on_rows
from twindeck.twin.importers.cleaning import (
    ImportWarnings,
    tidied,
    without_coarse_times,
    without_garbage,
    without_sums,
    without_zeros,
)
from twindeck.twin.logs.joint_log import JointLog, LoadedLog, Log, Signals, concatenated
from twindeck.twin.meaning.angles import SLACK
from twindeck.twin.meaning.garbage import largest, sampled
from twindeck.twin.meaning.map_file import Map, choosing
from twindeck.twin.meaning.names import Joints, built_in_for, pairing_advice, pose_columns
from twindeck.twin.meaning.settling import Meaning, settle
from twindeck.twin.meaning.units import UNSAID, Conversion
from twindeck.twin.physics.gravity import universal_robot
from twindeck.twin.physics.model import Model

_ASKED_LATE = {
    "position": MapQuestion("angles", ("deg", "rad")),
    "effort": MapQuestion("efforts", ("A", "Nm", "reversed")),
}
_MOVES = 0.01
_PIECES_BEFORE_ASKING = 30


class SettledLog:
    """A ``Log``. Its meaning is settled on its first piece, or else on the first that tells.

    Each later piece is watched for what would overturn that. If it is ``hurried``, it looks only a little way ahead.
    ``own_model`` gives the model that the file holds, if any, and ``cameras`` those that its pieces leave out.
    """

    def __init__(
        self,
        log: Log,
        path: Path,
        plan: Map,
        given: Model | None = None,
        own_model: Callable[[], Model | None] = lambda: None,
        *,
        hurried: bool = False,
        cameras: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.cameras = cameras
        self._log = log
        self._path = path
        self._plan = plan
        self._given = given
        self._own_model = own_model
        self._hurried = hurried
        self._remarks = ImportWarnings()
        self._notes: list[str] = []
        self._model: Model | None = None
        self._no_joints: InputError | None = None
        self._meaning: Meaning | None = None
        self._evidence: tuple[JointLog, ...] = ()
        self._late: NeedsMap | None = None
        self._base = BaseStage(path, plan)

    @property
    def doubt(self) -> NeedsMap | None:
        """What has been found open so far."""
        return self._late or (self._meaning.doubt if self._meaning else None) or self._base.doubt

    @property
    def warnings(self) -> tuple[str, ...]:
        open_question = [f"the values are as the file has them, since {self.doubt}"] if self.doubt else []
        notes = *self._remarks.texts, *self._notes, *self._base.notes
        return tuple(dict.fromkeys([*self._log.warnings, *notes, *open_question]))

    @property
    def progress(self) -> float:
        return self._log.progress

    @property
    def meaning(self) -> Meaning:
        return self._meaning or self._decide(next(self._log.pieces()))[0]

    @property
    def model(self) -> Model | None:
        """The one that shows this log. There is none while a question is open."""
        return None if self.meaning.doubt else self._model

    def require_answers(self) -> None:
        """Raises what stands between the log and a verdict, if there is a model to give one."""
        doubt = self.meaning.doubt or self._late or self._base.doubt
        if self._no_joints and not self._hurried:
            raise self._no_joints
        if doubt and self._model:
            raise NeedsMap(f"{self._path}: {doubt}", doubt.question)

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        """Their ``units`` name what is left open, and their ``aliases`` the model's name for each joint."""
        pieces = self._log.pieces(others=others)
        first = next(pieces)
        meaning, looked_ahead = (self._meaning, False) if self._meaning else self._decide(first)
        if looked_ahead:
            pieces = self._log.pieces(others=others)
            first = next(pieces)
        self._remarks = remarks = ImportWarnings()
        first = self._just_joints(first, remarks)
        watch = _Watch(self._evidence[-1], meaning, hurried=self._hurried)
        for piece in itertools.chain([first], (self._just_joints(each, remarks) for each in pieces)):
            if piece is not first and watch.could_overturn(piece):
                meaning = self._revised(meaning, self._settled(*self._evidence, piece), piece)
                watch = _Watch(piece, meaning, hurried=self._hurried)
            yield self._base.settled(self._finished(piece, meaning, remarks), self.model)

    def _decide(self, first: JointLog) -> tuple[Meaning, bool]:
        """With whether it had to read on."""
        self._model = self._chosen_model(first)
        self._evidence = (self._just_joints(first, ImportWarnings()),)
        meaning = self._settled(*self._evidence)
        reads_on = not meaning.proven and self._log.progress < 1
        for count, piece in enumerate(itertools.islice(self._log.pieces(), 1, None) if reads_on else (), 1):
            confirmed = meaning.proven  # the piece in which the motion begins may hold too little of it
            later = self._settled(self._evidence[0], piece)
            if later.proven or not (meaning.doubt or meaning.proven):
                meaning = later
                self._evidence = self._evidence[0], replace(piece, others=())
            if confirmed or (self._hurried and count >= (_PIECES_BEFORE_ASKING if meaning.doubt else 1)):
                break
        self._meaning = meaning
        self._notes += meaning.notes
        return meaning, reads_on

    def _chosen_model(self, first: JointLog) -> Model | None:
        if robot := self._plan.robot or first.robot:
            known = universal_robot(self._given.arm) if self._given else ""
            if first.robot and known not in ("", first.robot):
                self._notes.append(f"the tool positions in the log are those of a {first.robot}, not a {known}")
            return self._given or Model.load(robot)
        if self._given:
            return self._given
        try:
            if model := self._own_model():
                Joints.of(first.joints, model.arm, self._plan)
                return model
        except InputError as error:
            self._notes.append(f"the robot that the log describes is not used: {error}")
        return built_in_for(first.joints, self._plan)

    def _just_joints(self, piece: JointLog, remarks: ImportWarnings) -> JointLog:
        """Without a spreadsheet's sums, and with a tool's pose among the other signals."""
        if len(piece.joints) > MAX_JOINTS or max(map(len, piece.joints), default=0) > 200:
            raise InputError(f"{self._path} has more than {MAX_JOINTS} joints, or a joint name of over 200 characters")
        if not isinstance(self._log, LoadedLog):
            return piece
        if np.isnan(piece.time).all() or (piece.joints and np.isnan(piece.quantity("position")).all()):
            raise InputError(f"{self._path} has no row with a time and a joint position")
        if not piece.joints:
            arrays = dict.fromkeys(re.sub(r"_\d+$", "", name) for each in piece.others for name in each.values)
            text = f"has no joint positions under a usual name; it has {listed(arrays, 30, 60)}"
            self._no_joints = InputError(f"{self._path} {text}")
            return piece
        piece = without_coarse_times(without_sums(piece, remarks), remarks)
        position = piece.quantity("position")
        modelled = (*self._plan.names, *(self._model.arm.joints if self._model else ()))
        is_pose = pose_columns(piece.joints, position, modelled)
        if not is_pose.any():
            return piece
        remarks.add("the state holds a tool's pose, which is plotted, and never taken for joints")
        pose = {f"pose.{name}": position[:, column] for column, name in enumerate(piece.joints) if is_pose[column]}
        kept = piece.select([name for name, posed in zip(piece.joints, is_pose, strict=True) if not posed])
        if not kept.joints:
            self._no_joints = InputError(f"{self._path} has a tool's pose and no joint positions, so it has no twin")
        return replace(
            kept, values=kept.values if kept.joints else {}, others=(Signals(piece.time, pose), *kept.others)
        )

    def _settled(self, *pieces: JointLog) -> Meaning:
        walks = self._model is not None and self._model.arm.walks
        bare = (replace(each, others=(), events=(), base=signals_on_rows(each) if walks else {}) for each in pieces)
        evidence = [without_garbage(_with_times(each), ImportWarnings()) for each in bare]
        log = evidence[0] if len(pieces) == 1 else concatenated(evidence)
        log = replace(log, robot=self._plan.robot or log.robot)
        arm = self._model.arm if self._model else None
        doubt = None
        try:
            if arm is not None and not log.joints:
                self._model = arm = None
            try:
                joints = Joints.of(log.joints, arm, self._plan)
            except NeedsMap as error:
                doubt = error
                arm = None
                joints = Joints.of(log.joints, None)
            except InputError as error:
                if arm is None or self._plan.names or self._plan.prefix:
                    raise
                raise InputError(f"{error}{pairing_advice(arm, log.joints)}") from error
            if self._model is None and (self._plan.names or self._plan.prefix):
                raise InputError("the map pairs the joints with a model's, so name one with --robot")
            meaning = settle(log, joints, arm, self._plan)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from error
        meaning.doubt = doubt or meaning.doubt
        return meaning

    def _revised(self, before: Meaning, after: Meaning, piece: JointLog) -> Meaning:
        """Speeds may change their unit where the motion begins. For anything else, the earlier pieces were wrong."""
        if before.doubt and before.joints.own == after.joints.own:
            return before
        if before.proven and before.joints.own == after.joints.own and "effort" in before.conversions:
            after.conversions["effort"] = before.conversions["effort"]  # or a collision could pass for another unit
        for quantity, question in _ASKED_LATE.items():
            if quantity not in before.conversions or quantity not in after.conversions or self._late:
                continue
            old, new = (_by_joint(each, quantity) for each in (before, after))
            if any(old[name] != new[name] for name in old.keys() & new.keys()):
                text = f"only after {piece.time[0]:.0f} s does the log show that its {quantity}s are not in SI units"
                self._late = after.doubt or NeedsMap(f"{text}: {choosing(question.key, question.choices)}", question)
        if self._late:
            unknown = Conversion.scaling(np.full(len(after.joints.own), np.nan), (UNSAID,) * len(after.joints.own))
            return replace(after, conversions=dict.fromkeys(after.conversions, unknown), proven=True)
        self._notes += after.notes
        return replace(after, time=before.time, doubt=before.doubt, proven=before.proven or after.proven)

    def _finished(self, piece: JointLog, meaning: Meaning, remarks: ImportWarnings) -> JointLog:
        piece = _in_seconds(piece, meaning.time.scale)
        if isinstance(self._log, LoadedLog):
            piece = tidied(piece, self._path, remarks)
        piece = without_garbage(piece, remarks)
        if isinstance(self._log, LoadedLog) and piece.time[0] and not piece.clips:
            piece = concatenated([piece])
        joints = meaning.joints
        piece = piece.select(joints.own) if set(piece.joints) < set(joints.own) else piece
        piece = without_zeros(piece, joints, remarks)
        conversions = {name: each for name, each in meaning.conversions.items() if name in piece.values}
        units = {name: each.units for name, each in conversions.items() if each.open.any()}
        return replace(
            piece,
            values={name: convert(piece.values[name]) for name, convert in conversions.items()},
            units=units | ({"time": (meaning.time.unit,)} if meaning.time.unit else {}),
            aliases=dict(zip(joints.own, joints.names, strict=True)),
            warnings=(),
        )


class _Watch:
    """Tells, cheaply, whether a later piece has something that the one before could not show."""

    def __init__(self, piece: JointLog, meaning: Meaning, *, hurried: bool) -> None:
        self._joints = piece.joints
        self._quantities = set(meaning.conversions) | set(piece.values)
        self._unproven = hurried and not meaning.proven and not meaning.doubt
        self._has_moved = _moves(piece)
        self._farthest = max(1.5 * largest(piece.quantity("position")), math.pi + SLACK)

    def could_overturn(self, piece: JointLog) -> bool:
        if piece.joints != self._joints or not self._quantities.issuperset(piece.values) or self._unproven:
            return True
        return (not self._has_moved and _moves(piece)) or largest(sampled(piece.quantity("position"))) > self._farthest


def _with_times(piece: JointLog) -> JointLog:
    timed = np.isfinite(piece.time)
    return piece if timed.all() else piece.take(np.flatnonzero(timed))


def _moves(piece: JointLog) -> bool:
    rows = sampled(piece.quantity("position"), 100)
    rows = np.where(np.isinf(rows), np.nan, rows)
    return largest(rows - rows[0]) > _MOVES


def _by_joint(meaning: Meaning, quantity: str) -> dict[str, tuple[float, str]]:
    conversion = meaning.conversions[quantity]
    rows = zip(meaning.joints.own, meaning.joints.needed, conversion.scale.tolist(), conversion.units, strict=True)
    return {name: (scale, unit) for name, needed, scale, unit in rows if needed}


def _in_seconds(piece: JointLog, scale: float) -> JointLog:
    """An importer's ``epoch`` is in the unit of its times, and has served its purpose."""
    if "time" not in piece.units:
        return piece
    events = tuple(
        structs.replace(each, time=round(each.time * scale, 9), duration=each.duration * scale)
        if isinstance(each, EpisodeEnded)
        else structs.replace(each, time=round(each.time * scale, 9))
        for each in piece.events
    )
    return replace(
        piece,
        time=piece.time * scale,
        epoch=None,
        events=events,
        others=tuple(replace(each, time=each.time * scale) for each in piece.others),
        clips=tuple(structs.replace(each, start=each.start * scale, end=each.end * scale) for each in piece.clips),
    )
