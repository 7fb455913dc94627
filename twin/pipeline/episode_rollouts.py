"""The twin's own run of an episode, from the same state of the robot and the same perceived objects."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept
from twindeck.twin.agent.controller import PERCEPTION_TIMEOUT
from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.behavioural import warped_distance
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS, filled
from twindeck.twin.physics.base import heading_of
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.reward_watch import RewardWatch
from twindeck.twin.pipeline.twin_trials import TwinTrials, tool_points
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.task.quantities import object_states
from twindeck.twin.world.scenario import Start

_LONGEST_PATH = 50_000
_IN_A_ROW = 5  # episodes that are run in the twin after a failure or a change of policy
_ONE_IN = 6  # otherwise
_STRETCH = round(1.0 / BLOCK_SECONDS)  # blocks


@dataclass
class _TrackedEpisode:
    started: EpisodeStarted
    position: Floats
    percept: Percept | None
    path: list[Floats] = field(default_factory=list)
    start: Start | None = None  # of a robot whose base moves, and which may be in mid-gait
    ended: EpisodeEnded | None = None
    trial: Trial | None = None
    twin_path: list[Floats] = field(default_factory=list)


@dataclass(frozen=True)
class EpisodeComparison:
    policy: str
    path_distance: float | None
    twin_outcome: EpisodeEnded | None


class EpisodeRollouts:
    """The twin's run keeps step with the robot's, so its cost is spread out and it does not depend on the machine.

    Where the twin cannot run the policy, an episode's path is compared with that of the success before it.
    """

    def __init__(self, model: Model, policies: Mapping[str, Policy], rewards: RewardWatch) -> None:
        cell = model.cell
        arm = model.arm
        self._cell = cell
        self._arm = arm
        self._rewards = rewards
        self._trials = TwinTrials(model, cell.task, policies) if cell.task and policies else None
        self._kinematics = Kinematics(arm)
        self._episodes: deque[_TrackedEpisode] = deque(maxlen=8)
        self._last_good: list[Floats] = []
        self._policy = ""
        self._still_to_run = 0
        self._base: Floats | None = None

    def start(self, started: EpisodeStarted, position: Floats, percept: Percept | None) -> None:
        if self._episodes and self._episodes[-1].ended is None:
            self._episodes.pop()
        if percept is not None and started.time - percept.time > PERCEPTION_TIMEOUT:
            percept = None  # a policy that takes pictures goes on without
        if started.policy_hash != self._policy:
            self._policy = started.policy_hash
            self._still_to_run = _IN_A_ROW
        can_run = self._trials is not None and self._trials.runnable(started.policy_hash) is not None
        if self._still_to_run or not started.number % _ONE_IN or not can_run or self._rewards.wants_twin:
            self._still_to_run = max(self._still_to_run - 1, 0)
            self._episodes.append(_TrackedEpisode(started, position, percept))

    def decided(self, decision: Decision) -> None:
        """Where the base moves, an episode's first decision has the whole state that the twin starts from."""
        if not self._arm.floating or len(decision.base) != 13 or not any(decision.base[3:7]):
            return
        self._base = np.array(decision.base)
        episode = self._episodes[-1] if self._episodes else None
        if episode is None or episode.start or episode.ended or decision.sensed < episode.started.time:
            return
        joints = [tuple(each) for each in (decision.position, decision.velocity, decision.command)]
        if all(len(each) == len(self._arm.joints) for each in joints):
            objects = object_states(decision.percept, self._cell.task)
            episode.start = Start(
                joints[0],
                joints[1],
                joints[2],
                objects={name: tuple(state) for name, state in objects.items()},
                last_action=tuple(decision.last_action),
                elapsed=decision.sensed - episode.started.time,
                base=tuple(decision.base),
                clock=decision.driven_for,
                draw=episode.started.draw,
                turns=decision.turns,
            )

    def end(self, ended: EpisodeEnded) -> None:
        if ended.failed:
            self._still_to_run = _IN_A_ROW
        if self._episodes and self._episodes[-1].started.number == ended.number:
            self._episodes[-1].ended = ended
            if ended.interrupted:
                self._episodes.pop()

    def advance(self, span: float, position: Floats) -> EpisodeComparison | None:
        """``span`` seconds have passed on the robot, whose joints are now at ``position``."""
        if not self._episodes:
            return None
        newest = self._episodes[-1]
        oldest = self._episodes[0]
        if newest.ended is None and len(newest.path) < _LONGEST_PATH and self._has_start(newest):
            newest.path.append(self._point(filled(position, self._arm.rest), self._base))
        blocks = max(1, round(span / BLOCK_SECONDS))
        if oldest.ended is not None:
            blocks *= 3  # to catch up
        try:
            for _ in range(blocks):
                self._advance_twin(oldest)
        except InputError:  # unstable physics, or a server that is not asked, says nothing about the robot
            self._episodes.popleft()
            return None
        if oldest.ended is None or (oldest.trial is not None and oldest.trial.outcome is None):
            return None
        self._episodes.popleft()
        if oldest.trial is not None:
            self._rewards.compare(oldest.ended)
        reference = oldest.twin_path if oldest.trial else self._last_good
        distance = self._distance(oldest.path, reference) if oldest.path and reference else None
        if oldest.ended.success:
            self._last_good = oldest.path
        task = self._cell.task
        is_judged = task is not None and (bool(task.criteria) or task.lasts_its_time)
        outcome = oldest.trial.outcome if oldest.trial and is_judged else None
        return EpisodeComparison(oldest.ended.policy, distance, outcome)

    def _point(self, position: Floats, base: Floats | None) -> Floats:
        """A walker's place and heading. Otherwise all the tools, such that the distance between two is their RMS."""
        if base is not None and self._arm.walks:
            return np.array([*base[:2], heading_of(base)])
        return tool_points(self._kinematics, position, base).ravel() / math.sqrt(len(self._arm.groups))

    def _distance(self, *paths: list[Floats]) -> float:
        points = map(np.array, paths)
        return warped_distance(*(map(_progress, points) if self._arm.walks else points))

    def _has_start(self, episode: _TrackedEpisode) -> bool:
        return episode.start is not None or not self._arm.floating

    def _advance_twin(self, episode: _TrackedEpisode) -> None:
        trials = self._trials
        policy = trials.runnable(episode.started.policy_hash) if trials else None
        if trials is None or policy is None or self._unseen(episode) or np.isnan(episode.position).any():
            return
        if not self._has_start(episode):
            return
        if episode.trial is None:
            seen = object_states(episode.percept, self._cell.task)
            seed = episode.started.number
            emit = self._rewards.note_twin
            episode.trial = trials.begin(
                policy, trials.calibrated, seed, episode.position, seen, episode.start, emit=emit
            )
        world = trials.world
        if episode.trial.outcome is None:
            for _ in range(round(BLOCK_SECONDS / world.period)):
                episode.trial.advance(1)
                self._rewards.measure_twin(episode.trial)
            episode.twin_path.append(self._point(world.simulation.position, episode.trial.controller.reading.base))

    def _unseen(self, episode: _TrackedEpisode) -> bool:
        return episode.percept is None and self._cell.task is not None and bool(self._cell.task.objects)


def _progress(path: Floats) -> Floats:
    """How far forward and to the left each second of a walker's path took it.

    Two sound runs veer apart for good after one step that differs, so their places on the floor say little.
    """
    before = path[np.maximum(np.arange(len(path)) - _STRETCH, 0)]
    east, north, _ = (path - before).T
    cosine = np.cos(before[:, 2])
    sine = np.sin(before[:, 2])
    return np.column_stack([cosine * east + sine * north, cosine * north - sine * east])
