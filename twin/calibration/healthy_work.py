"""Learns the limits that need the policy or the objects, from recordings of a healthy robot at its work.

It runs those parts of the monitor that give these metrics, on the twin that the other limits are learned from.
"""

import dataclasses
import math
from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import median_low

from msgspec.structs import replace

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.recorded_work import RecordedWork, WorkEvent
from twindeck.twin.fidelity.behavioural import BehaviouralLayer
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.physical import Agreement
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.fidelity.twin_pictures import TwinPictures
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.episode_rollouts import EpisodeRollouts
from twindeck.twin.pipeline.reward_watch import RewardWatch

OF_THE_TWIN = ("tool_error", "joint_error", "acceleration_error")
_OF_THE_DECISIONS = ("action_distance", "chunk_disagreement")
_RECENT_PATHS = 3
_SAME_SECONDS = 1e-7


class ObservedWork:
    """In one recording. ``objects`` are those of the twin that runs beside it."""

    def __init__(self, model: Model, work: RecordedWork, objects: TrackedObjects) -> None:
        self._rest = model.arm.rest
        self._objects = objects
        self._work = work
        self._coming = deque(work.events)
        self._waiting: deque[WorkEvent] = deque()
        # The limit on the KL divergence is not learned, so a policy with a spread need not be asked.
        self._asks_twin = any(isinstance(each, Decision) and not each.spread for *_, each in work.events)
        self._pictures = TwinPictures(model)
        self._behaviour = BehaviouralLayer(model.arm, model.cell.task, work.policies, self._pictures)
        no_rewards = RewardWatch(dataclasses.replace(model, cell=replace(model.cell, task=None)))
        self._rollouts = EpisodeRollouts(model, work.policies, no_rewards)
        self._paths: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_PATHS))
        self._position: Floats | None = None
        self._percept: Percept | None = None
        self.values: defaultdict[str, set[float]] = defaultdict(set)
        """That each metric has had."""

    def foresee(self, run: BlockRun) -> None:
        """Before the twin follows it."""
        lead = self._work.lead_at(run.time.item(0))
        while self._coming and self._coming[0].after < run.time[-1] + lead - _SAME_SECONDS:
            event = self._coming.popleft()
            self._waiting.append(event)
            if isinstance(event.message, Percept):
                self._objects.add(event.message.time + event.offset - lead, event.message)

    def add(self, run: BlockRun, agreements: Sequence[Agreement]) -> None:
        times = run.time + self._work.lead_at(run.time.item(0))
        for seen, start, end in zip(agreements, run.starts.tolist(), run.ends.tolist(), strict=True):
            while self._waiting and self._waiting[0].after < times[end] - _SAME_SECONDS:
                self._note(self._waiting.popleft())
            self._position = seen.position
            compared = self._rollouts.advance(seen.span, filled(seen.position, self._rest))
            if compared is not None and compared.path_distance is not None:
                paths = self._paths[compared.policy]
                paths.append(compared.path_distance)
                self.values["path_distance"].add(median_low(paths))
            self._pictures.base_estimated = run.base is not None and run.base.estimated.item(end)
            twin = seen.twin if self._asks_twin else None
            self._keep(self._behaviour.advance(times[start : end + 1], twin), _OF_THE_DECISIONS)
            if self._objects.names:
                self._keep(seen.metrics, OF_THE_TWIN)

    def _note(self, event: WorkEvent) -> None:
        match message := event.message:
            case Percept():
                self._percept = message
                self._behaviour.perceived(message)
            case Decision():
                if self._asks_twin or message.chunk:
                    self._behaviour.decided(message.sensed + event.offset, message)
                self._rollouts.decided(message)
            case EpisodeEnded():
                self._rollouts.end(message)
            case EpisodeStarted() if self._position is not None:
                self._rollouts.start(message, self._position, self._percept)

    def _keep(self, metrics: dict[str, float], names: Sequence[str]) -> None:
        for name in names:
            if math.isfinite(value := metrics.get(name, math.nan)):
                self.values[name].add(value)
