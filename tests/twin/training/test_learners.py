import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from twindeck.twin.training.gain_search import begin_with_gains
from twindeck.twin.training.learners import LearnerSettings, ResidualLearner
from twindeck.twin.training.residual_environment import PRIVILEGED, WITHOUT_FAULT
from twindeck.twin.training.scaling import Scales

SIZE = 1 + PRIVILEGED


class Guessing(gymnasium.Env):
    """The best action is half the first number, plus a privileged one."""

    observation_space = Box(-1, 1, (SIZE,))
    action_space = Box(-9, 9, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, SIZE).astype("f4")
        self.seen[WITHOUT_FAULT] = self.seen[2] > 0
        return self.seen, {}

    def step(self, action):
        miss = abs(action.item() - self.seen[0] / 2 - self.seen[1] / 4)
        return self.seen, -miss, True, False, {"is_success": miss < 0.3}


class OffsetsAlone:
    def offsets(self, outputs, *_):
        return outputs[:, :1]


def learner(method, seed=0, anchored=False, environment=Guessing, layout=OffsetsAlone):
    torch.set_num_threads(1)
    batch = gymnasium.vector.SyncVectorEnv([environment] * 16, autoreset_mode="SameStep")
    scales = Scales(np.zeros(SIZE), np.ones(SIZE), np.ones(1), np.ones(1))
    return ResidualLearner(batch, layout(), scales, LearnerSettings(method, 0.9, 256, anchored), seed)


def mean_action(network, features):
    values = features
    for index, (weights, biases) in enumerate(network.layers):
        values = (np.tanh(values) if index else values) @ weights.T + biases
    return np.tanh(values) if network.squashed else values.clip(-1, 1)


@pytest.mark.parametrize(("method", "updates"), [("ppo", 10), pytest.param("sac", 30, marks=pytest.mark.slow)])
def test_it_begins_as_nothing_learns_without_the_privileged_numbers_and_can_be_restored(method, updates):
    seen = np.random.default_rng(0).uniform(-1, 1, (50, SIZE)).astype("f4")
    first = learner(method)
    assert not mean_action(first.network(), seen[:, :1]).any()
    assert sum(first.learn(lambda: True) for _ in range(updates)) == 256 * updates
    learnt = mean_action(first.network(), seen[:, :1])
    assert np.abs(learnt[:, 0] - seen[:, 0] / 2).mean() < 0.12
    assert learnt == pytest.approx(first._algorithm.predict(seen, deterministic=True)[0], abs=1e-5)
    assert first.curve_point(7).success > 0.6
    second = learner(method, 1)
    second.restore(state := first.state())
    assert any(name.startswith("optimiser.") for name in state)
    np.testing.assert_equal(second.state(), state)
    assert second.learn(lambda: False) == 16


def test_an_anchored_learner_pays_for_its_outputs_only_where_there_is_no_fault():
    rewards = []
    for anchored in (False, True):
        environment = learner("ppo", anchored=anchored).environment
        seen = environment.reset()
        rewards.append(environment.step(np.full((16, 3), 0.5))[1])
    assert rewards[0] - rewards[1] == pytest.approx(0.5 * seen[:, WITHOUT_FAULT]) and 3 < seen[:, -1].sum() < 13


class Shaky(Guessing):
    """With the fault, which the first number shows, the best first gain is -0.3. Without it, that is 0."""

    hardest = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen[0] = abs(self.seen[0]) if self.hardest else self.seen[0]
        self.seen[WITHOUT_FAULT] = self.seen[0] < 0
        return self.seen, {}

    def step(self, action):
        return self.seen, -abs(action.item() + 0.3 * (self.seen[0] > 0)), True, False, {"is_success": True}


class FirstGain:
    def offsets(self, outputs, *_):
        return outputs[:, 1:2]


@pytest.mark.parametrize(("has_cases", "healthy"), [(True, 0), (False, -0.3)])
def test_gains_that_help_with_a_fault_are_applied_only_where_it_shows(has_cases, healthy, monkeypatch):
    monkeypatch.setattr("twindeck.twin.training.learners._FITTING_STEPS", 150)
    made = learner("sac", environment=Shaky, layout=FirstGain)
    begin_with_gains(made, 8, 0, lambda: True, has_cases=has_cases)
    outputs = mean_action(made.network(), np.array([[-0.6], [0.6]]))
    assert outputs == pytest.approx(np.array([[0, healthy, 0], [0, -0.3, 0]]), abs=0.06)
    assert not outputs[:, 0].any() and made.environment.get_attr("hardest") == [False] * 16
