"""The pipeline's first stage: samples into blocks, the shadow twins, the objects and the pictures.

Nothing in it depends on a verdict or runs a policy, so on a log it can work ahead of the others.
"""

import hashlib
import math
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from twindeck.comms.messages import (
    Asset,
    AuditEntry,
    BaseMessage,
    BasePose,
    Break,
    CameraReference,
    Decision,
    Description,
    Note,
    Percept,
    Picture,
    Received,
    Reference,
    Sample,
    Status,
    Temperatures,
)
from twindeck.twin.fidelity.base_shadow import shadow_of
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.fidelity.shadow import Shadow
from twindeck.twin.history.base_columns import BASE_COMMAND, base_columns, base_rows
from twindeck.twin.history.poses import object_names, pose_columns
from twindeck.twin.history.updates import AuditAt
from twindeck.twin.logs.joint_log import QUANTITIES
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.joint_matching import joint_columns
from twindeck.twin.pipeline.object_tracker import ObjectTracker, ToolFinder, ToolPoses
from twindeck.twin.pipeline.picture_feed import PictureFeed
from twindeck.twin.pipeline.stage_results import (
    BesideSamples,
    BlockEnd,
    DescribedRobot,
    Followed,
    FollowedBlocks,
    Heard,
    NewDescription,
)

_MOST_WAITING = 1000
_of_the_twin = attrgetter("joints", "cell", "model", "calibration")
_Between = BesideSamples | AuditEntry | Note | BasePose | Picture | Reference


