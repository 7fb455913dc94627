import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from twindeck.twin.experts.pick import PickExpert
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.gate.progress import ignore_progress
from twindeck.twin.gate.rollout import Trials
from twindeck.twin.policy.bundle import Bundle, pack
from twindeck.twin.policy.manifest import Manifest, Served
from twindeck.twin.policy.registry import find_version, next_name, register
from twindeck.twin.training import imitation
from twindeck.twin.training.examples import Examples
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.world.scenario import Scenario


class StagedWorkers:
    """Until it has had enough rounds, the policy fails a little beyond the case. It always fails one other trial."""

    def __init__(self, rounds_needed):
        self.rounds_needed = rounds_needed
        self.rounds = 0

    def map(self, work, jobs, progress=None):
        if not isinstance(jobs[0], Trials):
            self.rounds += 1
            return [Examples(np.zeros((1, 19)), np.zeros((1, 1, 5)))]
        return [[self.outcome(job.scenario, seed) for seed in job.seeds] for job in jobs]

    def outcome(self, scenario, seed):
        too_hard = scenario.changes.get("latency", 0) > 200 and self.rounds < self.rounds_needed
        return Outcome(seed, 1.0, ("in_goal",) if too_hard or scenario.name == "nominal" else ())


@pytest.mark.parametrize(("needed", "had"), [(0, 2), (3, 3), (9, 5)])
def test_tuning_goes_on_until_a_worse_fault_is_met_too(demo, monkeypatch, needed, had):
    monkeypatch.setattr(imitation, "_TUNING_STEPS", 1)
    cases, nothing = [Scenario("late", "incident", {"latency": 200})], Examples.joined(())
    material = imitation.TrainingMaterial(PickExpert, cases, nothing, nothing, Randomisation([]), 5)
    workers = StagedWorkers(needed)
    imitation.fine_tune(demo, Bundle(open_cell("pick")[1][1].data()), "v4", material, workers, 0, ignore_progress)
    assert workers.rounds == had


def test_a_seed_gives_the_same_bundle_and_it_has_learnt_to_go_to_the_part(demo, in_line, monkeypatch):
    monkeypatch.setitem(PickExpert.recipes, "v2", replace(PickExpert.recipes["v2"], rounds=1, episodes=5))
    first, again = (imitation.train(demo, "trial", PickExpert, "v2", in_line, 4, ignore_progress) for _ in range(2))
    assert first == again
    assert b"site-packages" not in first
    policy = Bundle(first)

    def sideways(offset):
        seen = np.array(policy.manifest.inputs["state"].centre)
        seen[[1, 4]] = offset, np.tanh(offset / 0.02)
        return policy.act({"state": seen}, np.zeros(0)).actions[0, 1]

    assert sideways(-0.15) < sideways(0.0) - 0.2


@pytest.mark.slow
def test_train_prints_the_measured_rate_and_fails_a_policy_that_never_succeeds(twindeck, monkeypatch):
    monkeypatch.setitem(PickExpert.recipes, "v1", replace(PickExpert.recipes["v1"], rounds=1, episodes=1))
    monkeypatch.setattr(imitation, "_STEPS_PER_EPISODE", 1)
    result = twindeck("train", "--recipe", "v1")
    assert result.failed_with("it succeeds 0 of 20 (0%) in nominal", status=1) and not result.out
    for recipe, told in (("v2", "20 of 20 (100%) in nominal. Gate it next"), ("v3", "needs 90%. It is unlikely")):
        monkeypatch.setattr(imitation, "train", lambda *_, name=recipe: find_version(name).data())
        result = twindeck("train", "--recipe", recipe)
        assert result.status == 0 and told in result.out


@pytest.mark.slow
def test_with_no_expert_a_graph_without_weights_is_followed_by_a_new_network_that_succeeds(twindeck, pushes):
    own = Bundle(open_cell("push")[1][-1].data())
    theirs = register(pack(own.manifest, zipfile.ZipFile(io.BytesIO(own.data)).read("policy.onnx")))
    options = "--method", "imitate", "--no-expert", "--corrections", pushes, "--episodes", 40
    trained = twindeck("train", "--robot", "push", "--from", theirs.hash, *options, "--json").json
    assert trained["name"] == "push-v3" and trained["recorded"] > 50 and trained["success"]["nominal"] >= 0.8
    manifest = find_version("push-v3").manifest
    assert manifest.note == "A new network after push-v2, trained on recorded successes"
    assert (manifest.parent, manifest.actions, manifest.horizon) == (theirs.hash, own.manifest.actions, 2)


def test_train_says_when_there_is_nothing_to_learn_from_or_no_such_method(twindeck):
    assert twindeck("train", "--robot", "push", "--no-expert").failed_with("nothing to imitate: give --corrections")
    assert twindeck("train", "--method", "a2c").failed_with("imitate")


def test_a_new_version_is_numbered_in_its_parents_series():
    open_cell("pick"), open_cell("push")
    assert [next_name(parent) for parent in ("v1", "mine", "push-v1", "a+b-v7")] == ["v4", "v4", "push-v3", "a+b-v1"]


def test_a_served_version_is_no_parent(twindeck):
    register(pack(Manifest(2, "far", 20, served=Served("openpi")), b""))
    assert twindeck("train", "--from", "far").failed_with("far is served, so train it where it runs")
