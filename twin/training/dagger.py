"""DAgger's episodes (Ross, Gordon and Bagnell, 2011): the learner drives, and the expert says what it should have done.

The learner comes as a bundle, and runs as it will on the robot. So workers need no torch, and start quickly.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.experts.pick import ScriptedExpert
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import runner_for
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.conventions import ACTIONS
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.recipes import RECIPES
from twindeck.twin.world.scenario import Scenario

_SHOVE_CHANCE = 0.02


class LabellingPolicy:
    """Stands in for the policy, and notes the expert's advice. With no ``learner``, the expert drives."""

    hash = ""

    def __init__(
        self, manifest: Manifest, expert: ScriptedExpert, random: np.random.Generator, learner: Bundle | None = None
    ) -> None:
        self.manifest = manifest
        self.learner = learner
        self._expert = expert
        self._random = random
        self.observations: list[Floats] = []
        self.actions: list[Floats] = []

    def run(self, trial: Trial) -> bool:
        """``trial`` has this as its policy. Returns whether it succeeded."""
        self._trial = trial
        self._shove = np.zeros(ACTIONS - 1)
        self._shove_steps = 0
        return trial.finish().success

    def act(self, observation: Floats) -> tuple[Floats, Floats]:
        action = self._expert.advise(self._trial.controller.motion.command)
        self.observations.append(observation)
        self.actions.append(action.copy())
        if self.learner is not None:
            action, _ = self.learner.act(observation)
        # Now and then the arm is led astray, as an operator will leave it, so that the learner learns to recover.
        if self._shove_steps <= 0 and self._random.random() < _SHOVE_CHANCE:
            self._shove = self._random.uniform([-0.8, -0.8, 0.0, -0.6], [0.8, 0.8, 0.8, 0.6])
            self._shove_steps = int(self._random.integers(2, 12))
        if self._shove_steps > 0:
            action[:-1] = self._shove
            self._shove_steps = self._shove_steps - 1
        return action, np.ones(ACTIONS)

    def interrupt(self) -> None:
        """They run in line, so there is never one to cut short."""


@dataclass(frozen=True)
class DaggerBatch:
    """One piece of work. If there are ``cases``, two episodes in three have one's cause, at about its size."""

    twin: PackedTwin
    manifest: Manifest
    learner: bytes  # a bundle; empty while the expert drives
    ranges: Randomisation
    progress: float
    cases: Sequence[Scenario]
    seeds: Sequence[int]


def run_batch(batch: DaggerBatch) -> tuple[Floats, Floats]:
    """Observations, and the expert's actions."""
    runner = runner_for(batch.twin, "mujoco")
    speed = batch.manifest.action_scale[0]
    expert = ScriptedExpert(runner.world, runner.task, dataclasses.replace(RECIPES["v2"].style, speed=speed))
    random = np.random.default_rng(list(batch.seeds))
    learner = Bundle(batch.learner) if batch.learner else None
    labeller = LabellingPolicy(batch.manifest, expert, random, learner)
    for seed in batch.seeds:
        scenario = Scenario("training", "nominal")
        if batch.cases and seed % 3:
            case = batch.cases[int(random.integers(len(batch.cases)))]
            changes = case.changes.scaled(random.triangular(0.2, 1.1, 1.15))
            start = case.start if random.random() < 0.15 else None
            scenario = Scenario("training", "incident", changes, start=start)
        conditions = batch.ranges.drawn(runner.model, random, batch.progress)
        labeller.run(runner.begin(labeller, scenario, seed, conditions))
    return np.array(labeller.observations), np.array(labeller.actions)
