"""Messages in, updates out. Live robots and logs go through this one pipeline, which has no clock of its own."""

import hashlib
import math
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from operator import add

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
    EpisodeEnded,
    EpisodeStarted,
    Note,
    Percept,
    Picture,
    Received,
    Reference,
    RiskReference,
    Sample,
    Status,
    Temperatures,
)
from twindeck.twin.agent.remote.twin_policies import policy_for_scoring
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.history.base_columns import BASE_COMMAND, base_columns, base_rows
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Frames, Layout, StatusAt, Update
from twindeck.twin.incidents.incident_detector import IncidentDetector
from twindeck.twin.logs.joint_log import QUANTITIES
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline import estimator
from twindeck.twin.pipeline.joint_matching import joint_columns
from twindeck.twin.pipeline.picture_feed import PictureFeed
from twindeck.twin.pipeline.risk_watch import RiskWatch
from twindeck.twin.policy.manifest import Policy

_OF_THE_TWIN = ("joints", "cell", "model", "calibration")
_MOST_WAITING = 1000
_Between = (
    Status | AuditEntry | Note | Percept | Decision | EpisodeStarted | EpisodeEnded | BasePose | Picture | Reference
)


class Pipeline:
    def __init__(self) -> None:
        self.samples = 0
        self.time = 0.0
        self._waiting: list[tuple[float, int | None, bool, bool] | _Between] = []
        self._assets: dict[str, bytes] = {}
        self._policies: dict[str, Policy] = {}
        self._timeline = Timeline()
        self._layout: Layout | None = None
        self._blocks: Blocks | None = None
        self._twin: estimator.Estimator | None = None
        self._rows = array("d")
        self._updates: list[Update] = []
        self._alarm_states = AlarmStates(self._emit)
        self._columns: list[int] = []
        self._incident_detector = IncidentDetector()
        self._broken = False
        self._pictures = PictureFeed()
        self._risk_references: dict[str, RiskReference] = {}
        self._learned: dict[str, RiskReference] = {}
        """Those that have changed, and have not been taken."""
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
            self._process_waiting()
            self._describe(message)
        elif isinstance(message, Temperatures):
            self._process_waiting()
            if self._twin is not None and len(message.values) > max(self._columns):
                values = [None if column < 0 else message.values[column] for column in self._columns]
                self._twin.note(Temperatures(message.time, values), self._timeline.place)
        elif isinstance(message, BaseMessage):
            if self._blocks is not None and self._blocks.base is not None:
                self._blocks.hear(message)
            elif isinstance(message, BasePose):
                self._waiting.append(message)
        else:
            self._waiting.append(message)
        if len(self._waiting) > _MOST_WAITING:
            self._process_waiting()

    def take_references(self) -> list[Reference]:
        """What has been learned of the cameras and the policies. Fed to another pipeline, it goes on from there."""
        learned = self._learned
        self._learned = {}
        return [*self._pictures.take_references(), *learned.values()]

    def silence(self, seconds: float) -> None:
        """A live robot has sent no sample for this long. A log shows the same gap when its samples go on."""
        self._process_waiting()
        if self._twin is not None:
            self._twin.silence(seconds)

    @property
    def offset(self) -> float:
        """Of the robot's data clock on the timeline."""
        return self._timeline.state[1]

    def recall(self, episodes: Iterable[EpisodeEnded], active: Iterable[Alarm]) -> None:
        """What an earlier pipeline saw, and this one could not find again: the success rates and encoder offsets."""
        if self._twin is None:
            return
        for episode in episodes:
            self._twin.records[episode.policy].add(episode)
        for alarm in active:
            if alarm.cause == "encoder_offset" and alarm.joint and alarm.estimate:
                for encoders in filter(None, (limb.encoders for limb in self._twin.diagnosis.limbs)):
                    encoders.recall(alarm.joint, alarm.time, alarm.estimate)

    def finish(self) -> None:
        self._process_waiting()
        self._alarm_states.flush()

    def drain(self) -> list[Update]:
        self._process_waiting()
        self._close_frames()
        updates = self._updates
        self._updates = []
        return updates

    def _emit(self, update: Update) -> None:
        self._updates.append(update)
        if incident := self._incident_detector.follow(update):
            self._updates.append(incident)

    def _take_from_risk_watch(self, news: Forecast | EarlyWarning | RiskReference) -> None:
        if isinstance(news, RiskReference):
            self._learned[news.policy] = news
        else:
            self._updates.append(news)

    def _gather(self, sample: Sample) -> None:
        self.samples += 1
        if (blocks := self._blocks) is None:
            return
        if restarts := self._timeline.restarts_at(sample.time):
            self._process_waiting()  # what waits is on the clock before
        self.time = time = self._timeline.advance(sample.time)
        complete = blocks.add(time, sample)
        self._waiting.append((time, blocks.unreadable, self._broken or restarts, complete))
        self._broken = False

    def _process_waiting(self) -> None:
        waiting = self._waiting
        self._waiting = []
        frames = self._frames()
        robot = self._twin
        for each in waiting:
            if robot is not None and isinstance(each, Percept):
                robot.foresee(self._timeline.place(each.time), each)
        for each in waiting:
            if not isinstance(each, tuple):
                self._take(each)
                continue
            time, unreadable, restarted, complete = each
            if robot is not None:
                robot.heard(time, unreadable, restarted=restarted)
            if complete:
                self._incident_detector.now = time
                self._add_frame(next(frames) + self._told)

    def _add_frame(self, row: list[float]) -> None:
        pictures = self._pictures
        self._rows.fromlist(row + pictures.advance(row))
        if self._twin is not None:
            self._twin.in_pictures = pictures.findings
        else:
            self._alarm_states.update(row[0], pictures.findings, {})

    def _frames(self) -> Iterator[list[float]]:
        if self._blocks is None:
            return
        for run in self._blocks.take():
            parts = run.time[:, None], run.position, run.velocity, run.effort, run.command
            ends = [each[run.ends] for each in parts]
            if run.base is not None:
                ends.append(base_rows(run.base, run.ends))
            measured = np.concatenate(ends, axis=1).tolist()
            yield from map(add, measured, self._twin.frames(run)) if self._twin else measured

    def _take(self, message: _Between) -> None:
        if isinstance(message, AuditEntry):
            self._updates.append(AuditAt(self._place_entry(message), message))
        elif isinstance(message, Note):
            self._emit(message)
        elif isinstance(message, Picture):
            self._pictures.add(message.camera, self._timeline.place(message.time), lambda: message.jpeg)
        elif isinstance(message, BasePose):
            self._pictures.carry(message)
        elif isinstance(message, CameraReference):
            self._pictures.recall(message)
        elif isinstance(message, RiskReference):
            self._risk_references[message.policy] = message
        else:
            if isinstance(message, Status):
                self._emit(StatusAt(self._timeline.place(message.time), message))
            if self._told and isinstance(message, Status | Decision):
                told = list(message.velocity_command or ())
                self._told = told if len(told) == len(self._told) else self._told
            if self._twin is not None:
                self._twin.note(message, self._timeline.place)
            if isinstance(message, EpisodeEnded):
                criteria = self._twin.records[message.policy].criteria() if self._twin else {}
                self._emit(EpisodeAt(self._timeline.place(message.time), message, criteria))

    def _describe(self, description: Description) -> None:
        self._close_frames()
        self._timeline.describe(description)
        known = self._layout.description if self._layout else None
        width = len(description.joints)
        # After a restart of the same robot, the twin keeps its episodes and its open alarms.
        self._load_policies(description)
        if known is None or any(getattr(known, name) != getattr(description, name) for name in _OF_THE_TWIN):
            before = self._twin
            self._twin = None
            if description.model:
                described = Model.described(description, self._assets)
                risk_watch = RiskWatch(described, self._policies, self._risk_references, self._take_from_risk_watch)
                self._twin = estimator.Estimator(described, self._policies, self._alarm_states, risk_watch)
            if before and self._twin and known and known.cell == description.cell:
                self._twin.records = before.records
        if self._twin is None:
            joints = description.joints
            mjcf = ""
            self._blocks = Blocks(list(range(width)), width, 0, [False] * width)
        else:
            arm = self._twin.arm
            joints = arm.joints
            mjcf = arm.mjcf
            self._columns = joint_columns(arm, description.joints)
            self._blocks = Blocks.of(arm, self._columns, width)
        measured = (f"{joint}.{name}" for name in QUANTITIES for joint in joints)
        track = self._blocks.base
        base = base_columns(track.feet.names) if track else ()
        told = BASE_COMMAND if track else ()
        self._told = [math.nan] * len(told)
        columns = ("time", *measured, *base, *(self._twin.columns if self._twin else ()), *told)
        model = self._twin.model if self._twin else None
        self._pictures.describe(model, len(joints), columns)
        warnings = model.arm.warnings if model else ()
        self._layout = Layout(
            description,
            mjcf,
            joints,
            (*columns, *self._pictures.columns),
            self._timeline.epoch,
            model.limits if model else {},
            model.calibration if model else None,
            bool(model and model.stock.floating),
            tuple(map(str, warnings)),
            warnings,
        )
        self._emit(self._layout)

    def _load_policies(self, description: Description) -> None:
        """In place, since the twin shares them."""
        policies = description.policies if description.model else ()
        for info in policies:
            if not info.hash:
                continue
            if info.hash not in self._assets:
                raise InputError(f"the robot's policy {info.name} is missing or damaged")
            if info.hash not in self._policies:
                model = partial(Model.described, description, dict(self._assets))
                self._policies[info.hash] = policy_for_scoring(self._assets[info.hash], f"policy {info.name}", model)
        for name in self._policies.keys() - set(description.assets):
            del self._policies[name]

    def _place_entry(self, entry: AuditEntry) -> float:
        """An entry from before the agent's last restart has a ``time`` on another clock."""
        began = self._layout.description.epoch if self._layout else None
        if began is not None and self._timeline.epoch is not None and abs(began + entry.time - entry.wall) > 1e-3:
            return entry.wall - self._timeline.epoch
        return self._timeline.place(entry.time)

    def _close_frames(self) -> None:
        if self._rows and self._layout is not None:
            table = np.frombuffer(self._rows).reshape(-1, len(self._layout.columns)).T
            self._updates.append(Frames.of(table[0], table[1:]))
            self._rows = array("d")
