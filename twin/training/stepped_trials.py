"""The gate's trials turned inside out: each pauses at its policy's questions, until the caller has answered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from greenlet import getcurrent, greenlet

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.manifest import Inputs, Manifest, PolicyAnswer
from twindeck.twin.task.expressions import Quantity
from twindeck.twin.task.quantities import Quantities
from twindeck.twin.task.rewards import reward_terms
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.scenario import Scenario


@dataclass(frozen=True, slots=True)
class PendingQuestion:
    inputs: Inputs
    memory: Floats


@dataclass
class _CallersPolicy:
    """The trial waits in the middle of its tick, so an answer takes effect just when a bundle's would."""

    manifest: Manifest
    steps: int
    hash: str = ""

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        caller = getcurrent().parent
        assert caller is not None
        answer: PolicyAnswer = caller.switch(PendingQuestion(inputs, memory))
        return answer

    def interrupt(self) -> None:
        """It runs in line, so there is never anything to cut short."""


class SteppedTrials:
    """One at a time. ``shape`` is that of the policy's answers, and ``further_terms`` are paid with the task's."""

    def __init__(
        self,
        runner: RolloutRunner,
        manifest: Manifest,
        shape: tuple[int, int],
        views: PolicyViews,
        further_terms: Sequence[str] = (),
    ) -> None:
        self._runner = runner
        self._policy = _CallersPolicy(manifest, shape[0])
        self._no_action = np.zeros(shape[1])
        self.visual = bool(manifest.cameras)
        self._views = views
        self._trial = greenlet()
        self._compiled_on: Quantities | None = None
        self._terms: list[Quantity] = []
        self._further_terms = further_terms
        self.task = runner.task
        self.question = PendingQuestion({}, np.zeros(0))
        self.outcome: Outcome | None = None

    def begin(self, scenario: Scenario, seed: int, conditions: Conditions) -> None:
        self.abandon()
        self.task = scenario.task_in(self._runner.task)
        self._trial = greenlet(
            partial(
                self._runner.run, self._policy, scenario, seed, views=self._views, base=conditions, sums_returns=False
            )
        )
        self.outcome = None
        self._take(self._trial.switch())
        if (outcome := self.outcome) is not None:
            raise InputError(f"the episode ended before the policy was asked: {outcome.held or 'it was over at once'}")
        if (quantities := self._runner.world.quantities) is not self._compiled_on:
            self._compiled_on = quantities
            quantities.last_action = self._no_action
            self._terms = [
                quantities.compile(text) for text in (*reward_terms(self.task).values(), *self._further_terms)
            ]

    def answer(self, answer: PolicyAnswer) -> None:
        """Runs on until the next ``question``, or the ``outcome``."""
        if not self._trial:
            raise InputError("no episode is running: reset the environment first")
        self._runner.world.quantities.last_action = answer.actions[0]
        self._take(self._trial.switch(answer))

    def reward(self) -> float:
        """The sum of the terms, as things are now. One that gives no number counts for nothing, as at the gate."""
        with np.errstate(all="ignore"):
            return sum(filter(math.isfinite, (sum(term().tolist()) for term in self._terms)))

    def abandon(self) -> None:
        if self._trial:
            self._trial.throw()

    def _take(self, result: PendingQuestion | Outcome) -> None:
        if isinstance(result, Outcome):
            self.outcome = result
        else:
            self.question = result
