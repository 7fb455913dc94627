from dataclasses import replace

import numpy as np

from twindeck.twin.gate.progress import ignore_progress
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version
from twindeck.twin.training import imitation
from twindeck.twin.training.imitation import train
from twindeck.twin.training.recipes import RECIPES


def test_a_seed_gives_the_same_bundle_and_it_has_learnt_to_go_to_the_part(demo):
    recipe = replace(RECIPES["v2"], rounds=1, episodes=5)
    first, again = (train(demo.cell, "trial", recipe, 4, ignore_progress) for _ in range(2))
    assert first == again
    assert b"site-packages" not in first
    policy = Bundle(first)

    def sideways(offset):
        seen = np.array(policy.manifest.centre)
        seen[[1, 4]] = offset, np.tanh(offset / 0.02)
        return policy.act(seen)[0][1]

    assert sideways(-0.15) < sideways(0.0) - 0.2


def test_train_prints_the_measured_rate_and_fails_a_policy_that_never_succeeds(twindeck, monkeypatch):
    monkeypatch.setitem(RECIPES, "v1", replace(RECIPES["v1"], rounds=1, episodes=1))
    monkeypatch.setattr(imitation, "_STEPS_PER_EPISODE", 1)
    result = twindeck("train", "--recipe", "v1")
    assert result.failed_with("it succeeds 0 of 20 (0%) in nominal", status=1) and not result.out
    for recipe, told in (("v2", "20 of 20 (100%) in nominal. Gate it next"), ("v3", "needs 90%. It is unlikely")):
        monkeypatch.setattr(imitation, "train", lambda *_, name=recipe: find_version(name).data())
        result = twindeck("train", "--recipe", recipe)
        assert result.status == 0 and told in result.out