class FollowingStage:
    def __init__(self) -> None:
        self.samples = 0
        self.time = 0.0
        self.timeline = Timeline()
        self.pictures = PictureFeed()
        self.ready: list[Followed] = []
        """What it has worked through, and nobody has taken."""
        self._waiting: list[Heard | _Between | None] = []
        """None stands after each sample that completes a block."""
        self._assets: dict[str, bytes] = {}
        self._description: Description | None = None
        self._model: Model | None = None
        self._blocks: Blocks | None = None
        self._columns: list[int] = []
        self._shadow: Shadow | None = None
        self._objects = ObjectTracker((), camera=False)
        self._tools: ToolFinder | None = None
        self._broken = False
        self._told: list[float] = []
        """The velocity command in force, for a base that moves."""

    def feed(self, message: Received) -> None:
        """Samples wait, with whatever comes between them, until they can be worked through together."""
        if isinstance(message, Sample):
            self._gather(message)
        elif isinstance(message, Break):
            self._broken = True
            if self._blocks is not None:
                self._blocks.restart()
        elif isinstance(message, Asset):
            self._assets[hashlib.sha256(message.data).hexdigest()] = message.data
        elif isinstance(message, Description):
            self.process_waiting()
            self._describe(message)
        elif isinstance(message, Temperatures):
            self.process_waiting()  # a run's residuals are all at one temperature
            if self._model is not None and len(message.values) > max(self._columns):
                values = [None if column < 0 else message.values[column] for column in self._columns]
                self._waiting.append(Temperatures(message.time, values))
        elif isinstance(message, BaseMessage):
            if self._blocks is not None and self._blocks.base is not None:
                self._blocks.hear(message)
            elif isinstance(message, BasePose):
                self._waiting.append(message)
        else:
            self._waiting.append(message)
        if len(self._waiting) > _MOST_WAITING:
            self.process_waiting()

    def take(self) -> list[Followed]:
        ready = self.ready
        self.ready = []
        return ready

    def process_waiting(self) -> None:
        waiting = self._waiting
        if not waiting:
            return
        self._waiting = []
        runs = self._blocks.take() if self._blocks else []
        shadow = self._shadow
        if shadow is not None and shadow.objects.names:
            for percept in (each for each in waiting if isinstance(each, Percept)):
                shadow.objects.add(self.timeline.place(percept.time), percept)
        stretches = [(run, shadow.stretches(run)) for run in runs] if shadow else []
        followed = FollowedBlocks(stretches, [], self.timeline.placing)
        rows = (row for run in runs for row in self._measured(run))
        for each in waiting:
            if isinstance(each, tuple):
                followed.events.append(each)
            elif each is None:
                followed.events.append(self._end_block(*next(rows)))
            else:
                self._take(each, followed)
        self.ready.append(followed)

    def _gather(self, sample: Sample) -> None:
        self.samples += 1
        if (blocks := self._blocks) is None:
            return
        if restarts := self.timeline.restarts_at(sample.time):
            self.process_waiting()  # what waits is on the clock before
        self.time = time = self.timeline.advance(sample.time)
        complete = blocks.add(time, sample)
        self._waiting.append((time, blocks.unreadable, self._broken or restarts))
        if complete:
            self._waiting.append(None)
        self._broken = False

    def _measured(self, run: BlockRun) -> Iterator[tuple[list[float], ToolPoses]]:
        parts = run.time[:, None], run.position, run.velocity, run.effort, run.command
        ends = [each.take(run.ends, axis=0) for each in parts]
        if run.base is not None:
            ends.append(base_rows(run.base, run.ends))
        rows = np.concatenate(ends, axis=1).tolist()
        return zip(rows, self._tools.at_ends(run) if self._tools else [()] * len(rows), strict=True)

    def _end_block(self, measured: list[float], tools: ToolPoses) -> BlockEnd:
        row = measured + self._objects.locate(measured[0], tools) + self._told
        return BlockEnd(row + self.pictures.advance(row), self.pictures.findings)

    def _take(self, message: _Between, followed: FollowedBlocks) -> None:
        if isinstance(message, Picture):
            self.pictures.add(message.camera, followed.place(message.time), lambda: message.jpeg)
        elif isinstance(message, BasePose):
            self.pictures.carry(message)
        elif isinstance(message, CameraReference):
            self.pictures.recall(message)
        elif isinstance(message, AuditEntry):
            followed.events.append(AuditAt(self._place_entry(message), message))
        else:
            if isinstance(message, Percept):
                self._objects.see(followed.place(message.captured), message)
            elif self._told and isinstance(message, Status | Decision):
                told = list(message.velocity_command or ())
                self._told = told if len(told) == len(self._told) else self._told
            followed.events.append(message)

    def _describe(self, description: Description) -> None:
        self.timeline.describe(description)
        robot = DescribedRobot(description, dict(self._assets))
        keeps_twin = self._description is not None and _of_the_twin(self._description) == _of_the_twin(description)
        if not keeps_twin:
            self._use(robot.model)
        self._description = description
        model = self._model
        width = len(description.joints)
        if model is None:
            joints = description.joints
            self._blocks = Blocks(list(range(width)), width, 0, [False] * width)
        else:
            joints = model.arm.joints
            self._columns = joint_columns(model.arm, description.joints)
            self._blocks = Blocks.of(model.arm, self._columns, width)
        track = self._blocks.base
        told = BASE_COMMAND if track else ()
        self._told = [math.nan] * len(told)
        columns = (
            "time",
            *(f"{joint}.{name}" for name in QUANTITIES for joint in joints),
            *(base_columns(track.feet.names) if track else ()),
            *(column for name in self._objects.names for column in pose_columns(name)),
            *told,
        )
        self.pictures.describe(model, len(joints), columns)
        self.ready.append(NewDescription(robot, keeps_twin, self.timeline.epoch, (*columns, *self.pictures.columns)))

    def _use(self, model: Model | None) -> None:
        self._model = model
        self._shadow = shadow_of(model) if model else None
        task = model.cell.task if model else None
        objects = object_names(model.arm, task) if model else ()
        camera = bool(objects and task and task.camera_period)
        self._objects = ObjectTracker(objects, camera=camera)
        self._tools = ToolFinder(model.arm) if model and camera else None

    def _place_entry(self, entry: AuditEntry) -> float:
        """An entry from before the agent's last restart has a ``time`` on another clock."""
        began = self._description.epoch if self._description else None
        if began is not None and self.timeline.epoch is not None and abs(began + entry.time - entry.wall) > 1e-3:
            return entry.wall - self.timeline.epoch
        return self.timeline.place(entry.time)
