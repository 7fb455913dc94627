import itertools
import tomllib

import numpy as np
import pytest
import reaching_cell

from twindeck.twin.errors import InputError, UnstableSimulation
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.physics.simulation import Simulation
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.task.checking import checked_model
from twindeck.twin.training.curriculum import Curriculum
from twindeck.twin.training.randomisation import Randomisation
from twindeck.twin.training.residual_environment import ResidualEnv, ResidualProblem

DISCOUNT = 0.9


def episode(folder, action, more="", reach=1.0):
    cell = reaching_cell.write_cell(folder)
    cell.write_text(cell.read_text() + more)
    parent = pack(manifest_from({"name": "v1", **tomllib.loads(reaching_cell.MANIFEST)}), reaching_cell.graph(reach))
    twin = PackedTwin.of(checked_model(cell))
    environment = ResidualEnv(ResidualProblem(twin, parent, 3, Curriculum(Randomisation([])), DISCOUNT))
    environment.reset(seed=1)
    rewards = []
    ended = False
    while not ended:
        _, reward, ended, truncated, info = environment.step(np.array(action))
        rewards.append(reward)
        assert not truncated
    return info["is_success"], rewards


def discounted(rewards):
    return np.polyval(rewards[::-1], DISCOUNT)


def test_the_parent_drives_and_the_action_moves_its_whole_chunk(tmp_path):
    success, rewards = episode(tmp_path, [0, 0])
    assert success and max(rewards[:-1]) < 0 and rewards[-1] == pytest.approx(1)
    assert not episode(tmp_path, [0.05, 0])[0]


def test_it_never_pays_to_give_up_early(tmp_path):
    more = 'rewards.near = "-10 * norm(position(tool) - position(mark))"\ngive_up = "joint_position(x) < -0.01"'
    (_, giving_up), (_, trying) = (episode(tmp_path, action, more, reach=0) for action in ([-0.05, 0], [0, 0]))
    assert len(giving_up) < len(trying) / 2 and discounted(giving_up) < discounted(trying)


def test_a_sparse_task_pays_only_at_its_end(tmp_path):
    assert set(episode(tmp_path, [0, 0], 'reward = "sparse"')[1]) == {0, 1}
    assert set(episode(tmp_path, [0.05, 0], 'reward = "sparse"')[1]) == {0, -1}


def test_an_episode_that_blows_up_has_failed_and_a_parent_that_gives_no_number_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="v1 gives an action that is no number"):
        episode(tmp_path, [0, 0], reach=np.nan)

    def unstable(simulation, *arguments):
        if next(ticks) > 5:
            raise UnstableSimulation("unstable")
        step(simulation, *arguments)

    step, ticks = Simulation.step, itertools.count()
    monkeypatch.setattr(Simulation, "step", unstable)
    assert episode(tmp_path, [0, 0]) == (False, [-1])
