"""Measures a learner as it trains, on the same seeds each time, and says when it has done."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from twindeck.twin.agent.gate_check import FEWEST_TRIALS, success_floor
from twindeck.twin.gate.gating import outcomes, seeds_for
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.reward_check import RewardGaming, reward_gaming
from twindeck.twin.gate.rollout import Trials
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.task.perturbations import spelled
from twindeck.twin.training_runs import MeasuredSuccess
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario

_SEED = -2  # which neither a gate nor the final report has
_OTHER_TRIALS = 6
_MARGIN = 1.15  # times the diagnosed size, at which a case has to be learnt too
_LEARNT = 0.95
_HARDER_TRIALS = 30
_RECORDED_TRIALS = 10
_USUAL_TRIALS = 15
_Outcomes = Sequence[Sequence[Outcome]]


def has_learnt(model: Model, bundle: bytes, cases: Sequence[Scenario], workers: Workers) -> bool:
    """Whether it fails at most once in the cases, as recorded and a little worse, and in the gate's other scenarios.

    The scenarios of a kind share its trials, so this takes about as long however many cases there are.
    """
    twin = PackedTwin.of(model)

    def shared(scenarios: Sequence[Scenario], trials: int, seed: int) -> list[Trials]:
        counts = ((each, math.ceil(trials / len(scenarios))) for each in scenarios)
        return [Trials(twin, bundle, each, seeds_for(each, seed, count)) for each, count in counts]

    usual = default_scenarios(model)
    harder = shared([_beyond(each) for each in cases if each.changes] or usual, _HARDER_TRIALS, _SEED)
    easier = shared(cases, _RECORDED_TRIALS, _SEED - 1) + shared(usual, _USUAL_TRIALS, _SEED - 1)
    failures = 0
    for work in (harder, easier):
        failures += sum(not each.success for each in _flat(outcomes(work, workers)))
        if failures > 1:
            return False
    return True


class Examiner:
    """Holds a learner against its parent, whose trials it runs at once."""

    def __init__(
        self, model: Model, parent: bytes, cases: Sequence[Scenario], workers: Workers, *, steered: bool
    ) -> None:
        self._twin = PackedTwin.of(model)
        self._workers = workers
        self._floor = max(success_floor(model), _LEARNT)
        nominal, *others = default_scenarios(model, steered=steered)
        learnt = [*cases, *(_beyond(each) for each in cases if each.changes)]
        self._first_other = 1 + len(learnt)
        self._trials = [(each, FEWEST_TRIALS) for each in (nominal, *learnt)]
        self._trials += [(each, _OTHER_TRIALS) for each in others]
        self._parents = self._run(parent)
        self.of_parent = self._measurement(0, self._parents)
        self.simulated_seconds = sum(each.seconds for trials in self._parents for each in trials)
        """About how much one measurement takes."""

    def measure(self, steps: int, bundle: bytes) -> tuple[MeasuredSuccess, RewardGaming | None]:
        ran = self._run(bundle)
        return self._measurement(steps, ran), reward_gaming(_flat(ran), _flat(self._parents))

    def _run(self, bundle: bytes) -> _Outcomes:
        work = [Trials(self._twin, bundle, each, seeds_for(each, _SEED, count)) for each, count in self._trials]
        return outcomes(work, self._workers)

    def _measurement(self, steps: int, ran: _Outcomes) -> MeasuredSuccess:
        split = self._first_other
        cases, others = ran[1:split], ran[split:]
        lost = [_successes(before) - _successes(now) for before, now in zip(self._parents[split:], others, strict=True)]
        is_learnt = _rate(ran[0]) >= self._floor and all(_rate(each) >= _LEARNT for each in cases)
        is_kept = max([sum(lost), *lost]) <= 1
        of_cases, of_others = (_rate(_flat(each)) if each else None for each in (cases, others))
        return MeasuredSuccess(steps, _rate(ran[0]), of_cases, of_others, is_learnt and is_kept)


def _beyond(case: Scenario) -> Scenario:
    """A little worse, and from the task's usual starts: the robot is not its twin, and will meet it elsewhere."""
    changes = spelled(each.scaled(_MARGIN) for each in case.perturbations)
    return replace(Scenario(case.name, case.kind, changes), command=case.command)


def _flat(ran: _Outcomes) -> list[Outcome]:
    return [each for trials in ran for each in trials]


def _successes(trials: Sequence[Outcome]) -> int:
    return sum(each.success for each in trials)


def _rate(trials: Sequence[Outcome]) -> float:
    return _successes(trials) / len(trials)
