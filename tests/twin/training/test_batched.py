import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import reaching_cell
from gymnasium.utils.env_checker import data_equivalence

import twindeck.twin.training.environment  # noqa: F401
from twindeck.twin.errors import InputError


@pytest.mark.parametrize("mode", ["NextStep", pytest.param("SameStep", marks=pytest.mark.slow)])
def test_a_batch_on_every_core_gives_what_one_process_does_and_says_why_it_cannot(tmp_path, mode):
    settings = {"id": "twindeck/Cell-v0", "num_envs": 3, "robot": reaching_cell.write_cell(tmp_path), "curriculum": 2}
    batch = gymnasium.make_vec(**settings, autoreset_mode=mode)
    plain = gymnasium.make_vec(**settings, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode})
    assert (batch.observation_space, batch.action_space) == (plain.observation_space, plain.action_space)
    assert data_equivalence(batch.reset(seed=4), plain.reset(seed=4), exact=True)
    ended = 0
    for actions in np.random.default_rng(0).uniform(-0.2, 0.2, (45, 3, 2)).astype("f4"):
        step = batch.step(actions)
        assert data_equivalence(step, plain.step(actions), exact=True)
        ended += (step[2] | step[3]).sum()
    assert ended >= 6 and batch.get_attr("manifest") == plain.get_attr("manifest")
    with pytest.raises(InputError, match="2 seeds for 3"):
        batch.reset(seed=[1, 2])
    with pytest.raises(AttributeError, match="nonsense"):
        batch.get_attr("nonsense")
    workers = [process for process, _ in batch._workers]
    workers[0].kill()
    with pytest.raises(InputError, match="a worker process was ended"):
        batch.step(actions)
    batch.close()
    assert all(each.poll() is not None for each in workers)


def test_a_batch_has_a_sensible_size():
    with pytest.raises(InputError, match="from 1 to 4096"):
        gymnasium.make_vec("twindeck/Cell-v0", num_envs=10**6)


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_hears_of_a_wrong_cell(tmp_path):
    script = """import gymnasium, twindeck.twin.training.environment
print(gymnasium.make_vec("twindeck/Pick-v0", num_envs=2).reset(seed=0)[0].shape)
gymnasium.make_vec("twindeck/Cell-v0", num_envs=2, robot="no-such-cell.toml")"""
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.stdout == "(2, 19)\n" and "no-such-cell.toml" in done.stderr.splitlines()[-1]
