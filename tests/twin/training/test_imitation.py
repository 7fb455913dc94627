from dataclasses import replace

import numpy as np

from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.training.imitation import train
from twindeck.twin.training.recipes import RECIPES


def test_a_seed_gives_the_same_bundle_and_it_has_learnt_to_go_to_the_part(demo):
    recipe = replace(RECIPES["v2"], rounds=1, episodes=5)
    first, again = (train(demo.cell, "trial", recipe, 4, float) for _ in range(2))
    assert first == again
    assert b"site-packages" not in first
    policy = Bundle(first)

    def sideways(offset):
        seen = np.array(policy.manifest.centre)
        seen[[1, 4]] = offset, np.tanh(offset / 0.02)
        return policy.act(seen)[0][1]

    assert sideways(-0.15) < sideways(0.0) - 0.2
