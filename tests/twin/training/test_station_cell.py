from pathlib import Path

import numpy as np
import pytest

from twindeck.console.bench.policies import on_plant
from twindeck.twin.agent.trial import Trial
from twindeck.twin.experts.station import StationExpert
from twindeck.twin.faults import Fault
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.training.dagger import LabellingPolicy
from twindeck.twin.training.teachers import teacher_of
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import Pace, World


def test_the_expert_teaches_the_cells_own_policies_and_does_the_task(monkeypatch):
    monkeypatch.setattr("twindeck.twin.training.dagger._SHOVE_CHANCE", 0.0)
    model = Model.load("station")
    bundle = Bundle.read(Path(model.cell.policies.bundles[-1]))
    assert teacher_of(model, bundle) is StationExpert
    world = World(model.arm.mjcf, model.cell, Conditions(), 0, Pace.of_trials(model.cell.task))
    expert = StationExpert(world, model, bundle.manifest, 1, "")
    teaching = LabellingPolicy(bundle.manifest, 1, expert, None, np.random.default_rng(0))
    trial = Trial(model.cell, model.arm, world, teaching)
    assert len(teaching.run(trial)) > 100 and trial.outcome.success


@pytest.mark.parametrize(
    ("fault", "stages"),
    [
        ("", {"approach": True, "dock": True, "pick": True}),
        pytest.param("traction=0.02@0", {"approach": True, "dock": False}, marks=pytest.mark.slow),
        pytest.param("part_offset=45@0", {"approach": True, "dock": True, "pick": False}, marks=pytest.mark.slow),
    ],
)
def test_on_the_plant_a_fault_fails_the_stage_that_it_belongs_to(fault, stages):
    (episode,) = on_plant("station-v2", 1, faults=[Fault.parse(fault)] if fault else [], cell="station")
    assert {name: met for name, met in episode.criteria.items() if name in ("approach", "dock", "pick")} == stages
