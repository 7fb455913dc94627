"""A cell as an environment in which a frozen policy drives, and an action is what is added to its own."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from twindeck.twin.errors import InputError, UnstableSimulation
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import PolicyAnswer
from twindeck.twin.policy.residual import ResidualLayout
from twindeck.twin.training.curriculum import Curriculum
from twindeck.twin.training.environment import TrialEnv
from twindeck.twin.training.stepped_trials import SteppedTrials
from twindeck.twin.world.policy_views import PolicyViews

PRIVILEGED = 9
"""So many numbers at the end of an observation tell of the simulation itself. Only a critic may see them."""
WITHOUT_FAULT = -1
"""The place of the one that is 1 in an episode that has none of the cases."""
_STEADY = "-0.05 * tanh(norm([angular_velocity(base, base)[:2] / 3, velocity(base)[2], tilt * 2]))"
"""A fall is rare and comes late, but a trunk that begins to rock tells of it at every step."""
_ON_PACE = "-0.05 * tanh(3 * norm(mean(base_velocity - velocity_command, 0.3)))"
"""Or it would buy its steadiness with a little speed."""
_loaded = lru_cache(1)(Bundle)


@dataclass(frozen=True)
class ResidualProblem:
    twin: PackedTwin
    parent: bytes
    history: int
    curriculum: Curriculum
    discount: float  # for each answer


class ResidualEnv(TrialEnv):
    """A step is one answer of the parent, and the action is added to each step of its chunk.

    The reward is dense unless the task says otherwise. A failure costs 1, and the episode's worst step for ever after,
    so that it never pays to end an episode by failing.
    """

    def __init__(self, problem: ResidualProblem) -> None:
        runner = RolloutRunner(problem.twin, "mujoco")
        self._parent = parent = _loaded(problem.parent)
        self._layout = ResidualLayout(parent, problem.history, runner.model)
        manifest = self._layout.manifest
        views = PolicyViews.of(runner.model, parent)
        further = [_STEADY, _ON_PACE] if runner.model.arm.walks and not runner.task.rewards else []
        trials = SteppedTrials(runner, manifest, (parent.steps, parent.size), views, further)
        super().__init__(runner, trials, problem.curriculum, dense=runner.task.reward != "sparse")
        self._steps = manifest.horizon or parent.steps
        self._for_ever = problem.discount / (1 - problem.discount)
        self._worst = 0.0
        self._asked: object = None
        self.observation_space = Box(-np.inf, np.inf, (self._layout.feature_count + PRIVILEGED,), np.float32)
        self.action_space = Box(-np.inf, np.inf, (parent.size,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._worst = 0.0
        return super().reset(seed=seed, options=options)[0], {}

    def step(self, action: NDArray[Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        try:
            observation, reward, terminated, truncated, info = super().step(action)
        except InputError as error:  # among thousands of noisy episodes, one that blows up must not end the run
            if not isinstance(error.__cause__, UnstableSimulation):
                raise
            return self._observation(), self._failure(), True, False, {"is_success": False}
        success = bool(info.get("is_success"))
        terms = self._steps * (reward - success)
        self._worst = min(self._worst, terms)
        if not (terminated or truncated):
            return observation, terms, False, False, {}
        if success and self._trials.task.lasts_its_time:  # nothing has ended but the clock, which the policy cannot see
            return observation, terms, False, True, {"is_success": True}
        ending = 1 if success else self._failure()
        return observation, terms + ending, True, False, {"is_success": success}

    def _failure(self) -> float:
        return self._worst * self._for_ever - 1

    def _answer(self, action: NDArray[Any]) -> PolicyAnswer:
        own = self._own
        return PolicyAnswer(own.actions + action, own.spread, own.memory)

    def _observation(self) -> NDArray[Any]:
        question = self._trials.question
        if question is not self._asked:
            self._asked = question
            self._own = self._parent.act(question.inputs, question.memory)
            if not np.isfinite(self._own.actions).all():
                raise InputError(f"{self._parent.manifest.name} gives an action that is no number")
        world, task = self._runner.world, self._trials.task
        now = world.conditions
        elapsed = 0.0 if task.lasts_its_time else world.quantities.time / task.time_budget
        delays = now.command_delay, now.perception_delay
        loads = now.payload, now.floor_friction, math.hypot(*now.push), math.hypot(*now.slope)
        privileged = elapsed, self._worst, *delays, *loads, self._scenario.kind == "nominal"
        return np.concatenate([self._layout.features(question.inputs, self._own.actions), privileged], dtype=np.float32)
