"""The pipeline's second stage: the layers of fidelity, diagnosis, alarms and incidents."""

from collections.abc import Callable, Iterable

from twindeck.comms.messages import EpisodeEnded, Note, RiskReference, Status, Temperatures
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.history.forecasts import RISK_COLUMNS
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Layout, StatusAt, Update
from twindeck.twin.incidents.incident_detector import IncidentDetector
from twindeck.twin.pipeline.estimator import Estimator
from twindeck.twin.pipeline.robot_policies import update_policies
from twindeck.twin.pipeline.stage_results import (
    BesideSamples,
    BlockEnd,
    Followed,
    FollowedBlocks,
    Judged,
    JudgedBlock,
    NewDescription,
    NewLayout,
    PlacedMessage,
)
from twindeck.twin.policy.manifest import Policy


class JudgingStage:
    def __init__(self, policies: dict[str, Policy]) -> None:
        self._policies = policies
        self._cell = ""
        self._twin: Estimator | None = None
        self._judged: list[Judged] = []
        self._alarm_states = AlarmStates(self._emit)
        self._incident_detector = IncidentDetector()

    def feed(self, followed: Followed) -> None:
        if isinstance(followed, NewDescription):
            self._describe(followed)
        else:
            self._judge_blocks(followed)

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

    def take(self) -> list[Judged]:
        judged = self._judged
        self._judged = []
        return judged

    def _emit(self, update: Update) -> None:
        self._judged.append(update)
        if incident := self._incident_detector.follow(update):
            self._judged.append(incident)

    def _judge_blocks(self, followed: FollowedBlocks) -> None:
        twin = self._twin
        frames = (frame for run in followed.runs for frame in twin.frames(*run)) if twin else iter(())
        for each in followed.events:
            if isinstance(each, BlockEnd):
                self._incident_detector.now = time = each.values[0]
                if twin is None:
                    self._alarm_states.update(time, each.in_pictures, {})
                    self._judged.append(JudgedBlock(each.values, None))
                else:
                    values, robot = next(frames)
                    self._judged.append(JudgedBlock(each.values + values, robot))
                    twin.in_pictures = each.in_pictures
            elif not isinstance(each, tuple):
                self._take(each, followed.place)
            elif twin is not None:
                twin.heard(*each)

    def _take(self, message: BesideSamples | AuditAt | Note | RiskReference, place: Callable[[float], float]) -> None:
        if isinstance(message, AuditAt | RiskReference):
            self._judged.append(message)
            return
        if isinstance(message, Note):
            self._emit(message)
            return
        if isinstance(message, Status):
            self._emit(StatusAt(place(message.time), message))
        if self._twin is not None:
            self._twin.note(message, place)
        if not isinstance(message, Temperatures):
            self._judged.append(PlacedMessage(message, place))
        if isinstance(message, EpisodeEnded):
            criteria = self._twin.records[message.policy].criteria() if self._twin else {}
            self._emit(EpisodeAt(place(message.time), message, criteria))

    def _describe(self, new: NewDescription) -> None:
        description = new.robot.description
        update_policies(self._policies, new.robot)
        if not new.keeps_twin:
            before = self._twin
            model = new.robot.model
            self._twin = Estimator(model, self._policies, self._alarm_states) if model else None
            if before and self._twin and self._cell == description.cell:
                self._twin.records = before.records
        self._cell = description.cell
        layout = self._layout(new)
        self._incident_detector.follow(layout)
        self._judged.append(NewLayout(new.robot, new.keeps_twin, layout))

    def _layout(self, new: NewDescription) -> Layout:
        description = new.robot.description
        if self._twin is None:
            return Layout(description, "", description.joints, new.columns, new.epoch)
        model = self._twin.model
        return Layout(
            description,
            model.arm.mjcf,
            model.arm.joints,
            (*new.columns, *self._twin.columns, *RISK_COLUMNS),
            new.epoch,
            model.limits,
            model.calibration,
            model.stock.floating,
            tuple(map(str, model.arm.warnings)),
            model.arm.warnings,
        )
