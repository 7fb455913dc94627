"""How a newly trained policy does in the calibrated twin, with no expert."""

from collections.abc import Sequence
from dataclasses import dataclass

from twindeck.twin.agent.gate_check import FEWEST_TRIALS, success_floor
from twindeck.twin.gate.gating import outcomes, seeds_for
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.rollout import Trials
from twindeck.twin.gate.workers import Workers
from twindeck.twin.physics.model import Model
from twindeck.twin.world.scenario import Scenario

_NOMINAL = Scenario("nominal", "nominal")
_SEED = -1  # which no gate can be given, so that a gate's trials are new ones


@dataclass(frozen=True)
class SuccessRate:
    scenario: str
    successes: int
    trials: int
    needed: float

    @property
    def text(self) -> str:
        text = f"{self.successes} of {self.trials} ({self.successes / self.trials:.0%}) in {self.scenario}"
        return f"{text}, where the gate needs {self.needed:.0%}" if self.falls_short else text

    @property
    def falls_short(self) -> bool:
        return self.successes / self.trials < self.needed


def success_rates(
    model: Model, bundle: bytes, cases: Sequence[Scenario], workers: Workers, adaptation: bytes = b""
) -> list[SuccessRate]:
    """In the nominal scenario, and then in each case. ``adaptation`` is as trials take it."""
    twin = PackedTwin.of(model)
    scenarios = [_NOMINAL, *cases]
    seeds = {each.name: seeds_for(each, _SEED, FEWEST_TRIALS) for each in scenarios}
    ran = outcomes([Trials(twin, bundle, each, seeds[each.name], adaptation=adaptation) for each in scenarios], workers)
    needs = [success_floor(model), *(each.required for each in cases)]
    return [
        SuccessRate(scenario.name, sum(each.success for each in trials), len(trials), needed)
        for scenario, trials, needed in zip(scenarios, ran, needs, strict=True)
    ]
