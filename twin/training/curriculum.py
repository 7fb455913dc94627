"""Which world each episode of reinforcement learning has, from easy to hard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.scenario_check import check_runnable
from twindeck.twin.physics.model import Model
from twindeck.twin.task.perturbations import spelled
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import library

_NOMINAL = Scenario("training", "nominal")
_VARIED_SHARE = 0.5
_RECORDED_START_SHARE = 0.15  # of a case's episodes
_COMMAND_SECONDS = 2.0


@dataclass(frozen=True)
class Curriculum:
    """``cases`` are the faults to learn. ``others`` are what the policy copes with already, and must not forget."""

    ranges: Randomisation
    cases: Sequence[Scenario] = ()
    others: Sequence[Scenario] = ()
    case_share: float = 0.65  # of the episodes
    sizes: tuple[float, float, float] = (0.3, 1.1, 1.25)  # the least, likeliest and most of what was diagnosed

    def hardest(self) -> "Curriculum":
        return replace(self, others=(), case_share=1.0, sizes=(1.0, *self.sizes[1:])) if self.cases else self

    def drawn(
        self, model: Model, random: np.random.Generator, progress: float, *, visual: bool = False
    ) -> tuple[Scenario, Conditions]:
        """The scenario's changes go on top of the conditions. Both grow with the ``progress``, from 0 to 1.

        Its kind is ``incident`` if it has one of the cases, and otherwise ``nominal``.
        """
        scenario = self._scenario(random, progress)
        # A range on top of a fault of the same kind would ask for far more than the robot has met.
        taken = {target for each in (scenario, *self.cases) for target in each.changes}
        ranges = Randomisation([each for each in self.ranges.perturbations if each.target not in taken])
        conditions = ranges.drawn(model, random, progress)
        return scenario, replace(conditions, look=ranges.look(model, random, progress)) if visual else conditions

    def _scenario(self, random: np.random.Generator, progress: float) -> Scenario:
        is_varied = bool(self.others) and random.random() < _VARIED_SHARE
        setting = self.others[int(random.integers(len(self.others)))] if is_varied else _NOMINAL
        changes = setting.perturbations
        has_case = bool(self.cases) and random.random() < self.case_share
        if has_case:
            case = self.cases[int(random.integers(len(self.cases)))]
            size = random.triangular(*self.sizes)
            faults = [each.scaled(size) for each in case.perturbations]
            if any(each.kind.on == "group" for each in faults):  # a scenario has one such group
                changes = [each for each in changes if each.kind.on != "group"]
            changes = [each for each in changes if each.target not in case.changes] + faults
            if not is_varied and random.random() < (_RECORDED_START_SHARE if case.changes else 0.5):
                setting = case
        grown = spelled(each.scaled(progress) for each in changes)
        return structs.replace(setting, kind="incident" if has_case else "nominal", changes=grown)


def library_cases(model: Model, twin: PackedTwin) -> list[Scenario]:
    """Those that a candidate has to cope with. The others should be mended, and not learnt."""
    cases = [each for each in library(model.cell.name, twin.hash) if each.required]
    check_runnable(cases, model)
    return cases


def other_scenarios(model: Model, *, steered: bool) -> list[Scenario]:
    """Of the gate's kinds. A ``steered`` walker is also told whatever an operator may tell it, and to stand."""
    found = [each for each in default_scenarios(model, steered=steered)[1:] if each.stop is None]
    if not steered:
        return found
    most = list(model.cell.safety.of_base.teleop_speed)
    command = f"{most} * drawn([-1, -1, -1], [1, 1, 1], {_COMMAND_SECONDS}) * (drawn(0, 1, {_COMMAND_SECONDS}) > 0.3)"
    told = Scenario("steered", "boundary", command=command, criteria={}, time_budget=3 * _COMMAND_SECONDS)
    return [*found, *[told] * (len(found) // 2)]
