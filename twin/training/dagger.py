"""Episodes in the twin to learn from. With an expert they are DAgger's (Ross, Gordon and Bagnell, 2011): the learner
drives, and the expert says what it should have done. Without one, they are those in which the driver succeeds.

The driver comes as a bundle, and runs as it will on the robot. So workers need no torch, and start quickly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.experts.expert import Expert
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import runner_for
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Manifest, PolicyAnswer
from twindeck.twin.task.perturbations import spelled
from twindeck.twin.training.examples import Examples, as_row
from twindeck.twin.training.randomisation import AboutNominal, Randomisation
from twindeck.twin.world.scenario import Scenario

_SHOVE_CHANCE = 0.02


@dataclass(frozen=True)
class DaggerBatch:
    """One piece of work. If there are ``cases``, two episodes in three have one's cause, at about its size."""

    twin: PackedTwin
    manifest: Manifest
    steps: int
    expert: type[Expert] | None
    ranges: Randomisation | AboutNominal
    cases: Sequence[Scenario] = ()
    recipe: str = ""
    driver: bytes = b""  # a bundle; empty while the expert drives
    progress: float = 1.0
    seeds: Sequence[int] = ()


class LabellingPolicy:
    """Stands in for the policy through one episode. It is asked at every step, and asks the driver at its horizon."""

    hash = ""

    def __init__(
        self, manifest: Manifest, steps: int, expert: Expert | None, driver: Bundle | None, random: np.random.Generator
    ) -> None:
        self.manifest = replace(manifest, horizon=1)
        self.steps = steps
        self._horizon = manifest.horizon or steps
        self._expert = expert
        self._driver = driver
        self._random = random
        self._inputs: list[Floats] = []
        self._labels: list[Floats] = []
        self._answer = PolicyAnswer(np.zeros((0, 0)))
        self._shove_steps = 0

    def run(self, trial: Trial) -> Examples:
        """``trial`` has this as its policy."""
        self._motion = trial.controller.motion
        trial.controller.sampled = False
        if trial.finish().success or self._expert is not None:
            return Examples(np.array(self._inputs), np.array(self._labels))
        return Examples.joined(())

    def act(self, inputs: Mapping[str, Floats], memory: Floats) -> PolicyAnswer:
        advice = None if self._expert is None else self._expert.advise(self._motion.command)
        step = len(self._inputs) % self._horizon
        if step == 0 and self._driver is not None:
            self._answer = self._driver.act(inputs, self._answer.memory)
        elif step == 0 and advice is not None:
            self._answer = PolicyAnswer(advice)
        actions = self._answer.actions[np.minimum(step + np.arange(self.steps), self.steps - 1)]
        self._inputs.append(as_row(inputs))
        self._labels.append(actions if advice is None else advice)
        return PolicyAnswer(self._perhaps_astray(actions))

    def interrupt(self) -> None:
        """They run in line, so there is never one to cut short."""

    def _perhaps_astray(self, actions: Floats) -> Floats:
        """Now and then the arm is led off, as an operator will leave it, so that the expert can show the way back."""
        if self._shove_steps <= 0 and self._random.random() < _SHOVE_CHANCE:
            self._shove = self._random.uniform(-1, 1, 4)
            self._shove_steps = int(self._random.integers(2, 12))
        if self._shove_steps <= 0 or self._expert is None:
            return actions
        self._shove_steps -= 1
        return self._expert.astray(self._motion.command, actions, self._shove)


def run_batch(batch: DaggerBatch) -> Examples:
    runner = runner_for(batch.twin, "mujoco")
    expert = (
        batch.expert(runner.world, runner.model, batch.manifest, batch.steps, batch.recipe) if batch.expert else None
    )
    driver = Bundle(batch.driver) if batch.driver else None
    random = np.random.default_rng(list(batch.seeds))
    found = []
    for seed in batch.seeds:
        scenario = Scenario("training", "nominal")
        if batch.cases and seed % 3:
            case = batch.cases[int(random.integers(len(batch.cases)))]
            share = random.triangular(0.2, 1.1, 1.15)
            changes = spelled(each.scaled(share) for each in case.perturbations)
            start = case.start if random.random() < 0.15 else None
            scenario = Scenario("training", "incident", changes, start=start)
        conditions = batch.ranges.drawn(runner.model, random, batch.progress)
        labeller = LabellingPolicy(driver.manifest if driver else batch.manifest, batch.steps, expert, driver, random)
        found.append(labeller.run(runner.begin(labeller, scenario, seed, conditions)))
    return Examples.joined(found)
