"""The pipeline's second stage: the layers of fidelity, diagnosis, alarms, incidents and the early warning."""

from array import array
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from twindeck.comms.messages import EpisodeEnded, Note, RiskReference, Status
from twindeck.twin.agent.remote.twin_policies import policy_for_scoring
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.errors import InputError
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Frames, Layout, StatusAt, Update
from twindeck.twin.incidents.incident_detector import IncidentDetector
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.estimator import Estimator
from twindeck.twin.pipeline.risk_watch import RiskWatch
from twindeck.twin.pipeline.stage_results import (
    BesideSamples,
    BlockEnd,
    DescribedRobot,
    Followed,
    FollowedBlocks,
    NewDescription,
)
from twindeck.twin.policy.manifest import Policy


class JudgingStage:
    def __init__(self) -> None:
        self._policies: dict[str, Policy] = {}
        self._layout: Layout | None = None
        self._twin: Estimator | None = None
        self._rows = array("d")
        self._updates: list[Update] = []
        self._alarm_states = AlarmStates(self._emit)
        self._incident_detector = IncidentDetector()
        self._risk_references: dict[str, RiskReference] = {}
        self._learned: dict[str, RiskReference] = {}
        """Those that have changed, and have not been taken."""

    def judge(self, followed: Iterable[Followed]) -> None:
        for each in followed:
            if isinstance(each, NewDescription):
                self._describe(each)
            else:
                self._judge_blocks(each)

    def take_references(self) -> list[RiskReference]:
        learned = self._learned
        self._learned = {}
        return list(learned.values())

    def silence(self, seconds: float) -> None:
        if self._twin is not None:
            self._twin.silence(seconds)

    def recall(self, episodes: Iterable[EpisodeEnded], active: Iterable[Alarm]) -> None:
        if self._twin is None:
            return
        for episode in episodes:
            self._twin.records[episode.policy].add(episode)
        for alarm in active:
            if alarm.cause == "encoder_offset" and alarm.joint and alarm.estimate:
                for encoders in filter(None, (limb.encoders for limb in self._twin.diagnosis.limbs)):
                    encoders.recall(alarm.joint, alarm.time, alarm.estimate)

    def finish(self) -> None:
        self._alarm_states.flush()

    def drain(self) -> list[Update]:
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

    def _judge_blocks(self, followed: FollowedBlocks) -> None:
        twin = self._twin
        frames = (frame for run in followed.runs for frame in twin.frames(*run)) if twin else iter(())
        for each in followed.events:
            if isinstance(each, BlockEnd):
                self._incident_detector.now = time = each.values[0]
                if twin is None:
                    self._rows.fromlist(each.values)
                    self._alarm_states.update(time, each.in_pictures, {})
                else:
                    self._rows.fromlist(each.values + next(frames))
                    twin.in_pictures = each.in_pictures
            elif not isinstance(each, tuple):
                self._take(each, followed.place)
            elif twin is not None:
                twin.heard(*each)

    def _take(self, message: BesideSamples | AuditAt | Note | RiskReference, place: Callable[[float], float]) -> None:
        if isinstance(message, AuditAt):
            self._updates.append(message)
        elif isinstance(message, Note):
            self._emit(message)
        elif isinstance(message, RiskReference):
            self._risk_references[message.policy] = message
        else:
            if isinstance(message, Status):
                self._emit(StatusAt(place(message.time), message))
            if self._twin is not None:
                self._twin.note(message, place)
            if isinstance(message, EpisodeEnded):
                criteria = self._twin.records[message.policy].criteria() if self._twin else {}
                self._emit(EpisodeAt(place(message.time), message, criteria))

    def _describe(self, new: NewDescription) -> None:
        self._close_frames()
        description = new.robot.description
        self._load_policies(new.robot)
        if not new.keeps_twin:
            before = self._twin
            self._twin = self._new_twin(new.robot.model) if new.robot.model else None
            if before and self._twin and self._layout and self._layout.description.cell == description.cell:
                self._twin.records = before.records
        if self._twin is None:
            self._layout = Layout(description, "", description.joints, new.columns, new.epoch)
        else:
            model = self._twin.model
            self._layout = Layout(
                description,
                model.arm.mjcf,
                model.arm.joints,
                (*new.columns, *self._twin.columns),
                new.epoch,
                model.limits,
                model.calibration,
                model.stock.floating,
                tuple(map(str, model.arm.warnings)),
                model.arm.warnings,
            )
        self._emit(self._layout)

    def _new_twin(self, model: Model) -> Estimator:
        risk_watch = RiskWatch(model, self._policies, self._risk_references, self._take_from_risk_watch)
        return Estimator(model, self._policies, self._alarm_states, risk_watch)

    def _load_policies(self, robot: DescribedRobot) -> None:
        """In place, since the twin shares them."""
        description = robot.description
        for info in description.policies if description.model else ():
            if not info.hash:
                continue
            if info.hash not in robot.assets:
                raise InputError(f"the robot's policy {info.name} is missing or damaged")
            if info.hash not in self._policies:
                model = partial(Model.described, description, robot.assets)
                self._policies[info.hash] = policy_for_scoring(robot.assets[info.hash], f"policy {info.name}", model)
        for name in self._policies.keys() - set(description.assets):
            del self._policies[name]

    def _close_frames(self) -> None:
        if self._rows and self._layout is not None:
            table = np.frombuffer(self._rows).reshape(-1, len(self._layout.columns)).T
            self._updates.append(Frames.of(table[0], table[1:]))
            self._rows = array("d")
