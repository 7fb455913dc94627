"""The cell's task as a Gymnasium environment. Actions go through the robot's own supervisor and safety filter."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from twindeck.comms.events import text_of
from twindeck.twin.arrays import Floats
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.conventions import ACTIONS, FEATURES
from twindeck.twin.policy.manifest import plain_manifest
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.scenario import Scenario

RATE = 20.0
ACTION_SCALE = (0.45, 0.45, 0.45, 1.8, 1.0)
_Observation = NDArray[np.float32]
_NOMINAL = Scenario("training", "nominal")


class PickEnv(gymnasium.Env[_Observation, _Observation]):
    """The observation has every feature, in SI units. The reward is 1 for a success, and 0 otherwise.

    With a ``curriculum``, the world goes from nominal to calibrated and randomised over that many episodes. ``reset``
    also takes ``options={"progress": 0.5}``, and begins the curriculum anew when it is given a seed.
    """

    def __init__(self, robot: str = "demo", randomisation: Path | None = None, curriculum: int = 0) -> None:
        self._runner = RolloutRunner(PackedTwin.of(open_cell(robot)[0]), "mujoco")
        self._ranges = Randomisation.read(randomisation)
        self._curriculum = curriculum
        self._episodes = 0
        self._agent = _ExternalPolicy()
        self.observation_space = Box(-100.0, 100.0, (sum(FEATURES.values()),), np.float32)
        self.action_space = Box(-1.0, 1.0, (ACTIONS,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[_Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes = self._episodes + 1 if seed is None else 0
        progress = min(self._episodes / self._curriculum, 1.0) if self._curriculum else 1.0
        progress = (options or {}).get("progress", progress)
        conditions = self._ranges.drawn(self._runner.model, self.np_random, progress)
        self._trial = self._runner.begin(self._agent, _NOMINAL, int(self.np_random.integers(2**62)), conditions)
        return self._until_asked(), {"progress": progress, "conditions": conditions}

    def step(self, action: _Observation) -> tuple[_Observation, float, bool, bool, dict[str, Any]]:
        self._agent.action[:] = action
        observation = self._until_asked()
        outcome = self._trial.outcome
        if outcome is None:
            return observation, 0.0, False, False, {}
        supervisor = self._trial.controller.supervisor
        timed_out = not outcome.criteria["in_time"] and supervisor.mode == "policy"
        info = {"is_success": outcome.success, "criteria": outcome.criteria, "held": text_of(supervisor.reason)}
        return observation, float(outcome.success), not timed_out, timed_out, info

    def _until_asked(self) -> _Observation:
        asked = self._agent.observation
        while self._trial.outcome is None and self._agent.observation is asked:
            self._trial.advance(1)
        return np.clip(self._agent.observation, -100, 100).astype(np.float32)


class _ExternalPolicy:
    """The controller reads an answer one tick after it asks, which leaves time to fill it in."""

    hash = ""

    def __init__(self) -> None:
        self.manifest = plain_manifest("learner", rate=RATE, action_scale=ACTION_SCALE)
        self.observation = np.zeros(sum(FEATURES.values()))
        self.action = np.zeros(ACTIONS)

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        self.observation = observation
        self.action = np.zeros(ACTIONS)
        return self.action, np.zeros(0)

    def interrupt(self) -> None:
        """It runs in line, so there is never anything to cut short."""


gymnasium.register("twindeck/Pick-v0", entry_point=f"{__name__}:PickEnv")
