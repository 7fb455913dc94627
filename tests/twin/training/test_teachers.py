import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace
from slider_cell import gantry

from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Action
from twindeck.twin.training.dagger import LabellingPolicy
from twindeck.twin.training.teachers import teacher_of, teacher_of_recipe
from twindeck.twin.world.scenario import Scenario

LATE = Scenario("late", "incident", {"latency": 250})


@pytest.mark.parametrize("cell", ["pick", "push"])
def test_a_cells_expert_succeeds_under_the_latency_that_fails_its_policy(cell, monkeypatch):
    monkeypatch.setattr("twindeck.twin.training.dagger._SHOVE_CHANCE", 0)
    model, versions = open_cell(cell)
    policy, runner = Bundle(versions[1].data()), RolloutRunner(PackedTwin.of(model), "mujoco")
    expert = teacher_of(model, policy)(runner.world, model, policy.manifest, policy.steps, "")
    taught = []
    for seed in range(3):
        labeller = LabellingPolicy(policy.manifest, policy.steps, expert, None, np.random.default_rng(seed))
        examples = labeller.run(trial := runner.begin(labeller, LATE, seed))
        assert examples.actions.shape == (len(examples), policy.steps, policy.size)
        taught.append(trial.outcome.success)
    assert all(taught)
    assert sum(runner.begin(policy, LATE, seed).finish().success for seed in range(3)) <= 1


def test_an_expert_goes_by_the_task_and_the_kind_of_action(tmp_path):
    model, versions = open_cell("push")
    policy = Bundle(versions[0].data())
    renamed = dataclasses.replace(model, cell=replace(model.cell, name="Demo cell"))
    assert (
        teacher_of(renamed, policy)
        is teacher_of_recipe(model, "v1")
        is not teacher_of_recipe(open_cell("pick")[0], "v1")
    )
    assert teacher_of(gantry(tmp_path), policy) is None
    policy.manifest = replace(policy.manifest, actions=(Action("velocity"),))
    assert teacher_of(model, policy) is None
    with pytest.raises(InputError, match=r"the recipes are v1, v2$"):
        teacher_of_recipe(model, "v3")
    with pytest.raises(InputError, match="no scripted expert knows the task of Gantry"):
        teacher_of_recipe(gantry(tmp_path), "v1")


def test_with_no_expert_the_driver_runs_as_on_the_robot_and_only_its_successes_count():
    model, versions = open_cell("push")
    policy, runner = Bundle(versions[1].data()), RolloutRunner(PackedTwin.of(model), "mujoco")
    for scenario in (Scenario("nominal", "nominal"), LATE):
        alone = runner.begin(policy, scenario, 0).finish()
        labeller = LabellingPolicy(policy.manifest, policy.steps, None, policy, np.random.default_rng(0))
        examples = labeller.run(trial := runner.begin(labeller, scenario, 0))
        assert trial.outcome.duration == pytest.approx(alone.duration, abs=0.06)
        assert bool(len(examples)) == alone.success == (scenario is not LATE)
