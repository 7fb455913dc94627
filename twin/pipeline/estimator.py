"""One robot's twin: every layer of fidelity, brought together into one frame for each block of samples."""

import dataclasses
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from statistics import median_low

import numpy as np

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept, Status, Temperatures
from twindeck.twin.alarms.alarm_states import AlarmStates
from twindeck.twin.alarms.causes import RULES
from twindeck.twin.alarms.thresholds import Thresholds
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.diagnosis import Diagnosis
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.policy_regression import policy_regression, policy_strays
from twindeck.twin.fidelity.behavioural import BehaviouralLayer, kl_limit
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.metrics import METRICS, WEIGHTS
from twindeck.twin.fidelity.physical import Agreement, PhysicalLayer
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.task import SuccessRecord
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.rotations import yaw_of
from twindeck.twin.pipeline.episode_rollouts import EpisodeRollouts
from twindeck.twin.pipeline.part_tracker import PartTracker
from twindeck.twin.policy.manifest import Policy

_OTHER_CAUSES_FIRST = 4.0
"""Seconds for which the behavioural layer is in alarm before the policy itself is blamed."""

POINTS = (*(f"{point}.{axis}" for point in ("tool", "force", "part") for axis in "xyz"), "part.yaw")
SCALARS = (
    *METRICS,
    "kl.limit",
    "success_low",
    "success_high",
    "episodes",
    "score",
    *(f"{layer}.verdict" for layer in WEIGHTS),
)
_UNKNOWN = (math.nan,) * len(SCALARS)


def columns(joints: tuple[str, ...]) -> tuple[str, ...]:
    """What a twin adds to a frame."""
    return (
        *(f"{joint}.{name}" for name in ("twin", "twin_effort", "residual", "drift") for joint in joints),
        *POINTS,
        *SCALARS,
    )


