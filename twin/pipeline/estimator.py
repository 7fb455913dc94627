"""One robot's twin: every layer of fidelity, brought together into one frame for each block of samples."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import median_low

import numpy as np

from twindeck.comms.messages import Decision, EpisodeEnded, Percept, Status, Temperatures
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.causes import RULES
from twindeck.twin.alarms.thresholds import Thresholds
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.diagnosis import Diagnosis
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.policy_regression import policy_regression, policy_strays
from twindeck.twin.fidelity.behavioural import BehaviouralLayer, kl_limit
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.declared_contacts import DeclaredContacts
from twindeck.twin.fidelity.metrics import (
    FOOT_SLIP,
    METRICS,
    ONLY_ON_A_FIXED_BASE,
    ONLY_ON_A_MOVING_BASE,
    WEIGHTS,
    WHEEL_SLIP,
)
from twindeck.twin.fidelity.physical import FROM_TORQUES, Agreement, PhysicalLayer
from twindeck.twin.fidelity.residual import LimbResiduals
from twindeck.twin.fidelity.score import is_held_by_a_fault
from twindeck.twin.fidelity.shadow import ShadowStretch, has_contacts, tracks_of
from twindeck.twin.fidelity.task import SuccessRecord
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.fidelity.twin_pictures import TwinPictures
from twindeck.twin.history.base_columns import TWIN_BASE_POSE
from twindeck.twin.history.poses import PUSHED_LIMB, pose_columns, tool_columns
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.episode_rollouts import EpisodeRollouts
from twindeck.twin.pipeline.reward_watch import RewardWatch
from twindeck.twin.pipeline.stage_results import BesideSamples, RobotNow
from twindeck.twin.policy.manifest import Policy

_OTHER_CAUSES_FIRST = 4.0
"""Seconds for which the behavioural layer is in alarm before the policy itself is blamed."""

_GROWTH_WITH_DRIFT = 4.0
_SQUEEZING = 0.002
SCALARS = (
    *METRICS,
    "kl.limit",
    "success_low",
    "success_high",
    "episodes",
    "decisions",
    "score",
    *(f"{layer}.verdict" for layer in WEIGHTS),
)
_UNKNOWN = (math.nan,) * len(SCALARS)


def _of_the_base(physical: Agreement) -> list[float]:
    """The twin's pose, and the robot's sliding."""
    if physical.base is None:
        return []
    states = physical.twin.base if physical.twin else None
    pose = [math.nan] * len(TWIN_BASE_POSE) if states is None else states[-1, :7].tolist()
    return [*pose, physical.base.sliding]


class Estimator:
    def __init__(self, model: Model, policies: Mapping[str, Policy], alarm_states: AlarmStates) -> None:
        self.model = model
        self.arm = model.arm
        self._cell = model.cell
        self._limits = model.limits
        self._alarm_states = alarm_states
        cell = model.cell
        self._learned_limits = {
            key: limit
            for key, limit in model.limits.items()
            if METRICS[key].layer == "physical" and not getattr(cell.limits, key)
        }
        self._residuals = LimbResiduals(model)
        self._contacts = DeclaredContacts(model)
        self._physical = PhysicalLayer(model)
        self._tracked = TrackedObjects(model)
        self._twin_touches = has_contacts(model)
        self._pictures = TwinPictures(model)
        self._behavioural = BehaviouralLayer(model.arm, cell.task, policies, self._pictures)
        self._rewards = RewardWatch(model)
        self._rollouts = EpisodeRollouts(model, policies, self._rewards)
        self._thresholds = Thresholds()
        self.diagnosis = Diagnosis(model)
        self.records: defaultdict[str, SuccessRecord] = defaultdict(lambda: SuccessRecord(cell.fidelity.episodes))
        self._policy = ""
        self._mode = ""
        self._held = False
        self._episode_metrics: dict[str, float] = {}
        self._path_distances: deque[float] = deque(maxlen=3)
        self._position: Floats | None = None
        self._percept: Percept | None = None
        self._regression: Finding | None = None
        self.in_pictures: Sequence[Finding] = ()
        """What the pipeline has found in the cameras' pictures, which it watches with or without a twin."""
        absent = ONLY_ON_A_FIXED_BASE if self.arm.floating else ONLY_ON_A_MOVING_BASE
        self._scalars = [key for key in SCALARS if key not in absent]
        self.columns = (
            *(f"{joint}.{name}" for name in ("twin", "twin_effort", "residual", "drift") for joint in self.arm.joints),
            *(column for each in self.diagnosis.limbs for column in tool_columns(each.limb)),
            *(f"force.{axis}" for axis in "xyz"),
            PUSHED_LIMB,
            *(column for name in self._tracked.moved for column in pose_columns(name, twin=True)),
            *((*TWIN_BASE_POSE, FOOT_SLIP if self.arm.walks else WHEEL_SLIP) if self.arm.floating else ()),
            *self._rewards.columns,
            *self._scalars,
        )
        """What the twin adds to a frame."""

    def _run_policy(self, name: str) -> None:
        """The task and path figures are those of the policy that runs now."""
        if name != self._policy:
            self._policy = name
            self._path_distances.clear()
            self._refresh()

    def note(self, message: BesideSamples, place: Callable[[float], float]) -> None:
        """``place`` puts one of the robot's times on the timeline."""
        self._rewards.note(message, place)
        if isinstance(message, Percept):
            self._percept = message
            self._behavioural.perceived(message)
            self._contacts.see(place(message.time), message)
            self.diagnosis.note(message, place)
        elif isinstance(message, Status):
            if message.mode == "teleop" and self._mode != "teleop":
                self.records[message.policy].add_takeover()
                self._refresh()
            self._mode = message.mode
            self._held = is_held_by_a_fault(message)
            self._physical.limp = message.stance in ("damp", "rise")
            if self.diagnosis.base is not None:
                self.diagnosis.base.falls.told(place(message.time), message)
            self._run_policy(message.policy)
        elif isinstance(message, Temperatures):
            self._residuals.warm(message)
        elif isinstance(message, Decision):
            self._behavioural.decided(place(message.sensed), message)
            self._rollouts.decided(message)
        elif isinstance(message, EpisodeEnded):
            self.records[message.policy].add(message)
            self._rollouts.end(message)
            self.diagnosis.note(message, place)
            self._refresh()
        elif self._position is not None:
            self._run_policy(message.policy)
            self.diagnosis.note(message, place)
            self._rollouts.start(message, self._position, self._percept)

    def frames(self, run: BlockRun, stretches: Iterable[ShadowStretch]) -> Iterator[tuple[list[float], RobotNow]]:
        """The values of ``columns`` at each block's end. Notes that come between two count from the next."""
        residuals = self._residuals.of(run)
        diagnosis = self.diagnosis
        diagnosis.begin(run)
        agreements = self._physical.compare(run, tracks_of(stretches), residuals)
        compared = zip(agreements, residuals, run.starts.tolist(), run.ends.tolist(), strict=True)
        for each in diagnosis.fallbacks:
            each.begin(run)
        for physical, residual, start, end in compared:
            now = physical.time
            supports = self._contacts.supports(now, physical.position, residual)
            for each, own, support, tool in zip(diagnosis.fallbacks, residual, supports, physical.reach, strict=False):
                each.update(physical.position, physical.command, tool, own, touching=support is not None)
            if self._mode != "policy":
                supports = [None] * len(supports)
            diagnosis.watch_efforts(now, residual, supports)
            contacts = [each.torque.contact if each.torque else None for each in diagnosis.limbs]
            physical.show_contacts(contacts)
            if diagnosis.base is not None and physical.base is not None:
                lean = sum(math.hypot(*each) for each in contacts if each is not None)
                diagnosis.base.update(now, filled(physical.position, self.arm.rest), physical.base, lean)
            expected = physical.twin.position[-1] if physical.twin else None
            diagnosis.watch_motion(now, physical.position, physical.command, physical.tools, expected)
            self._position = physical.position
            self._physical.drift = diagnosis.drift
            self._pictures.base_estimated = run.base is not None and run.base.estimated.item(end)
            self._rewards.measure(run, start, end)
            self._advance_rollouts(physical)
            behaviour = self._behavioural.advance(run.time[start : end + 1], physical.twin)
            yield self._frame(physical, behaviour), self._robot_now(physical, run.velocity[end], behaviour)

    def _advance_rollouts(self, physical: Agreement) -> None:
        if comparison := self._rollouts.advance(physical.span, physical.position):
            if comparison.twin_outcome is not None:
                self.records[comparison.policy].twin.append(comparison.twin_outcome)
            if comparison.policy == self._policy and comparison.path_distance is not None:
                self._path_distances.append(comparison.path_distance)
            self._refresh()

    def _robot_now(self, physical: Agreement, velocity: Floats, behaviour: dict[str, float]) -> RobotNow:
        base = physical.base.state if physical.base else None
        points = [base[:3]] if base is not None and self.arm.walks else [point for point, _ in physical.tools]
        return RobotNow(
            physical.time,
            physical.span,
            np.array([physical.position, velocity, physical.command]),
            base,
            [each.tolist() for each in points],
            behaviour,
            self._alarm_states.diagnosed,
        )

    def _frame(self, physical: Agreement, behaviour: dict[str, float]) -> list[float]:
        time = physical.time
        arm = self.arm
        diagnosis = self.diagnosis
        values = physical.metrics | behaviour | self._episode_metrics
        worst = {key: arm.joints[joint] for key, joint in physical.worst_joint.items()}
        limits = self._limits | ({"kl": values["kl.limit"]} if "kl.limit" in values else {})
        limits |= self._widened(physical)
        if diagnosis.pressing:  # inverse dynamics has nothing to press on, and neither has a twin without contacts
            self._physical.forget()
            values |= {key: 0.0 for key in physical.metrics if key in FROM_TORQUES or not self._twin_touches}
        values |= self._judge(time, values, limits, worst)
        values |= physical.metrics | {"lag": diagnosis.lag}
        return [
            *self._ghost(physical),
            *physical.expected_effort.tolist(),
            *physical.residual.tolist(),
            *diagnosis.drift.tolist(),
            *(value for point, _ in physical.tools for value in point.tolist()),
            *physical.force,
            physical.pushed,
            *(physical.twin.objects[-1].tolist() if physical.twin else [math.nan] * 7 * len(self._tracked.moved)),
            *_of_the_base(physical),
            *self._rewards.values,
            *map(values.get, self._scalars, _UNKNOWN),
        ]

    def _widened(self, physical: Agreement) -> dict[str, float]:
        """Learned limits grow with what the calibration has not seen. Those of the cell file stand as they are."""
        growth = max((each.positions.growth for each in self.diagnosis.fallbacks), default=1.0)
        # The twin's motion has the calibrated friction, and not the day's.
        growth *= 1 + _GROWTH_WITH_DRIFT * max([0.0, *map(abs, self.diagnosis.drift.tolist())])  # which passes over NaN
        return {
            key: limit + physical.doubts.get(key, 0.0) if key in FROM_TORQUES else limit * growth
            for key, limit in self._learned_limits.items()
        }

    def _ghost(self, physical: Agreement) -> list[float]:
        """The twin's joints. Fingers that would close through an object which the twin lacks stay as measured."""
        arm = self.arm
        if physical.twin is None:
            return [math.nan] * len(arm.joints)
        joints: list[float] = physical.twin.position[-1].tolist()
        for joint in arm.grippers if self._percept is not None and not self._tracked.names else ():
            measured, shut = physical.position.item(joint), arm.shut.item(joint)
            if abs(physical.command.item(joint) - shut) < abs(measured - shut) - _SQUEEZING:
                joints[joint] = measured
        return joints

    def heard(self, time: float, unreadable: int | None, restarted: bool) -> None:
        """Of every sample, also one that is too incomplete to be used."""
        if self.diagnosis.stream.heard(time, unreadable, restarted=restarted):
            self.diagnosis.camera.resume(time)
            if restarted and self.diagnosis.base is not None:
                self.diagnosis.base.falls.restart()
        if unreadable is not None:
            self._alarm_states.update(time, self._findings(), self._thresholds.symptoms)

    def silence(self, seconds: float) -> None:
        """A live robot has sent nothing for this long."""
        if (time := self.diagnosis.stream.silence(seconds)) is not None:
            self._alarm_states.update(time, self._findings(), self._thresholds.symptoms)
            self._alarm_states.flush()

    def _judge(
        self, time: float, values: dict[str, float], limits: dict[str, float], worst: dict[str, str]
    ) -> dict[str, float]:
        findings = [*self.in_pictures, *self.diagnosis.findings()]
        faulty = any(RULES[each.cause].layer == "physical" and each.variant != "camera" for each in findings)
        verdicts = self._thresholds.judge(
            time, values, limits, worst, faulty=faulty, troubled=self._held or bool(findings)
        )
        self._regression = self._blame_policy(time)
        self._alarm_states.update(time, self._with_regression(findings), self._thresholds.symptoms)
        return verdicts

    def _findings(self) -> list[Finding]:
        return self._with_regression([*self.in_pictures, *self.diagnosis.findings()])

    def _with_regression(self, findings: list[Finding]) -> list[Finding]:
        return [*findings, *filter(None, [self._regression]), *self._rewards.findings]

    def _blame_policy(self, time: float) -> Finding | None:
        """Straying that turns into failing stays one occurrence."""
        symptoms = self._thresholds.symptoms
        limit = self._limits.get("success_rate")
        known = self._regression
        symptom = symptoms.get("task") or symptoms.get("behavioural")
        if symptom is None or limit is None:
            return None
        onset = known.onset if known and known.subject == self._policy else symptom.onset
        if symptom.layer == "task":
            return policy_regression(self._policy, self.records, limit, onset)
        if "physical" in symptoms or time - symptom.onset < _OTHER_CAUSES_FIRST:
            return None
        return policy_strays(self._policy, self.records, limit, onset)

    def _refresh(self) -> None:
        record = self.records[self._policy]
        self._episode_metrics = record.metrics() | {"path_distance": median_low(self._path_distances or [math.nan])}
        if self._limits and self._cell.task:
            self._episode_metrics["kl.limit"] = kl_limit(self._cell.task.reward, record.total)