class Estimator:
    def __init__(self, model: Model, policies: Mapping[str, Policy], alarm_states: AlarmStates) -> None:
        self.model = model
        self.arm = model.arm
        self._cell = model.cell
        self._limits = model.limits
        self._alarm_states = alarm_states
        cell = model.cell
        self._residuals = Residuals(model)
        self._physical = PhysicalLayer(model)
        self._behavioural = BehaviouralLayer(model.arm, cell.task, policies)
        self._rollouts = EpisodeRollouts(model, policies)
        self._part = PartTracker()
        self._thresholds = Thresholds()
        self.diagnosis = Diagnosis(model)
        self.records: defaultdict[str, SuccessRecord] = defaultdict(lambda: SuccessRecord(cell.fidelity.episodes))
        self._policy = ""
        self._mode = ""
        self._episode_metrics: dict[str, float] = {}
        self._path_distances: deque[float] = deque(maxlen=3)
        self._position: Floats | None = None
        self._percept: Percept | None = None
        self._regression: Finding | None = None

    def _run_policy(self, name: str) -> None:
        """The task and path figures are those of the policy that runs now."""
        if name != self._policy:
            self._policy = name
            self._path_distances.clear()
            self._refresh()

    def note(
        self,
        message: Percept | Decision | EpisodeStarted | EpisodeEnded | Status | Temperatures,
        place: Callable[[float], float],
    ) -> None:
        """``place`` puts one of the robot's times on the timeline."""
        if isinstance(message, Percept):
            self._percept = message
            self._part.see(place(message.captured), message)
            self.diagnosis.note(message, place)
        elif isinstance(message, Status):
            self._mode = message.mode
            self._run_policy(message.policy)
        elif isinstance(message, Temperatures):
            self._residuals.temperature = np.array(message.values, float)
        elif isinstance(message, Decision):
            self._behavioural.decided(place(message.sensed), message)
        elif isinstance(message, EpisodeEnded):
            self.records[message.policy].add(message)
            self._rollouts.end(message)
            self.diagnosis.note(message, place)
            self._refresh()
        elif self._position is not None:
            self._run_policy(message.policy)
            self.diagnosis.note(message, place)
            self._rollouts.start(message, self._position, self._percept)

    def frames(self, run: BlockRun) -> Iterator[list[float]]:
        """The values of ``columns`` at each block's end. Notes that come between two count from the next."""
        if self.arm.floating:
            run = dataclasses.replace(run, effort=np.nan * run.effort, command=np.nan * run.command)
        residuals = self._residuals.of(run)
        diagnosis = self.diagnosis
        diagnosis.begin(run)
        compared = zip(self._physical.compare(run, residuals), residuals, run.starts, run.ends, strict=True)
        for physical, residual, start, end in compared:
            now = physical.time
            by_policy = self._mode == "policy"
            diagnosis.watch_efforts(
                now, residual, physical.tool, by_policy=by_policy, alarmed=self._alarm_states.active
            )
            expected = physical.twin[0][-1] if physical.twin else None
            diagnosis.watch_motion(
                now, physical.position, physical.command, physical.tool, physical.tool_rotation, expected
            )
            self._position = physical.position
            self._physical.drift = diagnosis.drift
            yield self._frame(physical, run.time[start : end + 1])

    def _frame(self, physical: Agreement, times: Floats) -> list[float]:
        time = physical.time
        arm = self.arm
        diagnosis = self.diagnosis
        if comparison := self._rollouts.advance(physical.span, physical.tool):
            if comparison.twin_outcome is not None:
                self.records[comparison.policy].twin.append(comparison.twin_outcome)
            if comparison.policy == self._policy and comparison.path_distance is not None:
                self._path_distances.append(comparison.path_distance)
            self._refresh()
        behaviour = self._behavioural.advance(times, physical.twin)
        values = physical.metrics | behaviour | self._episode_metrics
        worst = {key: arm.joints[joint] for key, joint in physical.worst_joint.items()}
        limits = self._limits | ({"kl": values["kl.limit"]} if "kl.limit" in values else {})
        if diagnosis.pressing:  # the twin has no part to press on, so it has nothing to say about that
            self._physical.forget()
            values |= dict.fromkeys(physical.metrics, 0.0)
        values |= self._judge(time, values, limits, worst)
        values |= physical.metrics | {"lag": diagnosis.lag.lag if diagnosis.lag else math.nan}

        position = physical.position
        rest = [math.nan] * (len(arm.joints) - arm.chain)
        twin: list[float] = physical.twin[0][-1].tolist() if physical.twin else [math.nan] * len(arm.joints)
        gripping = arm.gripper is not None and physical.command.item(arm.gripper) < position.item(arm.gripper) - 0.002
        if gripping and self._percept is not None and physical.twin:
            twin[arm.chain :] = position[arm.chain :].tolist()  # or the ghost's fingers would close through the part
        tool = physical.tool.tolist()
        part = self._part.locate(time, (*tool, yaw_of(physical.tool_rotation)), gripping)
        efforts = [
            *physical.expected_effort.tolist(),
            *physical.residual.tolist(),
            *rest,
            *diagnosis.drift.tolist(),
            *rest,
        ]
        return [*twin, *efforts, *tool, *physical.force.tolist(), *part, *map(values.get, SCALARS, _UNKNOWN)]

    def heard(self, time: float, unreadable: int | None, *, restarted: bool) -> None:
        """Of every sample, also one that is too incomplete to be used."""
        if self.diagnosis.stream.heard(time, unreadable, restarted=restarted):
            self.diagnosis.camera.resume(time)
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
        findings = self.diagnosis.findings()
        faulty = any(RULES[each.cause].layer == "physical" and each.variant != "camera" for each in findings)
        verdicts = self._thresholds.judge(time, values, limits, worst, faulty=faulty)
        self._regression = self._blame_policy(time)
        self._alarm_states.update(time, self._with_regression(findings), self._thresholds.symptoms)
        return verdicts

    def _findings(self) -> list[Finding]:
        return self._with_regression(self.diagnosis.findings())

    def _with_regression(self, findings: list[Finding]) -> list[Finding]:
        return [*findings, self._regression] if self._regression else findings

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
